"""The schema of `hydra/sweeper=pbt`."""

from typing import Annotated

from pydantic import Field

from rl_suite.schemas.base import Count, Fraction, Settings

MAX_MEMBERS = 256


class PopulationSettings(Settings):
    members: Annotated[Count, Field(ge=2, le=MAX_MEMBERS)]
    interval: Count | None
    replace: Annotated[Fraction, Field(le=0.5)]
    step: Fraction
    resample: Fraction
    final_episodes: Annotated[Count, Field(le=1_000_000)]
    params: dict[str, str] | None
