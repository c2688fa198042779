_target_: hydra_plugins.rl_suite_launchers.slurm.SlurmLauncher

nodes: null  # null follows each job's cluster group, as do the next two
cpus_per_task: null  # on each node
mem_gb: null  # on each node
workers_per_node: 16  # at most, unless cluster.nodes or nodes says otherwise
default_workers: 4  # on each node, and as many cores, for a cluster with a worker per core
detach: false  # true returns once the jobs are submitted

timeout_min: 720  # of one stretch; the job then checkpoints and is requeued
max_num_timeout: 100  # such requeues
signal_delay_s: 120  # how long before the limit the job is warned

# The rest mean what they do in Hydra's submitit launcher. Add any other of its keys with a +.
name: rl_suite
partition: null
account: null
qos: null
constraint: null
exclude: null
comment: null
gres: null
gpus_per_node: null
mem_per_cpu: null
mem_per_gpu: null
setup: null  # shell commands to run first
additional_parameters: {}  # for sbatch
tasks_per_node: 1
stderr_to_stdout: true
submitit_folder: ${hydra.sweep.dir}/.submitit/%j
