"""Pictures of where a policy points."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from rl_suite.envs.planes import in_colour

TILE_HEIGHT = 128
MAX_ROWS = 4


def policy_picture(panels: Sequence[tuple[np.ndarray, Sequence[np.ndarray]]]) -> np.ndarray:
    """A row for each environment: each image, and after it the policy's maps over it.

    Args:
        panels: images [N, H, W, C], each with the probabilities [N, h, w] of its points.
    """
    rows = []
    for row in range(min(len(panels[0][0]), MAX_ROWS)):
        tiles = []
        for images, maps in panels:
            heats = (each[row, ..., None] / each[row].max() for each in maps)
            # From black through red and yellow to white.
            tiles += [in_colour(images[row]), *(3 * heat - [0, 1, 2] for heat in heats)]
        rows.append(np.concatenate(list(map(_tile, tiles)), axis=1))
    return np.concatenate(rows)


def _tile(colours: np.ndarray) -> np.ndarray:
    picture = Image.fromarray((255 * colours.clip(0, 1)).astype(np.uint8))
    size = (round(TILE_HEIGHT * picture.width / picture.height), TILE_HEIGHT)
    return np.asarray(ImageOps.expand(picture.resize(size, Image.Resampling.NEAREST), 1, "grey"))
