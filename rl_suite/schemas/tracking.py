"""The schema of the `wandb` section."""

import os
from typing import Literal

from rl_suite.errors import Refusal
from rl_suite.schemas.base import Settings

MAX_TAG, MAX_PROJECT = 64, 128
NOT_IN_PROJECT = "/\\#?%:"
NOT_IN_ID = ":;,#?/'"


class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str | None
    entity: str | None
    group: str | None
    name: str | None
    tags: list[str]
    artifact: bool = False

    def require_acceptable(self) -> None:
        """Refuses what W&B's client would. It is no validator, since stored runs hold such values.

        The client reads its variables even where the config overrides them.
        """
        given = os.environ.get
        if (given("WANDB_MODE") if self.mode == "auto" else self.mode) == "disabled":
            return
        inherited = os.environ["WANDB_TAGS"].split(",") if "WANDB_TAGS" in os.environ else []
        for key, tags in (("wandb.tags", self.tags), ("WANDB_TAGS", inherited)):
            for tag in tags:
                if not 0 < len(tag) <= MAX_TAG:
                    raise Refusal(
                        f"{key} has the tag {tag!r}, of {len(tag)} characters. "
                        f"W&B takes 1 to {MAX_TAG}."
                    )
        for key, name, barred in (
            ("wandb.project", self.project, NOT_IN_PROJECT),
            ("WANDB_PROJECT", given("WANDB_PROJECT"), NOT_IN_PROJECT),
            ("WANDB_RUN_ID", given("WANDB_RUN_ID"), NOT_IN_ID),
        ):
            if name and (len(name) > MAX_PROJECT or set(name) & set(barred)):
                raise Refusal(
                    f"{key} cannot be {name!r}. W&B takes up to {MAX_PROJECT} characters, "
                    f"and none of {' '.join(barred)}"
                )
