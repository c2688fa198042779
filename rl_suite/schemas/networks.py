"""Schemas of the `network` group."""

from typing import Annotated, Literal

from pydantic import Field

from rl_suite.schemas.base import Component, Count, Natural
from rl_suite.specs import EnvSpec

Width = Annotated[Count, Field(le=65536)]


class NetworkSettings(Component):
    """What every network has, whatever its torso."""

    lstm: Annotated[Natural, Field(le=8192)]
    separate_value: bool | None
    frame_size: Count

    def objection(self, spec: EnvSpec) -> str | None:
        """Why this network cannot read the environment's observations, if it cannot."""
        return None


class TorsoSettings(NetworkSettings):
    convs: list[tuple[Width, Count, Count]]
    padding: Literal["valid", "same"]
    dense: Width | None
    center_images: bool
    needs_image: bool
    hidden: list[Width]
    activation: Literal["relu", "elu", "tanh", "silu"]
    vector_activation: Literal["relu", "elu", "tanh", "silu"]
    layer_norm: bool
    init: Literal["he", "fan_in"]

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
