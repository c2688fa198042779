"""Schemas of the algorithms that play board games."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.algos.base import AlgoSettings, OptimizerSettings, Scheduled, Workload
from rl_suite.schemas.base import Count, Fraction, Natural, NonNegative
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import EnvSpec

MAX_DEPTH = 32


class SearchSettings(AlgoSettings):
    """Of an algorithm that plays a game by searching with the shared network `agent/value`."""

    action_kinds = frozenset({"board-game"})
    network_family = "board"

    depth: Annotated[Natural, Field(le=MAX_DEPTH)]
    quiescence: Annotated[Natural, Field(le=MAX_DEPTH)]
    selective: bool = False


class TDLeafSettings(Scheduled, SearchSettings):
    optimizer: OptimizerSettings
    aggregate: Count | None
    unroll: Annotated[Count, Field(ge=2, le=10_000)]
    td_lambda: Fraction
    epsilon: Fraction
    replay_ratio: Annotated[NonNegative, Field(le=100)] = 0.0
    replay_size: Count = 500_000
    result_weight: Fraction = 0.0

    @field_validator("result_weight")
    @classmethod
    def _is_replayed(cls, weight: float, others: ValidationInfo) -> float:
        if weight and others.data.get("replay_ratio") == 0:
            raise ValueError("Only replayed leaves know their game's result. Set algo.replay_ratio")
        return weight

    @property
    def workload(self) -> Workload:
        return Workload(steps_per_exchange=self.unroll * (self.aggregate or self.total_envs))

    def memory(self, spec: EnvSpec, env: EnvSettings, workers: int) -> dict[str, int]:
        leaf = spec.observation["position"].nbytes + 4
        return {"algo.replay_size": self.replay_size * leaf} if self.replay_ratio else {}

    def totals(self) -> str:
        traces = self.aggregate or self.total_envs
        kind = "A synchronous" if self.aggregate else "An asynchronous"
        replayed = round(self.replay_ratio * traces * self.unroll)
        more = f", and {replayed:,} leaves from the replay" if replayed else ""
        return f"{kind} update takes {traces:,} traces of {self.unroll:,} plies{more}."
