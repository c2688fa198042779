import json

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, final_values, rows_with, train, trained_agent
from hypothesis import given
from hypothesis import strategies as st
from nim import NIM, STONES

from rl_suite.algorithms.td_leaf import Plies
from rl_suite.cli.main import main
from rl_suite.data.leaves import LeafReplay
from rl_suite.games.base import LOST, TURN
from rl_suite.losses.returns import trace_errors
from rl_suite.training.scoresheets import Scoresheets


def test_errors_by_hand():
    values, no = np.array([0.0, 0.4, 0.2], np.float32), np.zeros(3, bool)
    last, middle = np.arange(3) == 2, np.arange(3) == 1

    def errors(best=values, won=no, truncated=no, explored=no):
        return trace_errors(values, best, 1.0 * won, won, truncated, explored, 0.5)

    assert errors() == pytest.approx([0.3, -0.2, 0])
    assert errors(won=last) == pytest.approx([0.5, 0.2, 0.8])
    assert errors(won=last, truncated=middle) == pytest.approx([0.4, 0, 0.8])
    assert errors(values + 0.3 * middle, last, explored=middle) == pytest.approx([0.7, 0.2, 0.8])


@pytest.fixture(scope="module")
def nim_agent():
    agent = agent_for(*NIM, "network.hidden=[4]")
    weights = np.random.default_rng(0).normal(0, 0.5, agent.weights.read().size)
    agent.load({"agent": {"value": weights.astype(np.float32)}})
    leaves = np.array([[n, 0, turn] for n in range(STONES + 1) for turn in (0, 1)], np.int8)
    slopes = []
    for leaf in leaves:
        with tf.GradientTape() as tape:
            value = agent.model(tf.constant(leaf[None]), tf.zeros([1, 0]))[0]
        slopes.append(agent.weights.gradient(tape, value).numpy())
    return agent, leaves, slopes


@given(seed=st.integers(0, 2**32))
def test_the_gradient_equals_the_formula_step_by_step(nim_agent, seed):
    agent, leaves, slopes = nim_agent
    rng, (steps, games) = np.random.default_rng(seed), (7, 3)
    chosen = rng.integers(len(leaves), size=(steps, games))
    value = rng.uniform(-1, 1, (steps, games)).astype(np.float32)
    is_over, ended, truncated, explored = rng.random((4, steps, games)) < 0.2
    best = value + explored * np.float32(0.25)
    result = (rng.integers(-1, 2, (steps, games)) * ended).astype(np.float32)

    expected = np.zeros_like(slopes[0])
    for n in range(games):
        e = np.zeros_like(expected)
        for t in range(steps):
            if explored[t, n] or ended[t - 1, n] or truncated[t - 1, n]:
                e = 0 * e
            e = agent.settings.td_lambda * e + (0 if is_over[t, n] else slopes[chosen[t, n]])
            if ended[t, n] or (t + 1 < steps and not truncated[t, n]):
                delta = (result[t, n] if ended[t, n] else best[t + 1, n]) - value[t, n]
                expected -= delta * e / games

    plies = Plies(leaves[chosen], is_over, value, best, result, ended, truncated, explored)
    assert agent.learn(plies)[0]["value"] == pytest.approx(expected, abs=1e-5)


def test_replayed_targets_by_hand():
    """One game is won after three plies, and the other is broken off there."""
    value, no = np.array([[0.0] * 2, [0.4] * 2, [0.2] * 2], np.float32), np.zeros((3, 2), bool)
    leaf, won, cut = np.arange(6).reshape(3, 2, 1), no.copy(), no.copy()
    won[2, 0] = cut[2, 1] = True
    plies, sheets = Plies(leaf, no, value, value, 1.0 * won, won, cut, no), Scoresheets(0.5, 0.25)
    assert not len(sheets.add(Plies(*(part[:2] for part in plies)))[0])
    leaves, targets = sheets.add(Plies(*(part[2:] for part in plies)))
    assert leaves[:, 0].tolist() == [0, 1, 2, 3, 4, 5]
    assert targets[::2] == pytest.approx(0.75 * np.array([0.5, 0.6, 1]) + 0.25)
    assert targets[1::2] == pytest.approx([0.3, 0.2, 0.2])


@given(seed=st.integers(0, 2**32), unroll=st.integers(1, 9))
def test_each_leaf_is_replayed_once_with_a_target_that_ignores_where_traces_end(seed, unroll):
    rng, shape = np.random.default_rng(seed), (40, 3)
    value, best, result = rng.uniform(-1, 1, (3, *shape)).astype(np.float32)
    is_over, ended, truncated, explored = rng.random((4, *shape)) < 0.1
    truncated[-1] = True
    leaf = np.arange(value.size).reshape(*shape, 1)
    plies = Plies(leaf, is_over, value, best, result * ended, ended, truncated, explored)
    state, given_out = {}, []
    for start in range(0, 40, unroll):
        sheets = Scoresheets(0.7, 0)
        sheets.load(state)
        given_out.append(sheets.add(Plies(*(part[start : start + unroll] for part in plies))))
        state = sheets.state()
    leaves, targets = map(np.concatenate, zip(*given_out, strict=True))
    assert sorted(leaves[:, 0]) == leaf[~is_over, 0].tolist()
    assert targets == pytest.approx((value + plies.errors(0.7)).ravel()[leaves[:, 0]], abs=1e-6)
    assert not len(state["value"])


@pytest.mark.parametrize(("capacity", "kept"), [(2, [5, 6]), (4, [3, 4, 5, 6]), (9, [3, 4, 5, 6])])
def test_a_replay_of_another_size_keeps_the_newest_leaves(capacity, kept):
    before, after = LeafReplay(4, 1), LeafReplay(capacity, 1)
    for numbers in np.split(np.arange(7), [5]):
        before.add(numbers[:, None], -numbers)
    after.load(before.state())
    leaves, targets = after.sample(200, np.random.default_rng(0))
    assert np.unique(leaves).tolist() == kept and (targets == -leaves[:, 0]).all()


def test_a_replayed_leaf_is_drawn_towards_its_target(nim_agent):
    agent, leaves, slopes = nim_agent
    values = agent.model(tf.constant(leaves[:2]), tf.zeros([2, 0])).numpy()
    level, no = np.zeros((3, 2), np.float32), np.zeros((3, 2), bool)
    plies = Plies(leaves[:6].reshape(3, 2, -1), no, level, level, level, no, no, no)
    gradients, report = agent.learn(plies, (leaves[:2], values + np.float32([0.5, -0.1])))
    assert 2 * gradients["value"] == pytest.approx(-0.5 * slopes[0] + 0.1 * slopes[1], abs=1e-5)
    assert report["replay_loss"] == pytest.approx(0.13)


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.usually("0")
def test_nim_is_lost_at_multiples_of_three(depth):
    run = train(*NIM, f"algo.depth={depth}", "algo.lr=0.01", "algo.aggregate=16", "total_steps=3e4")
    model, stones = trained_agent(run).model, np.arange(1, STONES - 2)
    for turn in (0, 1):
        positions = tf.constant([[n, 0, turn] for n in stones], tf.int8)
        values = model(positions, tf.zeros([len(stones), 0])).numpy() * (1 - 2 * turn)
        assert values == pytest.approx(np.where(stones % 3, 1, -1), abs=0.15)


def can_lose(searcher, side):
    """Whether any line of the opponent's beats a search of one ply."""
    game, level = searcher.game, [searcher.game.start]
    while level:
        if level[0][TURN] == side:
            moves = [[move] for move in searcher.search(np.array(level), 1, 0).move]
        else:
            moves = map(game.legal, level)
        after = [game.after(p, move) for p, own in zip(level, moves, strict=True) for move in own]
        if after[0][TURN] == side and any(game.status(p, np.empty(9, "i")) == LOST for p in after):
            return True
        level = list({p.tobytes(): p for p in after if not game.is_over(p)}.values())
    return False


@pytest.mark.slow
@pytest.mark.thorough
def test_tic_tac_toe_becomes_unbeatable_at_one_ply(capsys):
    run = train("env=tictactoe", "algo=td_leaf", "eval.episodes=50", "total_steps=4e5")
    before, after = rows_with(run, "eval/losses")
    assert (before["env_steps"], after["eval/losses"], after["eval/x/draws"]) == (0, 0, 25)
    assert before["eval/losses"] > 20
    assert not any(can_lose(trained_agent(run).searcher, side) for side in (0, 1))

    capsys.readouterr()
    assert main(["eval", str(run), "--opponent", "random", "--episodes", "200", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["losses"] == 0 and result["wins"] > 150


@pytest.mark.slow
def test_a_sharded_cluster_learns_in_step():
    cluster = ("cluster.ps=2", "cluster.workers=3", "algo.aggregate=30", "algo.lr=0.01")
    run = train(*NIM, *cluster, "total_steps=2e4", "eval.episodes=20", cluster="local")
    assert rows_with(run, "eval/first/wins")[-1]["eval/first/wins"] == 10  # 10 stones is a win
    assert {row["worker"] for row in rows_with(run, "worker")} == {0, 1, 2}
    counts = final_values(run)["agent"]
    unaccounted = run.env_steps // 4 - 30 * counts["updates"] - counts["stale"]
    assert 0 <= unaccounted < 30
    assert rows_with(run, "train/stale_gradients")[-1]["train/stale_gradients"] <= counts["stale"]
