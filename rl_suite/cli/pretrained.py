"""`python -m rl_suite pretrained`: lists the trained agents that come with the package."""

import argparse
import json
import shlex
from typing import Any

from tabulate import tabulate

from rl_suite.runs import pretrained
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite pretrained", description="Lists the agents that come trained."
    )
    parser.add_argument("--json", action="store_true", help="print a list of objects, with commits")
    options = parser.parse_args(arguments)
    rows = [describe(Run(pretrained.folder_of(name))) for name in pretrained.names()]
    if options.json:
        print(json.dumps(rows))
        return 0
    table = [
        (row["run"], row["env"], row["algo"], f"{row['env_steps']:,}", f"{row['score']:,.5g}")
        for row in rows
    ]
    headers, sides = ("run", "env", "algo", "steps", "score"), ("left",) * 3 + ("right",) * 2
    print(tabulate(table, headers, disable_numparse=True, colalign=sides))
    print(f"\nGive one in place of a run's folder: python -m rl_suite eval {rows[0]['run']}")
    return 0


def describe(run: Run) -> dict[str, Any]:
    config, attempts = run.read_config(), read_json(run.provenance_file)["attempts"]
    return {
        "run": str(run),
        **{group: config[group]["name"] for group in ("env", "algo")},
        "env_steps": run.env_steps,
        "score": run.score,
        "commands": [shlex.join(each["command"]) for each in attempts],
        "commits": [each["git_commit"] for each in attempts],
    }
