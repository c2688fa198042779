"""Schemas of the `network` group."""

import itertools
import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator

from rl_suite.schemas.base import Component, Count, Natural, NonNegative, Positive
from rl_suite.specs import VECTOR, EnvSpec, Move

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

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        """How many weights it has at least, by the key that sizes them. Heads are left out."""
        return {}


class TrunkSettings(NetworkSettings):
    """What every torso has, whatever its layers."""

    family = "torso"

    lstm: Annotated[Natural, Field(le=8192)]
    gru: Annotated[Natural, Field(le=8192)] = 0
    separate_value: bool | None
    frame_size: Count
    subtract_background: bool
    scale_floats: bool = False

    @field_validator("gru")
    @classmethod
    def _is_alone(cls, units: int, others: ValidationInfo) -> int:
        if units and others.data.get("lstm"):
            raise ValueError("The network has an LSTM already. Add network.lstm=0")
        return units

    @property
    def is_recurrent(self) -> bool:
        return bool(self.lstm or self.gru)

    def features(self, spec: EnvSpec) -> int:
        """How many numbers the torso gives, at least."""
        return 1

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        inputs = self.features(spec)
        return {"lstm": lstm_weights(inputs, self.lstm), "gru": 3 * self.gru * (inputs + self.gru)}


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
    dense_norm: Positive | None = None

    @field_validator("dense_norm")
    @classmethod
    def _has_a_layer(cls, spread: float | None, others: ValidationInfo) -> float | None:
        if spread and (others.data.get("dense", 2) or 0) < 2:
            raise ValueError("It needs a network.dense of 2 or more. Add network.dense_norm=null")
        return spread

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

    def features(self, spec: EnvSpec) -> int:
        return self._widths(spec)[-1]

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        images = [image.shape for image in spec.images.values()]
        encoded = [_convolved(shape, self.convs, self.padding) for shape in images]
        return super().weights(spec) | {
            "convs": sum(_conv_weights(shape[2], self.convs) for shape in images),
            "dense": sum(encoded) * (self.dense or 0),
            "vector_layer": _vector_size(spec) * (self.vector_layer or 0),
            "hidden": _dense_weights(self._widths(spec)),
        }

    def _widths(self, spec: EnvSpec) -> list[int]:
        """Of the input of the hidden layers, and of each one that is used."""
        images = (image.shape for image in spec.images.values())
        joined = sum(self.dense or _convolved(shape, self.convs, self.padding) for shape in images)
        if vector := _vector_size(spec):
            joined += self.vector_layer or vector
        return [joined, *self.hidden] if vector or not self.convs else [joined]


class ResidualTorsoSettings(TorsoSettings):
    padding: Literal["same"]
    dense_norm: None = None
    blocks: Annotated[Natural, Field(le=100)]

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        block = sum(2 * (filters * kernel) ** 2 for filters, kernel, _ in self.convs)
        return super().weights(spec) | {"blocks": len(spec.images) * self.blocks * block}


class FullyConvSettings(TrunkSettings):
    gru: Literal[0] = 0
    convs: list[Pair]
    coarse_convs: list[Pair] = Field(default_factory=list)
    pool: Width
    dense: Width
    salience: Annotated[float, Field(ge=0, le=20)] = 0.0

    @field_validator("salience")
    @classmethod
    def _can_tell_what_is_empty(cls, salience: float, info: ValidationInfo) -> float:
        if salience and (info.data.get("subtract_background") or info.data.get("scale_floats")):
            raise ValueError("An image that is standardised has no empty places. Set it to 0")
        return salience

    def objection(self, spec: EnvSpec) -> str | None:
        if not spec.images:
            return "needs an image"
        return None if spec.action_kinds <= {"discrete", "function"} else "needs discrete actions"

    def features(self, spec: EnvSpec) -> int:
        return self.dense

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        images = [image.shape for image in spec.images.values()]
        fine = sum(self.convs[-1][0] if self.convs else shape[2] for shape in images)
        planes = _vector_size(spec) + fine + (self.coarse_convs[-1][0] if self.coarse_convs else 0)
        points = math.prod(math.ceil(side / self.pool) for side in max(images)[:2])
        return {
            "convs": sum(_conv_weights(shape[2], self.convs) for shape in images),
            "coarse_convs": _conv_weights(fine, self.coarse_convs),
            "lstm": 4 * self.lstm * (planes + 9 * self.lstm),
            "dense": points * (self.lstm or planes) * self.dense,
        }


class BoardSettings(NetworkSettings):
    family = "board"

    inputs: Literal["cells", "relative", "summary"]
    hidden: Annotated[list[Width], Field(min_length=1)]
    activation: Literal["relu", "tanh", "squared"]
    material: NonNegative
    init_scale: Positive = 1.0

    def objection(self, spec: EnvSpec) -> str | None:
        games = [part for part in spec.action.values() if isinstance(part, Move)]
        if self.inputs == "summary" and not any(game.summary_size for game in games):
            return "needs a game with a summary of features, as chess has"
        return None

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        return {"hidden": _dense_weights([1, *self.hidden])}


class PainterSettings(NetworkSettings):
    family = "painter"

    downscale: Annotated[Count, Field(le=8)]
    convs: Annotated[list[Conv], Field(min_length=1)]
    blocks: Annotated[Natural, Field(le=100)]
    dense: Width
    lstm: Annotated[Count, Field(le=8192)]
    noise: Width
    decoder: Annotated[list[Width], Field(max_length=6)]
    sight: list[Width]
    sight_filters: Annotated[Natural, Field(le=65536)]
    gain_sizes: list[Positive] = Field(default_factory=list)
    path_samples: Annotated[Count, Field(le=32)] = 1
    aim: Annotated[Positive, Field(ge=1e-3)] | None = None
    styles: Annotated[Natural, Field(le=4096)] = 0
    variations: Natural = 0
    discriminator: list[Width]
    discriminator_dense: list[Width] = Field(default_factory=list)
    discriminator_pixels: Width | None = None

    @field_validator("gain_sizes", mode="before")
    @classmethod
    def _replaces_sight(cls, sizes: object, info: ValidationInfo) -> object:
        if sizes and info.data.get("sight"):
            raise ValueError("It takes the place of network.sight, so one of them should be []")
        return [sizes] if isinstance(sizes, float | int) else sizes

    @field_validator("aim")
    @classmethod
    def _has_a_way_to_point(cls, aim: float | None, info: ValidationInfo) -> float | None:
        if aim is None and info.data.get("decoder") == info.data.get("sight") == []:
            raise ValueError("With no network.decoder and no network.sight, a point needs an aim")
        return aim

    @field_validator("styles")
    @classmethod
    def _has_an_aim(cls, styles: int, info: ValidationInfo) -> int:
        if styles and info.data.get("aim", 1) is None:
            raise ValueError("A style moves a point's aim. Add network.aim=0.075")
        return styles

    @field_validator("variations")
    @classmethod
    def _vary_something(cls, count: int, info: ValidationInfo) -> int:
        if count > info.data.get("noise", count) or (count and info.data.get("styles") == 0):
            raise ValueError("It needs network.styles, and at least as much network.noise")
        return count

    def weights(self, spec: EnvSpec) -> dict[str, int]:
        height, width, _ = min(image.shape for image in spec.images.values())
        shrunk = (height // self.downscale, width // self.downscale, 1)
        blocks = 2 * 9 * (self.convs[-1][0] ** 2 + min(self.decoder, default=0) ** 2)
        return {
            "convs": _conv_weights(1, self.convs),
            "blocks": self.blocks * blocks,
            "dense": _convolved(shrunk, self.convs, "same") * self.dense,
            "lstm": lstm_weights(self.dense, self.lstm),
            "decoder": _conv_weights(1, [[filters, 3] for filters in self.decoder]),
            "discriminator": _conv_weights(1, [[filters, 5] for filters in self.discriminator]),
            "discriminator_dense": _dense_weights([1, *self.discriminator_dense]),
        }


def lstm_weights(inputs: int, units: int) -> int:
    return 4 * units * (inputs + units)


def _dense_weights(widths: list[int]) -> int:
    return sum(inputs * units for inputs, units in itertools.pairwise(widths))


def _conv_weights(channels: int, convs: list[list[int]]) -> int:
    pairs = itertools.pairwise([[channels], *convs])
    return sum(before[0] * conv[0] * conv[1] ** 2 for before, conv in pairs)


def _convolved(shape: tuple[int, ...], convs: list[list[int]], padding: str) -> int:
    """How many numbers the convolutions make of an image."""
    *sides, channels = shape
    for _, kernel, stride in convs:
        sides = [math.ceil((side - (kernel - 1) * (padding == "valid")) / stride) for side in sides]
    return math.prod(sides) * (convs[-1][0] if convs else channels)


def _vector_size(spec: EnvSpec) -> int:
    return math.prod(spec.observation[VECTOR].shape) if VECTOR in spec.observation else 0
