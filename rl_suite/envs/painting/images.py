"""`paint_images`: the user's own pictures."""

import functools
import logging
from collections.abc import Iterator

import numpy as np

from rl_suite.envs.painting.base import Painting
from rl_suite.envs.painting.library import open_library
from rl_suite.envs.painting.split import shuffled_side
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.painting import ImagesSettings
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)


class PaintImages(Painting):
    settings: ImagesSettings

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        """Only the launcher describes, so the workers do not each repeat its warning."""
        assert isinstance(settings, ImagesSettings)
        if omissions := open_library(settings).omissions:
            _warn_once(f"In {settings.path}: {omissions}")
        return super().describe(settings)

    def targets(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        settings = self.settings
        library = open_library(settings)
        is_held_out = library.hashes < settings.held_out_share
        for index in shuffled_side(is_held_out, f"the pictures in {settings.path}", settings, rng):
            yield library.targets[index]


@functools.cache
def _warn_once(message: str) -> None:
    """Training and evaluation are each described, and mostly read the same files."""
    log.warning("%s", message)
