"""`python -m rl_suite status DIR...`: a table of runs. It only reads, and imports no run's code."""

import argparse
import json
import os
import sys
from typing import Any

from tabulate import tabulate

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.finding import find_runs
from rl_suite.runs.status import is_abandoned
from rl_suite.runtime.launcher.slurm_queue import queued, unstarted_runs
from rl_suite.schemas.run import BUDGETS

MAX_ERROR = 80


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite status", description="Lists the runs under some folders."
    )
    parser.add_argument("folders", nargs="*", default=["outputs"], metavar="DIR")
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    options = parser.parse_args(arguments)
    rows = _rows(options.folders)
    if options.json:
        print(json.dumps(rows))
        return 0
    headers = ("run", "state", "progress", "steps", "steps/s", "score", "error")
    sides = ("left", "left", *["right"] * 4, "left")
    print(tabulate(map(_cells, rows), headers, disable_numparse=True, colalign=sides))
    for row in rows:
        if row.get("waiting"):
            print(_printable(f"{row['run']}: {row['waiting']}"))
    if any(row["state"] == "dead" for row in rows):
        print("\nA dead run was killed with no warning. Resume it with run_dir=RUN.")
    if any(row["state"] == "unstarted" for row in rows):
        print("\nAn unstarted run was submitted, but no job is known to be waiting for it.")
    return 0


def _rows(folders: list[str]) -> list[dict[str, Any]]:
    """A run is `queued` if it is not running, and SLURM has a job that will run it."""
    found: dict[str, Run] = {}
    for top in folders:
        runs = list(unstarted_runs(top))
        try:
            runs += find_runs([top])
        except Refusal:
            if not runs:
                raise
        found = {os.path.realpath(run): run for run in runs} | found
    rows = {run: describe(run) for run in sorted(found.values(), key=lambda run: run.path)}
    idle = [run for run, row in rows.items() if row["state"] != "running"]
    try:
        jobs = queued(idle)
    except RunError as error:
        jobs = {}
        if any(rows[run]["state"] not in ("finished", "failed") for run in idle):
            print(_printable(str(error)), file=sys.stderr)
    for run in idle:
        # A job whose run has just ended stays in the queue for a moment.
        has_ended = rows[run]["state"] in ("finished", "failed")
        if (job := jobs.get(run.path)) and (job.state == "PENDING" or not has_ended):
            rows[run] |= {"state": "queued", "error": None}
    return list(rows.values())


def describe(run: Run) -> dict[str, Any]:
    """`state` is the stored one, or `dead` if that is `running` and no launcher is."""
    row = dict.fromkeys(("run", "state", "progress", "env_steps", "rate", "score", "error"))
    if not run.exists():
        return row | {"run": str(run), "state": "unstarted"}
    try:
        config, status = run.read_config(), run.status()
        counts = [status.get(key, 0) for key in ("env_steps", "episodes", "seconds")]
        shares = (
            used / config[k] for used, k in zip(counts, BUDGETS, strict=True) if config.get(k)
        )
        return row | {
            "run": str(run),
            "state": "dead" if is_abandoned(run) else run.state or "unknown",
            "progress": min(max(shares, default=0), 1),
            "env_steps": counts[0],
            "rate": counts[0] / counts[2] if counts[2] else None,
            "score": run.score,
            "simulated": status.get("simulated", False),
            "error": run.error,
            "waiting": status.get("waiting"),
        }
    except (Refusal, TypeError, KeyError) as error:
        return row | {"run": str(run), "state": "unreadable", "error": str(error)}


def _cells(row: dict[str, Any]) -> list[str]:
    numbers = {"progress": ".0%", "env_steps": ",", "rate": ",.0f", "score": ",.2f"}
    shown = [
        format(row[key], form) if isinstance(row[key], int | float) else ""
        for key, form in numbers.items()
    ]
    shown[-1] += " (simulated)" * bool(shown[-1] and row.get("simulated"))
    lines = str(row["error"] or "").splitlines() or [""]
    error = lines[0] if len(lines[0]) <= MAX_ERROR else f"{lines[0][: MAX_ERROR - 3]}..."
    return [_printable(str(cell)) for cell in (row["run"], row["state"], *shown, error)]


def _printable(text: str) -> str:
    """A name or an error must not be able to drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
