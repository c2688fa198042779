"""Random and human scores on the 57 usual games, with no-op starts.

The figures in `atari_57.csv` are those that DeepMind publishes with DQN Zoo (Quan and Ostrovski).
"""

import csv
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rl_suite.envs.atari import Atari, plain_name


def random_and_human(settings: Mapping[str, Any]) -> tuple[float, float] | None:
    """From a run's settings, by dotted key. None unless it played one of those games."""
    is_atari = settings.get("env._target_") == f"{Atari.__module__}.{Atari.__name__}"
    return _table().get(plain_name(str(settings.get("env.game")))) if is_atari else None


@functools.cache
def _table() -> dict[str, tuple[float, float]]:
    rows = csv.DictReader(Path(__file__).with_name("atari_57.csv").read_text().splitlines())
    return {plain_name(row["game"]): (float(row["random"]), float(row["human"])) for row in rows}
