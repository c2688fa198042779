# One launcher for each entry below, started by you with job_name and task_index, or TF_CONFIG.
defaults: [local, _self_]

by_hand: true  # you start each launcher yourself
ps_hosts: []  # each HOST:PORT, or HOST for a free port
worker_hosts: []  # worker 0 brings the chief
