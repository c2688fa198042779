"""Gymnasium's wrappers that learn. Each process has its own statistics, and none are saved."""

import gymnasium
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from rl_suite.errors import Refusal
from rl_suite.specs import EnvSpec

OUR_KEYS = {
    NormalizeObservation: "algo.normalize_observations",
    NormalizeReward: "algo.normalize_returns",
}


def learning_wrappers(env: gymnasium.Env) -> list[str]:
    """One whose statistics are frozen is a plain function, and does not count."""
    if not isinstance(env, gymnasium.Wrapper):
        return []
    learns = getattr(env, "update_running_mean", False)
    own = [kind.__name__ for kind in OUR_KEYS if learns and isinstance(env, kind)]
    return learning_wrappers(env.env) + own


def refuse_learning_wrappers(spec: EnvSpec) -> None:
    found = spec.meaning.learning_wrappers if spec.meaning else ()
    if keys := [f"{key}=true" for kind, key in OUR_KEYS.items() if kind.__name__ in found]:
        raise Refusal(
            f"The environment is wrapped in {' and '.join(found)}, whose statistics would start "
            "afresh in each worker, evaluation and export. Unwrap it, and set "
            f"{' and '.join(keys)}, whose statistics are shared and saved with the agent."
        )
