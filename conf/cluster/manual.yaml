# One launcher for each entry below, started by you with job_name and task_index, or TF_CONFIG.
defaults: [local, _self_]

by_hand: true  # you start each launcher yourself
ps_hosts: []  # the parameter servers, each as HOST:PORT, or as HOST for a free port
worker_hosts: []  # the host of each worker; that of worker 0 also runs the chief
