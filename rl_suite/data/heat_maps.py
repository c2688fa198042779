"""Pictures of where a policy points."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

TILE_HEIGHT = 128
MAX_ROWS = 4


def policy_picture(points: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A row for each environment: each image once, and after it the policy's maps over it.

    Args:
        points: for each argument, the images [N, H, W, C] and the probabilities [N, h, w].
    """
    rows = []
    for row in range(min(len(points[0][0]), MAX_ROWS)):
        tiles, shown = [], []
        for images, probabilities in points:
            if not any(np.array_equal(images, other) for other in shown):
                shown.append(images)
                tiles.append(_tile(_in_colour(images[row])))
            heat = probabilities[row] / probabilities[row].max()
            tiles.append(_tile(3 * heat[..., None] - [0, 1, 2]))  # black, red, yellow, white
        rows.append(np.concatenate(tiles, axis=1))
    return np.concatenate(rows)


def _in_colour(image: np.ndarray) -> np.ndarray:
    """Each plane has a hue of its own."""
    planes = image.shape[-1]
    hues = np.array([colorsys.hsv_to_rgb(plane / planes, 0.8, 1) for plane in range(planes)])
    mixed = image.astype(np.float32) @ hues
    return mixed / np.maximum(mixed.max(axis=-1, keepdims=True), 255 if image.dtype == "u1" else 1)


def _tile(colours: np.ndarray) -> np.ndarray:
    picture = Image.fromarray((255 * colours.clip(0, 1)).astype(np.uint8))
    size = (round(TILE_HEIGHT * picture.width / picture.height), TILE_HEIGHT)
    return np.asarray(ImageOps.expand(picture.resize(size, Image.Resampling.NEAREST), 1, "grey"))
