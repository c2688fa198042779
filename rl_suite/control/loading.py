"""What the commands that open a run share: their flags, and the loading of its agent."""

import argparse
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_suite.config.checks import require_same_spaces
from rl_suite.config.overrides import as_dict, normalize, parse
from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.host.backend import import_tensorflow, limit_threads
from rl_suite.runtime.seeding import borrowed_globals
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import change_env, merge, validate
from rl_suite.specs import EnvSpec

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm
    from rl_suite.arena.players import SearchPlayer

log = logging.getLogger(__name__)


def run_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m rl_suite {command}", description=description)
    add = parser.add_argument
    add("run", metavar="RUN", help="a run directory")
    add("overrides", nargs="*", metavar="env.key=value", help="changes to the environment")
    add("--policy", choices=["greedy", "sample"], help="how to choose actions")
    add("--seed", type=int, metavar="S", help="of the episodes and of sampling")
    add("--depth", type=int, metavar="D", help="in a board game: the plies of search")
    add("--trust", action="store_true", help="let another's run import outside code")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--best", action="store_true", help="use the best-scoring checkpoint")
    which.add_argument("--step", type=int, metavar="N", help="use the checkpoint of this step")
    return parser


@dataclass(frozen=True)
class StoredAgent:
    run: Run
    config: Config
    env: EnvSettings
    """That of evaluation."""
    spec: EnvSpec
    checkpoint: Checkpoint
    training_seed: int
    """Weights that are not trainable follow from it, and are in no checkpoint."""

    @classmethod
    def open(
        cls,
        options: argparse.Namespace,
        game_flags: tuple[str, ...],
        evaluation: Mapping[str, Any],
        check_spaces: bool = True,
    ) -> "StoredAgent":
        """Args:
        game_flags: those that only a board game takes.
        evaluation: keys of `eval` to change, unless they are None.
        check_spaces: false leaves that to the caller, unless the run is of a game.
        """
        run = Run(options.run)
        run.read_config()
        for flag in () if run.read_spec().is_game else ("depth", *game_flags):
            if getattr(options, flag) is not None:
                name = flag.replace("_", "-")
                raise Refusal(f"--{name} is for board games, and {run} does not play one.")
        overrides = as_dict(parse(map(normalize, options.overrides)))
        if overrides.keys() - {"env"} or not isinstance(overrides.get("env", {}), dict):
            given = " ".join(options.overrides)
            raise Refusal(f"This command takes only env.key=value overrides, not {given}.")
        names = ("policy", "seed", "depth", "step", "best", "trust")
        return cls.load(
            run,
            **{name: getattr(options, name) for name in names},
            evaluation=evaluation,
            env_changes=overrides.get("env"),
            check_spaces=check_spaces,
        )

    @classmethod
    def load(
        cls,
        run: Run,
        *,
        policy: str | None,
        seed: int | None,
        step: int | None,
        best: bool,
        trust: bool,
        check_spaces: bool,
        depth: int | None = None,
        evaluation: Mapping[str, Any] | None = None,
        env_changes: Mapping[str, Any] | None = None,
    ) -> "StoredAgent":
        stored, spec = read_trusted_config(run, trust), run.read_spec()
        changes = _given(
            seed=seed, eval=_given(policy=policy, **evaluation or {}), algo=_given(depth=depth)
        )
        config = validate(merge(stored, changes))
        env = change_env(config.env, merge(config.eval.env, env_changes or {}), "env")
        for key in env.split_keys:
            if getattr(env, key, None) != getattr(config.env, key, None):
                log.warning("With another env.%s, targets of training may be held out now.", key)
        if check_spaces or spec.is_game:
            require_same_spaces(env, spec)
        if best and config.algo.score_caveat():
            raise Refusal(f"{run} has no best checkpoint. {config.algo.score_caveat()}")
        return cls(run, config, env, spec, Checkpoints(run).choose(step, best), stored["seed"])

    def algorithm(self, alone: bool = True) -> "Algorithm":
        """Unless it is `alone` in this process, it leaves threads and devices as they are."""
        import_tensorflow(convolutions=alone and bool(self.spec.images))
        from rl_suite.runtime.agents import build_algorithm
        from rl_suite.runtime.devices import choose_device

        if alone:
            limit_threads(1)
            choose_device("cpu", 0)
        with borrowed_globals(np.random.default_rng(0)):
            trained = self.config.model_copy(update={"seed": self.training_seed})
            algorithm = build_algorithm(trained, self.spec)
        algorithm.load(self.checkpoint.shared)
        return algorithm

    def player(self) -> "SearchPlayer":
        from rl_suite.arena.players import SearchPlayer

        name = self.run.path.name
        return SearchPlayer.trained(name, self.config, self.spec, self.checkpoint.shared)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
