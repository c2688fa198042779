"""What a job should ask of a scheduler."""

import math
from dataclasses import replace
from typing import NamedTuple

from rl_suite.runtime.job import Job

BASE_GB = 1.5
"""The launcher, the fork server with TensorFlow, and W&B."""

PROCESS_GB = 0.4


class Allocation(NamedTuple):
    """Of each node. The names are submitit's."""

    nodes: int
    cpus_per_task: int
    mem_gb: int


def allocation(
    job: Job, nodes: int | None, workers_per_node: int, default_workers: int
) -> Allocation:
    """A core for each thread of a trainer and for each server, on the fullest node.

    Args:
        nodes: None follows `cluster.nodes` if that is set, and else `workers_per_node`.
        default_workers: on each node, for a cluster that takes one for each core that it finds.
    """
    cluster = job.config.cluster
    if nodes is None:
        spreads = cluster.nodes == 1 and not (job.sized_by_cores or cluster.in_process)
        nodes = math.ceil(cluster.workers / workers_per_node) if spreads else cluster.nodes
    workers = default_workers * nodes if job.sized_by_cores else cluster.workers
    sized = cluster.model_copy(update={"nodes": nodes, "workers": workers})
    job = replace(job, config=job.config.model_copy(update={"cluster": sized}))
    tasks = job.sites[0].tasks
    trainers, servers = (len({*tasks} & {*some}) for some in (job.trainers, job.servers))
    cores = (1 if cluster.in_process else trainers) * (cluster.threads or 1) + servers
    buffers = sum(job.config.algo.memory(job.spec, job.config.env, workers).values()) / nodes
    processes = 1 if cluster.in_process else len(tasks)
    # Twice the buffers: saving and dealing out replay take a copy.
    memory = BASE_GB + PROCESS_GB * processes + 2 * buffers / 2**30
    return Allocation(nodes, default_workers if job.sized_by_cores else cores, math.ceil(memory))
