"""Targets for value functions."""

import numpy as np

from rl_suite.losses.shapes import require_same_shape


def generalized_advantages(
    v_tm1: np.ndarray,
    r_t: np.ndarray,
    v_t: np.ndarray,
    terminated_t: np.ndarray,
    truncated_t: np.ndarray,
    gamma: float,
    lambda_: float,
) -> np.ndarray:
    """GAE (Schulman et al. 2016). Every array is [T, ...]; add `v_tm1` for the value's target.

        delta = r_t + gamma (1 - terminated_t) v_t - v_tm1
        A = delta + gamma lambda (1 - terminated_t) (1 - truncated_t) A_next

    `v_t` is the value of where the action really led, even if a reset followed.
    """
    require_same_shape(
        v_tm1=v_tm1, r_t=r_t, v_t=v_t, terminated_t=terminated_t, truncated_t=truncated_t
    )
    advantages = (r_t + gamma * np.where(terminated_t, 0, v_t) - v_tm1).astype(np.float32)
    carry = gamma * lambda_ * ~(terminated_t | truncated_t)
    for t in reversed(range(len(advantages) - 1)):
        advantages[t] += carry[t] * advantages[t + 1]
    return advantages
