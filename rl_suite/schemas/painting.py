"""Schemas of the painting environments."""

from typing import Annotated, Literal, TypeAlias

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from rl_suite.schemas.base import Count, Decay, Fraction, Natural, Positive, absolute_path
from rl_suite.schemas.envs import EnvSettings

Colour: TypeAlias = tuple[int, int, int]
"""Red, green and blue, from 0 to 255. A grey has all three equal."""

PRESET_SUFFIX = ".myb"

_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

AbsolutePath = Annotated[str, Field(min_length=1), AfterValidator(absolute_path)]
Shares = Annotated[list[Annotated[Positive, Field(le=1)]], Field(min_length=1), _ONE_OR_MORE]


class PaintingSettings(EnvSettings):
    split_keys = ("held_out_share", "fit", "background")

    size: Annotated[Count, Field(ge=8, le=512)]
    strokes: Annotated[Count, Field(le=1000)]
    grid: Annotated[Count, Field(ge=2, le=256)]
    brush_sizes: Shares
    greys: Annotated[list[Fraction], Field(min_length=1), _ONE_OR_MORE]
    colour: bool
    colour_levels: Annotated[Count, Field(ge=2, le=256)]
    eyedropper: bool = False
    held_out: bool
    held_out_share: Decay

    @field_validator("max_episode_steps")
    @classmethod
    def _is_unset(cls, steps: int | None) -> None:
        if steps is not None:
            raise ValueError("A painting's length is env.strokes")

    def objection_to_training(self) -> str | None:
        return (
            "env.held_out=true would train on the evaluation's targets" if self.held_out else None
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of a canvas, and of a target."""
        return (self.size, self.size, 3 if self.colour else 1)

    @property
    def paper(self) -> Colour:
        """The colour of a blank canvas."""
        return (0, 0, 0)

    @property
    def crops(self) -> bool:
        """Whether a picture that is not square loses its ends, rather than gaining margins."""
        return False


class ShapesSettings(PaintingSettings):
    max_shapes: Count

    @field_validator("max_shapes")
    @classmethod
    def _can_be_stamped(cls, shapes: int, info: ValidationInfo) -> int:
        if shapes > (strokes := info.data.get("strokes", shapes)):
            raise ValueError(f"Each shape takes a stroke, and env.strokes is {strokes}")
        return shapes


class StrokeSettings(PaintingSettings):
    jumps: bool
    free_starts: bool = False
    curves: bool
    pressures: Shares
    brush: Literal["smooth", "mypaint"]
    mypaint_preset: str

    @field_validator("free_starts")
    @classmethod
    def _may_lift_the_pen(cls, free: bool, info: ValidationInfo) -> bool:
        if free and info.data.get("jumps") is False:
            raise ValueError("It lifts the pen between strokes, which env.jumps=false forbids")
        return free

    @field_validator("mypaint_preset")
    @classmethod
    def _is_a_name_or_absolute(cls, preset: str) -> str | None:
        return absolute_path(preset) if preset.lower().endswith(PRESET_SUFFIX) else preset


class DigitsSettings(StrokeSettings):
    digits: Annotated[list[Annotated[Natural, Field(le=9)]], Field(min_length=1), _ONE_OR_MORE]
    path: AbsolutePath | None
    download: bool
    mirror: Annotated[str, Field(pattern=r"^https?://")]


class PaperSettings(StrokeSettings):
    background: str

    @field_validator("background")
    @classmethod
    def _is_a_colour(cls, background: str) -> str:
        try:
            bytes(ImageColor.getrgb(background))  # Pillow lets a part exceed 255
        except ValueError:
            raise ValueError("It should be a CSS colour, such as black or '#fff8e7'") from None
        return background

    @property
    def paper(self) -> Colour:
        red, green, blue = ImageColor.getrgb(self.background)[:3]
        grey = round(0.299 * red + 0.587 * green + 0.114 * blue)
        return (red, green, blue) if self.colour else (grey, grey, grey)


class ImagesSettings(PaperSettings):
    path: AbsolutePath
    fit: Literal["pad", "crop"]

    @property
    def crops(self) -> bool:
        return self.fit == "crop"
