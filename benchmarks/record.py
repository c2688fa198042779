"""Writes the small record that each published run leaves under benchmarks/results/.

python benchmarks/record.py outputs/pong-0 [MORE RUNS] [--folder pong]

A record has the run's name. The final checkpoint's episodes are played again, on the run's seeds.
"""

import argparse
import contextlib
import io
import json
import shlex
import subprocess
from pathlib import Path
from typing import Any

from rl_suite.cli.main import main as command_line
from rl_suite.report.baselines import task_of
from rl_suite.report.records import read_record
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, replacing
from rl_suite.runs.hardware import describe_hardware

RESULTS = Path(__file__).with_name("results")
POINTS = 50


def record_of(run: Run, replay: bool, rule: str | None = None) -> dict[str, Any]:
    config, status = run.read_config(), run.status()
    attempts = read_json(run.provenance_file)["attempts"]
    trainers = [p for p in status["processes"] if p["role"] in ("worker", "actor")]
    return {
        "commands": [shlex.join(map(portable, each["command"])) for each in attempts],
        "commits": [each["git_commit"] for each in attempts],
        "seed": config["seed"],
        "task": task_of(read_record(run, "eval/return").settings),
        # Where a run does not say, it is taken to have run here.
        "hardware": attempts[-1].get("hardware") or describe_hardware(),
        "workers": len(trainers),
        **{key: status[key] for key in ("state", "simulated", "env_steps", "seconds", "restarts")},
        "score": run.score,
        "curve_columns": ["env_steps", "seconds", "return"],
        "training": _thinned(run, "episode/return"),
        "evaluations": _thinned(run, "eval/return"),
    } | (_replayed(run, rule) if replay else {})


def write_record(run: Run, path: Path, replay: bool = True, **more: Any) -> None:
    """With `replay`, it has the score of each of the final evaluation's episodes."""
    write_fields(record_of(run, replay) | more, path)


def write_fields(fields: dict[str, Any], path: Path) -> None:
    """As JSON, with one line for each key."""
    lines = (f"{json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in fields.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def stamp() -> dict[str, Any]:
    """For a measurement that is no run."""
    git = ["git", "-C", str(RESULTS.parent), "rev-parse", "HEAD"]
    commit = subprocess.check_output(git, text=True).strip()
    return {"commit": commit, "hardware": describe_hardware()}


def portable(word: str) -> str:
    return "run_dir=RUN" if word.startswith("run_dir=") else word


def _thinned(run: Run, metric: str) -> list[list[float]]:
    """Means over equal spans of steps."""
    curve = read_record(run, metric).curve
    spans = curve[:, 0] * POINTS // (run.env_steps + 1)
    means = (curve[spans == span].mean(axis=0) for span in sorted(set(spans)))
    return [[round(steps), round(time, 1), float(f"{score:.5g}")] for steps, time, score in means]


def _replayed(run: Run, rule: str | None) -> dict[str, Any]:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if command_line(["eval", str(run.path), "--json", *(["--rule", rule] if rule else [])]):
            raise SystemExit(f"{run} cannot be evaluated.")
    found = json.loads(printed.getvalue())
    episodes = {"final_episodes": [float(f"{each:.5g}") for each in found["returns"]]}
    return episodes | ({"rule": found["rule"]["mean_return"]} if rule else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Run, metavar="RUN")
    parser.add_argument("--folder", default="", help="under benchmarks/results/, or absolute")
    parser.add_argument("--rule", help="a function to score on the same episodes, as module:name")
    options = parser.parse_args()
    for run in options.runs:
        path = RESULTS / options.folder / f"{run.path.name}.json"
        write_fields(record_of(run, True, options.rule), path)
        print(path)


if __name__ == "__main__":
    main()
