"""The counting environment, through everything that carries experience."""

import numpy as np
import pytest
from harness import env_for, probe, rows_with, train

from rl_suite.data.rollout import Collector, Decision, stack
from rl_suite.runs.private import load_private

SEEN = [(episode, t) for episode in range(20) for t in range(4 if episode % 2 else 3)]


def name_the_step(observation, first, state):
    code = observation["vector"] @ np.float32([10, 1])
    return Decision({"discrete": code[:, None].astype(np.int32)}, code, state + 1, {"code": code})


@pytest.mark.parametrize("length", [1, 3, 7])
def test_rollouts_hold_each_step_once_and_none_crosses_a_reset(length):
    collector = Collector(env_for(*probe("Counting"), num_envs=2), name_the_step, np.zeros((2, 1)))
    rollouts = [collector.collect(length) for _ in range(21 // length)]
    assert [r.initial_state[0, 0] for r in rollouts] == list(range(0, 21, length))

    def column(read):
        return np.concatenate([read(rollout)[:, 1] for rollout in rollouts]).tolist()

    seen = SEEN[:21]
    codes = [10 * episode + t for episode, t in seen]
    assert column(lambda r: r.observation["vector"]) == [[e, t] for e, t in seen]
    assert column(lambda r: r.next_observation()["vector"]) == [[e, t + 1] for e, t in seen]
    assert column(lambda r: r.action["discrete"][..., 0]) == column(lambda r: r.reward) == codes
    assert column(lambda r: r.first) == [t == 0 for _, t in seen]
    assert column(lambda r: r.terminated) == [e % 2 == 0 and t == 2 for e, t in seen]
    assert column(lambda r: r.truncated) == [t == 3 for _, t in seen]
    bootstraps = column(lambda r: np.where(r.terminated, r.value + 1, r.next_value))
    assert bootstraps == [code + 1 for code in codes]
    assert column(lambda r: r.extra["code"]) == codes
    assert column(lambda r: r.next_extra["code"]) == column(lambda r: r.next_value)


@pytest.mark.parametrize(
    ("holder", "pace"),
    [("worker-0", "algo.asynchronous=true"), ("learner-0", "algo.publish_every=4")],
)
def test_replay_holds_each_step_once_with_the_action_that_was_executed(holder, pace):
    run = train(
        *probe("Counting", continuous=True),
        *("algo=ddpg", "network.hidden=[4]", "algo.batch_size=4", "algo.warmup_steps=8"),
        *("algo.noise.sigma=2", pace, "algo.total_envs=1", "total_steps=40"),
    )
    replay = load_private(run, holder).replay
    seen = SEEN[:40]
    assert replay["observation/vector"].tolist() == [[e, t] for e, t in seen]
    assert replay["next_observation/vector"].tolist() == [[e, t + 1] for e, t in seen]
    assert replay["terminated"].tolist() == [e % 2 == 0 and t == 2 for e, t in seen]
    assert replay["truncated"].tolist() == [t == 3 for _, t in seen]
    assert replay["reward"] == pytest.approx(500 + 500 * replay["action"][:, 0], abs=1e-3)
    assert (replay["reward"].min(), replay["reward"].max()) == (0, 1000)


def test_scores_stay_raw_when_training_rewards_are_clipped_and_scaled():
    env = env_for(*probe("Counting"), "env.reward_clip=1", "env.reward_scale=0.5")
    env.start()
    steps = [env.step({"discrete": np.int32([[10]])}) for _ in range(3)]
    assert [step.reward[0] for step in steps] == [0.5] * 3
    assert [(e.score, e.length) for step in steps for e in step.episodes] == [(30, 3)]


def test_wrappers_apply_in_order_with_their_arguments():
    wrappers = (
        "env.wrappers=[probes.Doubled, {_target_: gymnasium.wrappers.ClipReward, max_reward: 5}, "
        "{_target_: 'probes:Doubled', factor: 10}]"
    )
    env = env_for(*probe("Counting"), wrappers)
    env.start()
    rewards = stack([{"r": env.step({"discrete": np.int32([[a]])}).reward} for a in (1, 4)])
    assert rewards["r"][:, 0].tolist() == [20, 50]


def test_info_keys_are_logged_for_training_and_evaluation():
    run = train(
        *probe("Counting"), "env.log_info=[is_success,label]", "algo.total_envs=1", "total_steps=10"
    )
    assert [row["episode/is_success"] for row in rows_with(run, "episode/return")] == [1, 0, 1]
    assert rows_with(run, "eval/return")[0]["eval/is_success"] == 1
