"""Plans a job: composes or reloads its config, fills in what is automatic, and checks it all."""

import datetime
import difflib
import logging
import os
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rl_suite.config.checks import check_job
from rl_suite.config.compose import Composer
from rl_suite.config.division import divide_work
from rl_suite.config.overrides import normalize, parse
from rl_suite.config.resume import require_same_experiment, resumed_values
from rl_suite.envs.base import env_class
from rl_suite.envs.learning_wrappers import refuse_learning_wrappers
from rl_suite.errors import Refusal, suggest
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import outside_code, read_trusted_config
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.peers import await_leader
from rl_suite.runtime.placement import LEADERS, from_tf_config, own_node
from rl_suite.schemas.run import BUDGETS, MAX_WORKERS, ClusterSettings, Config
from rl_suite.schemas.validation import flatten, merge, validate, validate_section
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)

MIN_KEY_LENGTH = 20


def plan(
    overrides: Sequence[str],
    composer: Composer,
    trust: bool = False,
    elsewhere: bool = False,
    in_sweep: bool = False,
) -> Job:
    """The job that the overrides describe. Writes nothing. A follower waits here for its leader.

    Args:
        elsewhere: it is to be submitted, so this machine's cores, memory and place do not count.
        in_sweep: its `run_dir` is the sweep's choice, and so cannot be mistyped.
    """
    overrides = [normalize(override) for override in overrides]
    parsed = {override.key_or_group: override.value() for override in parse(overrides)}
    run_dir = parsed.get("run_dir")
    values: dict[str, Any] = {}
    if not (isinstance(run_dir, str) and Run(run_dir).exists()):
        values = composer.compose(overrides)
        run_dir = values["run_dir"]
    run = Run(str(run_dir) if run_dir else _new_directory(values))
    if run.is_pretrained:
        raise Refusal(f"{run} is part of the package. To train it further, give init_from={run}.")
    if resumes := run.exists():
        values = resumed_values(run, run.read_config(), overrides, composer)

    values = _with_tf_config(values)
    node = None if elsewhere else own_node(values)
    if node and not run_dir:
        raise Refusal("A run on several hosts needs a run_dir that all of them share.")
    if node not in LEADERS:
        assert node
        return _plan_follower(run, node, values, overrides, composer, trust)

    stored = read_trusted_config(run, trust) if resumes else None
    if not resumes:
        _require_unclaimed(run)
        if parsed.get("run_dir") and not in_sweep:
            _require_task(run, parsed, composer, values["env"]["name"])
    _require_no_secret(values)
    config = validate(_fill_in(values, run, cluster_was_named="cluster" in parsed))
    if parsed.get("algo.lr_schedule") == "linear" and not getattr(config.algo, "anneal_lr", True):
        raise Refusal(
            "algo.anneal_lr=false holds the rate constant. Set that to true for a schedule."
        )
    has_started = stored is not None and bool(Checkpoints(run).files())
    if stored and has_started:
        require_same_experiment(run, stored, config)
    spec = _agent_spaces(config, run if has_started else None)
    _warn_of_idle_keys(config, spec, parsed)
    sized_by_cores = not values["cluster"]["workers"]
    config = divide_work(config, spec, parsed, sized_by_cores and not elsewhere)
    job = Job(config, spec, run, sized_by_cores=sized_by_cores, trusts=trust)
    if has_started and (difference := run.read_spec().mismatch(job.spec)):
        raise Refusal(f"The environment no longer fits the agent of {run}, {difference}.")
    check_job(job, composer, elsewhere)
    return job


def _agent_spaces(config: Config, resumed: Run | None) -> EnvSpec:
    """The environment's, meaning what the agent's weights take them to.

    Whether earlier weights fit them is for later checks to say.
    """
    spec = env_class(config.env).try_out(config.env)
    if resumed:
        return resumed.read_spec().carried_to(spec)
    refuse_learning_wrappers(spec)
    if config.init_from:
        with suppress(Refusal):
            return Run(config.init_from).read_spec().carried_to(spec)
    return spec


def _plan_follower(
    run: Run,
    node: str,
    values: dict[str, Any],
    overrides: Sequence[str],
    composer: Composer,
    trust: bool,
) -> Job:
    """The leader's config is the run's. A follower's own overrides only have to agree with it."""

    def as_given() -> Job:
        stored = run.read_config()
        # The mark of trust may be on the leader's host alone, but the command names the code too.
        named: set[str] = set()
        with suppress(Refusal):
            named = set(outside_code(composer.compose(overrides)))
        stored = read_trusted_config(run, trust or set(outside_code(stored)) <= named)
        given = _with_tf_config(resumed_values(run, stored, overrides, composer))
        config = validate(_fill_in(given, run, True))
        require_same_experiment(run, stored, config)
        return Job(config, run.read_spec(), run, node)

    leader = "worker 0" if values["cluster"].get("by_hand") else "node 0"
    cluster = validate_section(ClusterSettings, _fill_in(values, run, True)["cluster"], "cluster")
    if not (run.state == "finished" and as_given().is_complete()):
        print(f"{node} is waiting for {leader}.", flush=True)
        await_leader(run, leader, cluster.peer_seconds, lambda: False)
        as_given()
    job = replace(Job.stored(run), node=node) if run.state != "finished" else as_given()
    if node not in (each.name for each in job.nodes):
        raise Refusal(f"The run that {leader} started has no {node}. Give all the same hosts.")
    return job


def _with_tf_config(values: dict[str, Any]) -> dict[str, Any]:
    """TF_CONFIG counts under cluster=manual, unless the command says which task this is."""
    cluster = values.get("cluster")
    is_wanted = isinstance(cluster, dict) and cluster.get("by_hand") and not values.get("job_name")
    return merge(values, from_tf_config()) if is_wanted else values


def _fill_in(values: dict[str, Any], run: Run, cluster_was_named: bool) -> dict[str, Any]:
    changes: dict[str, Any] = {"run_dir": str(run.path)}
    if values.get("init_from"):
        donor = Run(str(values["init_from"]))
        changes["init_from"] = str(donor if donor.is_pretrained else donor.path)
    if all(values.get(key) is None for key in BUDGETS) and isinstance(values.get("env"), dict):
        changes["total_steps"] = values["env"].get("default_steps")
    if isinstance(cluster := values.get("cluster"), dict):
        changes["cluster"] = _cluster_changes(cluster, cluster_was_named)
    return merge(values, changes)


def _cluster_changes(cluster: dict[str, Any], was_named: bool) -> dict[str, Any]:
    if sys.platform != "linux" and not cluster.get("in_process"):
        if was_named:
            raise Refusal(f"cluster={cluster['name']} needs Linux. Use cluster=single.")
        log.warning("Clusters need Linux, so this runs as cluster=single.")
        return {"name": "single", "in_process": True, "ps": 1, "workers": 1}
    if cluster.get("by_hand"):
        servers, workers = cluster.get("ps_hosts"), cluster.get("worker_hosts")
        if not (servers and workers and isinstance(servers, list) and isinstance(workers, list)):
            raise Refusal(
                "cluster=manual needs cluster.ps_hosts and cluster.worker_hosts, such as "
                "cluster.ps_hosts=a:2222 cluster.worker_hosts=b,c, or else TF_CONFIG."
            )
        return {"ps": len(servers), "workers": len(workers)}
    if cluster.get("workers") is None:
        nodes = cluster["nodes"] if isinstance(cluster.get("nodes"), int) else 1
        return {"workers": min(usable_cores() * max(nodes, 1), MAX_WORKERS)}
    return {}


def _warn_of_idle_keys(config: Config, spec: EnvSpec, given: dict[str, Any]) -> None:
    """Not a refusal, since a sweep may switch a part on and off and set it up in one command."""
    values = flatten(config.model_dump(include={"algo"}))
    for key in given:
        switch = f"{key.rpartition('.')[0]}.enabled"
        if key != switch and values.get(switch) is False:
            log.warning("%s has no effect without %s=true.", key, switch)
    if "algo.replay_size" in given and values.get("algo.replay_ratio") == 0:
        log.warning("algo.replay_size has no effect while algo.replay_ratio is 0.")
    if given.get("algo.max_reward_scale") and not values.get("algo.normalize_returns"):
        log.warning("algo.max_reward_scale has no effect without algo.normalize_returns=true.")
    for key in ("algo.bounds_weight", "algo.initial_std"):
        if given.get(key) and "continuous" not in spec.action:
            log.warning("%s has no effect, since no action is continuous.", key)


def _require_no_secret(values: dict[str, Any]) -> None:
    """A config is stored, printed and uploaded."""
    if len(secret := os.environ.get("WANDB_API_KEY", "")) >= MIN_KEY_LENGTH:
        for key, value in flatten(values).items():
            if secret in str(value):
                raise Refusal(f"{key} holds your W&B key. Leave that in WANDB_API_KEY alone.")


def _new_directory(values: dict[str, Any]) -> Path:
    names = (values.get(group) for group in ("env", "algo"))
    what = "-".join(str(section["name"]) for section in names if isinstance(section, dict))
    when = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    return Path("outputs", f"{what.replace('/', '-')}-{when}-{secrets.token_hex(2)}")


def _require_task(run: Run, given: dict[str, Any], composer: Composer, default: str) -> None:
    """A command that names a folder and no task was meant to resume a run."""
    others = ("algo", "network", "cluster", "hydra")
    if any(
        key.startswith("env.") or (composer.is_group(key) and key.partition("/")[0] not in others)
        for key in given
    ):
        return
    near = [str(Run(path.parent)) for path in run.path.parent.glob("*/config.yaml")]
    hint = f" {suggest(str(run), near)}" if difflib.get_close_matches(str(run), near) else ""
    raise Refusal(
        f"{run} holds no run to resume, and the command names no task for a new one.{hint} "
        f"To start one there, add env={default} or another."
    )


def _require_unclaimed(run: Run) -> None:
    """A new run may share a directory with the user's files, but never overwrite one."""
    if os.path.exists(run.path) and not run.path.is_dir():
        raise Refusal(f"run_dir {run} is a file, not a directory.")
    files = (run.status_file, run.metrics_file, run.provenance_file, run.spaces_file)
    taken = [path.name for path in files if os.path.exists(path)]
    if os.path.isdir(run.checkpoints) and any(run.checkpoints.iterdir()):
        taken.append(run.checkpoints.name)
    if taken:
        raise Refusal(
            f"run_dir {run} has {', '.join(taken)} but no config.yaml, so it is neither a run "
            "to resume nor free for a new one. Choose another."
        )
