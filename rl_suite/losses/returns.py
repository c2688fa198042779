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


def trace_errors(
    v_t: np.ndarray,
    best_t: np.ndarray,
    result_t: np.ndarray,
    ended_t: np.ndarray,
    truncated_t: np.ndarray,
    explored_t: np.ndarray,
    lambda_: float,
) -> np.ndarray:
    """What multiplies each grad v in TD(lambda)'s sum of delta e. Every array is [T, ...].

        delta = best_next - v        error = delta + lambda (1 - explored_next) error_next

    `v_t` is the value of the move that was played and `best_t` that of the best move; they differ
    only where the player `explored_t`. Where the move `ended_t` the game, the result stands for
    `best_next`. That is unknown, and delta 0, at the last step and where `truncated_t`.
    """
    unknown = truncated_t.copy()
    unknown[-1] = True
    best_next = np.where(unknown, v_t, np.roll(best_t, -1, axis=0))
    cut = unknown | np.roll(explored_t, -1, axis=0)
    return generalized_advantages(v_t, result_t, best_next, ended_t, cut, 1.0, lambda_)
