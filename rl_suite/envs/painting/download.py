"""Fetches MNIST's four files, and keeps each only if it is byte for byte the published one."""

import hashlib
import http.client
import logging
import urllib.request
from pathlib import Path

from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing
from rl_suite.runs.locking import in_turn

log = logging.getLogger(__name__)

SHA256 = {
    "train-images-idx3-ubyte.gz": (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
    ),
    "train-labels-idx1-ubyte.gz": (
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
    ),
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
MAX_BYTES = 16 << 20
"""The largest of the files has 9.9 MB."""

TIMEOUT_SECONDS = 30


def download_mnist(mirror: str, folder: Path) -> None:
    """Fetches the files that `folder` lacks. It never replaces one."""
    if all((folder / name).exists() for name in SHA256):
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with in_turn(folder / ".lock"):
            for name, checksum in SHA256.items():
                if not (folder / name).exists():
                    with replacing(folder / name) as file:
                        file.write(_fetch(f"{mirror.rstrip('/')}/{name}", checksum))
    except OSError as error:
        raise Refusal(
            f"Cannot save MNIST in {folder}: {error.strerror}. Name another folder with env.path."
        ) from None


def _fetch(url: str, checksum: str) -> bytes:
    advice = "Try another env.mirror, or copy the files by hand and give env.path=FOLDER."
    log.info("Downloading %s", url)
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Refusal(f"Cannot download {url}: {error}. {advice}") from None
    if hashlib.sha256(content).hexdigest() != checksum:
        raise Refusal(f"{url} is not MNIST's file: its SHA-256 checksum differs. {advice}")
    return content
