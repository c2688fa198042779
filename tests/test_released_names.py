"""What the manual, the examples and the configs of release 3c4bc95 name. The list only grows."""

import pkgutil
from pathlib import Path

NAMES = Path(__file__).with_name("released_names.txt").read_text().split()


def test_every_released_name_still_imports():
    assert len(NAMES) > 70
    assert all(pkgutil.resolve_name(name) for name in NAMES)
