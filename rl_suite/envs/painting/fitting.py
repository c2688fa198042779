"""Turns a picture of any size and kind into a target."""

import functools
import itertools
import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from rl_suite.errors import Refusal
from rl_suite.schemas.painting import Colour, PaintingSettings

log = logging.getLogger(__name__)

ONE_PICTURE = ("MPO", "PSD")
"""Formats whose later frames are a photograph's previews and depth maps, or a drawing's layers."""

SUBFILE_TYPE, PREVIEW_OR_MASK = 254, 0b101
"""A TIFF's tag, and those of its bits that mark what is no page."""


class Unreadable(Exception):
    """A file gives no picture. The message is a clause that says why."""


def read_picture(path: Path, size: int, invert: bool = False) -> Image.Image:
    """One picture file, as `read_pages` gives it, or a refusal."""
    try:
        picture, *more = itertools.islice(read_pages(path, size), 2)
    except Unreadable as error:
        raise Refusal(f"Cannot paint {path}: {error}. Give a PNG, JPEG or the like.") from None
    if more:
        log.warning("%s has several pages or frames, and the first is painted.", path)
    if invert:
        *colours, alpha = picture.split()
        picture = Image.merge("RGBA", [*map(ImageOps.invert, colours), alpha])
    return picture


def read_target(path: Path, settings: PaintingSettings, invert: bool = False) -> np.ndarray:
    target = fit(read_picture(path, settings.size, invert), settings)
    if is_blank(target, settings.paper):
        log.warning("%s looks just like a blank canvas, so there is nothing to paint.", path)
    return target


def read_pages(path: Path, size: int) -> Iterator[Image.Image]:
    """Each page or frame, upright, in RGBA, with enough detail for a canvas of `size`."""

    @functools.cache
    def deep_range() -> tuple[int, int]:
        """One for the whole file, or a dark page would be taken for a bright one."""
        deep = (np.asarray(page) for page in _pages(path, size) if page.mode in ("I", "F"))
        return value_range(np.array([(values.min(), values.max()) for values in deep]))

    count = 0
    try:
        with warnings.catch_warnings(action="ignore"):
            for page in _pages(path, size):
                yield _in_eight_bits(ImageOps.exif_transpose(page), deep_range).convert("RGBA")
                count += 1
    except UnidentifiedImageError:
        raise Unreadable("it is not a picture that Pillow reads") from None
    except Unreadable:
        raise
    except Exception as error:  # each of Pillow's decoders fails in its own way
        damage = f"it is damaged{f' after page {count}, and kept up to there' * bool(count)}"
        raise Unreadable(getattr(error, "strerror", None) or f"{damage} ({error})") from None


def _pages(path: Path, size: int) -> Iterator[Image.Image]:
    with Image.open(path) as picture:
        if picture.format == "EPS":  # a program, which Pillow would hand to Ghostscript
            raise UnidentifiedImageError
        picture.draft(None, (4 * size, 4 * size))
        if picture.format in ONE_PICTURE or not getattr(picture, "is_animated", False):
            yield picture
            return
        for page in ImageSequence.Iterator(picture):
            if not getattr(page, "tag_v2", {}).get(SUBFILE_TYPE, 0) & PREVIEW_OR_MASK:
                yield page


def fit(picture: Image.Image, settings: PaintingSettings) -> np.ndarray:
    """An 8-bit picture, centred on a blank canvas at its own proportions."""
    size, (width, height) = settings.size, picture.size
    if settings.crops:
        side = min(width, height)
        left, top = (width - side) // 2, (height - side) // 2
        picture = picture.crop((left, top, left + side, top + side))
    width, height = scaled_size(picture.size, size)
    picture = on_paper(picture, settings)
    target = Image.new(picture.mode, (size, size), settings.paper[: settings.shape[2]])
    corner = ((size - width) // 2, (size - height) // 2)
    target.paste(picture.resize((width, height), Image.Resampling.BICUBIC), corner)
    return np.asarray(target).reshape(settings.shape)


def on_paper(picture: Image.Image, settings: PaintingSettings) -> Image.Image:
    """In the canvas's channels, with a blank canvas behind what is transparent."""
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, settings.paper)
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert("RGB" if settings.colour else "L")


def scaled_size(size: tuple[int, int], side: int) -> tuple[int, int]:
    """A width and height in the same proportions, of which the greater is `side`."""
    width, height = (max(1, round(length * (side / max(size)))) for length in size)
    return width, height


def is_blank(target: np.ndarray, paper: Colour) -> bool:
    return bool((target == paper[: target.shape[2]]).all())


def value_range(values: np.ndarray) -> tuple[int, int]:
    """Black and white: the narrowest of the customary ranges that holds all the values."""
    low, high = values.min(), values.max()
    for black, white in ((0, 1), (-1, 1), (0, 255), (0, 65535)):
        if black <= low and high <= white:
            return black, white
    raise Unreadable(
        f"its values run from {low:g} to {high:g}, not within 0 to 1, -1 to 1, 0 to 255 "
        "or 0 to 65,535"
    )


def to_bytes(values: np.ndarray, black: int, white: int) -> np.ndarray:
    return np.rint((values.astype(np.float32) - black) * (255 / (white - black))).astype(np.uint8)


def _in_eight_bits(picture: Image.Image, deep_range: Callable[[], tuple[int, int]]) -> Image.Image:
    """Pillow's own conversion would clip deeper values at 255."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.asarray(picture)
    black, white = (0, 65535) if picture.mode.startswith("I;16") else deep_range()
    grey = Image.fromarray(to_bytes(values, black, white))
    if (clear := picture.info.get("transparency")) is not None:
        grey.putalpha(Image.fromarray(values != clear))
    return grey
