"""`cluster=single`: every role in turn, in the caller's process, with no server."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing

from threadpoolctl import threadpool_limits

from rl_suite.runs.files import exists
from rl_suite.runs.status import Status
from rl_suite.runtime.agents import build_algorithm
from rl_suite.runtime.devices import announce_devices, choose_device, deterministic_on
from rl_suite.runtime.host.backend import limit_threads
from rl_suite.runtime.host.gpus import job_turn
from rl_suite.runtime.job import Job
from rl_suite.runtime.roles.chief import Chief
from rl_suite.runtime.roles.evaluator import run_evaluator
from rl_suite.runtime.roles.trainer import run_trainer


def run_in_process(job: Job, status: Status, tick: Callable[[], None]) -> None:
    """Runs the job to its end, calling `tick` after each round. Exceptions reach the caller."""
    limit_threads(job.threads)
    if exists(job.run.outcome_file):  # only the evaluator has work left
        for _ in run_evaluator(job, lambda: build_algorithm(job.config, job.spec)):
            tick()
        return
    for task in job.tasks:
        status.started(task.role, task.number, os.getpid())
    with ExitStack() as cleanup:
        turn = cleanup.enter_context(job_turn(job.config.device))
        device = choose_device(job.config.device, turn)
        announce_devices(job, dict.fromkeys(job.trainers, turn), device)
        cleanup.enter_context(deterministic_on(device))
        cleanup.enter_context(threadpool_limits(job.threads, "blas"))  # NumPy acts too
        agents = [build_algorithm(job.config, job.spec) for _ in job.trainers]
        chief = Chief(job, agents[0], [None] * job.config.cluster.ps)
        judge = build_algorithm(job.config, job.spec)  # now, since building seeds the process
        pairs = zip(job.trainers, agents, strict=True)
        roles = [
            *(run_trainer(job, task, agent, chief.store) for task, agent in pairs),
            chief.run(),
            run_evaluator(job, lambda: judge),
        ]
        for role in roles:
            cleanup.enter_context(closing(role))
        while roles:
            roles = [role for role in roles if next(role, None) is not None]
            tick()
