"""Schemas of `env=sc2` and `env=sc2_sim`."""

import os
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, field_validator

from rl_suite.schemas.base import Count, Natural, NonNegative, absolute_path
from rl_suite.schemas.envs import EnvSettings


def _width_and_height(size: Any) -> Any:
    sides = list(size) if isinstance(size, list | tuple) else [size, size]
    if len(sides) != 2 or not all(isinstance(side, int) and 8 <= side <= 256 for side in sides):
        raise ValueError("It should be a side or [width, height], each from 8 to 256")
    return sides


Size = Annotated[list[int], BeforeValidator(_width_and_height)]
Layers = Annotated[list[str], Field(min_length=1)]
Race = Literal["terran", "protoss", "zerg", "random"]
Difficulty = Literal[
    "very_easy",
    "easy",
    "medium",
    "medium_hard",
    "hard",
    "harder",
    "very_hard",
    "cheat_vision",
    "cheat_money",
    "cheat_insane",
]


class StarCraftSettings(EnvSettings):
    """What the game and its simulator share, which includes all that the spaces depend on."""

    map: str
    step_mul: Annotated[Count, Field(le=1000)]
    screen_size: Size
    minimap_size: Size
    screen_layers: Layers
    minimap_layers: Layers
    queued_orders: bool = True
    minimap_actions: bool = True
    damage_reward: NonNegative = 0.0


class SimulatorSettings(StarCraftSettings):
    simulated: ClassVar[bool] = True


class GameSettings(StarCraftSettings):
    slowness: ClassVar[int] = 10
    evaluation_batch: ClassVar[int] = 4

    map_seconds: Count | None
    map_has_bot: bool
    agent_race: Race
    bot_race: Race
    difficulty: Difficulty
    seeded: bool
    render: bool
    replay_every: Count | None
    max_restarts: Natural

    @field_validator("damage_reward")
    @classmethod
    def _is_unused(cls, reward: float) -> float:
        if reward:
            raise ValueError("Only the simulator, env=sc2_sim, counts damage")
        return reward

    @field_validator("map")
    @classmethod
    def _is_absolute_if_a_file(cls, name: str) -> str | None:
        return absolute_path(name) if os.path.isfile(os.path.expanduser(name)) else name
