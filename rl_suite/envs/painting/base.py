"""The episode that all painting environments share: a blank canvas, some strokes, a score."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET, Actions
from rl_suite.envs.painting.brush import Eyedropper, SmoothBrush, blank_canvas
from rl_suite.envs.painting.fitting import read_target
from rl_suite.envs.painting.marks import Mark, Point
from rl_suite.envs.painting.mypaint import MyPaintBrush
from rl_suite.envs.painting.pictures import grid_picture
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.painting import PaintingSettings, StrokeSettings
from rl_suite.specs import VECTOR, Arrays, ArraySpec, EnvSpec

FAINTEST = 1e-3
"""Rewards are divided by a blank canvas's error or by this, whichever is more."""


def pixel_error(canvases: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The mean squared difference of each pair of uint8 pictures, with pixels from 0 to 1."""
    difference = np.subtract(canvases, targets, dtype=np.int16)
    squares = np.square(difference, dtype=np.int32)
    return squares.mean(axis=(-3, -2, -1)) / 255**2


def make_brush(settings: PaintingSettings) -> SmoothBrush | MyPaintBrush:
    if isinstance(settings, StrokeSettings) and settings.brush == "mypaint":
        return MyPaintBrush(settings)
    return SmoothBrush()


def observed(
    canvases: np.ndarray,
    targets: np.ndarray,
    pens: list[Point],
    strokes_left: int,
    settings: PaintingSettings,
) -> Arrays:
    vector = np.empty((len(pens), 3), np.float32)
    vector[:, :2] = np.array(pens) * 2 / settings.size - 1
    vector[:, 2] = strokes_left / settings.strokes
    return {CANVAS: canvases, TARGET: targets, VECTOR: vector}


class Painting(VectorEnv):
    """All the environments of a batch start and end their episodes together.

    No target is read before `start`, so one given by `fix_target` needs no training set.
    """

    settings: PaintingSettings
    frames_per_second, draws_past = 3, True

    def __init__(
        self, settings: PaintingSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self.actions = Actions(settings)
        picture = ArraySpec(settings.shape, "uint8")
        self.spec = EnvSpec(
            {CANVAS: picture, TARGET: picture, VECTOR: ArraySpec((3,), "float32")},
            {ACTION: self.actions.call},
        )
        self.blank = blank_canvas(settings)
        self.brush = make_brush(settings)
        self.eyedropper = Eyedropper(settings) if settings.eyedropper else None
        self.marks: dict[int, Mark] = {}
        """Those of the latest step, by environment."""
        self._rng = np.random.default_rng(seeds)
        self._fixed: np.ndarray | None = None

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        """Also starts an episode, so that a set with no targets is refused before a run."""
        assert isinstance(settings, PaintingSettings)
        with closing(cls(settings, np.zeros(1, int), 1, None)) as env:
            env.start()
            return env.spec

    @abstractmethod
    def targets(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """An endless stream of training targets, or of held-out ones."""

    def fix_target(self, path: str | os.PathLike[str], invert: bool = False) -> None:
        """Makes one picture file, or its negative, every episode's target. Call before `start`."""
        self._fixed = read_target(Path(os.path.expanduser(path)), self.settings, invert)

    def start(self) -> Arrays:
        self._stream = self.targets(self._rng) if self._fixed is None else repeat(self._fixed)
        return self._begin()

    def _begin(self) -> Arrays:
        self._targets = np.stack(list(islice(self._stream, self.num_envs)))
        self._canvases = np.repeat(self.blank[None], self.num_envs, axis=0)
        self._errors = self._blank_errors = pixel_error(self._canvases, self._targets)
        self._pens = [self.actions.home] * self.num_envs
        self._strokes_left = self.settings.strokes
        return self._observe()

    def advance(self, action: Arrays) -> RawStep:
        self._canvases, self.marks = self._canvases.copy(), {}
        for index, choices in enumerate(action[ACTION].tolist()):
            mark, self._pens[index] = self.actions.decode(choices, self._pens[index])
            if mark:
                if self.eyedropper:
                    mark = self.eyedropper.dipped(mark, self._targets[index])
                self.brush.paint(self._canvases[index], mark)
                self.marks[index] = mark
        self._strokes_left -= 1

        before, self._errors = self._errors, pixel_error(self._canvases, self._targets)
        reward = (before - self._errors) / np.maximum(self._blank_errors, FAINTEST)
        observation = last_observation = self._observe()
        final_info = {}
        if finished := self._strokes_left == 0:
            for index, error in enumerate(self._errors):
                blank_error = self._blank_errors[index]
                final_info[index] = {"pixel_error": error, "blank_pixel_error": blank_error}
            observation = self._begin()
        return RawStep(
            observation=observation,
            last_observation=last_observation,
            reward=reward,
            terminated=np.full(self.num_envs, finished),
            truncated=np.zeros(self.num_envs, bool),
            first=np.full(self.num_envs, finished),
            final_info=final_info,
        )

    def draw(self, observation: Arrays) -> np.ndarray:
        scale = max(256 // self.settings.size, 1)
        return grid_picture(observation[TARGET][:1], observation[CANVAS][:1], scale=scale)

    def close(self) -> None:
        self.brush.close()

    def _observe(self) -> Arrays:
        return observed(
            self._canvases, self._targets, self._pens, self._strokes_left, self.settings
        )
