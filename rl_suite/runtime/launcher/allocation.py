"""What a job should ask of a scheduler."""

import math
from dataclasses import replace
from typing import NamedTuple

from rl_suite.runtime.job import Job
from rl_suite.schemas.starcraft import GameSettings

BASE_GB = 1.5
"""The launcher, the fork server with TensorFlow, and W&B."""

PROCESS_GB = 0.4

CUDA_GB = 2.0
"""Of the host's memory, for each process that opens a GPU: its context and CUDA's libraries."""

STARCRAFT_GB = 1.0
"""For each process of the game."""


class Allocation(NamedTuple):
    """Of each node. The names are submitit's."""

    nodes: int
    cpus_per_task: int
    mem_gb: int


def allocation(
    job: Job, nodes: int | None, workers_per_node: int, default_workers: int, has_gpu: bool = False
) -> Allocation:
    """A core for each thread of a trainer and for each server, on the fullest node.

    Args:
        nodes: None follows `cluster.nodes` if that is set, and else `workers_per_node`.
        default_workers: on each node, for a cluster that takes one for each core that it finds.
        has_gpu: whether the job also asks for a GPU.
    """
    cluster = job.config.cluster
    if nodes is None:
        spreads = cluster.nodes == 1 and not (job.sized_by_cores or cluster.in_process)
        nodes = math.ceil(len(job.workers) / workers_per_node) if spreads else cluster.nodes
    workers = default_workers * nodes if job.sized_by_cores else cluster.workers
    sized = cluster.model_copy(update={"nodes": nodes, "workers": workers})
    job = replace(job, config=job.config.model_copy(update={"cluster": sized}))
    tasks = job.nodes[0].tasks
    trainers, servers = (len({*tasks} & {*some}) for some in (job.trainers, job.servers))
    cores = (1 if cluster.in_process else trainers) * (cluster.threads or 1) + servers
    buffers: float = sum(job.config.algo.memory(job.spec, job.config.env, workers).values())
    if job.trainers == job.workers:  # otherwise most of them are a learner's, on the first node
        buffers /= nodes
    processes = 1 if cluster.in_process else len(tasks)
    # Twice the buffers: saving and dealing out replay take a copy.
    memory = BASE_GB + PROCESS_GB * processes + 2 * buffers / 2**30
    if has_gpu and job.config.device != "cpu":
        memory += CUDA_GB * min(trainers, processes)
    memory += STARCRAFT_GB * _games(job)
    return Allocation(nodes, default_workers if job.sized_by_cores else cores, math.ceil(memory))


def _games(job: Job) -> int:
    """How many processes of StarCraft run on the first node, which has the evaluator's too."""
    config = job.config
    if not isinstance(config.env, GameSettings):
        return 0
    played = sum(map(job.envs_of, set(job.workers) & set(job.nodes[0].tasks)))
    evaluated = min(config.eval.episodes, config.env.evaluation_batch)
    return played + evaluated + config.eval.video
