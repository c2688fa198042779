"""The manual's tables and curves of runs that have one seed each, from their records."""

import re
from collections.abc import Iterator
from statistics import fmean, pstdev
from typing import Any

from baselines import count, duration, number_form
from markup import Curves, table
from record import RESULTS

from rl_suite.runs.files import read_json

SHARDS, ZEALOT = "CollectMineralShards, simulated", "DefeatSingleZealot, simulated"
SHIPPED_CHESS = "../../rl_suite/pretrained/chess/status"
"""Its time is that of all its pieces."""
RUNS = {
    "atari": {
        "a3c-mspacman": ("Ms. Pac-Man", "A3C, on one core"),
        "a3c-mspacman-hour": ("Ms. Pac-Man", "A3C with 32 environments"),
        "classic-curious": ("Ms. Pac-Man", "Classic A3C"),
        "classic-plain": ("Ms. Pac-Man", "Classic A3C without curiosity"),
        "breakout-hour": ("Breakout", "A3C with 32 environments"),
        "breakout-wide-hour": ("Breakout", "A3C with frames of 84 pixels"),
    },
    "starcraft": {
        "shards-a3c": (SHARDS, "A3C"),
        "shards-feudal": (SHARDS, "FeUdal"),
        "zealot-a3c": (ZEALOT, "A3C"),
        "zealot-feudal": (ZEALOT, "FeUdal"),
    },
}
"""By folder and name of the record, its task and its agent."""


def _recorded(folder: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for name, titles in RUNS[folder].items():
        if record := read_json(RESULTS / f"{folder}/{name}.json"):
            yield *titles, record


def scores(folder: str) -> str:
    """The commands, and then their results in the same order."""
    commands, rows = [], []
    for task, agent, record in _recorded(folder):
        commands.append(re.sub(r" (run_dir|wandb\.mode)=\S+", "", record["commands"][0]))
        episodes, form = record["final_episodes"], number_form(record["score"])
        budget = [count(record["env_steps"]), duration(record["seconds"])]
        score = f"{record['score']:{form}} ± {pstdev(episodes):{form}}"
        rows.append([task, agent, *budget, score, str(len(episodes))])
    header = ["Task", "Agent", "Steps", "Time", "Score", "Episodes"]
    return "\n".join(["```sh", *commands, "```", "", table(header, rows)])


def curves(folder: str) -> Curves:
    lines = [(task, agent, [record]) for task, agent, record in _recorded(folder)]
    return Curves(lines, "Learning curves of single runs")


def headlines() -> str:
    """For the README. Where a name matches several records, the figures are their means."""
    points = read_json(RESULTS / "tables/chess-strength.json")["rows"][0][1]
    chosen = {
        "atari/a3c-mspacman": ("Ms. Pac-Man", "A3C, on one core", "{score:,.0f}"),
        "atari/breakout-wide-hour": ("Breakout", "A3C with larger frames", "{score:,.0f}"),
        "baselines/pong-dqn-seed*": ("Pong", "DQN", "{score:+.1f}"),
        "control/halfcheetah-ppo-seed11": ("HalfCheetah", "PPO, on one core", "{score:,.0f}"),
        SHIPPED_CHESS: ("Chess, Strategic Test Suite", "TD-Leaf, on one core", points),
        "starcraft/shards-a3c": (SHARDS, "A3C", "{score:.0f}"),
        "painting/digits-gan": ("Painting digits", "SPIRAL", "{score:.2f}, where 1 is a copy"),
    }
    rows = []
    for name, (task, agent, form) in chosen.items():
        if not (records := [read_json(path) for path in sorted(RESULTS.glob(f"{name}.json"))]):
            continue
        means = {key: fmean(record[key] for record in records) for key in ("score", "seconds")}
        rows.append([task, agent, form.format(**records[0] | means), duration(means["seconds"])])
    return table(["Task", "Algorithm", "Score", "Training time"], rows)
