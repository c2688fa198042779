"""n-step returns, importance weights, and frames that are stored once."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.sampling import Sampler, importance_weights, n_step
from rl_suite.data.selectors import Prioritized
from rl_suite.runs.directory import Run
from rl_suite.runs.private import Private, load_private, redistribute_replay, save_private
from rl_suite.schemas.algos.off_policy import PrioritySettings

RNG = np.random.default_rng(0)


def steps(seen, terminated=False):
    """Each pays its observation, and leads to the next whole number."""
    seen = np.float32(seen)
    ends = np.broadcast_to(terminated, seen.shape)
    return Transitions({"x": seen[:, None]}, seen[:, None], seen, ends, {"x": seen[:, None] + 1})


def sampler(replay, n_step=1, **priorities):
    settings = SimpleNamespace(n_step=n_step, gamma=0.5, priorities=PrioritySettings(**priorities))
    return Sampler(replay, settings, None)


@pytest.mark.parametrize("earlier", [0, 2, 5, 7])
def test_three_step_returns_at_a_termination_a_limit_and_the_newest_step_across_the_seam(earlier):
    replay, seen = Replay(8, steps([0])), np.arange(1, 9)
    replay.add(steps(np.full(earlier, -9)))
    replay.add(steps(seen, seen == 4), env=np.zeros(8, int), truncated=seen == 6)
    batch, _ = sampler(replay, 3).draw((2, 200), 0, RNG)
    parts = (batch.observation["x"], batch.reward, batch.discount, batch.next_observation["x"])
    assert set(zip(*(part.ravel().tolist() for part in parts), strict=True)) == {
        (1, 1 + 2 / 2 + 3 / 4, 1 / 8, 4),
        (2, 2 + 3 / 2 + 4 / 4, 0, 5),
        (3, 3 + 4 / 2, 0, 5),
        (4, 4, 0, 5),
        (5, 5 + 6 / 2, 1 / 4, 7),
        (6, 6, 1 / 2, 7),
        (7, 7 + 8 / 2, 1 / 4, 9),
        (8, 8, 1 / 2, 9),
    }
    assert (batch.action == batch.observation["x"]).all()
    assert (batch.terminated == (batch.discount == 0)).all()


@pytest.mark.parametrize(("progress", "weights"), [(0, [1, 1 / 2, 1 / 3]), (1, [1, 1 / 4, 1 / 9])])
def test_errors_set_frequencies_and_weights_undo_them_more_as_the_run_goes_on(progress, weights):
    replay = Replay(3, steps([0]), Prioritized(3))
    replay.add(steps([0, 1, 2]))
    own = sampler(replay, exponent=0.5, correction=0.5)
    own.update(np.array([0, 1, 2, 2]), np.array([1, -16, 81, np.nan]))
    batch, keys = own.draw((30_000,), progress, RNG)
    assert np.bincount(keys) / 30_000 == pytest.approx([1 / 14, 4 / 14, 9 / 14], abs=0.01)
    assert batch.weight == pytest.approx(np.array(weights)[keys], rel=1e-4)


def test_each_batch_has_a_largest_weight_of_its_own():
    weights = importance_weights(np.array([[0.1, 0.2], [0.4, 0.1]]) * [[1], [0.01]], 1)
    assert weights == pytest.approx(np.array([[1, 1 / 2], [1 / 4, 1]]))


@pytest.mark.parametrize(("before", "after"), [(2, 3), (4, 2), (1, 3)])
def test_episodes_hold_together_when_replay_is_dealt_to_other_workers(before, after):
    (run := Run("run")).private.mkdir(parents=True)
    for worker in range(before):
        replay = Replay(200, steps([0]))
        for t in range(130):
            replay.add(steps([1000 * env + t for env in (2 * worker, 2 * worker + 1)]))
        save_private(run, f"worker-{worker}", Private(None, {}, replay.state()))
    redistribute_replay(run, "worker", after)
    for worker in range(after):
        replay = Replay(800, steps([0]))
        replay.load(load_private(run, f"worker-{worker}").replay)
        assert len(replay) == pytest.approx(200 * before / after, abs=1)
        assert replay.sample_sequences((500,), 3, RNG).valid.mean() > 0.9


class Cameras:
    """Frames are noise, so a wrong one shows. An episode starts with blanks before its first."""

    def __init__(self, stack, colours):
        self.shape, self.colours, self.now, self.history = (2, 2, stack * colours), colours, {}, []

    def blank(self):
        image = {"image": np.zeros((1, *self.shape), np.uint8)}
        return Transitions(image, np.zeros(1), np.zeros(1), np.zeros(1, bool), image)

    def shifted(self, image):
        frame = RNG.integers(256, size=(2, 2, self.colours), dtype=np.uint8)
        return np.concatenate([image[..., self.colours :], frame], axis=-1)

    def add(self, replay, events):
        """A step's reward is its place in the history. A lost life keeps the frames."""
        for env, event in events:
            if env not in self.now or event == "replaced":
                self.now[env] = self.shifted(np.zeros(self.shape, np.uint8))
            self.history.append((self.now[env], self.shifted(self.now[env])))
            self.now[env] = self.history[-1][1]
            if event == "end":
                del self.now[env]
        pairs = zip(*self.history[-len(events) :], strict=True)
        before, after = ({"image": np.stack(images)} for images in pairs)
        places = np.arange(len(self.history) - len(events), len(self.history))
        ends = np.array([event in ("end", "life") for _, event in events])
        replay.add(
            Transitions(before, places, places, ends, after), np.array([e for e, _ in events])
        )


EVENTS = st.tuples(st.integers(0, 2), st.sampled_from([None] * 4 + ["end", "life", "replaced"]))


@given(
    capacity=st.integers(1, 20),
    shape=st.sampled_from([(1, 1), (1, 3), (4, 1), (2, 3)]),
    batches=st.lists(st.tuples(st.lists(EVENTS, min_size=1), st.booleans()), min_size=1),
    saved_whole=st.booleans(),
)
def test_stacks_come_back_exactly_and_so_never_cross_episodes(
    capacity, shape, batches, saved_whole
):
    cameras = Cameras(*shape)
    replay = Replay(capacity, cameras.blank(), frames=not saved_whole)
    for events, reloads in batches * 3:
        cameras.add(replay, events)
        if reloads:
            state, replay = replay.state(), Replay(capacity, cameras.blank(), frames=True)
            replay.load(state)
        batch = replay.sample((60,), RNG)
        before, after = np.array(cameras.history)[batch.reward.astype(int)].swapaxes(0, 1)
        assert (batch.observation["image"] == before).all()
        assert (batch.next_observation["image"] == after).all()


def test_a_step_costs_one_frame_and_a_lost_life_no_more():
    cameras = Cameras(4, 1)
    replay = Replay(1000, cameras.blank(), frames=True)
    for t in range(1, 1500):
        event = "end" if t % 100 == 0 else "life" if t % 10 == 0 else None
        cameras.add(replay, [(0, event), (1, event)])
    assert 1000 < sum(len(x) for key, x in replay.state().items() if "frames" in key) < 1080
    assert replay.sample_sequences((1000,), 3, RNG).valid[:, 2].mean() == pytest.approx(
        0.8, abs=0.05
    )


def test_a_sum_stops_at_a_termination_that_relabelling_put_in_the_middle_of_a_sequence():
    replay = Replay(8, steps([0]))
    replay.add(steps([1, 2, 3]), env=np.zeros(3, int))
    drawn = replay.sample_sequences((50,), 3, RNG)
    drawn.steps.terminated[drawn.steps.reward == 2] = True
    found, discount = n_step(drawn, gamma=0.5)
    parts = (found.observation["x"].ravel(), found.reward, discount)
    assert set(zip(*parts, strict=True)) == {(1, 1 + 2 / 2, 0), (2, 2, 0), (3, 3, 1 / 2)}


@pytest.mark.parametrize(
    ("endings", "n_step", "length"),
    [
        ("", None, 1),
        ("L", None, 1),
        ("T", None, 3),
        ("L" + 19 * "T", None, 1),
        ("L" + 20 * "T", None, 3),
        (40 * "T" + "L", None, 1),
        ("L", 2, 2),
        ("T", 1, 1),
    ],
)
def test_with_no_n_step_returns_are_long_only_while_episodes_terminate(endings, n_step, length):
    """Episodes of four steps end by termination or at the limit, and the ring wraps round."""
    replay, seen, env = Replay(102, steps([0])), np.arange(4), np.zeros(4, int)
    for kind in f"{endings} ":
        last = seen == 3
        replay.add(steps(seen, last & (kind == "T")), env, truncated=last & (kind == "L"))
    batch, _ = sampler(replay, n_step).draw((500,), 0, RNG)
    assert (batch.next_observation["x"] - batch.observation["x"]).max() == length
