"""Makes one run go on from another's newest checkpoint."""

from dataclasses import replace
from typing import Any

from rl_suite.runs import trust
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import explaining_disk_errors, write_json
from rl_suite.schemas.validation import merge


def inherit(
    child: Run, parent: Run, changes: dict[str, Any], has_failed: bool, is_trusted: bool
) -> None:
    """Repeating this completes it, wherever it was cut off, as long as neither run has trained.

    The child gets all shared state, and the parent's config with `changes`. It keeps its metrics,
    replay and episodes in progress. It keeps its counts too, unless it has failed and so is behind.
    """
    values = merge(trust.read_trusted_config(parent, is_trusted), changes)
    checkpoint, own = Checkpoints(parent).choose(), Checkpoints(child)
    with child.locked(), explaining_disk_errors(child.path):
        header = (checkpoint if has_failed else own.choose()).header
        unscored = replace(checkpoint, header=replace(header, evaluate=False))
        child.write_config(values, parent.read_spec())
        trust.remember(child, values)
        own.save(unscored, values["checkpoint"]["keep"])
        if status := child.status():
            unfinished: dict[str, Any] = {"state": "interrupted", "score": None, "finishes": []}
            write_json(child.status_file, status | unfinished)


def release_checkpoints(member: Run) -> None:
    """A member finishes at every interval, and only the latest of those checkpoints is to stay."""
    if finishes := member.finishes[1:]:
        with explaining_disk_errors(member.path):
            write_json(member.status_file, member.status() | {"finishes": finishes[-1:]})
