"""The trained agents that come with the package. Each is a run, cut down to its last weights."""

from pathlib import Path

from rl_suite.errors import Refusal, suggest

PREFIX = "pretrained:"
FOLDER = Path(__file__).absolute().parents[1] / "pretrained"


def names() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/config.yaml"))


def folder_of(name: str) -> Path:
    if name not in names():
        raise Refusal(
            f"There is no {PREFIX}{name}. {suggest(name, names())} "
            "`python -m rl_suite pretrained` describes them all."
        )
    return FOLDER / name
