"""Saves frames as MP4 or GIF."""

import importlib.util
import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing

MAX_GIF_RATE = 50
"""Viewers slow a faster GIF down."""


def check_video_file(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise Refusal(f"A video's name should end in .mp4 or .gif, and {path} does not.")
    if path.suffix.lower() == ".mp4" and not importlib.util.find_spec("av"):
        raise Refusal("MP4 needs PyAV: pip install 'rl-suite[video]'.")


def save_video(path: Path, frames: Iterable[np.ndarray], per_second: float) -> None:
    """Frames are uint8 [H, W, 3]. An earlier file stays until the new one is whole."""
    check_video_file(path)
    write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
    try:
        with replacing(path, durable=False) as file:
            write(file, iter(frames), per_second)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.") from None


def _write_gif(file: IO[bytes], frames: Iterator[np.ndarray], per_second: float) -> None:
    every = math.ceil(per_second / MAX_GIF_RATE)
    kept = itertools.islice(frames, None, None, every)
    pictures = (Image.fromarray(each).quantize(method=Image.Quantize.FASTOCTREE) for each in kept)
    duration = 1000 * every / per_second
    next(pictures).save(
        file, "gif", save_all=True, append_images=pictures, duration=duration, loop=0
    )


def _write_mp4(file: IO[bytes], frames: Iterator[np.ndarray], per_second: float) -> None:
    import av

    first = next(frames)
    with av.open(file, "w", "mp4") as container:
        rate = Fraction(per_second).limit_denominator(100)
        stream = container.add_stream("h264", rate, {"preset": "veryfast"})
        stream.pix_fmt = "yuv420p"  # what browsers play; it needs even sides
        stream.height, stream.width = (side + side % 2 for side in first.shape[:2])
        for frame in itertools.chain([first], frames):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
