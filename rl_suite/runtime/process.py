"""What each process of a cluster does once it is forked."""

import itertools
import logging
import os
import socket
import time
from collections.abc import Iterator

import tensorflow as tf

from rl_suite.runs.files import read_json, write_json
from rl_suite.runtime import pulse
from rl_suite.runtime.agents import build_algorithm
from rl_suite.runtime.backend import limit_threads
from rl_suite.runtime.chief import Chief
from rl_suite.runtime.connection import CONNECT_TIMEOUT_SECONDS, ServerLost
from rl_suite.runtime.devices import choose_device
from rl_suite.runtime.evaluator import run_evaluator
from rl_suite.runtime.gateway import admitted_hosts, open_gateway
from rl_suite.runtime.hooks import StopHook
from rl_suite.runtime.job import CHIEF, EVALUATOR, Job, Task
from rl_suite.runtime.mailbox import Courier, PostOffice
from rl_suite.runtime.resources import usable_cores
from rl_suite.runtime.server import start_server
from rl_suite.runtime.store import Store
from rl_suite.runtime.trainer import run_trainer
from rl_suite.schemas.run import split_address

log = logging.getLogger(__name__)

REACH_SECONDS = 30


def play(job: Job, task: Task) -> None:
    """Runs a task until the run ends. A server never returns."""
    if task in job.trainers:
        _train(job, task)
        return
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    limit_threads(job.threads if task == EVALUATOR else 1)
    if task == CHIEF:
        declared = build_algorithm(job.config, job.spec).shared()
        _drive(Chief(job, declared, _find_servers(job)).run(), pause=0.1)
    elif task == EVALUATOR:
        _drive(run_evaluator(job, build_algorithm(job.config, job.spec)), pause=0.25)
    else:
        _serve(job, task)


def _serve(job: Job, task: Task) -> None:
    is_alone = len(job.sites) == 1
    port, threads = job.port(task), min(usable_cores(), 8)
    _server, address = start_server(job.config.cluster.host, port * is_alone, threads)
    office = PostOffice()
    addresses = {"local": address, "site": job.here.name, "courier": office.courier}
    if not is_alone:
        host = job.here.host or socket.gethostname()
        port = open_gateway(host, port, split_address(address)[1], admitted_hosts(job))
        addresses["remote"] = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    write_json(job.run.address_file(task.number, job.generation), addresses)
    _drive(itertools.repeat(False), pause=0.25)


def _train(job: Job, task: Task) -> None:
    limit_threads(job.threads_for(task))
    with tf.device(choose_device(job.config.device, job.local_trainers.index(task))):
        algorithm = build_algorithm(job.config, job.spec)
        hooks = [StopHook(job.config)]
        servers, trainers = _find_servers(job), len(job.trainers)
        store = Store(
            algorithm.shared(), servers, trainers, hooks, None, job.hang_seconds, _couriers(job)
        )
        _drive(run_trainer(job, task, algorithm, store), pause=0.02)
        store.close()


def _drive(pieces: Iterator[bool], pause: float) -> None:
    """Sleeps up to `pause` between idle rounds, and less at first, since most waits are short."""
    wait, has_worked = pause / 16, False
    for worked in pieces:
        pulse.own.beat()
        if worked and not has_worked:
            has_worked = True
            log.debug("The first piece of work is done.")
        if not worked:
            time.sleep(wait)
        wait = pause / 16 if worked else min(1.3 * wait, pause)


def _find_servers(job: Job) -> list[str]:
    """The addresses that the servers leave in the run directory once they listen."""
    addresses = [_find_server(job, server) for server in job.servers]
    # gRPC would send these through http_proxy, even to loopback.
    os.environ.update(no_grpc_proxy=",".join(split_address(each)[0] for each in addresses))
    return addresses


def _couriers(job: Job) -> dict[str | None, Courier]:
    """Of this host's servers, once they have been found."""
    if not job.config.cluster.shared_memory:
        return {}
    own = (server for server in job.servers if server in job.here.tasks)
    found = (read_json(job.run.address_file(server.number, job.generation)) for server in own)
    return {each["local"]: Courier(*each["courier"]) for each in found if each}


def _find_server(job: Job, server: Task) -> str:
    """TensorFlow would try an unreachable address for ever, so that is found out here."""
    deadline = time.monotonic() + CONNECT_TIMEOUT_SECONDS
    while not (found := read_json(job.run.address_file(server.number, job.generation))):
        if time.monotonic() > deadline:
            raise ServerLost(f"{server} never appeared.")
        time.sleep(0.05)
    if found["site"] == job.here.name:
        return found["local"]
    deadline, cause = time.monotonic() + REACH_SECONDS, "it does not admit this host"
    while time.monotonic() < deadline:
        try:
            with socket.create_connection(split_address(found["remote"]), timeout=10) as probe:
                if probe.recv(1):  # gRPC speaks first
                    return found["remote"]
        except OSError as error:
            cause = error.strerror or str(error)
        time.sleep(0.5)
    raise ServerLost(f"{server} cannot be reached at {found['remote']}: {cause}.")
