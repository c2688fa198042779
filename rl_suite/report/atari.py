"""Random and human scores on the 57 usual games, with no-op starts.

The figures in `atari_57.csv` are those that DeepMind publishes with DQN Zoo (Quan and Ostrovski).
"""

import csv
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rl_suite.envs.atari import Atari, plain_name

FIVE = {
    "BattleZone": 0.382,
    "DoubleDunk": 0.0679,
    "NameThisGame": 0.3108,
    "Phoenix": 0.1241,
    "Qbert": 0.0805,
}
"""The games of Atari-5 (Aitchison et al. 2023), and their weights."""


def game_of(settings: Mapping[str, Any]) -> str:
    """From a run's settings, by dotted key: the plain name, or nothing if it is not Atari."""
    is_atari = settings.get("env._target_") == f"{Atari.__module__}.{Atari.__name__}"
    return plain_name(str(settings.get("env.game"))) if is_atari else ""


def random_and_human(settings: Mapping[str, Any]) -> tuple[float, float] | None:
    """None unless the run played one of those games."""
    return _table().get(game_of(settings))


def atari_5(scores: Sequence[float]) -> float:
    """From the scores of `FIVE`, it estimates the median human-normalised percentage of all 57."""
    product = 1.0
    for (game, weight), score in zip(FIVE.items(), scores, strict=True):
        random, human = _table()[plain_name(game)]
        product *= (1 + max(0, 100 * (score - random) / (human - random))) ** weight
    return product - 1


@functools.cache
def _table() -> dict[str, tuple[float, float]]:
    rows = csv.DictReader(Path(__file__).with_name("atari_57.csv").read_text().splitlines())
    return {plain_name(row["game"]): (float(row["random"]), float(row["human"])) for row in rows}
