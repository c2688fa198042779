"""`provenance.json`: the run's id, and each attempt's command, versions, hardware and commit."""

import datetime
import platform
import secrets
import subprocess
from importlib import metadata
from pathlib import Path

from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.hardware import describe_hardware

_PACKAGES = ("rl-suite", "tensorflow", "keras", "numpy", "gymnasium", "ale-py", "mujoco", "wandb")


def record_attempt(run: Run, command: list[str]) -> None:
    stored = read_json(run.provenance_file)
    attempt = {
        "started": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
        "command": command,
        "versions": {"python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
        "hardware": describe_hardware(),
        "git_commit": _commit(Path(__file__).parents[2]),
        "working_directory_commit": _commit(Path.cwd()),
    }
    attempts = [*stored.get("attempts", []), attempt]
    write_json(
        run.provenance_file, {"id": run_id(run) or secrets.token_hex(6), "attempts": attempts}
    )


def run_id(run: Run) -> str:
    """The id that the run keeps for life. W&B knows it by the same."""
    return str(read_json(run.provenance_file).get("id", ""))


def attempt_number(run: Run) -> int:
    """0 for the first launch, and one more for each resume."""
    return max(len(read_json(run.provenance_file).get("attempts", [])) - 1, 0)


def was_ever_given(run: Run, key: str) -> bool:
    """Whether a command that launched the run set `key`."""
    commands = (one["command"] for one in read_json(run.provenance_file).get("attempts", []))
    return any(word.lstrip("+").startswith(f"{key}=") for words in commands for word in words)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _commit(folder: Path) -> str | None:
    """The commit of a repository whose root is `folder`, ending in `-dirty` if it has changes."""
    if not (folder / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None
