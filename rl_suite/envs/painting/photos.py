"""`paint_photos`: random crops of the photographs that come with scikit-image."""

import functools
import importlib.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from rl_suite.envs.painting.base import Painting
from rl_suite.envs.painting.fitting import fit
from rl_suite.envs.painting.split import shuffled_side
from rl_suite.errors import Refusal

FILES = (
    *("astronaut.png", "motorcycle_left.png", "chelsea.png", "coffee.png", "rocket.jpg"),
    *("camera.png", "coins.png", "ihc.png", "retina.jpg", "hubble_deep_field.jpg", "brick.png"),
)
"""The first are held out. All after the first two are CC0, or have no known copyright."""

LARGEST, SMALLEST_CROP = 512, 1 / 6
"""A photograph's side in pixels, and a crop's as a share of that."""


class PaintPhotos(Painting):
    def targets(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        is_held_out = np.arange(len(FILES)) < self.settings.held_out_share * len(FILES)
        for index in shuffled_side(is_held_out, "the photographs", self.settings, rng):
            photo = photograph(FILES[index])
            side = round(min(photo.size) * SMALLEST_CROP ** rng.random())
            left, top = rng.integers(np.subtract(photo.size, side), endpoint=True).tolist()
            crop = photo.crop((left, top, left + side, top + side))
            yield fit(crop.rotate(90 * int(rng.integers(4))), self.settings)


@functools.cache
def photograph(name: str) -> Image.Image:
    """Finds scikit-image's file without importing the package."""
    package = importlib.util.find_spec("skimage")
    if not (package and package.origin):
        raise Refusal(
            "env=paint_photos takes its photographs from scikit-image, which is not installed. "
            "Run `pip install scikit-image`, or paint your own pictures with env=paint_images."
        )
    with Image.open(Path(package.origin).with_name("data") / name) as photo:
        photo.thumbnail((LARGEST, LARGEST))
        return photo.convert("RGB")
