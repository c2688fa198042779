"""The manual's tables of the smaller experiments, from their records."""

from collections.abc import Callable
from statistics import fmean, median
from typing import Any

import control
import cores
import defaults
import scaling
import teaching
from baselines import count, number_form
from markup import table
from record import RESULTS

from rl_suite.runs.files import read_json
from rl_suite.sweeps.lineage import read_population
from rl_suite.tracking.phrases import counted

Record = dict[str, Any]
TASKS = {"cartpole": "CartPole", "half_cheetah": "HalfCheetah", "mspacman": "Ms. Pac-Man"}


def seeds_of(name: str) -> list[Record]:
    return [read_json(path) for path in sorted(RESULTS.glob(f"{name}-seed*.json"))]


def summary(values: list[float], form: str = "", middle: Callable[..., float] = fmean) -> str:
    """Their middle, and then each of them."""
    if not values:
        return ""
    form = form or number_form(middle(values))
    each = "; ".join(format(value, form) for value in values) if len(values) > 1 else "one seed"
    return f"{middle(values):{form}} ({each})"


def with_defaults() -> str:
    rows = []
    for case in (case for case in defaults.CASES if case.failure is None and not case.rule):
        cells = (_defaults_cell(case, scale) for scale in (1, 0.001, 1000))
        rows.append([case.title, case.algo.upper(), count(case.steps), *cells])
    return table(["Task", "Algorithm", "Steps", "Rewards as they are", "× 0.001", "× 1,000"], rows)  # noqa: RUF001


def against_rules() -> str:
    rows = []
    for case in (case for case in defaults.CASES if case.rule):
        if not (record := read_json(RESULTS / f"defaults/{case.name(1, 1)}.json")):
            continue
        scores = (format(record[key], number_form(record[key])) for key in ("score", "rule"))
        rows.append([case.title, case.algo.upper(), count(case.steps), *scores])
    return table(["Task", "Algorithm", "Steps", "Score", "The rule's"], rows)


def on_mujoco() -> str:
    rows, published = [], [score for _, score in control.TASKS.values()]
    for method in control.METHODS:
        own = (case for case in control.CASES if case.method == method)
        records = [read_json(control.FOLDER / f"{case.name(control.SEED)}.json") for case in own]
        share = fmean(r["score"] / score for r, score in zip(records, published, strict=True))
        cells = (f"{r['score']:,.0f} ({count(r['env_steps'])})" for r in records)
        minutes = median(record["seconds"] for record in records) / 60
        rows.append([method, f"{minutes:.0f}", *cells, f"{share:.2f}"])
    rows.append(["Published SAC", "", *(f"{score:,} (1.0M)" for score in published), "1.00"])
    return table(["Agent", "Minutes", *control.TASKS, "Mean share"], rows)


def with_rare_rewards() -> str:
    rows = []
    for case in (case for case in defaults.CASES if case.failure is not None):
        task, _, aid = case.title.replace("-hind", " hind").replace("-curi", " curi").partition(" ")
        if cell := _defaults_cell(case, 1, ".0%"):
            rows.append(
                [task, case.algo.upper(), aid.title() or "Nothing", count(case.steps), cell]
            )
    return table(["Task", "Algorithm", "Helped by", "Steps", "Episodes that reach the goal"], rows)


def _defaults_cell(case: defaults.Case, scale: float, form: str = "") -> str:
    records = seeds_of(f"defaults/{case.name(scale, 1).rpartition('-')[0]}")
    return summary([case.score(record) for record in records], form)


def on_clusters(part: str) -> str:
    """Mean scores or, where a case has a goal, the median seconds to it."""
    cases, rows = scaling.PARTS[part], []
    for case in cases:
        algo, task = case.name.split("-")[:2]
        cells = [seeds_of(f"scaling/{part}/{case.name}-{column}") for column in case.columns]
        if case.goal is None:
            lead = count(cells[0][0]["env_steps"])
            texts = [summary([record["score"] for record in cell]) for cell in cells]
        else:
            lead = f"{case.goal:,g}"
            times = [[record["reached"]["seconds"] for record in cell] for cell in cells]
            texts = [summary(each, ".0f", median) for each in times]
        rows.append([algo.upper(), TASKS.get(task, task.title()), lead, *texts])
    names = {1: "1 worker"}
    columns = [names.get(column, f"{column} workers") for column in cases[0].columns]
    return table(["Algorithm", "Task", "Score" if cases[0].goal else "Steps", *columns], rows)


def on_cores() -> str:
    rows = []
    for name, case in cores.CASES.items():
        few, *many = (read_json(RESULTS / f"cores/{name}-{count}.json") for count in cores.CORES)
        gains = (each and each["steps_per_second"] / few["steps_per_second"] for each in many)
        busy = (
            f"{used:g} by {counted(many[0]['processes'][role], role)}"
            for role, used in many[0]["busy_cores"].items()
            if used >= 0.5
        )
        texts = [f"{gain:.1f} times" if gain else "" for gain in gains]
        rows.append([case.title, f"{few['steps_per_second']:,}", *texts, ", ".join(busy)])
    more = (f"On {count}" for count in cores.CORES[1:])
    return table(["Run", "Steps/s on 2 cores", *more, "Busy cores, of 16"], rows)


def of_several_agents() -> str:
    titles = {
        "spread-ppo": (
            "MPE's `simple_spread`",
            "PPO with `algo.gamma=0.9 algo.minibatch_size=256`",
        ),
        "four-ppo": ("Connect Four", "PPO"),
        "four-ppo-tuned": ("Connect Four", "PPO with the settings below"),
        "four-dqn": ("Connect Four", "DQN"),
    }
    rows = []
    for name, words in titles.items():
        records = seeds_of(f"agents/{name}")
        wins = [fmean(score == 1 for score in each["final_episodes"]) for each in records]
        scores = summary([record["score"] for record in records])
        result = f"Wins {summary(wins, '.1%')}" if name.startswith("four") else scores
        rows.append([*words, count(round(records[0]["env_steps"], -4)), result])
    return table(["Task", "Algorithm", "Steps", "Result"], rows)


def when_taught() -> str:
    rows = []
    for name, case in teaching.CASES.items():
        if not (records := seeds_of(f"teaching/{name}")):
            continue
        curves = [[point[2] for point in record["evaluations"]] for record in records]
        steps = [round(record["env_steps"] / 1000) for record in records]
        spent = summary(steps, ".0f") if len({*steps}) > 1 else f"{steps[0]}"
        figures = [c[0] for c in curves], [*map(min, curves)], [r["score"] for r in records]
        rows.append([case.title, spent, *map(summary, figures)])
    return table(["Run", "Steps, in thousands", "First score", "Lowest", "Last"], rows)


def of_populations() -> str:
    rows = []
    for method, title in {"pbt": "Population-based training", "random": "Random search"}.items():
        found = [*map(read_population, sorted(RESULTS.glob(f"populations/{method}-seed*")))]
        members = [member.score for each in found for member in each.generations[-1].members]
        rows.append(
            [title, summary([each.winner.score for each in found]), f"{fmean(members):.0f}"]
        )
    return table(["Method", "The winner, over 100 fresh episodes", "All members at the end"], rows)


def kept(name: str) -> str:
    """A table that `benchmarks/keep_table.py` recorded, without its empty columns."""
    record = read_json(RESULTS / f"tables/{name}.json")
    columns = (
        each for each in zip(record["header"], *record["rows"], strict=True) if any(each[1:])
    )
    header, *rows = map(list, zip(*columns, strict=True))
    return table(header, rows)
