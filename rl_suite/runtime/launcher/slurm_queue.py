"""Which runs have a job in SLURM's queue.

A note in the run's directory names the job that was submitted for it, and `squeue` says whether
that job is still there.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rl_suite.errors import RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json

NOTE = "slurm.json"
SQUEUE_SECONDS = 60


class Entry(NamedTuple):
    """A job that is waiting, running or ending."""

    id: str
    state: str
    script: str


def entries(users: Iterable[int] = ()) -> dict[str, Entry]:
    """By id. The jobs are this user's unless others are named."""
    owners = ",".join(map(str, users)) or os.getuid()
    # Without --all, squeue leaves out hidden partitions. Its own variables would narrow it too.
    command = ["squeue", "--all", "--array", "--noheader", "--format=%i|%T|%o", f"--user={owners}"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
    try:
        answer = subprocess.run(
            command, capture_output=True, env=environment, timeout=SQUEUE_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        words = os.fsdecode(getattr(error, "stderr", None) or b"").strip() or error
        raise RunError(f"Cannot ask SLURM which jobs are queued: {words}") from None
    rows = (line.split("|", 2) for line in os.fsdecode(answer.stdout).splitlines())
    return {row[0]: Entry(*row) for row in rows if len(row) == 3}


def remember(submitted: Mapping[str, Run]) -> None:
    """Notes each job by its id and its script, since another job may get the same id one day."""
    queue = {}
    with suppress(RunError):
        queue = entries()
    for job_id, run in submitted.items():
        script = queue[job_id].script if job_id in queue else None
        run.path.mkdir(parents=True, exist_ok=True)
        write_json(run.path / NOTE, {"job": job_id, "user": os.getuid(), "script": script})


def queued(runs: Iterable[Run]) -> dict[Path, Entry]:
    """By the run's path. SLURM is asked only if a job was ever submitted for one of them."""
    notes = {run.path: read_json(run.path / NOTE) for run in runs}
    users = {note["user"] for note in notes.values() if isinstance(note.get("user"), int)}
    queue = entries(users) if users else {}
    return {
        path: entry
        for path, note in notes.items()
        if (entry := queue.get(str(note.get("job")))) and note.get("script") in (None, entry.script)
    }


def unstarted_runs(top: str) -> Iterator[Run]:
    """Those under a folder that were submitted, and have written nothing yet."""
    for folder, below, names in os.walk(os.path.expanduser(top)):
        has_started = "provenance.json" in names or "status.json" in names
        below[:] = [name for name in below if name[0] != "." and not has_started]
        if NOTE in names and not has_started:
            yield Run(folder)
