"""Loads the agent of a stored run, for the commands and the Python API alike."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_suite.config.checks import require_same_spaces
from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.goal import fresh_seed
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.host.backend import import_tensorflow, limit_threads
from rl_suite.runtime.job import gains_by_onednn
from rl_suite.runtime.seeding import borrowed_globals
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import change_env, merge, validate
from rl_suite.specs import EnvSpec

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm
    from rl_suite.games.arena.players import SearchPlayer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredAgent:
    run: Run
    config: Config
    env: EnvSettings
    """That of evaluation."""
    spec: EnvSpec
    checkpoint: Checkpoint
    training_seed: int
    """Any weights that the checkpoint lacks follow from it."""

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
        check_spaces: bool = True,
        depth: int | None = None,
        evaluation: Mapping[str, Any] | None = None,
        env_changes: Mapping[str, Any] | None = None,
    ) -> "StoredAgent":
        """`evaluation` has keys of `eval` to change, unless they are None. A game's spaces are
        always checked."""
        stored, spec = read_trusted_config(run, trust), run.read_spec()
        changes = _given(
            seed=seed, eval=_given(policy=policy, **evaluation or {}), algo=_given(depth=depth)
        )
        is_final = step is None and not best and run.state == "finished"
        if seed is None and is_final and "reached" in run.finishes[-1]:
            changes["seed"] = fresh_seed(stored["seed"])  # which gave the run its score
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
        """Unless it is `alone` in this process, it neither limits threads nor hides devices."""
        import_tensorflow(
            convolutions=alone and gains_by_onednn(self.config, self.spec), alone=alone
        )
        from rl_suite.runtime.agents import build_algorithm, restore
        from rl_suite.runtime.devices import choose_device, spare_gpu_memory

        if alone:
            limit_threads(1)
            choose_device("cpu", 0)
        else:
            spare_gpu_memory()
        with borrowed_globals(np.random.default_rng(0)):
            trained = self.config.model_copy(update={"seed": self.training_seed})
            algorithm = build_algorithm(trained, self.spec)
        restore(algorithm, self.checkpoint, str(self.run))
        return algorithm

    def player(self) -> "SearchPlayer":
        from rl_suite.games.arena.players import SearchPlayer

        name = self.run.path.name
        return SearchPlayer.trained(name, self.config, self.spec, self.checkpoint.shared)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
