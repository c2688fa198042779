"""Schemas of the `env` group."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator

from rl_suite.schemas.base import Component, Count, Fraction, Natural, Positive, absolute_path

MAX_ENVS, MAX_BATCH = 4096, 65_536
"""For one worker: made one by one, and in a batch."""


class EnvSettings(Component):
    simulated: ClassVar[bool] = False
    """Whether this stands in for another environment. Its scores are then labelled so."""
    slowness: ClassVar[int] = 1
    """Multiplies `cluster.hang_seconds`, for an environment that is known to pause for long."""
    split_keys: ClassVar[tuple[str, ...]] = ()
    """Changing one of these changes which of its data is held out."""
    evaluation_batch: ClassVar[int] = 32
    """How many episodes an evaluation may play at once."""

    default_steps: Count
    max_episode_steps: Count | None
    reward_clip: Positive | None
    reward_scale: Positive
    log_info: list[str]

    def objection_to_training(self) -> str | None:
        """Why these settings are only for evaluation, if they are."""
        return None

    def for_evaluation(self) -> Self:
        """Without what only training reads, which a later evaluation may no longer find."""
        return self

    def for_filming(self) -> Self:
        return self.for_evaluation()


class AtariSettings(EnvSettings):
    game: str
    sticky: Fraction
    frame_size: Annotated[Count, Field(ge=16, le=256)]
    frame_skip: Annotated[Count, Field(le=100)]
    frame_stack: Annotated[Count, Field(le=32)]
    noop_max: Annotated[Natural, Field(le=1000)]
    life_ends_return: bool
    full_action_space: bool
    wrappers: list[Any]

    @field_validator("wrappers")
    @classmethod
    def _are_none(cls, wrappers: list[Any]) -> list[Any]:
        if wrappers:
            raise ValueError("The native emulator takes none. Wrap env=gym env.id=ALE/Pong-v5")
        return wrappers


class NamedSettings(EnvSettings):
    """Of an environment that another library makes, from an id or by a function."""

    id: str
    kwargs: dict[str, Any]
    rescale_actions: bool
    factory: str | None = None
    """What the caller's function made, if `id` is only its name. See `envs.factories`."""
    made_by: str | None = None
    """That function as `module:name`, if it can be imported."""

    def for_filming(self) -> Self:
        return self.model_copy(update={"kwargs": self.kwargs | {"render_mode": "rgb_array"}})


class GymSettings(NamedSettings):
    wrappers: list[str | dict[str, Any]]
    prefer_batch: bool = False
    critic_only: list[str] = Field(default=[])

    @field_validator("wrappers")
    @classmethod
    def _name_their_classes(cls, wrappers: list[Any]) -> list[Any]:
        if any(isinstance(w, dict) and not isinstance(w.get("_target_"), str) for w in wrappers):
            raise ValueError("Each wrapper is a class name, or {_target_: CLASS, ARGUMENT: VALUE}")
        return wrappers


class PettingZooSettings(NamedSettings):
    agent_ids: bool
    critic_state: bool


class GameSettings(EnvSettings):
    rules: str
    opening_plies: Annotated[Natural, Field(le=1000)]
    match_opening_plies: Annotated[Natural, Field(le=1000)]


class ChessSettings(GameSettings):
    positions: str | None
    position_plies: Count

    _absolute = field_validator("positions")(absolute_path)

    def for_evaluation(self) -> Self:
        return self.model_copy(update={"positions": None})


def is_flag(key: str) -> bool:
    """Many environments put such a key in their `info` only when it is true."""
    return key == "success" or key.startswith("is_")
