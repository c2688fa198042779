"""Refuses, before anything starts, a config whose parts cannot work together."""

import importlib.util
import logging
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing

import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.config.weights import least_weights
from rl_suite.envs.base import describe_env, make_env
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins import handover
from rl_suite.plugins.importing import locate
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.access.gateway import address_on
from rl_suite.runtime.access.protection import require_protection
from rl_suite.runtime.evaluation.opponents import RANDOM, opponent_config, opponent_name
from rl_suite.runtime.host.gpus import no_gpu_error
from rl_suite.runtime.host.resources import usable_memory
from rl_suite.runtime.job import Job
from rl_suite.schemas.algos import (
    AlgoSettings,
    FeUdalSettings,
    OffPolicySettings,
    OnPolicySettings,
    OptimizerSettings,
    ReplaySettings,
)
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import NetworkSettings
from rl_suite.schemas.validation import change_env, flatten
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)

PROCESS_BYTES = 100 << 20
"""The least that a forked role adds to the memory in use."""

WEIGHT_BYTES = 4
COPIES_A_TRAINER, OTHER_COPIES = 2, 4
"""Of the weights, at least: a trainer's network and what it last received; a gradient, the
server's, the chief's network and the evaluator's."""

CALL_BYTES = 1 << 31
"""The most that a protocol buffer holds."""

SHAPING_KEYS = (
    "network.",
    *("algo.normalize_observations", "algo.conditional"),
    *("algo.units", "algo.goal_size", "algo.embedding", "algo.horizon", "algo.dilation"),
    *("env.rescale_actions", "env.critic_only", "env.screen_layers", "env.minimap_layers"),
)
"""Weights mean something else once one of these changes, unless it is a harmless one."""

HARMLESS_KEYS = ("network.name", "network.needs_image", "network.init", "network.init_scale")


def check_job(job: Job, composer: Composer, elsewhere: bool = False) -> None:
    """`elsewhere` leaves out what depends on the machine."""
    config = job.config
    _check_pairs(job, composer)
    config.wandb.require_acceptable()
    if objection := config.env.objection_to_training():
        raise Refusal(f"{objection}. Set it under eval.env instead.")
    if config.eval.env:
        require_same_spaces(change_env(config.env, config.eval.env, "eval.env"), job.spec)
    if config.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise Refusal("tensorboard=true needs TensorBoard: pip install 'rl-suite[tensorboard]'.")
    if config.stop_at_score is not None and not config.eval.every_steps:
        raise Refusal("stop_at_score needs evaluations to look at. Set eval.every_steps.")
    if not config.cluster.in_process:
        handover.pack(config.model_dump())
    if not elsewhere:
        _check_memory(job)
    _check_optimizer(job)
    _check_shards(job)
    _check_opponent(job)
    _check_critic(job)
    _check_demonstrations(job)
    _check_goals(job)
    _check_painter(job)
    if config.init_from and not Checkpoints(job.run).files():
        _check_warm_start(job, Run(config.init_from))
    if not config.dry_run and not elsewhere:
        _check_access(job)
        _check_ports(job)
        if config.device == "gpu":
            _check_gpu()


def require_same_spaces(env: EnvSettings, trained_on: EnvSpec) -> None:
    if difference := trained_on.mismatch(trained_on.carried_to(describe_env(env.for_evaluation()))):
        raise Refusal(f"The evaluation's environment does not fit the agent, {difference}.")


def _check_pairs(job: Job, composer: Composer) -> None:
    spec, config = job.spec, job.config
    algo, network, env = config.algo, config.network, config.env.name

    def others(group: str, fits: Callable[[dict], bool]) -> str:
        names = []
        for option in composer.options(group):
            try:
                chosen = [] if group == "algo" else [f"algo={algo.name}"]
                names += [option] if fits(composer.section(group, option, chosen)) else []
            except Refusal:
                continue  # a broken option of the user's is no help, and not today's problem
        return f"These work: {group}={', '.join(names)}."

    def algo_fits(section: dict) -> bool:
        other = locate(section["_schema_"], AlgoSettings)
        return spec.action_kinds <= other.action_kinds and other.observations <= {*spec.observation}

    def network_fits(section: dict) -> bool:
        other = locate(section["_schema_"], NetworkSettings).model_validate(section)
        trainable = other.family == algo.network_family and algo.recurrent >= other.is_recurrent
        return trainable and not other.objection(spec)

    if unfit := spec.action_kinds - algo.action_kinds:
        raise Refusal(
            f"algo={algo.name} needs {' or '.join(sorted(algo.action_kinds))} actions, but "
            f"env={env} has {' and '.join(sorted(unfit))} ones. {others('algo', algo_fits)}"
        )
    if objection := algo.objection(spec):
        raise Refusal(f"algo={algo.name} {objection}: in env={env} an agent {spec.outline()}.")
    if missing := algo.observations - {*spec.observation}:
        raise Refusal(
            f"algo={algo.name} needs to observe a {' and a '.join(sorted(missing))}, which "
            f"env={env} does not show. {others('algo', algo_fits)}"
        )
    if network.family != algo.network_family:
        raise Refusal(
            f"algo={algo.name} trains a {algo.network_family} network, and network={network.name} "
            f"is a {network.family} network. {others('network', network_fits)}"
        )
    if objection := network.objection(spec):
        raise Refusal(
            f"network={network.name} {objection}, but in env={env} an agent {spec.outline()}. "
            + others("network", network_fits)
        )
    if network.is_recurrent and not algo.recurrent:
        raise Refusal(
            f"algo={algo.name} cannot train the LSTM or GRU of network={network.name}. "
            + others("network", network_fits)
        )


def _check_game(job: Job) -> None:
    from rl_suite.games.self_play import game_of

    config, game = job.config, game_of(job.spec)
    name = type(game).__name__
    if getattr(config.algo, "selective", False) and not game.may_be_pruned:
        raise Refusal(f"algo.selective=true needs a game that may be pruned, and {name} is not.")
    is_relative = getattr(config.network, "inputs", None) == "relative"
    if is_relative and game.views(True).inputs is game.inputs:
        raise Refusal(f"network.inputs=relative needs a game with kings, and {name} has none.")


def _check_opponent(job: Job) -> None:
    config = job.config
    if job.spec.is_game:
        from rl_suite.runtime.evaluation.matches import opponent_for, problems_for

        _check_game(job)
        problems_for(config, job.spec)
        opponent_for(config, job.spec).close()
    elif config.eval.epd or (config.eval.opponent and not job.spec.agents):
        raise Refusal(f"eval.opponent and eval.epd are for board games, not env={config.env.name}.")
    elif (name := opponent_name(job.spec, config.eval)) and name != RANDOM:
        opponent_config(name, job.spec, trust=False)


def _check_critic(job: Job) -> None:
    algo, network = job.config.algo, job.config.network
    key = "env.critic_state" if job.spec.agents else "env.critic_only"
    kinds = OnPolicySettings if job.spec.agents else OnPolicySettings | OffPolicySettings
    if job.spec.for_critic and (not isinstance(algo, kinds) or isinstance(algo, FeUdalSettings)):
        names = "PPO, A3C and IMPALA" if job.spec.agents else "PPO, A3C, IMPALA, DDPG, TD3 and SAC"
        raise Refusal(f"{key} is for {names}, not algo={algo.name}.")
    if job.spec.for_critic and getattr(network, "separate_value", None) is False:
        raise Refusal(f"{key} needs network.separate_value, or the policy would see it.")


def _check_demonstrations(job: Job) -> None:
    config, algo = job.config, job.config.algo
    if not config.demonstrations:
        return
    if not isinstance(algo, OnPolicySettings | ReplaySettings) or isinstance(algo, FeUdalSettings):
        raise Refusal(
            f"demonstrations= is for PPO, A3C, IMPALA, DQN, DDPG, TD3 and SAC, not {algo.name}."
        )
    if config.init_from or (isinstance(algo, ReplaySettings) and algo.hindsight.enabled):
        other = "init_from" if config.init_from else "algo.hindsight"
        raise Refusal(f"demonstrations= cannot be combined with {other}.")


def _check_painter(job: Job) -> None:
    env, sizes = job.config.env, getattr(job.config.network, "gain_sizes", None)
    has_eyedropper = getattr(env, "eyedropper", False)
    if has_eyedropper and not getattr(job.config.algo, "conditional", True):
        raise Refusal(
            "env.eyedropper reads the target, which an unconditional painter may not see. "
            "Add env.eyedropper=false."
        )
    is_free = has_eyedropper and getattr(env, "free_starts", False)
    if sizes and not (is_free and sizes == getattr(env, "brush_sizes", None)):
        raise Refusal(
            "network.gain_sizes should equal env.brush_sizes, and needs env.eyedropper and "
            "env.free_starts. Or give 'network.gain_sizes=[]' 'network.sight=[1,3,5]'."
        )


def _check_goals(job: Job) -> None:
    algo, settings = job.config.algo, job.config.env
    if isinstance(algo, ReplaySettings) and algo.hindsight.enabled:
        try:
            with closing(make_env(settings, 1, np.random.default_rng(0))) as env:
                env.goals()
        except RunError as error:
            name = getattr(settings, "id", f"env={settings.name}")
            raise Refusal(f"algo.hindsight cannot relabel the goals of {name}. {error}") from None


def _check_memory(job: Job) -> None:
    config = job.config
    needs = config.algo.memory(job.spec, config.env, config.cluster.workers)
    has_learner = not set(job.local_trainers) <= set(job.workers)  # and with it any replay
    share = 1 if has_learner else len(job.local_trainers) / len(job.trainers)
    needs = {key: int(size * share) for key, size in needs.items()}
    if not config.cluster.in_process:
        needs["cluster.workers"] = PROCESS_BYTES * len(job.here.tasks)
    copies = COPIES_A_TRAINER * len(job.local_trainers) + OTHER_COPIES
    for key, count in least_weights(config, job.spec).items():
        needs[key] = needs.get(key, 0) + WEIGHT_BYTES * copies * count
    if (total := sum(needs.values())) > (available := usable_memory()):
        key = max(needs, key=lambda name: needs[name])
        raise Refusal(
            f"This run needs at least {total / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} "
            f"GB is all there is. Lower {key}, which takes {needs[key] / 1e9:,.1f} GB."
        )


def _check_shards(job: Job) -> None:
    weights, servers = least_weights(job.config, job.spec), len(job.servers)
    if servers and WEIGHT_BYTES * (total := sum(weights.values())) > CALL_BYTES * servers:
        raise Refusal(
            f"The network has at least {total:,} weights, and a server's share of them must fit in "
            f"2 GB. Lower {max(weights, key=lambda key: weights[key])}, or raise cluster.ps."
        )


def _check_access(job: Job) -> None:
    cluster = job.config.cluster
    if cluster.interface and len(job.nodes) == 1:
        log.warning("cluster.interface has no effect, since this run is on one host.")
    elif cluster.interface and {*job.servers} & {*job.here.tasks}:
        address_on(cluster.interface)
    if job.servers and cluster.private:
        require_protection()
    elif job.servers:
        log.warning("With cluster.private=false, every user of its hosts can run code as you.")


def _check_optimizer(job: Job) -> None:
    algo = job.config.algo
    optimizers = (each for _, each in algo if isinstance(each, OptimizerSettings))
    if "learner" not in algo.roles(1) and any(each.name == "soap" for each in optimizers):
        raise Refusal(
            f"The optimiser soap needs a learner, and this run of algo={algo.name} pushes its "
            "gradients to the servers. Choose algo.optimizer.name=adam."
        )


def _check_warm_start(job: Job, source: Run) -> None:
    """Reads the source's config as plain data, so it needs no trust."""
    stored = source.read_config()
    Checkpoints(source).choose()
    theirs = flatten(stored)
    differences = [
        f"{key} is {theirs[key]} there and {value} here"
        for key, value in flatten(job.config.model_dump()).items()
        if key.startswith(SHAPING_KEYS)
        and key not in HARMLESS_KEYS
        and theirs.get(key, value) != value
    ]
    if stored["algo"].get("_target_") != job.config.algo.target:
        differences = [f"it trained {stored['algo'].get('name')}, not {job.config.algo.name}"]
    elif not differences and (difference := source.read_spec().mismatch(job.spec)):
        differences = [f"they are an agent's {difference}"]
    if differences:
        raise Refusal(f"The weights of init_from={source} do not fit: {'; '.join(differences)}.")


def _check_ports(job: Job) -> None:
    cluster = job.config.cluster
    for server in job.servers if cluster.port and len(job.nodes) == 1 else ():
        assert cluster.port
        try:
            socket.create_server((cluster.host, cluster.port + server.number)).close()
        except OSError as error:
            raise Refusal(
                f"{server} cannot have port {cluster.port + server.number}: {error.strerror}. "
                "Leave cluster.port unset to take free ports."
            ) from None


def _check_gpu() -> None:
    """Asks another process, since opening a GPU here would hold it for the whole run."""
    probe = "import tensorflow as tf; raise SystemExit(not tf.config.list_physical_devices('GPU'))"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True, timeout=300).returncode:
        raise Refusal(no_gpu_error())
