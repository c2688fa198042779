in_process: false  # true runs every role in one process
ps: 1  # servers that the weights are sharded over
workers: null  # how many workers to start; null takes as many as make the run faster, and at most one per usable core
threads: null  # the threads of each worker and learner; null divides the usable cores among them
host: 127.0.0.1  # the servers' address; they admit loopback connections only
port: null  # the first server's port, from which the others count up; null takes free ports
shared_memory: true  # true exchanges weights with a server on the same host through shared memory; false always uses gRPC
hang_seconds: 60  # a process with no sign of life for this long is replaced; null never is
nodes: 1  # the nodes that SLURM spreads the run over
peer_seconds: 300  # how long the launchers on several hosts wait for each other
interface: null  # on several hosts: the network to reach servers by, such as ib0 or 10.1.0.0/16
admit_all: false  # true lets a host with the run's key connect from any address, as behind NAT
private: true  # false lets this host's other users reach the servers, and run code as you
