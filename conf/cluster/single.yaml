# Every role in turn in one process, with no server: deterministic, and breakpoint() works.
defaults: [local, _self_]

in_process: true
workers: 1
threads: 1
