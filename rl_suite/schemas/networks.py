"""Schemas of the `network` group."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.base import Component, Count, Natural
from rl_suite.specs import EnvSpec

Width = Annotated[Count, Field(le=65536)]


class NetworkSettings(Component):
    """What every network has, whatever its torso."""

    lstm: Annotated[Natural, Field(le=8192)]
    separate_value: bool | None
    frame_size: Count
    subtract_background: bool

    def objection(self, spec: EnvSpec) -> str | None:
        """Why this network cannot read the environment's observations, if it cannot."""
        return None


class TorsoSettings(NetworkSettings):
    convs: list[Annotated[list[Width], Field(min_length=3, max_length=3)]]
    padding: Literal["valid", "same"]
    dense: Width | None
    needs_image: bool
    hidden: Annotated[list[Width], Field(min_length=1)]
    action_layer: Natural
    activation: Literal["relu", "elu", "tanh", "silu"]
    vector_activation: Literal["relu", "elu", "tanh", "silu"]
    layer_norm: bool
    init: Literal["he", "fan_in"]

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
