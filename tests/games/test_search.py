import functools

import chess
import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, job_for

from rl_suite.games.base import CODE, DRAWN, FORCED, LOST, MAX_MOVES, TURN
from rl_suite.games.chess import Chess, decode, decode_move, encode, encode_move
from rl_suite.games.search.alpha_beta import Technique
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.search.workspace import WIN
from rl_suite.games.tables import Tables, random_opening
from rl_suite.networks.board import sum_rows

CHESS = Chess()
SMALL = ("env=chess", "network.hidden=[16]", "network.inputs=cells", "network.activation=relu")
NETWORKS = [
    SMALL,
    (
        "env=chess",
        "network.hidden=[16,8,4]",
        "network.inputs=relative",
        "network.activation=squared",
    ),
    ("env=chess", "network=chess_classic", "network.hidden=[12,20]"),
    ("env=tictactoe", "network.hidden=[16]", "network.activation=tanh"),
]


def noisy_agent(*overrides):
    agent = agent_for("algo=td_leaf", *overrides)
    weights = np.random.default_rng(1).normal(0, 0.1, agent.weights.read().size)
    agent.load({"agent": {"value": weights.astype(np.float32)}})
    return agent


def values_of(agent, positions):
    return agent.model(
        tf.constant(positions), tf.constant(agent.model.summarize(positions))
    ).numpy()


def random_positions(game, count, longest):
    rng = np.random.default_rng(2)
    return np.array([random_opening(game, rng.integers(longest), rng)[1] for _ in range(count)])


def minimax(agent, position, depth, quiescence):
    """Every line to its end, with each leaf scored from scratch in NumPy."""
    game, room = agent.searcher.game, np.empty(MAX_MOVES, np.int32)
    kernel, bias, last, last_bias = (variable.numpy() for variable in agent.weights.variables)
    cells = np.arange(len(game.material))

    def evaluate(position):
        turn, contents = position[TURN], position[cells]
        views = (game.inputs[player, cells, contents] for player in (turn, 1 - turn))
        sums = np.concatenate([kernel[on[on >= 0]].sum(axis=0) + bias for on in views])
        pawns = game.material[cells, contents].sum() * (1 - 2 * turn)
        return np.maximum(sums, 0) @ last[:, 0] + last_bias[0] + 0.2 * pawns

    @functools.cache
    def score(key, ply):
        position = np.frombuffer(key, np.int8).copy()
        if (state := game.status(position, room)) in (LOST, DRAWN):
            return ply - WIN if state == LOST else 0.0
        at_cap = ply == depth + quiescence
        quiet = at_cap or (ply >= depth and state != FORCED)
        moves = [] if at_cap else (room[: game.list_moves(position, room, quiet)] & CODE).tolist()
        options = [-score(game.after(position, move).tobytes(), ply + 1) for move in moves]
        return max([*options, evaluate(position)] if quiet else options)

    return score(position.tobytes(), 0)


@pytest.mark.parametrize(
    ("overrides", "fens", "depth", "quiescence"),
    [
        (SMALL, ["r3k2r/1p3p2/2n5/3pP3/2B5/8/5P2/4K2R w Kkq d6"], 1, 3),
        (SMALL, ["8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -"], 2, 2),
        (SMALL, ["8/1p4k1/8/2P2p2/8/4P3/1K6/8 b - -", "7k/5p2/5K2/6P1/8/8/p7/1N6 w - -"], 4, 1),
        (("env=tictactoe", "network.hidden=[16]"), None, 5, 0),
    ],
)
def test_alpha_beta_equals_minimax_with_and_without_the_table(overrides, fens, depth, quiescence):
    agent = noisy_agent(*overrides)
    game, settings = agent.searcher.game, job_for("algo=td_leaf", *overrides).config.network
    positions = [encode(chess.Board(fen)) for fen in fens] if fens else random_positions(game, 8, 4)
    expected = [minimax(agent, position, depth, quiescence) for position in positions]
    evaluated = []
    for entries in (1, 7, 1 << 16):
        searcher = Searcher(game, settings, entries)
        searcher.load(agent.weights.read())
        found = searcher.search(np.array(positions), depth, quiescence)
        assert found.score == pytest.approx(expected, abs=1e-5)
        evaluated.append(searcher.evaluated)
    assert evaluated[-1] < evaluated[0] or depth < 4


@pytest.mark.parametrize(
    "fen",
    ["8/8/4k3/8/8/2K5/4P3/8 w - -", "6k1/8/8/3p4/8/1P6/8/K7 b - -", "7k/8/8/8/8/8/1R6/K7 w - -"],
)
def test_the_exact_table_changes_no_score_where_kings_reach_a_square_in_more_or_fewer_moves(fen):
    agent, position = noisy_agent(*SMALL), encode(chess.Board(fen))[None]
    plain = agent.searcher.twin(False, table_bytes=16)
    plain.leave_out(~0)
    for depth in (5, 6, 7):
        found = agent.searcher.twin(False, 1 << 20).search(position, depth, 2)
        assert found.score == pytest.approx(plain.search(position, depth, 2).score, abs=1e-5)


def test_the_exact_search_has_no_liking_for_a_capture_among_equal_moves():
    even_trade = np.tile(encode(chess.Board("7k/6p1/7p/6P1/8/8/8/K7 w - -")), (200, 1))
    found = Searcher(CHESS).search(even_trade, 1, 6, rng=np.random.default_rng(0))
    assert {decode_move(move).uci() for move in found.move} == {"g5h6", "g5g6"}


@pytest.mark.parametrize("overrides", NETWORKS, ids=" ".join)
def test_tensorflow_gives_the_leaf_the_value_that_the_search_gave_the_root(overrides):
    agent = noisy_agent(*overrides)
    positions = random_positions(agent.searcher.game, 24, 120 if "env=chess" in overrides else 5)
    game = agent.searcher.game
    for selective, depth in [(False, 0), (False, 1), (False, 3), (True, 0), (True, 1), (True, 6)]:
        if selective and not game.may_be_pruned:
            continue
        found = agent.searcher.twin(selective).search(positions, depth, 2)
        going_on = ~found.is_over
        assert going_on.sum() > 4 and set(found.value[found.is_over]) <= {-1, 0, 1}
        expected = values_of(agent, found.leaf)[going_on]
        assert found.value[going_on] == pytest.approx(expected, abs=1e-5)
        for index, position in enumerate(positions):
            line = found.line(index)
            assert line[0] == found.move[index] and (len(line) == 1 or depth)
            for move in line:
                assert move in game.legal(position)
                position = game.after(position, move)
            assert (position == found.leaf[index]).all()


@pytest.mark.parametrize("nodes", [1, 300, 1000, 3000])
def test_a_search_that_is_cut_short_still_gives_a_true_leaf_and_owes_nothing_to_others(nodes):
    agent, positions = noisy_agent(*SMALL), random_positions(CHESS, 40, 80)
    searcher = agent.searcher.twin(selective=True)
    searcher.allow(nodes, each=True)
    found, backwards = (searcher.search(positions[::way], 32, 6) for way in (1, -1))
    assert (found.score == backwards.score[::-1]).all()
    going_on = ~found.is_over
    assert found.value[going_on] == pytest.approx(values_of(agent, found.leaf)[going_on], abs=1e-5)
    assert 0.8 * nodes < searcher.evaluated / 80 < nodes + 300


def test_what_cannot_change_a_score_leaves_the_selective_search_exact():
    agent, positions = noisy_agent(*SMALL), random_positions(CHESS, 30, 40)
    exact, selective = (agent.searcher.twin(kind) for kind in (False, True))
    safe = Technique.PRINCIPAL_VARIATION | Technique.HISTORY_ORDERING | Technique.ASPIRATION
    expected = exact.search(positions, 4, 2).score
    for kept in (Technique(0), safe):
        selective.leave_out(~kept)
        assert selective.search(positions, 4, 2).score == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("technique", Technique, ids=lambda each: each.name)
def test_each_technique_that_prunes_shrinks_the_tree_and_the_others_change_it(technique):
    searcher, counts = noisy_agent(*SMALL).searcher.twin(True), []
    for kept in (technique, Technique(0)):
        # Only scouts may prune.
        searcher.leave_out(~(kept | Technique.PRINCIPAL_VARIATION & ~technique))
        searcher.allow()
        searcher.search(random_positions(CHESS, 6, 30), 6, 2)
        counts.append(searcher.evaluated)
    prunes = technique not in Technique.CHECK_EXTENSION | Technique.ASPIRATION
    assert counts[0] < counts[1] if prunes else counts[0] != counts[1]


@pytest.mark.parametrize(
    ("fen", "move", "plies"),
    [
        ("5r1k/6pp/7N/8/2Q5/8/8/1K6 w - -", "c4g8", 3),  # smothered, by giving up the queen
        ("kbK5/pp6/1P6/8/8/8/8/R7 w - -", "a1a6", 3),  # Morphy's: Black loses by having to move
    ],
)
def test_the_selective_search_finds_mates_that_pruning_hides_at_first(fen, move, plies):
    found = Searcher(CHESS, selective=True).search(encode(chess.Board(fen))[None], 16, 6)
    assert found.score[0] == WIN - plies and found.is_over[0]
    assert decode_move(found.move[0]).uci() == move


@pytest.mark.parametrize(
    ("fen", "passed"),
    [
        ("4k1n1/8/8/8/3pP3/8/8/4K3 b - e3 0 1", "4k1n1/8/8/8/3pP3/8/8/4K3 w - -"),
        ("4k3/8/8/8/8/8/8/R3K3 w Q - 30 40", "4k3/8/8/8/8/8/8/R3K3 b Q -"),
        ("4k1n1/8/8/8/8/8/4P3/4K3 w - -", None),  # only pawns, so a pass may be the best move
    ],
)
def test_a_null_move_gives_up_only_the_turn_and_needs_a_piece(fen, passed):
    position, out = encode(chess.Board(fen)), np.empty_like(CHESS.start)
    assert CHESS.passes(position, out) == bool(passed)
    assert not passed or (out == encode(chess.Board(passed))).all()


def test_an_opposite_wing_looks_the_same_to_inputs_that_are_relative_to_the_king():
    agent = noisy_agent(*SMALL, "network.inputs=relative")
    boards = [*map(decode, random_positions(CHESS, 20, 60))]
    for board in boards:
        board.castling_rights = 0
    flipped = (board.transform(chess.flip_horizontal) for board in boards)
    values = [values_of(agent, np.array([*map(encode, each)])) for each in (boards, flipped)]
    assert values[0] == pytest.approx(values[1], abs=1e-6) and values[0].std() > 0.1


def test_the_quick_gradient_of_summed_rows_by_hand():
    matrix, rows, owners = (
        tf.ones([300, 1]),
        tf.constant([299, 0, 43, 299]),
        tf.constant([0, 0, 2, 2]),
    )
    with tf.GradientTape() as tape:
        tape.watch(matrix)
        sums = sum_rows(matrix, rows, owners, 4)
        loss = sums * [[1.0], [10.0], [100.0], [1000.0]]
    slopes = tape.gradient(loss, matrix).numpy()[:, 0]
    assert sums.numpy()[:, 0].tolist() == [2, 0, 2, 0]
    assert slopes[[0, 43, 299]].tolist() == [1, 100, 101] and slopes.sum() == 202


def test_the_colours_share_one_network():
    agent, positions = noisy_agent(*SMALL), random_positions(CHESS, 20, 60)
    mirrored = np.array([encode(decode(position).mirror()) for position in positions])
    assert values_of(agent, mirrored) == pytest.approx(-values_of(agent, positions), abs=1e-6)


def test_an_untrained_network_counts_material():
    a_rook_down = encode(chess.Board("r3k3/8/8/8/8/8/8/4K3 w - -"))[None]
    assert values_of(agent_for("env=chess", "algo=td_leaf"), a_rook_down) == pytest.approx(
        np.tanh(-1)
    )


def best(fen, depth, quiescence=4, moves=""):
    tables = Tables(CHESS, 1)
    tables.set_up(0, encode(chess.Board(fen)))
    for move in moves.split():
        tables.play(np.zeros(1, int), np.array([encode_move(chess.Move.from_uci(move))]))
    found = Searcher(CHESS).search(tables.positions, depth, quiescence, tables.histories)
    return decode_move(found.move[0]).uci(), found.score[0]


def test_the_nearest_mate_is_preferred():
    assert best("6k1/8/6K1/8/8/8/8/R7 w - -", 5) == ("a1a8", WIN - 1)
    assert best("7k/8/5K2/8/8/8/8/R7 w - -", 5)[1] == WIN - 3


def test_quiescence_sees_the_recapture():
    guarded_pawn = "4k3/2p5/3p4/8/8/8/8/3QK3 w - -"
    assert best(guarded_pawn, 1, quiescence=0) == ("d1d6", 8)
    assert best(guarded_pawn, 1)[1] == 7


def test_the_losing_side_finds_a_draw_by_repetition_or_by_fifty_moves():
    a_queen_down = "q6k/8/8/8/8/8/8/6NK"
    assert best("7k/q7/8/8/8/8/8/1N5K w - -", 1, moves="b1c3 h8g8 c3b1 g8h8") == ("b1c3", 0)
    assert best(f"{a_queen_down} w - - 0 1", 1)[1] < 0
    assert best(f"{a_queen_down} w - - 99 1", 1)[1] == 0


def test_ties_are_broken_evenly():
    starts = np.tile(CHESS.start, (4000, 1))
    moves = Searcher(CHESS).search(starts, 1, 0, rng=np.random.default_rng(0)).move
    counts = np.unique(moves, return_counts=True)[1]
    assert len(counts) == 20 and counts.min() > 150
