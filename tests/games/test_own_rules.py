import io

import numpy as np
import pytest
from harness import refusal, train, trained_agent
from pettingzoo import make

from rl_suite.cli.main import main
from rl_suite.errors import Refusal
from rl_suite.games.connect_four import ConnectFour
from rl_suite.games.rules import DRAW, Rules
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.tables import Tables


class LastLoses(Rules):
    """Take one stone or two. A game ends with a win for the player to move."""

    board = [9]
    symbols = "0123456789"

    @staticmethod
    def moves(board, player):
        for stones in (1, 2):
            if stones <= board[0]:
                yield stones

    @staticmethod
    def make(board, player, move):
        board[0] -= move

    @staticmethod
    def winner(board, player):
        return None if board[0] else player


LAST_LOSES = ("env=game", f"env.rules={__name__}:LastLoses", "algo=td_leaf")


def test_connect_four_agrees_with_pettingzoos():
    game, rng, theirs = ConnectFour(), np.random.default_rng(0), make("aec", "classic/connect_four")
    results = set()
    for _ in range(60):
        theirs.reset()
        tables, ended = Tables(game, 1), [False]
        while not ended[0]:
            legal = game.legal(tables.positions[0])
            assert legal == np.flatnonzero(theirs.last()[0]["action_mask"]).tolist()
            theirs.step(move := int(rng.choice(legal)))
            ended, result = tables.play(np.array([0]), np.array([move]))
            assert (ended[0], result[0]) == (theirs.last()[2], theirs.rewards["player_0"])
        results.add(result[0])
    assert results >= {1, -1}


def test_a_game_can_end_with_a_win_for_the_player_to_move():
    game = LastLoses()
    positions = np.int8([[stones, 0, turn] for turn in (0, 1) for stones in range(1, 10)])
    for_mover = [-1, 1, 1] * 3
    assert Searcher(game).search(positions, 9, 0).value.tolist() == pytest.approx(
        [*for_mover, *np.negative(for_mover)]
    )
    tables = Tables(game, 2)
    tables.positions[:] = positions[[0, 9]]
    assert tables.play(np.arange(2), np.ones(2))[1].tolist() == [-1, 1]


def test_features_with_one_name_are_one_input():
    own, other = ConnectFour().inputs
    assert (own[:, 0] == -1).all() and (own == other[:, [0, 2, 1]]).all() and own.max() == 83
    assert len(np.unique(LastLoses().inputs)) == 20


def test_it_is_learned_and_can_be_played_against(capsys, monkeypatch):
    run = train(*LAST_LOSES, "algo.depth=1", "algo.aggregate=16", "total_steps=2e4")
    positions = np.int8([[stones, 0, 0] for stones in (3, 5, 6, 8, 9)])
    assert trained_agent(run).searcher.search(positions, 1, 0).move.tolist() == [2, 1, 2, 1, 2]
    monkeypatch.setattr("sys.stdin", io.StringIO("3\n1\n1\n1\n1\n"))
    assert main(["play", "run"]) == 0
    printed = capsys.readouterr().out
    assert "'3' is not a legal move" in printed and printed.endswith("You lose.\n")


def changing_moves(board, player):
    board[0] = 1
    yield 1


def by_chance(board, player, move):
    board[0] = np.random.randint(board[0])


def of_a_class(board, player):
    return None if board[0] else LastLoses.board[0] % 2


MISTAKES = {
    "board should be an array": {"board": []},
    "board has -1 in a cell": {"board": [-1]},
    "board has 1.5 in a cell": {"board": [1.5]},
    "over before its first move": {"board": [0]},
    r"winner\(\) gives False": {"winner": lambda board, player: board[0] == 0},
    r"winner\(\) gives 2": {"winner": lambda board, player: None if board[0] else 2},
    r"no move, but winner.*moves [12 ]+, with player . to move:\n0 0": {"winner": lambda *_: None},
    "changes the board": {"moves": changing_moves},
    "gives -1, which is no whole": {"moves": lambda *_: [-1]},
    r"gives \(0, 1\), which is no whole": {"moves": lambda *_: [(0, 1)]},
    "gives 600 moves": {"moves": lambda *_: range(600)},
    "two moves are the same": {"moves": lambda *_: [1, 1]},
    "one name: take": {"name": lambda *_: "take"},
    "move 2 leaves -1 in a cell": {"moves": lambda *_: [2]},
    "returns a value": {"make": lambda board, player, move: board - move},
    "allows no chance": {"make": by_chance},
    "has not ended": {"make": lambda *_: None},
    r"(?s)IndexError.*test_own_rules.py.*board\[1\]": {"winner": lambda board, _: board[1]},
    "Numba cannot compile": {"winner": of_a_class},
    "nothing can be seen": {"feature": lambda *_: None},
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_in_the_rules_is_refused(words):
    parts = {key: staticmethod(x) if callable(x) else x for key, x in MISTAKES[words].items()}
    with pytest.raises(Refusal, match=words):
        type("Mine", (LastLoses,), parts)()


def test_rules_that_compile_to_something_else_are_refused():
    class Overflowing(LastLoses):
        @staticmethod
        def winner(board, player):
            return None if board[0] else DRAW if 2**62 * (player * 0 + 4) else player

    with pytest.raises(Refusal, match="compiled rules differ"):
        Overflowing()


def test_a_side_that_never_wins_is_remarked_on(caplog):
    class Lopsided(LastLoses):
        @staticmethod
        def winner(board, player):
            return None if board[0] else 0

    Lopsided()
    assert "player 1 never won" in caplog.text


class Broken(LastLoses):
    symbols = "012"


def test_a_command_checks_the_rules_before_it_starts(capsys):
    words = ("env=game", f"env.rules={__name__}:Broken", "algo=td_leaf")
    assert "Broken.board has 9 in a cell" in refusal(capsys, *words)


def test_an_index_beyond_the_board_that_the_checker_missed_is_an_error():
    class Rare(LastLoses):
        symbols = "0123456789ab"

        @staticmethod
        def make(board, player, move):
            board[int(board[0] == 10)] -= move

    with pytest.raises(IndexError):
        Searcher(Rare()).search(np.int8([[11, 0, 0]]), 3, 0)


@pytest.mark.parametrize("display", [[], ["rgb_array"]])
def test_a_person_can_play_a_pettingzoo_game_of_turns(display, capsys, monkeypatch):
    monkeypatch.setattr("duels.Nim.metadata", {"render_modes": display})
    train("env=pettingzoo", "env.id=duels", "env.kwargs.stones=2", "algo=ppo", "total_steps=1")
    monkeypatch.setattr("sys.stdin", io.StringIO("7\n1\n"))
    assert main(["play", "run"]) == 0
    printed = capsys.readouterr().out
    assert "'7' is not a legal move" in printed and printed.endswith("one 1, two -1\n")
    assert ("60;60;60m▀" if display else "'observation': 2") in printed
    monkeypatch.setattr("sys.stdin", io.StringIO("0\n"))
    assert main(["play", "run", "--side", "two"]) == 0 and "one plays" in capsys.readouterr().out
    assert "one, two" in refusal(capsys, "play", "run", "--side", "black")
