"""A run: a directory, and the names of what is in it."""

import os
import shutil
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import filelock
import yaml

from rl_suite.errors import Refusal
from rl_suite.runs import pretrained
from rl_suite.runs.files import LIVE, exists, read_json, replacing, with_retries, write_json
from rl_suite.runs.locking import take_lock
from rl_suite.runs.migration import FORMAT, READABLE, migrate_config
from rl_suite.schemas.expansion import require_few_aliases
from rl_suite.specs import EnvSpec

BALLAST_BYTES = 1 << 16
"""Held while a run goes on, so that there is room to report a full disk as its failure."""

_SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Run:
    """A run directory, or `pretrained:NAME`.

    `state`, `env_steps`, `score` and `error` read its `status.json`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if (text := os.fspath(path)).startswith(pretrained.PREFIX):
            path = pretrained.folder_of(text.removeprefix(pretrained.PREFIX))
        self.path = Path(os.path.expanduser(path)).absolute()
        self.is_pretrained = self.path.parent == pretrained.FOLDER
        self.config_file = self.path / "config.yaml"
        self.status_file = self.path / "status.json"
        self.metrics_file = self.path / "metrics.jsonl"
        self.provenance_file = self.path / "provenance.json"
        self.spaces_file = self.path / "spaces.json"
        self.checkpoints = self.path / "checkpoints"
        self.private = self.checkpoints / "private"
        self.demonstrations_file = self.checkpoints / "demonstrations.npz"
        self.logs = self.path / "logs"
        self.sent_file = self.path / "wandb" / "sent.json"
        self.wandb_file = self.path / "wandb" / "run.json"
        self.media = self.path / "media"
        # Where the processes of the current attempt leave word for each other.
        self.live = self.path / LIVE
        self.stop_file = self.live / "stop"
        self.progress_file = self.live / "progress.json"
        self.outcome_file = self.live / "outcome.json"
        self.goal_file = self.live / "goal.npz"
        self.ballast_file = self.live / "ballast"
        self.notices_file = self.logs / "notices.log"

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        """The path, made short if it is under the working directory."""
        if self.is_pretrained:
            return pretrained.PREFIX + self.path.name
        inside = self.path.is_relative_to(Path.cwd())
        return str(self.path.relative_to(Path.cwd()) if inside else self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def state(self) -> str | None:
        return self.status().get("state")

    @property
    def env_steps(self) -> int:
        return self.status().get("env_steps", 0)

    @property
    def score(self) -> float | None:
        """The evaluation with which the run last finished. None until it has."""
        return self.status().get("score")

    @property
    def finishes(self) -> list[dict[str, Any]]:
        """The `env_steps` and `score` of each time that it has finished, oldest first.

        `reached` is the evaluation that met `stop_at_score`, where one did.
        """
        status = self.status()
        now = {key: status.get(key) for key in ("env_steps", "score")}
        return status.get("finishes") or [now] * (status.get("state") == "finished")

    @property
    def error(self) -> str | None:
        return self.status().get("error")

    def status(self) -> dict[str, Any]:
        return read_json(self.status_file)

    def exists(self) -> bool:
        return exists(self.config_file)

    def read_config(self) -> dict[str, Any]:
        """The stored config as plain data: nothing in it is interpolated or imported."""
        return migrate_config(self.unmigrated_config())

    def unmigrated_config(self) -> dict[str, Any]:
        if not self.exists():
            raise Refusal(f"{self} is not a run: it has no config.yaml.")
        try:
            if b"*" in (text := with_retries(self.config_file.read_bytes)):  # the check is slow
                require_few_aliases(text, self.config_file)
            values = yaml.load(text, _SAFE_LOADER)
        except (OSError, yaml.YAMLError) as error:
            raise Refusal(f"Cannot read {self.config_file}: {error}") from None
        if not isinstance(values, dict) or not {"env", "algo", "network"} <= values.keys():
            raise Refusal(f"{self.config_file} is not the config of an rl_suite run.")
        if (stored := self.status().get("format", FORMAT)) not in READABLE:
            raise Refusal(
                f"{self} has format {stored}, and this release reads {FORMAT}. Upgrade rl-suite."
            )
        return values

    def write_config(self, values: dict[str, Any], spec: EnvSpec) -> None:
        with replacing(self.config_file) as file:
            file.write(yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode())
        write_json(self.spaces_file, spec.to_dict())

    def read_spec(self) -> EnvSpec:
        try:
            return EnvSpec.from_dict(read_json(self.spaces_file))
        except (KeyError, TypeError, AttributeError):
            raise Refusal(f"{self.spaces_file} is missing or damaged.") from None

    def address_file(self, server: int, generation: str) -> Path:
        return self.live / f"ps-{server}-{generation}.json"

    def launcher_file(self, site: str) -> Path:
        return self.live / f"launcher-{site.replace(' ', '-')}.json"

    def clear_live(self) -> None:
        """Leaves `.live` empty and private, with the files that processes keep open in place."""
        shutil.rmtree(self.live, ignore_errors=True)
        self.live.mkdir(0o700, exist_ok=True)
        if self.live.stat().st_mode & 0o077:  # NFS keeps a folder while a file in it is open
            self.live.chmod(0o700)
        for path in (self.stop_file, self.outcome_file, self.goal_file):  # each ends an attempt
            with suppress(FileNotFoundError):
                with_retries(path.unlink)
        with replacing(self.ballast_file, durable=False) as file:
            file.write(os.urandom(BALLAST_BYTES))
        write_json(self.progress_file, {}, durable=False)
        for path in (self.metrics_file, self.notices_file):
            path.touch()

    def locked(self, site: str | None = None) -> AbstractContextManager[object]:
        """Makes the directory and holds it, or a follower's place. A killed holder's is freed."""
        name = f".lock-{site.replace(' ', '-')}" if site else ".lock"
        try:
            for folder in (self.checkpoints, self.logs, self.media):
                folder.mkdir(parents=True, exist_ok=True)
            return take_lock(self.path / name)
        except filelock.Timeout:
            raise Refusal(
                f"{f'{site} of ' if site else ''}{self} is in use by another launcher."
            ) from None
        except OSError as error:
            raise Refusal(f"Cannot write to run_dir {self}: {error.strerror}.") from None
