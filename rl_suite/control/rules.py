"""A plain function from an observation to an action, which plays as an agent does."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from rl_suite.deploy.policy import codecs_for
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.decoding import decode_observations
from rl_suite.errors import Refusal
from rl_suite.plugins.user_code import attempt, origin
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import MASK, Arrays, EnvSpec, Episode


def own_codecs(env: EnvSettings, spec: EnvSpec, what: str) -> Codecs:
    """Refuses an environment that has no Gymnasium spaces, or several agents."""
    if spec.agents or spec.is_game or not (codecs := codecs_for(env, spec)):
        raise Refusal(f"{what} needs Atari or a Gymnasium environment, and not env={env.name}.")
    return codecs


def function_named(rule: str | Callable[..., Any]) -> tuple[str, Callable[..., Any]]:
    """From a function, or its `module:name`."""
    function: Any = rule
    if isinstance(rule, str):
        with attempt(f"import {rule!r}, which should be a function as module:name"):
            function = pkgutil.resolve_name(rule)
    if not callable(function):
        raise Refusal(f"A rule is a function from an observation to an action, not {function!r}.")
    return getattr(function, "__name__", type(function).__name__), function


class Rule:
    """It gets one observation at a time, and the mask too if it has a parameter `action_mask`."""

    def __init__(self, rule: str | Callable[..., Any], env: EnvSettings, spec: EnvSpec) -> None:
        self.name, self._function = function_named(rule)
        self.spec, self._codecs = spec, own_codecs(env, spec, "A rule")
        self._takes_mask = MASK in spec.observation and MASK in _parameters(self._function)

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, 0), np.float32)

    def act(
        self, observation: Arrays, first: np.ndarray, state: np.ndarray, rng: Any
    ) -> tuple[Arrays, np.ndarray]:
        codec, actions = self._codecs.observations, []
        each = iterate(
            batch_space(codec.space, len(first)), decode_observations(codec, observation)
        )
        for row, one in enumerate(each):
            mask = {MASK: observation[MASK][row].copy()} if self._takes_mask else {}
            try:
                action = self._function(one, **mask)
            except Exception as error:
                raise Refusal(f"The rule {self.name} failed: {error!r}{origin(error)}") from error
            try:
                actions.append(self._codecs.actions.encode([action]))
                if not all(np.isfinite(part).all() for part in actions[-1].values()):
                    raise ValueError("it is not finite")
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise Refusal(
                    f"The rule {self.name} gave {action!r}, which does not fit "
                    f"{self._codecs.actions.space}: {error}."
                ) from None
        return {key: np.concatenate([one[key] for one in actions]) for key in actions[0]}, state


def paired_difference(agents: Sequence[Episode], rules: Sequence[Episode]) -> dict[str, Any]:
    """The agent's mean lead, with Student's 95% interval. One episode gives none."""
    from scipy.special import stdtrit  # slow to import

    own, theirs = (
        np.array([each.score for each in sorted(episodes, key=lambda e: e.env)])
        for episodes in (agents, rules)
    )
    lead, low, high = float(np.mean(own - theirs)), None, None
    if (count := len(own)) > 1:
        reach = float(stdtrit(count - 1, 0.975) * np.std(own - theirs, ddof=1) / math.sqrt(count))
        low, high = lead - reach, lead + reach
    return {"difference": lead, "difference_low": low, "difference_high": high}


def with_raw_rewards(env: EnvSettings) -> EnvSettings:
    return env.model_copy(update={"reward_clip": None, "reward_scale": 1.0})


def _parameters(function: Callable[..., Any]) -> Any:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some functions in C have none
        return ()
