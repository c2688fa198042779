"""Gymnasium's wrappers that learn. Each process has its own statistics, and none are saved."""

import gymnasium

from rl_suite.errors import Refusal
from rl_suite.specs import EnvSpec

OUR_KEYS = {
    "NormalizeObservation": "algo.normalize_observations",
    "NormalizeReward": "algo.normalize_returns",
}


def learning_wrappers(env: gymnasium.Env | gymnasium.vector.VectorEnv) -> list[str]:
    """One whose statistics are frozen is a plain function, and does not count."""
    if not isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        return []
    learns = getattr(env, "update_running_mean", False)
    kinds = (kind for kind in type(env).__mro__ if kind.__module__.startswith("gymnasium."))
    own = [kind.__name__ for kind in kinds if learns and kind.__name__ in OUR_KEYS]
    return learning_wrappers(env.env) + own


def refuse_learning_wrappers(spec: EnvSpec) -> None:
    found = spec.meaning.learning_wrappers if spec.meaning else ()
    if keys := [f"{key}=true" for kind, key in OUR_KEYS.items() if kind in found]:
        raise Refusal(
            f"The environment is wrapped in {' and '.join(found)}, whose statistics would start "
            "afresh in each worker, evaluation and export. Unwrap it, and set "
            f"{' and '.join(keys)}, whose statistics are shared and saved with the agent."
        )
