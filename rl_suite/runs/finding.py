"""Finds the runs under some folders."""

import logging
import os
from collections.abc import Iterable, Iterator

from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run

log = logging.getLogger(__name__)

_OWN_FOLDERS = ("checkpoints", "logs", "media", "wandb")


def find_runs(folders: Iterable[str]) -> list[Run]:
    """In order of their paths, each once. A folder that holds none is refused."""
    runs: dict[str, Run] = {}
    for top in folders:
        if Run(top).is_pretrained:
            raise Refusal(
                f"{top} keeps only its weights. `python -m rl_suite pretrained` lists it."
            )
        if not os.path.isdir(Run(top)):
            raise Refusal(f"{top} is not a directory.")
        if not (found := list(_runs_under(os.path.expanduser(top)))):
            raise Refusal(f"{top} holds no run.")
        runs = {os.path.realpath(run): run for run in found} | runs
    return sorted(runs.values(), key=lambda run: run.path)


def _runs_under(top: str) -> Iterator[Run]:
    def warn(error: OSError) -> None:
        log.warning("Cannot look for runs in %s: %s.", error.filename, error.strerror)

    seen = set()
    for folder, below, names in os.walk(top, onerror=warn, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        is_run = "config.yaml" in names and {"status.json", "provenance.json"} & set(names)
        below[:] = sorted(n for n in below if n[0] != "." and not (is_run and n in _OWN_FOLDERS))
        if is_run:
            yield Run(folder)
