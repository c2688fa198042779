"""The schema of the `wandb` section."""

from typing import Literal

from rl_suite.schemas.base import Settings


class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    group: str | None
    name: str | None
    tags: list[str]
    artifact: bool = False
