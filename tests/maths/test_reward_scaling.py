import numpy as np
import pytest
from harness import final_values, probe, rows_with, train

from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.data.diagnostics import actions_at_bounds, explained_variance
from rl_suite.data.moments import Moments
from rl_suite.specs import Continuous, EnvSpec


class OwnMoments:
    def observe(self, name, batch):
        return Moments.of(batch)


@pytest.mark.parametrize(
    ("gamma", "rewards", "terminated", "size"),
    [
        (0.9, [-2, -2], [0, 0], 20),
        (0.9, [3, -4], [1, 1], 12.5**0.5),
        (0, [3, -4], [0, 0], 12.5**0.5),
        (0.5, [0, 2], [0, 0], (4 + 4 / 3) ** 0.5),
        (0.8, [1, 1], [0, 1], 1 / 0.6),
        (1, [1, 1], [0, 0], 1000),
        (0.9, [0, 0], [0, 0], 5),
        (0.9, [1, np.nan], [0, 0], 10),
    ],
)
def test_the_size_of_a_return(gamma, rewards, terminated, size):
    scaling = RewardScaling(True, gamma, wanted=5)
    scaling.learn(OwnMoments(), np.float32(rewards), np.array(terminated, bool))
    assert scaling.factor == pytest.approx(5 / size)
    capped = RewardScaling(True, gamma, wanted=5, most=0.9)
    capped.learn(OwnMoments(), np.float32(rewards), np.array(terminated, bool))
    assert capped.factor == pytest.approx(min(5 / size, 0.9))


@pytest.mark.parametrize(
    "algo", ["a3c", "impala", "ppo algo.unroll=8 algo.epochs=1", "ddpg algo.warmup_steps=900"]
)
@pytest.mark.usually("ddpg", "ppo")
def test_the_scale_of_rewards_changes_no_weight(algo):
    """A power of two leaves even the rounding alone."""
    common = (*f"algo={algo}".split(), *probe("Target"), "total_steps=1000", "network.hidden=[8]")
    plain, large = (train(*common, f"env.reward_scale={n}", run_dir=f"x{n}") for n in (1, 1024))
    assert final_values(plain)["agent"]["updates"] > 1
    np.testing.assert_equal(final_values(plain)["agent"], final_values(large)["agent"])
    assert final_values(plain)["rewards"]["total"] >= 900
    assert plain.score == large.score
    assert rows_with(plain, "train/explained_variance")


def test_explained_variance():
    target = np.array([0.0, 2.0])
    shares = [explained_variance(v, target) for v in (target + 5, target / 2, 0 * target, -target)]
    assert [share["explained_variance"] for share in shares] == [1, 0.75, 0, -1]
    assert explained_variance(target, np.ones(2)) == {}


def test_only_bounded_actions_can_be_at_a_bound():
    spec = EnvSpec({}, {"continuous": Continuous((0, -np.inf), (10, np.inf))})
    action = {"continuous": np.array([[0.5, 99], [5, 99], [9.5, 99], [12, 99]])}
    assert actions_at_bounds(action, spec) == {"actions_at_bounds": 0.75}
