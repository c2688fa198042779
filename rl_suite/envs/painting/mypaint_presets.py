"""Finds and reads MyPaint's brush files."""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, FiniteFloat, ValidationError, field_validator

from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.painting import PRESET_SUFFIX

INSTALL = "On Debian or Ubuntu, run `apt install libmypaint-1.5-1 mypaint-brushes`."

MAX_POINTS = 64

Curve = list[tuple[FiniteFloat, FiniteFloat]]


class Setting(BaseModel):
    """A base value, and curves that add to it according to inputs such as pressure and speed."""

    base_value: FiniteFloat
    inputs: dict[str, Curve] = {}

    @field_validator("inputs")
    @classmethod
    def _are_curves(cls, inputs: dict[str, Curve]) -> dict[str, Curve]:
        """libmypaint would abort the process on any other."""
        for points in inputs.values():
            goes_back = any(left[0] > right[0] for left, right in pairwise(points))
            if goes_back or len(points) == 1 or len(points) > MAX_POINTS:
                raise ValueError(f"a curve has 2 to {MAX_POINTS} points, from left to right")
        return inputs


class _Preset(BaseModel):
    version: Literal[3]
    settings: dict[str, Setting]


def read_preset(preset: str) -> dict[str, Setting]:
    """The settings of an installed brush such as `classic/pen`, or of a file."""
    file = Path(preset) if preset.lower().endswith(PRESET_SUFFIX) else _find(preset)
    try:
        return _Preset.model_validate(json.loads(file.read_bytes())).settings
    except OSError as error:
        problem = str(error.strerror)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        problem = f"it is not JSON ({error})"
    raise Refusal(
        f"Cannot use env.mypaint_preset={file}: {problem}. Give a brush saved by MyPaint 1.1 "
        "or newer, or the name of an installed one."
    )


def installed_presets() -> dict[str, Path]:
    """By name. Of two with one name, the older generation's wins: every libmypaint draws it."""
    shared = platformdirs.site_data_dir(multipath=True).split(os.pathsep)
    presets: dict[str, Path] = {}
    for root in (Path(sys.prefix, "share"), *map(Path, shared)):
        for file in sorted(root.glob(f"mypaint-data/*/brushes/*/*{PRESET_SUFFIX}")):
            presets.setdefault(f"{file.parent.name}/{file.stem}", file)
    return presets


def _find(name: str) -> Path:
    if not (presets := installed_presets()):
        raise Refusal(
            f"env.brush=mypaint needs MyPaint's brushes, and none is installed. {INSTALL} "
            f"Or give env.mypaint_preset=FILE{PRESET_SUFFIX}."
        )
    if name not in presets:
        raise Refusal(f"There is no env.mypaint_preset={name}. {suggest(name, presets)}")
    return presets[name]
