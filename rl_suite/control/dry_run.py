"""`dry_run=true`: what a job would start, where, and by which commands."""

import shlex
from dataclasses import replace

from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.announcement import describe_setup
from rl_suite.runtime.placement import Node, Task
from rl_suite.tracking.phrases import counted

_OWN_KEYS = ("dry_run", "job_name", "task_index", "run_dir")


def describe_job(job: Job, arguments: list[str]) -> None:
    cluster = job.config.cluster
    print(f"Would write to {job.run}. The agent {job.spec.outline()}.")
    print(*describe_setup(job), sep="\n")
    for node in job.nodes:
        for task in node.tasks:
            print(f"  {task!s:<14}{_place(replace(job, node=node.name), node, task)}")
    if not cluster.by_hand:
        return
    common = [word for word in arguments if word.lstrip("+").partition("=")[0] not in _OWN_KEYS]
    for key in ("ps_hosts", "worker_hosts"):  # they may have come from TF_CONFIG
        if not any(word.startswith(f"cluster.{key}=") for word in common):
            common.append(f"cluster.{key}={','.join(getattr(cluster, key))}")
    print("Start these, in any order:")
    for node in job.nodes:
        kind, index = node.name.split()
        own = [f"run_dir={job.run.path}", f"job_name={kind}", f"task_index={index}"]
        print(f"  on {node.host}: {shlex.join(['python', '-m', 'rl_suite', *common, *own])}")


def _place(job: Job, node: Node, task: Task) -> str:
    cluster, is_spread = job.config.cluster, len(job.nodes) > 1
    where = f"on {(node.host or node.name) if is_spread else cluster.host}"
    if cluster.in_process:
        where = "in this process"
    if task in job.servers:
        return f"{where}, port {port}" if (port := job.port(task)) else f"{where}, a free port"
    if task in job.trainers and not is_spread:  # elsewhere, the cores are not known
        threads = job.threads_for(task).total
        return f"{where}, {counted(threads, 'thread')}"
    return where
