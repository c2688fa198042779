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
from harness import job_for, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.errors import RunError
from rl_suite.games.arena.clock import allowance
from rl_suite.games.arena.matches import elo, wilson_interval
from rl_suite.games.arena.players import SearchPlayer
from rl_suite.games.arena.side_by_side import side_by_side
from rl_suite.games.arena.uci import Engine
from rl_suite.games.chess import Chess
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.tables import Tables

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
    match = evaluate(capsys, run, *rival, "--depth", 5, "--episodes", 6)
    assert match["wins"] >= 4 and match["losses"] == 0
    result = evaluate(capsys, run, "--epd", folder / "suite.epd", "--depth", 3)
    assert (result["positions"], result["points"], result["max_points"]) == (2, 20, 20)


@pytest.mark.skipif(not shutil.which("stockfish", path="/usr/games"), reason="no stockfish")
def test_stockfish_wins(run, capsys):
    engine = ("--opponent", "stockfish", "--opponent-nodes", "300", "--engine-option")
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
        "For 100 ms, give 0.1": ("eval", run, "--movetime", "100"),
        "--opponent-movetime is in seconds": ("eval", run, "--opponent-movetime", "nan"),
        "--nodes should be from 1": ("eval", run, "--nodes", "0"),
        "takes no movetime": ("eval", run, "--opponent", "random", "--opponent-nodes", "9"),
        "may be pruned": ("env=tictactoe", "algo=td_leaf", "algo.selective=true"),
        "with kings": ("env=tictactoe", "algo=td_leaf", "network.inputs=relative"),
        "Set algo.replay_ratio": ("env=tictactoe", "algo=td_leaf", "algo.result_weight=0.3"),
        "is for painting": ("eval", run, "--paintings", "chess.npz"),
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


def test_weights_from_before_the_mirrored_inputs_start_a_run_that_reads_them_as_they_were(run):
    shutil.copytree(run.path, "earlier")
    config = run.read_config()
    config["network"]["inputs"] = "cells"
    del config["network"]["init_scale"]
    Path("earlier/config.yaml").write_text(yaml.safe_dump(config))
    for source, inputs in (("earlier", "cells"), (run.path, "relative")):
        assert job_for("env=chess", *BRIEF, f"init_from={source}").config.network.inputs == inputs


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
        ({"movetime": 510}, (0.5, 0.5)),
        ({"wtime": 1, "btime": 26_010, "binc": 1010}, (1.4, 2.6)),
        ({"btime": 1010, "movestogo": 1}, (0.7, 0.7)),
        ({"btime": 110, "binc": 5000}, (0.01, 0.01)),
        ({"btime": -20}, (0, 0)),
    ],
)
def test_blacks_time_for_a_move(limits, seconds):
    assert allowance(limits, turn=1) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("clock", "increment", "period"),
    [(10_000, 100, 0), (60_000, 0, 0), (500, 50, 0), (8000, 0, 40)],
)
def test_the_clock_lasts_if_every_move_takes_its_most_and_the_overhead(clock, increment, period):
    left = clock
    for move in range(300 if increment or period else 60):
        to_go = {"movestogo": period - move % period} if period else {}
        left -= 1000 * allowance({"wtime": left, "winc": increment, **to_go}, 0, 20).most + 20
        assert left > 0
        left += increment + clock * (to_go.get("movestogo") == 1)


@pytest.mark.parametrize(("clock", "increment"), [(10_000, 100), (1000, 1000), (180_000, 2000)])
def test_however_long_the_game_the_clock_can_stand_a_stall_of_five_increments(clock, increment):
    for move in range(500):
        clock -= 1000 * allowance({"wtime": clock, "winc": increment}, 0).most + 10
        assert move < 20 or clock > 5 * increment
        clock += increment


def test_budgets_are_each_sides_own_and_the_games_do_not_depend_on_the_cores(
    run, capsys, monkeypatch
):
    flags, results = ("--nodes", 2000, "--opponent-nodes", 20, "--episodes", 4), []
    for cores in (1, 3):
        monkeypatch.setattr("rl_suite.control.judging.usable_cores", lambda cores=cores: cores)
        results.append(evaluate(capsys, run, *flags))
    assert results[0] == results[1] and results[0]["wins"] >= 3
    limits = ("depth", "nodes", "opponent_depth", "opponent_nodes")
    assert [results[0][key] for key in limits] == [None, 2000, None, 20]


def test_a_suite_is_scored_on_a_clock_and_for_an_opponent(run, folder, capsys):
    """Neither search would end if its limit were not obeyed."""
    (folder / "open.epd").write_text(f"{chess.Board().epd()} am Nh3;\n{MATE_IN_TWO} bm Kg6 Kf7;")
    assert evaluate(capsys, run, "--epd", folder / "open.epd", "--movetime", 0.01)["positions"] == 2
    result = rl_suite.evaluate(run.path, epd=folder / "open.epd", depth=0, opponent_nodes=3000)
    assert result["opponent_suites"]["points"] == 20 and result["returns"] == [-1, -1]


def test_an_error_in_one_thread_ends_the_search_of_another():
    def work(item, players):
        if item == "fails":
            raise RunError("it failed")
        players[0].choose(Tables(Chess(), 1), [0], None, None)

    endless = SearchPlayer("endless", Searcher(Chess()), 32, 6)
    with pytest.raises(RunError, match="it failed"):
        side_by_side(work, ["fails", "searches"], [endless], cores=2)


def test_the_engine_skips_the_words_that_it_does_not_know(capsys):
    script = ["joho isready", "register name quit", "a b setoption c name Hash value 0"]
    script += [f"1 position 2 fen {MATE_IN_TWO} moves f6g6 h8g8", "now go mate 1"]
    Engine(SearchPlayer("", Searcher(Chess()), 1, 0), 1.0, None).serve(script)
    ready, refused, *_, move = capsys.readouterr().out.splitlines()
    assert (ready, move) == ("readyok", "bestmove a1a8") and "Hash should be" in refused


def test_python_chess_drives_the_engine(run):
    command = [sys.executable, "-m", "rl_suite", "play", str(run.path), "--uci"]
    with chess.engine.SimpleEngine.popen_uci(command, timeout=120) as engine:
        engine.configure({"Hash": 1, "Move Overhead": 50})
        for limit in (chess.engine.Limit(depth=9), chess.engine.Limit(mate=2)):
            info = engine.analyse(board := chess.Board(MATE_IN_TWO), limit)
            assert info["score"].white().mate() == 2
            assert board.variation_san(info["pv"]).endswith("#")
        assert info["depth"] == 3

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

    script = "nonsense\nposition fen 8/8 w\ngo\nsetoption name hash value lots\n"
    # A queen down, it can repeat a position only if it knows the game's earlier moves.
    script += "position fen 7k/q7/8/8/8/8/8/1N5K w - - 0 1 moves b1c3 h8g8 c3b1 g8h8\ngo depth 2\n"
    lines = subprocess.run(
        command, input=script, capture_output=True, text=True
    ).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["info", "string"], ["bestmove", "(none)"]]
    assert lines[2] == "info string Hash should be from 1 to 4096, not 'lots'."
    assert lines[-2].startswith("info depth 2 score cp 0 ") and lines[-1] == "bestmove b1c3"
