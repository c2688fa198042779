"""Schemas of the algorithms that play board games."""

from typing import Annotated

from pydantic import Field

from rl_suite.schemas.algos.base import AlgoSettings, OptimizerSettings, Scheduled
from rl_suite.schemas.base import Count, Fraction, Natural

MAX_DEPTH = 32


class SearchSettings(AlgoSettings):
    """Of an algorithm that plays a game by searching with the shared network `agent/value`."""

    action_kinds = frozenset({"board-game"})
    network_family = "board"

    depth: Annotated[Natural, Field(le=MAX_DEPTH)]
    quiescence: Annotated[Natural, Field(le=MAX_DEPTH)]


class TDLeafSettings(Scheduled, SearchSettings):
    dividing_methods = ("role", "shared")

    optimizer: OptimizerSettings
    aggregate: Count | None
    unroll: Annotated[Count, Field(ge=2, le=10_000)]
    td_lambda: Fraction
    epsilon: Fraction

    def totals(self, envs: int, workers: int) -> str:
        traces = self.aggregate or self.total_envs or envs // workers
        kind = "A synchronous" if self.aggregate else "An asynchronous"
        return f"{kind} update takes {traces:,} traces of {self.unroll:,} plies."
