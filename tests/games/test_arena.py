"""Matches, people and chess GUIs, against runs of one update."""

import io
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import chess
import chess.engine
import chess.pgn
import pytest
import yaml
from harness import refusal, rows_with, train

from rl_suite.arena.matches import elo, wilson_interval
from rl_suite.arena.uci import thinking_seconds
from rl_suite.cli.main import main

BRIEF = ("algo=td_leaf", "total_steps=24", "algo.aggregate=2", "network.hidden=[8]")
MATE_IN_TWO = "7k/8/5K2/8/8/8/8/R7 w - - 0 1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def run(folder):
    (folder / "suite.epd").write_text(
        f"6k1/8/6K1/8/8/8/8/R7 w - - bm Ra8#;\n{MATE_IN_TWO} bm Kg6 Kf7;"
    )
    return train("env=chess", *BRIEF, f"eval.epd={folder}/suite.epd", run_dir=folder / "chess")


@pytest.fixture(scope="module")
def noughts(folder):
    return train("env=tictactoe", *BRIEF, run_dir=folder / "noughts")


def evaluate(capsys, run, *flags):
    capsys.readouterr()
    assert main(["eval", str(run.path), "--json", *map(str, flags)]) == 0
    return json.loads(capsys.readouterr().out)


def test_elo_by_hand():
    assert [elo(share) for share in (0, 1 / 11, 0.5, 1)] == pytest.approx(
        [-math.inf, -400, 0, math.inf]
    )
    assert wilson_interval(0.5, 100) == pytest.approx((0.404, 0.596), abs=1e-3)
    assert wilson_interval(1, 10) == pytest.approx((10 / (10 + 1.96**2), 1))


def test_training_records_matches_and_suites_and_eval_repeats_them(run, capsys):
    first, last = rows_with(run, "eval/wins")
    assert (first["env_steps"], last["eval/epd/max_points"]) == (0, 20)
    assert last["eval/white/wins"] + last["eval/black/wins"] == last["eval/wins"]
    assert (run.media / "match-24.pgn").read_text().count("[Result") == 2
    assert evaluate(capsys, run)["mean_return"] == run.score


def test_the_saved_games_are_legal_paired_and_agree_with_the_tally(run, capsys):
    result = evaluate(capsys, run, "--opponent", "random", "--episodes", 10, "--pgn", "out.pgn")
    with Path("out.pgn").open() as file:
        games = list(iter(lambda: chess.pgn.read_game(file), None))
    assert [game.headers["White"] for game in games] == ["chess", "random"] * 5
    openings = [list(game.mainline_moves())[:4] for game in games]
    assert openings[0] == openings[1] != openings[2]
    for index, game in enumerate(games):
        assert game.headers["Result"] == game.end().board().result(claim_draw=True)
        points = {"1-0": 1, "0-1": -1}.get(game.headers["Result"], 0)
        assert result["returns"][index] == points * (-1) ** index
    assert result["wins"] == result["returns"].count(1) >= 7
    assert result["black"]["wins"] == result["returns"][1::2].count(1)
    assert result["elo_low"] > 0


def test_depth_tells_against_another_run_and_in_a_suite(run, folder, capsys):
    rival = ("--opponent", run.path, "--opponent-depth", 1)
    match = evaluate(capsys, run, *rival, "--depth", 3, "--episodes", 6)
    assert match["wins"] >= 4 and match["losses"] == 0
    result = evaluate(capsys, run, "--epd", folder / "suite.epd", "--depth", 3)
    assert (result["positions"], result["points"], result["max_points"]) == (2, 20, 20)


@pytest.mark.skipif(not shutil.which("stockfish", path="/usr/games"), reason="no stockfish")
def test_stockfish_wins(run, capsys):
    engine = ("--opponent", "stockfish", "--opponent-depth", "4", "--engine-option")
    result = evaluate(capsys, run, *engine, "Hash=1")
    assert (result["losses"], result["elo"]) == (2, None)
    assert result["opponent"].startswith("Stockfish")
    assert "Mood" in refusal(capsys, "eval", str(run.path), *engine, "Mood=good")


def test_what_cannot_be_played_is_refused(run, noughts, capsys):
    cases = {
        "There is no opponent 'materal'": ("eval", run, "--opponent", "materal"),
        "too large": ("eval", run, "--opponent", "perfect"),
        "another game": ("eval", run, "--opponent", noughts),
        "does not work as a UCI engine": ("eval", run, "--opponent", "true"),
        "Cannot write": ("eval", run, "--pgn", "no/such/folder.pgn"),
        "Is a directory": ("eval", run, "--pgn", "."),
        "algo.depth cannot be -1": ("eval", run, "--depth", "-1"),
        "are for chess": ("eval", noughts, "--epd", "suite.epd"),
        "UCI is for chess": ("play", noughts, "--uci"),
        "Choose from: o, x": ("play", noughts, "--side", "white"),
        "These work: algo=td_leaf": ("env=chess",),
        "needs board-game actions": ("algo=td_leaf",),
        "network=auto, piece_square.": ("env=tictactoe", "algo=td_leaf", "network=chess_classic"),
        "is a torso network": ("env=chess", "algo=td_leaf", "network=mlp"),
        "for board games": ("env=cartpole", "eval.opponent=random"),
    }
    for cause, command in cases.items():
        assert cause in refusal(capsys, *map(str, command))


@pytest.mark.parametrize("program", ["./engine", 7])
def test_anothers_run_cannot_name_a_program_to_run(run, capsys, program):
    shutil.copytree(run.path, "theirs")
    Path(str(program)).write_text("#!/bin/sh\ntouch ran\n")
    Path(str(program)).chmod(0o755)
    config = run.read_config()
    config["eval"]["opponent"] = program
    Path("theirs/config.yaml").write_text(yaml.safe_dump(config))
    assert "--trust" in refusal(capsys, "eval", "theirs")
    assert evaluate(capsys, run, "--opponent", "theirs")["opponent"] == "theirs"
    assert not Path("ran").exists()


def test_a_person_plays_in_the_terminal(run, noughts, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("undo\ne5\ne4\nundo\nnf3\nf3g1\nmoves\n"))
    assert main(["play", str(run.path)]) == 0
    said = capsys.readouterr().out
    assert "You have not moved yet" in said and "'e5' is not a legal move" in said
    assert said.count("The agent plays") == 3 and "3 . . . . . N . ." in said

    cells = "".join(f"{file}{rank}\n" for rank in "123" for file in "ABC")
    monkeypatch.setattr(sys, "stdin", io.StringIO(cells))
    assert main(["play", str(noughts.path), "--side", "O", "--depth", "9"]) == 0
    assert capsys.readouterr().out.endswith("You lose.\n")


@pytest.mark.parametrize(
    ("limits", "seconds"),
    [
        ({"depth": 3, "wtime": 1000}, None),
        ({"movetime": 530}, 0.5),
        ({"wtime": 1, "btime": 30_000, "binc": 1000}, 1.6),
        ({"btime": 1000, "movestogo": 1}, 0.77),
        ({"btime": 100, "binc": 5000}, 0.05),
        ({"btime": -20}, 0),
    ],
)
def test_blacks_time_for_a_move(limits, seconds):
    assert thinking_seconds(limits, turn=1) == seconds


def test_python_chess_drives_the_engine(run):
    command = [sys.executable, "-m", "rl_suite", "play", str(run.path), "--uci"]
    with chess.engine.SimpleEngine.popen_uci(command, timeout=120) as engine:
        info = engine.analyse(chess.Board(MATE_IN_TWO), chess.engine.Limit(depth=9))
        assert (info["score"].white().mate(), info["depth"]) == (2, 3)

        # None of these searches would ever end if its limit were not obeyed.
        board = chess.Board()
        clock = chess.engine.Limit(white_clock=1, black_clock=1)
        for limit in (clock, clock, chess.engine.Limit(time=0.1), chess.engine.Limit(nodes=500)):
            board.push(engine.play(board, limit).move)
        with engine.analysis(board) as analysis:
            next(info for info in analysis if info["depth"] == 3)
            analysis.stop()
            assert analysis.wait().move in board.legal_moves

        (narrow,) = moves = list(board.legal_moves)[:1]
        assert engine.play(board, clock, root_moves=moves).move == narrow
        mated = chess.Board("R5k1/8/6K1/8/8/8/8/8 b - - 0 1")
        assert engine.play(mated, clock).move is None
        engine.quit()

    script = "nonsense\nposition fen 8/8 w\ngo\nposition startpos moves e2e4\ngo depth 2\n"
    lines = subprocess.run(
        command, input=script, capture_output=True, text=True
    ).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["info", "string"], ["bestmove", "(none)"]]
    assert lines[-2].startswith("info depth 2") and lines[-1].startswith("bestmove")
