"""Figures that tell why a run does not learn. Each is left out where it has no meaning."""

import numpy as np

from rl_suite.specs import Arrays, Continuous, EnvSpec

MARGIN = 0.1
"""The share of an action's range, at each end, that counts as its bound."""


def explained_variance(value: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """1 - Var(target - value) / Var(target), and at least -1 so that it can be averaged."""
    with np.errstate(all="ignore"):
        share = 1 - np.var(target - value) / np.var(target)
    return {"explained_variance": max(float(share), -1.0)} if np.isfinite(share) else {}


def actions_at_bounds(action: Arrays, spec: EnvSpec) -> dict[str, float]:
    part = spec.action.get("continuous")
    if not isinstance(part, Continuous):
        return {}
    low, high = np.array(part.low), np.array(part.high)
    if not (has := np.isfinite(high - low) & (high > low)).any():
        return {}
    place = (action["continuous"][..., has] - low[has]) / (high - low)[has]
    return {"actions_at_bounds": float(np.mean(np.abs(place - 0.5) > 0.5 - MARGIN))}
