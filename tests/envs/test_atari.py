import numpy as np
import pytest
from harness import env_for, job_for

from rl_suite.envs.atari import find_rom

NOOP = {"discrete": np.zeros((1, 1), np.int32)}


def test_a_step_is_four_frames_and_the_stack_slides_by_one():
    env = env_for("env=pong", "network=compact")
    before = env.start()["image"]
    assert (before.shape, before.dtype) == ((1, 42, 42, 4), np.uint8)
    for _ in range(30):
        frame, kept = env.info["frame_number"][0], before.copy()
        after = env.step(NOOP).observation["image"]
        assert env.info["frame_number"][0] == frame + 4
        assert (before == kept).all(), "the emulator wrote into an observation that it had given"
        assert (after[..., :3] == before[..., 1:]).all()
        before = after
    assert (after[..., 3] != after[..., 2]).any()


def play_a_game(*overrides):
    env, rng = env_for("env=mspacman", *overrides), np.random.default_rng(0)
    env.start()
    steps, lives = [], []
    while not (steps and steps[-1].episodes):
        lives.append(int(env.info["lives"][0]))
        steps.append(env.step({"discrete": rng.integers(9, size=(1, 1))}))
    return steps, lives


def test_three_lives_end_three_returns_and_log_one_raw_score():
    steps, lives = play_a_game("env.reward_clip=1")
    assert sorted(set(lives)) == [1, 2, 3]
    assert sum(step.terminated[0] for step in steps) == 3
    assert [step.first[0] for step in steps] == [False] * (len(steps) - 1) + [True]
    assert {step.reward[0] for step in steps} == {0, 1}

    unclipped, _ = play_a_game("env.reward_clip=null", "env.life_ends_return=false")
    assert sum(step.terminated[0] for step in unclipped) == 1
    (episode,) = steps[-1].episodes
    assert episode.score == sum(step.reward[0] for step in unclipped) >= 100
    assert episode.length == len(steps)


def test_a_step_limit_truncates_and_keeps_the_true_last_frames():
    steps, _ = play_a_game("env.max_episode_steps=100", "env.noop_max=0")
    last = steps[-1]
    assert (len(steps), last.truncated[0], last.terminated[0]) == (100, True, False)
    assert (
        last.last_observation["image"][..., :3] == steps[-2].observation["image"][..., 1:]
    ).all()
    assert (last.last_observation["image"] != last.observation["image"]).any()


def test_sticky_actions_are_on_by_default_and_reach_the_emulator():
    assert job_for("env=breakout").config.env.sticky == 0.25

    def games_differ(sticky):
        env = env_for("env=pong", f"env.sticky={sticky}", "env.noop_max=0", num_envs=2)
        env.start()
        steps = [env.step({"discrete": np.full((2, 1), 2 + t % 2)}) for t in range(60)]
        return any((one != other).any() for one, other in (s.observation["image"] for s in steps))

    assert games_differ(0.25)
    assert not games_differ(0)


@pytest.mark.parametrize("game", ["ms_pacman", "MsPacman", "ALE/MsPacman-v5", "Ms. Pac-Man"])
def test_a_game_goes_by_any_of_its_spellings(game):
    assert find_rom(game) == "ms_pacman"
