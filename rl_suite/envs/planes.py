"""Shows an image of many planes to people."""

import colorsys

import numpy as np


def in_colour(image: np.ndarray) -> np.ndarray:
    """[H, W, 3] from 0 to 1. Each plane has a hue of its own."""
    planes = image.shape[-1]
    hues = np.array([colorsys.hsv_to_rgb(plane / planes, 0.8, 1) for plane in range(planes)])
    mixed = image.astype(np.float32) @ hues
    return mixed / np.maximum(mixed.max(axis=-1, keepdims=True), 255 if image.dtype == "u1" else 1)
