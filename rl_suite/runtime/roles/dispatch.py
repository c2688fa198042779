"""What each process of a cluster does once it is forked."""

import functools
import itertools
import logging
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from rl_suite.networks import parts
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.progress import Progress
from rl_suite.runtime.access.certificate import create_certificate
from rl_suite.runtime.access.gateway import address_on, admitted_hosts, dial_gateway, open_gateway
from rl_suite.runtime.access.protection import require_protection
from rl_suite.runtime.access.proxy import LOOPBACK, open_proxy
from rl_suite.runtime.agents import build_algorithm
from rl_suite.runtime.devices import CPU, announce_devices, choose_device, deal_turns
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.host.backend import limit_threads, return_freed_memory
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.runtime.job import CHIEF, EVALUATOR, Job, Task
from rl_suite.runtime.ps.connection import CONNECT_TIMEOUT_SECONDS, ServerLost
from rl_suite.runtime.ps.server import Server, start_server
from rl_suite.runtime.ps.shared_memory import MemoryHandle, ServerMemory
from rl_suite.runtime.ps.signals import ServerSignals
from rl_suite.runtime.ps.store import Store
from rl_suite.runtime.roles.chief import Chief
from rl_suite.runtime.roles.evaluator import run_evaluator
from rl_suite.runtime.roles.hooks import StopHook
from rl_suite.runtime.roles.trainer import run_trainer
from rl_suite.schemas.run import split_address

log = logging.getLogger(__name__)

REACH_SECONDS = 30

SHORTEST_PAUSE = 0.001


def run_task(job: Job, task: Task, turn: int) -> None:
    """Runs a task until the run ends. A server never returns.

    Args:
        turn: the job's, at this host's GPUs.
    """
    if job.config.cluster.private and not job.is_leader and task == job.here.tasks[0]:
        require_protection()  # the leader's host was tried before the start
    if task in job.trainers:
        _train(job, task, turn)
        return
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    limit_threads(job.threads if task == EVALUATOR else 1)
    if task == CHIEF:
        algorithm = build_algorithm(job.config, job.spec)
        _drive(Chief(job, algorithm, list(_find_servers(job)[0])).run(), pause=0.1)
    elif task == EVALUATOR:
        _drive(run_evaluator(job, lambda: build_algorithm(job.config, job.spec)), pause=0.1)
    else:
        _serve(job, task)


def _serve(job: Job, task: Task) -> None:
    cluster, is_alone = job.config.cluster, len(job.nodes) == 1
    port, waiters = job.port(task) * is_alone, 0 if task.number else len(job.trainers)
    threads = min(usable_cores(), 8) + waiters
    server = start_server(cluster.host, port, threads, cluster.private)
    memory, signals = ServerMemory(), ServerSignals()
    addresses = {"local": server.address, "node": job.here.name, "handle": memory.handle}
    addresses["signals"] = signals.token
    if not is_alone:
        addresses["remote"] = _open_to_other_hosts(job, task, server)
    write_json(job.run.address_file(task.number, job.generation), addresses)
    _drive(itertools.repeat(False), pause=0.25)


def _open_to_other_hosts(job: Job, task: Task, server: Server) -> str:
    """Returns the address that they are to dial."""
    if interface := job.config.cluster.interface:
        host = own = address_on(interface)
    else:
        host = job.here.host or socket.gethostname()
        own = LOOPBACK if host in ("localhost", LOOPBACK) else ""
    create_certificate(key_file := _key_file(job, task))
    port = open_gateway(own, job.port(task), server.connect, admitted_hosts(job), key_file)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _key_file(job: Job, server: Task) -> Path:
    """Each life of each server has its own, so a connection meant for one reaches no other."""
    return job.run.address_file(server.number, job.generation).with_suffix(".pem")


def _train(job: Job, task: Task, turn: int) -> None:
    threads, operations, parts.count = job.threads_for(task)
    limit_threads(threads, operations, spins=threads == 1 or task not in job.workers)
    turns = deal_turns(job.gpu_users, turn)
    if task not in turns:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    device = choose_device(job.config.device, turns[task]) if task in turns else CPU
    if task == (job.gpu_users or job.local_trainers)[0]:
        announce_devices(job, turns, device)
    with tf.device(device):
        algorithm = build_algorithm(job.config, job.spec)
        hooks = [StopHook(job.config)]
        (servers, signals), trainers = _find_servers(job), len(job.trainers)
        _await_chief(job)
        store = Store(
            algorithm.shared(),
            list(servers),
            trainers,
            hooks,
            None,
            job.hang_seconds,
            servers,
            signals,
        )
        _drive(run_trainer(job, task, algorithm, store), pause=0.25)
        store.close()


def _await_chief(job: Job) -> None:
    """For a while. Asking the server whether it has been initialised would only delay that."""
    progress, deadline = Progress(job.run), time.monotonic() + 3 * job.is_leader
    while not progress.read() and time.monotonic() < deadline:
        time.sleep(0.01)
    progress.close()


def _drive(pieces: Iterator[bool], pause: float) -> None:
    """Between idle rounds it sleeps, for longer as they go on, up to `pause`."""
    slept, has_worked = 0.0, False
    return_freed_memory()
    for worked in pieces:
        heartbeat.own.beat()
        if worked and not has_worked:
            has_worked = True
            log.debug("The first piece of work is done.")
            return_freed_memory()
        if worked:
            slept = 0.0
        else:
            time.sleep(seconds := min(max(slept / 8, SHORTEST_PAUSE), pause))
            slept += seconds


def _find_servers(job: Job) -> tuple[dict[str, MemoryHandle | None], str]:
    """Each one's address and its memory if it shares any, and the token of the first's signals."""
    found = [_published_by(job, server) for server in job.servers]
    servers = dict(map(functools.partial(_reach, job), job.servers, found))
    # gRPC would send these through http_proxy, even to loopback.
    os.environ.update(no_grpc_proxy=",".join(split_address(each)[0] for each in servers))
    return servers, found[0]["signals"]


def _published_by(job: Job, server: Task) -> dict[str, Any]:
    deadline = time.monotonic() + CONNECT_TIMEOUT_SECONDS
    while not (found := read_json(job.run.address_file(server.number, job.generation))):
        if time.monotonic() > deadline:
            raise ServerLost(f"{server} never appeared.")
        time.sleep(0.02)
    return found


def _reach(job: Job, server: Task, found: dict[str, Any]) -> tuple[str, MemoryHandle | None]:
    """TensorFlow would try an unreachable address for ever, so that is found out here."""
    if found["node"] != job.here.name:
        return _tunnel_to(job, server, found["remote"]), None
    is_shared = job.config.cluster.shared_memory
    return found["local"], MemoryHandle(*found["handle"]) if is_shared else None


def _tunnel_to(job: Job, server: Task, remote: str) -> str:
    """TensorFlow's client has no TLS, so it gets the address of a proxy in this process."""
    dial = functools.partial(dial_gateway, split_address(remote), _key_file(job, server))
    deadline = time.monotonic() + REACH_SECONDS
    while True:
        try:
            dial().close()
            return f"{LOOPBACK}:{open_proxy(0, dial, job.config.cluster.private)}"
        except OSError as error:
            if time.monotonic() > deadline:
                raise ServerLost(
                    f"{server} cannot be reached at {remote}: {error.strerror or error}. If its "
                    "host has several networks, choose one with cluster.interface."
                ) from None
        time.sleep(0.5)
