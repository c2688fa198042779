"""How a run's tasks are divided among its launchers, and which launcher this one is."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_suite.errors import Refusal
from rl_suite.schemas.run import Config, split_address


class Task(NamedTuple):
    """One process's place in the cluster."""

    role: str
    number: int

    def __str__(self) -> str:
        return f"{self.role}-{self.number}"


class Node(NamedTuple):
    """One launcher, and the tasks that it supervises. Under cluster=manual a host may have many."""

    name: str
    host: str | None
    """Unknown where SLURM chooses it."""
    tasks: list[Task]

    def __str__(self) -> str:
        return f"{self.name} on {self.host}" if self.host else self.name


LEADERS = (None, "worker 0", "node 0")
"""The node that has the chief, holds the lock and writes the status, by kind of cluster."""


def divide(config: Config, tasks: list[Task]) -> list[Node]:
    """The leader's node comes first. It has every task that there is only one of."""
    cluster = config.cluster
    main_role = next(iter(config.algo.roles(cluster.workers)))
    if cluster.by_hand:
        workers, servers = (
            [Node(f"{kind} {n}", split_address(host)[0], []) for n, host in enumerate(hosts)]
            for kind, hosts in (("worker", cluster.worker_hosts), ("ps", cluster.ps_hosts))
        )
    else:
        workers = servers = [Node(f"node {rank}", None, []) for rank in range(cluster.nodes)]
    for task in tasks:
        nodes = servers if task.role == "ps" else workers
        nodes[task.number % len(nodes) if task.role in ("ps", main_role) else 0].tasks.append(task)
    return workers + servers if cluster.by_hand else workers


def own_node(values: Mapping[str, Any]) -> str | None:
    """From a config that is not yet checked. None on one host, and in a dry run."""
    cluster = values.get("cluster")
    if not isinstance(cluster, dict) or values.get("dry_run") is True:
        return None
    kind, index = values.get("job_name"), values.get("task_index")
    if cluster.get("by_hand"):
        hosts = cluster.get(f"{kind}_hosts")
        if kind not in ("ps", "worker") or not isinstance(index, int):
            raise Refusal(
                "cluster=manual runs one task: give job_name (ps or worker) and task_index, or "
                "set TF_CONFIG. dry_run=true prints the command of each."
            )
        if isinstance(hosts, list) and hosts and not 0 <= index < len(hosts):
            raise Refusal(f"task_index={index}, but cluster.{kind}_hosts has {len(hosts)} entries.")
        return f"{kind} {index}"
    if kind is not None or index is not None:
        raise Refusal("job_name and task_index need cluster=manual.")
    nodes = cluster.get("nodes")
    if not isinstance(nodes, int) or nodes <= 1:
        return None
    if os.environ.get("SLURM_STEP_NUM_TASKS") != str(nodes):
        raise Refusal(
            f"cluster.nodes={nodes} needs {nodes} launchers. Start them with `srun --nodes={nodes} "
            "--ntasks-per-node=1`, or with -m hydra/launcher=slurm, or use cluster=manual."
        )
    return f"node {os.environ['SLURM_PROCID']}"


def from_tf_config() -> dict[str, Any]:
    """The keys that the variable TF_CONFIG stands for. Its chief, if any, becomes worker 0."""
    if not (text := os.environ.get("TF_CONFIG")):
        return {}
    try:
        given = json.loads(text)
        jobs, kind, index = given["cluster"], given["task"]["type"], int(given["task"]["index"])
        chiefs = [*jobs.get("chief", ()), *jobs.get("master", ())]
        hosts = {"ps_hosts": jobs["ps"], "worker_hosts": [*chiefs, *jobs.get("worker", ())]}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(
            f"Cannot read TF_CONFIG ({type(error).__name__}: {error}). It should look like "
            '{"cluster": {"ps": ["a:2222"], "worker": ["b"]}, "task": {"type": "ps", "index": 0}}.'
        ) from None
    index += len(chiefs) * (kind == "worker")
    kind = "worker" if kind in ("chief", "master") else kind
    return {"cluster": hosts, "job_name": kind, "task_index": index}
