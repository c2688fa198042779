"""A user's pictures, fitted to the canvas once and kept in a file that all processes map."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import platformdirs
from tqdm import tqdm

from rl_suite.envs.painting.fitting import Unreadable, fit, is_blank
from rl_suite.envs.painting.sources import files_under, pictures_in
from rl_suite.envs.painting.split import split_hash
from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing
from rl_suite.runs.locking import in_turn
from rl_suite.schemas.painting import ImagesSettings

FORMAT = 2
"""Raise it when reading or fitting changes, so that older caches are rebuilt."""

EXAMPLES = 3


@dataclass(frozen=True)
class Library:
    targets: np.ndarray
    hashes: np.ndarray
    """Each target's `split_hash`. The cache stores them as `lots`."""
    omissions: str
    """What was left out and why, or nothing."""


def open_library(settings: ImagesSettings) -> Library:
    """Reads the pictures again only if a file was added, removed or changed."""
    files = files_under(Path(settings.path))
    look = (settings.path, settings.shape, settings.paper, settings.fit)
    folder = platformdirs.user_cache_path("rl_suite") / "targets" / _digest(look)
    version = _digest((FORMAT, [_stamp(file) for file in files]))
    pixels, index = folder / f"{version}.pixels", folder / f"{version}.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with in_turn(folder / "lock"):
            if not (index.exists() and pixels.exists()):
                _build(files, settings, pixels, index)
            with np.load(index) as stored:
                hashes, omissions = stored["lots"], str(stored["omissions"])
            targets = np.memmap(pixels, np.uint8, "r", shape=(len(hashes), *settings.shape))
    except OSError as error:
        raise Refusal(
            f"Cannot keep the fitted pictures in {folder}: {error.strerror}. Point "
            "XDG_CACHE_HOME and TMPDIR to folders that you can write to, with room to spare."
        ) from None
    return Library(np.asarray(targets), hashes, omissions)


def _build(files: list[Path], settings: ImagesSettings, pixels: Path, index: Path) -> None:
    # Deleted rather than overwritten, since a running job may have an older version mapped.
    for stale in (*index.parent.glob("*.npz"), *pixels.parent.glob("*.pixels")):
        stale.unlink()
    with replacing(pixels) as output:
        hashes, omissions = _write_targets(files, settings, output)
    if not hashes:
        raise Refusal(
            f"env.path={settings.path} has no picture to paint. {omissions or 'It is empty.'} "
            "Give a folder of pictures, or an IDX, npz or npy file."
        )
    with replacing(index) as output:
        np.savez(output, lots=hashes, omissions=omissions)


def _write_targets(
    files: list[Path], settings: ImagesSettings, output: IO[bytes]
) -> tuple[list[float], str]:
    hashes, reasons, blanks = [], [], 0
    for file in tqdm(files, "Reading pictures", leave=False, disable=None, delay=2):
        try:
            for picture in pictures_in(file, settings.size):
                target = fit(picture, settings)
                if is_blank(target, settings.paper):
                    blanks += 1
                else:
                    output.write(target.tobytes())
                    hashes.append(split_hash(target))
        except Unreadable as error:
            name = file.relative_to(settings.path).as_posix()
            reasons.append(f"{file.name if name == '.' else name}: {error}")
    sentences = []
    if reasons:
        more = "; ..." if len(reasons) > EXAMPLES else ""
        examples = "; ".join(reasons[:EXAMPLES]) + more
        sentences.append(f"Skipped {len(reasons):,} of {len(files):,} files ({examples}).")
    if blanks:
        sentences.append(
            f"Skipped {blanks:,} of {blanks + len(hashes):,} pictures that show nothing on "
            f"env.background={settings.background}."
        )
    return hashes, " ".join(sentences)


def _stamp(file: Path) -> tuple[object, ...]:
    try:
        status = file.stat()
    except OSError:
        return (str(file),)
    return (str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
