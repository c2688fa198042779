"""Spikes, error codes and NaN cost a step, while lasting changes and rare prizes are believed."""

import functools
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from harness import QUIET, env_for, final_values, rows_with, train
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.cli.main import main
from rl_suite.data.moments import Moments
from rl_suite.data.outliers import ObservationOutliers, RewardOutliers
from rl_suite.data.rollout import Rollout
from rl_suite.losses.returns import generalized_advantages
from rl_suite.runs.directory import Run
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.store import Store
from rl_suite.specs import ArraySpec, EnvSpec
from rl_suite.training.normalization import Normalization
from rl_suite.training.shared import SharedPeaks


class Sensor(gymnasium.Env):
    """Pays 1 for the sign of the first reading. `part` is `value` from step `start` on."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, part="", value=np.nan, start=20, every=10**9, lasts=1, continuous=False):
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)
        self.fault, self.steps = (part, float(value), start, every, lasts), 0

    def spoilt(self, name, right):
        part, value, start, every, lasts = self.fault
        is_due = name == part and self.steps >= start and (self.steps - start) % every < lasts
        return np.full_like(right, value) if is_due else right

    def observe(self):
        self.sign = self.np_random.choice([-1, 1])
        return self.spoilt("observation", np.float32([self.sign, self.np_random.normal()]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        reward = self.spoilt("reward", np.float64((np.sum(action) > 0) == (self.sign > 0)))
        return self.observe(), reward, False, False, {}


class Lottery(gymnasium.Env):
    """Action 0 pays 1. Action 1 pays 2,000 once in 200 times, which is 10 on average."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, "f"), {}

    def step(self, action):
        reward = 2000 * (self.np_random.random() < 0.005) if action else 1
        return np.ones(1, "f"), reward, True, False, {"gambled": action}


gymnasium.register("Sensor-v0", Sensor, max_episode_steps=10)
gymnasium.register("Lottery-v0", Lottery)


def sensor(**kwargs):
    return ("env=gym", "env.id=Sensor-v0", *(f"env.kwargs.{k}={v}" for k, v in kwargs.items()))


def warnings_of(run):
    return " ".join(row["text"] for row in rows_with(run, "symptom"))


def normal(rows, scale=1.0, seed=0):
    return np.float32(scale * np.random.default_rng(seed).normal(size=(rows, 2)))


@given(st.integers(0, 9), st.sampled_from([-9999, 1e6, 1e17]), st.integers(1, 3))
def test_spikes_leave_no_trace_in_the_statistics_even_of_the_first_batch(batch, value, count):
    outliers, kept = ObservationOutliers(), []
    for number in range(10):
        rows = normal(100, seed=number)
        rows[:count] += value * (number >= batch)
        kept.append(outliers.without(rows))
    assert np.concatenate(kept).std(axis=0) == pytest.approx([1, 1], abs=0.1)


def test_a_spike_in_every_environment_at_once_is_no_new_scale_even_in_small_early_batches():
    outliers = ObservationOutliers()
    for number in range(8):
        rows = normal(32, seed=number)
        rows[:4] += 1e6 * (number in (0, 2, 6))
        assert np.abs(outliers.without(rows)).max() < 5 and outliers.tamed(rows).max() < 50


def spread_of(spoil, batches=100, size=200):
    """Of what the statistics get, over the second half."""
    outliers, rng = ObservationOutliers(), np.random.default_rng(0)
    kept = [outliers.without(spoil(normal(size, seed=n), n, rng)) for n in range(batches)]
    return np.concatenate(kept[batches // 2 :]).std()


def now_and_then(rows, share, values, rng):
    return np.where(rng.random(rows.shape) < share, np.float32(values), rows)


@pytest.mark.parametrize(
    ("spoil", "spread"),
    [
        (lambda x, n, rng: np.vstack([x[25:], x[:25] * 0 + 1e6]) if 60 <= n < 80 else x, 1),
        (lambda x, n, rng: now_and_then(x, 0.03, -999, rng), 1),
        (lambda x, n, rng: now_and_then(x, 0.001, 10 ** rng.uniform(2.5, 6, x.shape), rng), 1),
        (lambda x, n, rng: x * (1e6 if n > 30 else 1), 1e6),
        (
            lambda x, n, rng: now_and_then(x / 1000, 0.02, rng.uniform(0.5, 1.5, x.shape), rng),
            0.146,
        ),
        (lambda x, n, rng: now_and_then(0 * x, 0.02, rng.uniform(2e3, 9e3, x.shape), rng), 820),
    ],
    ids=["stuck", "error code", "spikes of any size", "new scale", "rare cue", "contact force"],
)
def test_what_lasts_or_recurs_with_variety_is_believed_and_glitches_are_not(spoil, spread):
    assert spread_of(spoil) == pytest.approx(spread, rel=0.15)


def test_ordinary_and_sparse_readings_pass_as_they_are():
    outliers = ObservationOutliers()
    for number in range(20):
        rows = normal(100, seed=number)
        rows[:, 1] = 0
        rows[7, 1] = 4 * number
        assert outliers.without(rows) is rows and outliers.tamed(rows) is rows


def test_a_small_bright_object_in_a_picture_is_no_outlier_and_a_spike_is():
    spec = EnvSpec({"image": ArraySpec((8, 8, 1), "float32")}, {})
    seen, told = [], []
    context = SimpleNamespace(env_steps=0, warn=lambda *words: told.append(words))
    context.observe = lambda _, rows: seen.append(rows) or Moments.of(rows)
    frames = 4095 * np.eye(64, dtype="f").reshape(1, 64, 8, 8, 1)
    frames[0, 0] = 1e9
    Normalization(spec, False, False, floats=True).learn(context, {"image": frames})
    assert seen[0].sum() == 63 * 4095 and "1e+09" in told[0][1]


def test_an_outlying_reward_counts_for_more_each_time_by_hand():
    outliers, found = RewardOutliers(), []
    for _ in range(4):
        limited = outliers(np.float32([1, np.nan, -1, 1, -10_000, -10_000, 1]))
        assert limited[:4] == pytest.approx([1, np.nan, -1, 1], nan_ok=True)
        found.append(-limited[4])
    assert found == [20, 80, 1280, 10_000]


def test_a_prize_recurs_whichever_worker_meets_it_next():
    store = Store({"usual": SharedPeaks(2)}, [None], 1, restore=lambda new: (new, Counters()))
    rewards, pool = np.float32([1, 1, 1, 10_000]), functools.partial(store.raise_peaks, "usual")
    assert [RewardOutliers()(rewards, pool)[-1] for _ in range(4)] == [20, 80, 1280, 10_000]


@pytest.mark.parametrize(
    ("rewards", "last"),
    [([0, 1e-3], 1e-3), ([0, 1000], 1000), ([0, -99999], -20), ([1e-16, 1e-16, 1e-16, 50], 50)],
)
def test_a_sparse_tasks_first_prize_is_believed_unless_it_is_absurd(rewards, last):
    assert RewardOutliers()(np.float32(rewards))[-1] == pytest.approx(last)


@pytest.mark.parametrize(
    ("fault", "left_out", "score"),
    [
        ({"part": "reward", "start": 3}, [2], 9),
        ({"part": "reward", "start": 3, "value": "-inf"}, [2], 9),
        ({"part": "observation", "start": 3}, [2, 3], None),
        ({"part": "observation", "start": 3, "value": 3e38}, [2, 3], None),
        ({"part": "observation", "start": 0}, [0], None),
    ],
)
def test_only_the_steps_that_touch_a_bad_number_are_left_out(fault, left_out, score):
    env = env_for(*sensor(**fault), "env.reward_clip=1")
    seen, rewards = [env.start()["vector"]], []
    for _ in range(10):
        step = env.step({"discrete": np.int32(seen[-1][:, :1] > 0)})
        seen.append(step.observation["vector"])
        rewards.append(step.reward[0])
    assert np.flatnonzero(np.isnan(rewards)).tolist() == left_out
    assert np.abs(seen).max() < 5 and env.faults.left_out == len(left_out)
    assert step.episodes[0].score == (score or step.episodes[0].score)
    assert (seen[2] == seen[3]).all() == (left_out == [2, 3])


def test_a_step_that_is_left_out_has_no_advantage_and_ends_the_returns_before_it():
    column = lambda *values: np.array(values)[:, None]  # noqa: E731
    rollout = Rollout(
        **dict.fromkeys(
            ("observation", "action", "extra", "next_extra"), SimpleNamespace(items=list)
        ),
        **dict.fromkeys(("first", "initial_state", "steps")),
        value=column(2.0, 4, 6),
        reward=column(1, np.nan, 7),
        next_value=column(4.0, 6, 0),
        terminated=column(False, True, False),
        truncated=column(False, False, False),
    ).without_faults(0.5)
    seen = (rollout.value, rollout.reward, rollout.next_value, rollout.terminated)
    assert generalized_advantages(*seen, rollout.truncated, 0.5, 1)[:, 0].tolist() == [1, 0, 1]


ON_POLICY = ("algo.lr=1e-2", "algo.unroll=8", "total_steps=5000", "algo.total_envs=8")
REPLAY = ("algo.warmup_steps=100", "algo.batch_size=32", "total_steps=1500", "algo.total_envs=4")
ACTOR_CRITIC = (*REPLAY, "algo.lr=1e-3", "algo.critic_lr=1e-2", "env.kwargs.continuous=true")
ALGOS = {
    "ppo": (*ON_POLICY, "algo.minibatch_size=64", "algo.epochs=2"),
    "a3c": (*ON_POLICY, "algo.envs_per_update=8"),
    "impala": (*ON_POLICY, "algo.batch_size=8"),
    "feudal": (*ON_POLICY, "algo.horizon=2", "algo.worker_gamma=0", "algo.units=8"),
    "dqn": (*REPLAY, "algo.lr=3e-3", "algo.n_step=2"),
    "sac": (*REPLAY, "algo.lr=3e-3", "env.kwargs.continuous=true"),
    **dict.fromkeys(("td3", "ddpg"), ACTOR_CRITIC),
}
FAULTS = {
    "spike": ({"part": "observation", "value": 1e6}, "1e+06 at about step"),
    "fine": ({"part": "reward", "value": -1e9, "start": 110}, "-1e+09 at about step"),
    "blank": ({"part": "observation", "every": 100}, "steps were left out"),
    "unpaid": ({"part": "reward", "every": 100}, "steps were left out"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.usually("ppo-fine", "a3c-blank", "sac-spike", "dqn-unpaid")
def test_every_algorithm_learns_through_a_fault_and_names_it(algo, fault):
    kwargs, words = FAULTS[fault]
    small = ("algo.gamma=0.1", "network.hidden=[16]", "eval.episodes=5")
    run = train(*sensor(**kwargs), f"algo={algo}", *ALGOS[algo], *small)
    assert run.score >= 9.5 and words in warnings_of(run)
    assert rows_with(run, "dropped") == []


def test_the_count_of_steps_left_out_is_exact_and_goes_on_after_a_resume():
    task = (*sensor(part="reward", start=5, every=50), "algo.total_envs=2", "algo.unroll=10")
    run = train(*task, "total_steps=200")
    assert "4 of 200 steps were left out" in warnings_of(run)
    assert main(["run_dir=run", "total_steps=400"]) == 0
    assert rows_with(run, "train/steps_left_out")[-1]["train/steps_left_out"] == 8


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"part": "observation", "every": 7}, "100 of the latest"),
        ({"part": "reward", "start": 25, "every": 25}, "50 episodes in a row"),
        ({"part": "reward", "lasts": 10**8}, "gave the reward nan"),
    ],
)
def test_many_faults_fail_the_run_and_name_the_cause(fault, words):
    task = (*sensor(**fault), "env.max_episode_steps=25", "algo=ppo", "algo.total_envs=2")
    assert main([*QUIET, *task, "cluster=single", "run_dir=run", "total_steps=3000"]) == 1
    assert words in Run("run").error and Run("run").state == "failed"


def test_one_bad_step_of_many_environments_at_once_does_not():
    env = env_for(*sensor(part="reward", start=10), num_envs=64)
    env.start()
    for _ in range(20):
        env.step({"discrete": np.zeros((64, 1), np.int32)})
    assert env.faults.left_out == 64


def test_one_episode_that_blows_up_does_not():
    fault = sensor(part="observation", start=400, lasts=100)
    run = train(*fault, "env.max_episode_steps=100", "algo.total_envs=1", "total_steps=600")
    assert "101 of 600 steps" in warnings_of(run)


def test_the_scale_of_rewards_follows_those_that_stay_large():
    fault = sensor(part="reward", value=1e6, start=64, lasts=10**8)
    run = train(*fault, "algo=ppo", "algo.epochs=1", "total_steps=8192")
    assert final_values(run)["rewards"]["mean"][0] == pytest.approx(0.75e6, rel=0.05)


@pytest.mark.slow
def test_a_rare_true_jackpot_is_still_sought():
    task = ("env=gym", "env.id=Lottery-v0", "env.log_info=[gambled]", "network.hidden=[4]")
    run = train(*task, "algo=ppo", "total_steps=30_000")
    assert rows_with(run, "eval/gambled")[-1]["eval/gambled"] == 1
