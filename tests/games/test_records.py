import gzip
import tracemalloc
from collections import Counter
from pathlib import Path

import chess
import numpy as np
import pytest
from harness import env_for, job_for, refusal

from rl_suite.errors import Refusal
from rl_suite.games.arena.players import SearchPlayer
from rl_suite.games.arena.suites import read_problems, score_problems
from rl_suite.games.chess import Chess, decode, decode_move
from rl_suite.games.records import positions_of, read_records
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.starts import POOL, Starts, check_starts

STS = Path(__file__).parents[3] / "shared/data/sts-1-8.epd"
CHESS = ("env=chess", "algo=td_leaf")
PGN = """[Event "Café"]
[White "Müller"]

1. e4 {a comment that ends 1-0

[Event "and is no tag"]
} e5 (1... c5 2. Nf3 (2. c3)) 2. Nf3! $1 ; to the line's end {
Nc6 1/2-1/2

[Event "Set up"]
[SetUp "1"]
[FEN "7k/8/6K1/8/8/8/8/R7 w - - 0 1"]

1. Ra8# 1-0

1. d4 d5 *
"""
FAULTY = """
[Event "Illegal"]

1. e4 e5 2. Ke3 Nc6 *

[Event "Null"]

1. c4 -- 2. d4 *

[Variant "Atomic"]

1. e4 *

[Variant "Chess960"]
[FEN "bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1"]

1. e4 *

[FEN "8/8/8/8/8/8/8/R7 w - - 0 1"]

1. Ra2 *
"""


def read(data):
    Path("games").write_bytes(data)
    faults = Counter()
    games = [
        positions_of(record, Chess(), faults) for record in read_records(Path("games"), faults)
    ]
    return [[decode(position).epd() for position in game] for game in games], faults


def test_main_lines_are_read_up_to_the_last_position_with_a_move():
    (first, second, third), faults = read(PGN.encode())
    assert first[-1] == "r1bqkbnr/pppp1ppp/2n5/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R w KQkq -"
    assert (len(first), second, len(third)) == (5, ["7k/8/6K1/8/8/8/8/R7 w - -"], 3)
    assert not faults


@pytest.mark.parametrize(
    "saved",
    [
        PGN.replace("\n", "\r\n").encode("utf-8-sig"),
        PGN.replace("\n", "\r").encode("latin-1"),
        PGN.encode("utf-16"),
        PGN.replace("\n", "\n\n").encode(),
        PGN.replace("\n\n", "\n").rstrip().encode(),
        gzip.compress(PGN.encode("utf-8-sig")),
    ],
    ids=["windows", "latin-1", "utf-16", "double-spaced", "no blank lines", "gzip"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(PGN.encode())


def test_faults_are_counted_in_one_warning(caplog):
    games, _ = read((PGN + FAULTY).encode())
    assert [len(game) for game in games] == [5, 1, 3, 3, 2, 0, 0, 0]
    job = job_for(*CHESS, "env.positions=games", "eval.env.match_opening_plies=2")
    assert job.config.env.positions == str(Path("games").absolute())
    (warning,) = caplog.messages
    assert warning.endswith(
        "of its 8 games or positions: 1 cut at an illegal move, 1 cut at a null move, "
        "2 skipped as a variant, 1 skipped for a bad position."
    )


def test_faults_late_in_a_file_are_counted_before_the_run(caplog):
    Path("games").write_text("1. e4 *\n" * (POOL + 5) + "1. e4 Ke5 *\n" * 3)
    check_starts(Path("games"))
    assert caplog.messages == ["games, of its 2,008 games or positions: 3 cut at an illegal move."]


def test_in_a_large_file_a_worker_counts_each_later_fault_once(caplog, monkeypatch):
    for name, value in {"POOL": 4, "SMALL_FILE": 8, "STRIDE": 3}.items():
        monkeypatch.setattr(f"rl_suite.games.starts.{name}", value)
    text = "1. e4 -- *\n" + "1. e4 *\n" * 3 + "1. e4 Ke5 *\n" * 20
    Path("games").write_bytes(gzip.compress(text.encode())[:-4])
    check_starts(Path("games"))
    starts = Starts(Path("games"), np.random.default_rng(0))
    for _ in range(500):
        starts.draw(0)
    starts.close()
    before, _, _, last = caplog.messages
    assert before.endswith("its first 4 games or positions: 1 cut at a null move.")
    assert last.endswith(
        "first 4: 20 cut at an illegal move, 1 the rest lost to damaged compression."
    )


@pytest.mark.parametrize(
    ("text", "lengths", "fault"),
    [
        ('[Event "a"] [Site "b"] 1. e4 e5 *\n' * 2, [3, 3], None),
        ('[FEN "4k3/8/8/8/8/8/4P3/4K3 b - - 0 1"]\n' * 2, [1, 1], None),
        ("# a remark\n" * 30 + "4k3/8/8/8/8/8/4P3/4K3 b - -\n\x1a", [1], None),
        ('1. e4 {oops\n[Event "a"]\n[Site "b"]\n1. d4 d5 *', [2, 3], "comment"),
        ('[White "Sf3"]\n1. e4 {Lc4?} e5 2. Sf3 Sc6 *', [3], "letter"),
    ],
)
def test_untidy_files(text, lengths, fault):
    games, faults = read(text.encode())
    assert [len(game) for game in games] == lengths
    assert [fault in name for name in faults] == [True] * bool(fault)


def test_a_cut_off_download_gives_what_it_has():
    whole = gzip.compress((PGN * 20_000).encode())
    Path("cut.gz").write_bytes(whole[: len(whole) // 2])
    faults = Counter()
    assert 20_000 < sum(1 for _ in read_records(Path("cut.gz"), faults)) < 40_000
    assert len(faults) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"Dear diary\n", "1 skipped with no position"),
        (b'[Variant "Horde"]\n\n1. e4 *', "1 skipped as a variant"),
        (b"8/8/8/8/8/8/8/8 w - -\n", "1 skipped for a bad position"),
        (b"PK\x03\x04 1. e4 *", "Unpack"),
        (None, "No such file"),
    ],
)
def test_a_file_with_nothing_usable_is_refused(capsys, data, cause):
    if data is not None:
        Path("my games (1).pgn").write_bytes(data)
    assert cause in refusal(capsys, *CHESS, "env.positions=my games (1).pgn")


def test_games_start_from_the_file_and_are_broken_off():
    lines = [
        "4k3/8/8/8/8/8/4P3/4K3 b - - bm Kd7;",
        "# a remark",
        "4k3/7p/8/8/8/8/8/R3K3 w Q - 3 40",
    ]
    Path("endings.epd").write_text("\n".join(lines))
    env = env_for(*CHESS, "env.positions=endings.epd", "env.position_plies=2", num_envs=16)
    assert {decode(p).board_fen() for p in env.start()["position"]} == {
        line.split()[0] for line in lines[::2]
    }
    moves = (env.tables.random_moves(np.arange(16), env.rng)[:, None] for _ in range(2))
    assert [env.step({"move": move}).truncated.sum() for move in moves] == [0, 16]


def test_starts_are_late_in_a_game_at_first():
    Path("game.pgn").write_text("1. a3 a6 2. b3 b6 3. c3 c6 4. d3 d6 5. e3 *")
    starts = Starts(Path("game.pgn"), np.random.default_rng(0))

    def plies(progress):
        boards = (decode(starts.draw(progress)) for _ in range(200))
        return {(board.pawns & (chess.BB_RANK_3 | chess.BB_RANK_6)).bit_count() for board in boards}

    assert (plies(0), plies(1)) == ({8, 9}, set(range(10)))


@pytest.mark.slow
def test_a_large_file_is_reached_to_its_end_without_being_held():
    early, late = (f"1. {move} {{{'x' * 500}}} *\n" for move in ("e4", "d4"))
    Path("large.pgn").write_text(early * 15 * POOL + late * 5 * POOL)
    tracemalloc.start()
    starts = Starts(Path("large.pgn"), np.random.default_rng(0))
    drawn = [starts.draw(0)[chess.D4] for _ in range(1500)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    starts.close()
    assert any(drawn) and not any(drawn[:100])
    assert peak < Path("large.pgn").stat().st_size / 5


HANGING = "4k3/P7/8/3q4/4P3/8/8/4K3 w - -"


@pytest.mark.parametrize(
    ("operations", "points"),
    [
        ('bm Kf1; c0 "Kf2=9"; c8 "10 3 7"; c9 "e4d5 e1e2 e1e2";', {"e4d5": 10, "e1e2": 7}),
        ('bm Kf1; c0 "exd5=10, a8=Q+=4, exd5=2";', {"e4d5": 10, "a7a8q": 4}),
        ('0 1 bm exd5! Ke2; c0 "e5=3 once; now less"', {"e4d5": 10, "e1e2": 10}),
    ],
)
def test_what_a_move_earns(operations, points):
    Path("one.epd").write_text(f"{HANGING} {operations}")
    (problem,) = read_problems(Path("one.epd"))
    assert {decode_move(move).uci(): worth for move, worth in problem.points.items()} == points


def test_a_folder_is_scored_by_suite():
    Path("suites").mkdir()
    Path("suites/a.EPD").write_text(
        f'{HANGING} bm exd5; id "Take.001";\r\n\r\n{HANGING} c0 "e5=8, exd5=3"; id "Take.002";\r\n',
        encoding="utf-8-sig",
    )
    Path("suites/b.epd.gz").write_bytes(gzip.compress(f"{HANGING} am exd5;".encode()))
    Path("suites/notes.txt").write_text("not a suite")
    material = SearchPlayer("material", Searcher(Chess()), 1, 0)
    assert score_problems(material, read_problems(Path("suites"))) == {
        **{"positions": 3, "points": 13, "max_points": 28},
        "suites": {
            "a": {"positions": 2, "points": 13, "max_points": 18},
            "b": {"positions": 1, "points": 0, "max_points": 10},
        },
    }


def test_a_bad_line_of_a_suite_is_named():
    Path("bad.epd").write_text(f"{HANGING} bm exd5;\n{HANGING} bm Qh5;\n")
    with pytest.raises(Refusal, match="line 2: Qh5 is not a legal move"):
        read_problems(Path("bad.epd"))


@pytest.mark.skipif(not STS.exists(), reason="the Strategic Test Suite is not beside the project")
def test_material_alone_earns_its_known_score_on_the_strategic_test_suite():
    problems, searcher, rng = read_problems(STS), Searcher(Chess()), np.random.default_rng(0)
    assert len(score_problems(SearchPlayer("", searcher, 1, 0), problems)["suites"]) == 8
    positions = np.array([problem.position for problem in problems])
    totals = [
        sum(problem.points.get(move, 0) for problem, move in zip(problems, moves, strict=True))
        for moves in (searcher.search(positions, 1, 6, rng=rng).move.tolist() for _ in range(8))
    ]
    assert np.mean(totals) == pytest.approx(1723, abs=100)


def main_line(data):
    Path("game.pgn").write_bytes(data)
    faults = Counter()
    (record,) = read_records(Path("game.pgn"), faults)
    return positions_of(record, Chess(), faults).tolist(), list(faults)


CLEAN = "1. e4 e5 2. Nf3 Nc6 3. Bb5 Nf6 4. O-O Qe7 5. Re1 Kd8 6. b4 a5 7. bxa5 Nxe4 8. Rxe4 *"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.lower().encode(),
        CLEAN.lower().replace(". ", ".").encode(),
        *(CLEAN.replace(" ", "\xa0").encode(name) for name in ("utf-8", "cp1252", "utf-16")),
        CLEAN.replace(" ", "\u202f").encode(),
        CLEAN.replace(" Nc6", " (2. f4)nc6").encode(),
        *(CLEAN.replace(" Nc6", " 2\u2026nc6").encode(name) for name in ("utf-8", "cp1252")),
    ],
)
def test_lower_case_and_odd_spaces_give_the_same_positions(data):
    positions, faults = main_line(CLEAN.encode())
    assert (len(positions), faults) == (16, [])
    assert main_line(data) == (positions, [])


@pytest.mark.parametrize(
    ("moves", "count"),
    [("1. e4 e5 2. bc4 *", 3), ("1. e3 c5 2. b3 c4 3. nf3 a6 4. bxc4 *", 7)],
)
def test_a_b_that_may_be_a_bishop_is_never_taken_for_a_pawn(moves, count):
    positions, (fault,) = main_line(moves.encode())
    assert (len(positions), "bishop" in fault) == (count, True)


def test_in_a_clean_file_it_is_a_pawn():
    assert main_line(b"1. e3 c5 2. b3 c4 3. Nf3 a6 4. bxc4 *")[1] == []
