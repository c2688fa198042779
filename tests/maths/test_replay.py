"""Sequences, priorities and the rate limiter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.data.rate_limiter import RateLimiter
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.selectors import Prioritized

RNG = np.random.default_rng(0)


def steps(seen, led_to, terminated=False):
    """Each one's reward is its observation."""
    seen, led_to = np.float32(seen), np.float32(led_to)
    ends = np.broadcast_to(terminated, seen.shape)
    return Transitions({"x": seen[:, None]}, seen[:, None], seen, ends, {"x": led_to[:, None]})


def sequences_in(replay, length):
    """By its first observation: the observations of each sequence, and where the last led."""
    batch = replay.sample_sequences((600,), length, RNG)
    ends = batch.steps.next_observation["x"][:, -1, 0].tolist()
    rows = zip(batch.steps.reward, batch.valid, ends, strict=True)
    return {row[0].item(): (*row[valid].tolist(), end) for row, valid, end in rows}


def test_sequences_stop_at_a_termination_a_limit_a_gap_and_the_newest_step():
    replay = Replay(20, steps([0], [0]))
    # Episodes that start just where the last ended, and then a step whose predecessor was lost.
    batch = steps([1, 2, 3, 4, 5, 8, 9], [2, 3, 4, 5, 6, 9, 10], np.arange(7) == 1)
    replay.add(batch, env=np.zeros(7, int), truncated=np.arange(7) == 3)
    assert sequences_in(replay, 3) == {
        **{1: (1, 2, 3), 2: (2, 3), 3: (3, 4, 5), 4: (4, 5)},
        **{5: (5, 6), 8: (8, 9, 10), 9: (9, 10)},
    }
    batch = replay.sample_sequences((200,), 2, RNG)
    assert (batch.truncated == (batch.steps.reward == 4)).all()


@given(
    capacity=st.integers(1, 12),
    batches=st.lists(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1), min_size=1),
    reloaded=st.booleans(),
)
def test_interleaved_episodes_come_back_whole_across_the_rings_seam(capacity, batches, reloaded):
    replay, now, history = Replay(capacity, steps([0], [0])), [0, 10_000, 20_000], []
    for batch in batches:
        for env, ends in batch:
            history.append((now[env], ends))
            now[env] += 1 + ends
        seen = np.array([value for value, _ in history[-len(batch) :]])
        envs, endings = map(np.array, zip(*batch, strict=True))
        replay.add(steps(seen, seen + 1, endings), envs)
    if reloaded:
        state, replay = replay.state(), Replay(capacity, steps([0], [0]))
        replay.load(state)
    held = dict(history[-capacity:])
    goes_on = {value: not ends and value + 1 in held for value, ends in held.items()}
    expected = {v: (v, v + 1, v + 2) if goes_on[v] else (v, v + 1) for v in held}
    assert sequences_in(replay, 2) == expected


def test_an_observation_within_an_episode_is_stored_once():
    replay = Replay(1000, steps([0], [0]))
    for t in range(3000):
        replay.add(steps([t, -t], [t + 1, -t - 1]))
    assert len(replay._ends.arrays["x"]) <= 4


def test_steps_are_drawn_by_priority_and_a_new_one_has_the_highest():
    replay = Replay(3, steps([0], [0]), Prioritized(3))
    replay.add(steps([0, 1, 2], [9, 9, 9]))
    replay.update(np.arange(3), np.array([4.0, 1, 3]))
    replay.add(steps([3], [9]))
    replay.update(np.array([0]), np.array([100.0]))  # of the step that 3 has replaced
    restored = Replay(3, steps([0], [0]), Prioritized(3))
    restored.load(replay.state())
    for each in (replay, restored):
        batch = each.sample_sequences((20_000,), 1, RNG)
        assert (batch.keys == batch.steps.reward[:, 0]).all()
        assert np.bincount(batch.keys) / 20_000 == pytest.approx([0, 1 / 8, 3 / 8, 1 / 2], abs=0.01)
        assert batch.probabilities == pytest.approx(np.array([0, 1, 3, 4])[batch.keys] / 8)
    with pytest.raises(ValueError, match="positive and finite"):
        replay.update(np.array([1]), np.array([np.nan]))


@given(st.sampled_from([0.1, 0.7, 1, 3]), st.integers(0, 50), st.lists(st.integers(1, 40)))
def test_updates_follow_the_steps_past_the_warm_up_however_they_arrive(ratio, warmup, arrivals):
    limiter, updates = RateLimiter(ratio, warmup), 0
    for count in arrivals:
        limiter.stepped(count)
        updates += limiter.due
        limiter.updated(limiter.due)
    assert updates == int(ratio * max(sum(arrivals) - warmup, 0) + 1e-6)
