"""Saves pictures and animations."""

from pathlib import Path

import numpy as np
from PIL import Image

from rl_suite.runs.files import replacing

FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 300, 1500


def save_picture(stem: Path, pixels: np.ndarray) -> Path:
    """Writes uint8 [H, W, 3] as STEM.png, or [frames, H, W, 3] as STEM.gif."""
    path = stem.with_name(f"{stem.name}.{'png' if pixels.ndim == 3 else 'gif'}")
    with replacing(path, durable=False) as file:
        if pixels.ndim == 3:
            Image.fromarray(pixels).save(file, "png")
        else:
            start, *rest = map(Image.fromarray, pixels)
            durations = [FRAME_MILLISECONDS] * len(rest) + [LAST_FRAME_MILLISECONDS]
            start.save(file, "gif", save_all=True, append_images=rest, duration=durations, loop=0)
    return path
