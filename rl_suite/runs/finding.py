"""Finds the runs under some folders."""

import os
from collections.abc import Iterable

from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run


def find_runs(folders: Iterable[str]) -> list[Run]:
    """In order of their paths, each once. A folder that holds none is refused."""
    runs: dict[str, Run] = {}
    for top in folders:
        found = []
        for folder, below, names in os.walk(os.path.expanduser(top)):
            is_run = "config.yaml" in names and {"status.json", "provenance.json"} & set(names)
            below[:] = [] if is_run else [name for name in below if not name.startswith(".")]
            found += [Run(folder)] if is_run else []
        if not found:
            why = "holds no run" if os.path.isdir(Run(top)) else "is not a directory"
            raise Refusal(f"{top} {why}.")
        runs |= {os.path.realpath(run): run for run in found}
    return sorted(runs.values(), key=lambda run: run.path)
