"""The base classes and number types of the schemas."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def absolute_path(path: str | None) -> str | None:
    """A run must find the user's files again from any working directory."""
    return path and os.path.abspath(os.path.expanduser(path))


_NUMBER = BeforeValidator(_not_a_flag)

Count = Annotated[int, Field(ge=1, le=10**15), _NUMBER]
Natural = Annotated[int, Field(ge=0, le=10**15), _NUMBER]
Real = Annotated[float, _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Fraction = Annotated[float, Field(ge=0, le=1), _NUMBER]
Decay = Annotated[float, Field(ge=0, lt=1), _NUMBER]


class Settings(BaseModel):
    """A section of the config. Unknown keys are errors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )


class Component(Settings):
    """An option of the `env`, `algo` or `network` group."""

    name: str
    target: str = Field(alias="_target_")
    """The class that these settings build."""
    schema_name: str = Field(alias="_schema_")
    """The subclass of this one that checks them."""
