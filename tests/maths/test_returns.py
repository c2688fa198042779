import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.losses.returns import generalized_advantages


def advantages(v_tm1, r_t, v_t, terminated, truncated, gamma, lambda_):
    floats = (np.array(x, np.float32) for x in (v_tm1, r_t, v_t))
    flags = (np.array(x, bool) for x in (terminated, truncated))
    return generalized_advantages(*floats, *flags, gamma, lambda_)


@pytest.mark.parametrize(
    ("terminated", "truncated", "target"), [(False, True, 10), (True, False, 1), (True, True, 1)]
)
def test_a_time_limit_is_not_a_termination(terminated, truncated, target):
    assert advantages([0], [1], [10], [terminated], [truncated], 0.9, 1) == pytest.approx([target])


def test_lambda_one_gives_n_step_returns_and_zero_gives_one_step_td():
    steps = ([1, 2, 4], [1, 1, 1], [2, 4, 8], [0, 0, 0], [0, 0, 0])
    assert advantages(*steps, 0.5, 1) + steps[0] == pytest.approx([2.75, 3.5, 5])
    assert advantages(*steps, 0.5, 0) + steps[0] == pytest.approx([2, 3, 5])


def test_nothing_flows_back_across_a_truncation():
    assert advantages([0, 0], [1, 100], [2, 0], [0, 1], [1, 0], 0.5, 1) == pytest.approx([2, 100])


def test_a_column_of_values_is_refused():
    with pytest.raises(ValueError, match="one shape"):
        advantages([[0], [0]], [1, 1], [0, 0], [0, 0], [0, 0], 0.9, 1)


@given(st.integers(0, 2**32 - 1), st.floats(0, 1), st.floats(0, 1))
def test_it_equals_the_sum_in_the_paper(seed, gamma, lambda_):
    rng = np.random.default_rng(seed)
    v_tm1, r_t, v_t = rng.normal(size=(3, 8))
    terminated, truncated = rng.random((2, 8)) < 0.2
    expected = np.zeros(8)
    for start in range(8):
        for t in range(start, 8):
            delta = r_t[t] + gamma * (0 if terminated[t] else v_t[t]) - v_tm1[t]
            expected[start] += (gamma * lambda_) ** (t - start) * delta
            if terminated[t] or truncated[t]:
                break
    found = advantages(v_tm1, r_t, v_t, terminated, truncated, gamma, lambda_)
    assert found == pytest.approx(expected, abs=1e-4)
