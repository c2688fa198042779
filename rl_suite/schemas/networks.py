"""Schemas of the `network` group."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.base import Component, Count, Natural, NonNegative
from rl_suite.specs import EnvSpec, Move

Width = Annotated[Count, Field(le=65536)]
Pair = Annotated[list[Width], Field(min_length=2, max_length=2)]
Conv = Annotated[list[Width], Field(min_length=3, max_length=3)]


class NetworkSettings(Component):
    family: ClassVar[str]
    """An algorithm trains the networks of one family."""

    @property
    def is_recurrent(self) -> bool:
        return False

    def objection(self, spec: EnvSpec) -> str | None:
        """Why this network cannot read the environment's observations, if it cannot."""
        return None


class TrunkSettings(NetworkSettings):
    """What every torso has, whatever its layers."""

    family = "torso"

    lstm: Annotated[Natural, Field(le=8192)]
    separate_value: bool | None
    frame_size: Count
    subtract_background: bool

    @property
    def is_recurrent(self) -> bool:
        return self.lstm > 0


class TorsoSettings(TrunkSettings):
    convs: list[Conv]
    padding: Literal["valid", "same"]
    dense: Width | None
    needs_image: bool
    hidden: Annotated[list[Width], Field(min_length=1)]
    action_layer: Natural
    activation: Literal["relu", "elu", "tanh", "silu"]
    vector_activation: Literal["relu", "elu", "tanh", "silu"]
    layer_norm: bool
    init: Literal["he", "fan_in"]
    vector_layer: Width | None = None

    @field_validator("action_layer")
    @classmethod
    def _is_a_layer(cls, index: int, others: ValidationInfo) -> int:
        if "hidden" in others.data and index >= len(others.data["hidden"]):
            raise ValueError("It should be less than the number of layers in network.hidden")
        return index

    def objection(self, spec: EnvSpec) -> str | None:
        if self.needs_image and not spec.images:
            return "needs an image"
        smallest = 1
        if self.padding == "valid":
            for _, kernel, stride in reversed(self.convs):
                smallest = (smallest - 1) * stride + kernel
        if any(min(image.shape[:2]) < smallest for image in spec.images.values()):
            return f"needs images of at least {smallest}x{smallest}"
        return None


class FullyConvSettings(TrunkSettings):
    convs: list[Pair]
    pool: Width
    dense: Width

    def objection(self, spec: EnvSpec) -> str | None:
        if not spec.images:
            return "needs an image"
        return None if spec.action_kinds <= {"discrete", "function"} else "needs discrete actions"


class BoardSettings(NetworkSettings):
    family = "board"

    inputs: Literal["cells", "summary"]
    hidden: Annotated[list[Width], Field(min_length=1)]
    activation: Literal["relu", "tanh"]
    material: NonNegative

    def objection(self, spec: EnvSpec) -> str | None:
        games = [part for part in spec.action.values() if isinstance(part, Move)]
        if self.inputs == "summary" and not any(game.summary_size for game in games):
            return "needs a game with a summary of features, as chess has"
        return None


class PainterSettings(NetworkSettings):
    family = "painter"

    downscale: Annotated[Count, Field(le=8)]
    convs: Annotated[list[Conv], Field(min_length=1)]
    blocks: Annotated[Natural, Field(le=100)]
    dense: Width
    lstm: Annotated[Count, Field(le=8192)]
    noise: Width
    decoder: Annotated[list[Width], Field(min_length=1, max_length=6)]
    sight: list[Width]
    sight_filters: Width
    discriminator: Annotated[list[Width], Field(min_length=1)]
