"""Episodes that come too fast for a row each, and what readers make of them."""

import re
from pathlib import Path
from statistics import fmean

import pytest
from harness import CARTPOLE, job_for, probe, train
from hypothesis import given
from hypothesis import strategies as st

import rl_suite
from rl_suite.report.records import read_record
from rl_suite.runs.merging import merge, weight
from rl_suite.runs.metrics import append_rows, read_rows, standing_rows
from rl_suite.runs.progress import Progress
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.roles import recorder
from rl_suite.tracking.terminal import Terminal


@pytest.fixture
def job():
    job = job_for(*CARTPOLE, "run_dir=run")
    with job.run.locked():
        job.run.clear_live()
        job.run.write_config(job.config.model_dump(), job.spec)
        yield job


def episode(score, **more):
    return {"episode/return": score, "episode/length": 1, "worker": 0} | more


def test_a_run_of_short_episodes_keeps_their_count_and_mean_in_few_rows(monkeypatch):
    def scores(name):
        run = train(*probe("Dice"), "total_steps=8000", run_dir=name)
        table = rl_suite.read_metrics(run)
        return table["episode/return"].dropna(), len(standing_rows(run.metrics_file))

    each, many = scores("each")
    monkeypatch.setattr(recorder, "BURST_ROWS", 10)
    merged, few = scores("merged")
    assert len(merged) == len(each) == each.nunique() == 1600
    assert merged.mean() == pytest.approx(each.mean())
    assert few < many / 10


@pytest.mark.parametrize(("length", "fewest", "most"), [(1, 1, 11_000), (20, 10_000, 10_000)])
def test_only_a_flood_is_merged_and_a_rollback_cuts_it_exactly(job, length, fewest, most):
    own, checkpoint = recorder.Recorder(job), 150_500
    for start in range(0, 200_000, 1000):
        ends = range(start + length, start + 1001, length)
        messages = [(step, {"row": episode(step, worker=step % 2)}) for step in ends]
        own.record(messages, Counters(start + 1000), checkpoint)
    assert fewest <= len(standing_rows(job.run.metrics_file)) <= most
    own.roll_back_to(Counters(checkpoint))
    *left, _ = (row.get("episode/return") for row in read_rows(job.run.metrics_file))
    assert len(left) == checkpoint // length
    assert fmean(left) == pytest.approx((checkpoint + length) / 2)


FIGURES = st.fixed_dictionaries(
    {"env_steps": st.integers(0, 9), "episode/return": st.none() | st.integers(-9, 9)},
    optional={"episode/won": st.integers(0, 1), "merged": st.integers(2, 9), "worker": st.just(1)},
)


@given(st.lists(FIGURES, max_size=30))
def test_merging_keeps_the_count_and_sum_of_every_figure(rows):
    def totals(rows, key):
        having = [row for row in rows if row.get(key) is not None]
        return sum(map(weight, having)), sum(row[key] * weight(row) for row in having)

    for key in ("episode/return", "episode/won", "worker"):
        assert totals(merge(rows), key) == pytest.approx(totals(rows, key))
    assert len(merge(rows)) <= 8


def show(terminal, job, env_steps, seconds):
    Progress(job.run, writes=True).write(
        {"env_steps": env_steps, "episodes": 0, "seconds": seconds}
    )
    terminal.finish_progress()


def test_the_terminal_the_report_and_tensorboard_weigh_merged_rows(job, capsys):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    from rl_suite.tracking.event_files import EventFile

    terminal, stamp = Terminal(job.config, job.run), {"env_steps": 10, "seconds": 1}
    append_rows(job.run.metrics_file, [stamp | episode(0, merged=9), stamp | episode(20)])
    show(terminal, job, 10, 1)
    assert "score 2.0" in capsys.readouterr().out
    assert read_record(job.run, "episode/return").curve.tolist() == [[10, 1, 2]]
    EventFile(job.run).close()
    events = EventAccumulator(str(Path("run/tensorboard"))).Reload()
    assert [event.value for event in events.Scalars("system/merged_episodes")] == [9]


@pytest.mark.parametrize("row_comes", ["first", "last", "never"])
def test_the_rate_is_never_negative_after_a_rollback(job, row_comes, capsys):
    terminal = Terminal(job.config, job.run)
    for moment, steps, seconds in [(0, 100, 1), ("first", 9000, 2), (0, 50, 3), ("last", 450, 5)]:
        if moment == row_comes:
            append_rows(job.run.metrics_file, [{"env_steps": 50, "event": "rollback"}])
        show(terminal, job, steps, seconds)
    show(terminal, job, 650, 6)
    rates = re.findall(r"(\S+)/s", capsys.readouterr().out)
    assert rates[-1] == "200" and not any(rate.startswith("-") for rate in rates)
