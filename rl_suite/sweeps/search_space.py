"""The settings that a population may vary, each laid along a line from 0 to 1."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Transformer

from rl_suite.config.overrides import parse, written
from rl_suite.errors import Refusal
from rl_suite.schemas.algos import SACSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import flatten
from rl_suite.sweeps.lineage import Value

COUNTS = ("unroll", "epochs", "minibatch_size", "batch_size", "n_step", "target_every", "delay")
"""The keys of `algo` that are no real numbers, and yet shape nothing that a run stores."""

UNUSED = {"rmsprop": ("momentum",), "sgd": ("momentum", "decay", "epsilon")}

MOST_CHOICES = 1000


class Interval(NamedTuple):
    low: float
    high: float
    is_log: bool
    is_whole: bool = False

    @property
    def ends(self) -> Sequence[Value]:
        return self.at(0), self.at(1)

    def at(self, place: float) -> Value:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.is_log else low + (high - low) * place
        value = min(max(float(f"{value:.6g}"), low), high)
        return round(value) if self.is_whole else value

    def moved(self, value: Value, by: float) -> Value:
        """It stops at either end. A whole number moves by at least 1."""
        here, scale = float(value), math.log if self.is_log else float
        place = (scale(here) - scale(self.low)) / (scale(self.high) - scale(self.low))
        found = self.at(place + by)
        if self.is_whole and found == value:
            return round(min(max(here + np.sign(by), self.low), self.high))
        return found

    def holds(self, value: Value) -> bool:
        return self.low <= value <= self.high


class Choice(NamedTuple):
    values: Sequence[Value]

    @property
    def ends(self) -> Sequence[Value]:
        return self.values[0], self.values[-1]

    def at(self, place: float) -> Value:
        return self.values[min(int(place * len(self.values)), len(self.values) - 1)]

    def moved(self, value: Value, by: float) -> Value:
        """To a neighbour."""
        index = self.values.index(value) + int(np.sign(by))
        return self.values[min(max(index, 0), len(self.values) - 1)]

    def holds(self, value: Value) -> bool:
        return value in self.values


Space = dict[str, Interval | Choice]


def split_space(overrides: Sequence[str]) -> tuple[Space, list[str]]:
    """The keys that have several values, and the other overrides. The last word on a key counts."""
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    last = {each.get_key_element().lstrip("+~"): each for each in parsed}
    space = {key: _dimension(key, each) for key, each in last.items() if each.is_sweep_override()}
    fixed = [each.input_line or "" for key, each in last.items() if key not in space]
    parse(fixed)
    if not space:
        raise Refusal(
            'A population needs a setting to vary, such as "algo.lr=tag(log,interval(1e-5,1e-2))".'
        )
    return space, fixed


def as_overrides(settings: dict[str, Value]) -> list[str]:
    return [f"{key}={written(value)}" for key, value in settings.items()]


def require_adjustable(space: Space, config: Config) -> None:
    values = flatten(config.model_dump(include={"algo"}))
    for key in space:
        if not (isinstance(values.get(key), float) or key.removeprefix("algo.") in COUNTS):
            raise Refusal(
                f"{key} may change the network's shape, or that of what a run stores, so members "
                f"could not take each other's weights. Vary algo's real numbers, or its "
                f"{', '.join(name for name in COUNTS if f'algo.{name}' in values)}."
            )
    algo, optimizer = config.algo, values.get("algo.optimizer.name")
    for key in (f"algo.optimizer.{name}" for name in UNUSED.get(str(optimizer), ())):
        if key in space:
            raise Refusal(f"The optimiser {optimizer} does not use {key}, so do not vary that.")
    if "algo.entropy" in space and isinstance(algo, SACSettings) and algo.learn_entropy:
        raise Refusal(
            "SAC's algo.entropy is only where a learned weight starts, so a later change would "
            "do nothing. Vary algo.target_entropy, or add algo.learn_entropy=false."
        )


def _dimension(key: str, override: Override) -> Interval | Choice:
    if not key.startswith("algo."):
        is_shape = key.split(".")[0] == "network"
        raise Refusal(
            f"{key} changes the network's shape, so members could not take each other's weights."
            if is_shape
            else f"A population varies only keys under algo, so give {key} one value, and run a "
            "population for each."
        )
    sweep: Any = override.value()
    tags: set[str] = getattr(sweep, "tags", set())
    if not override.is_interval_sweep():
        return _choice(key, override, tags)
    if unknown := tags - {"log"}:
        raise Refusal(f"{key} has the tag {min(unknown)}. The only one is log.")
    if not -math.inf < sweep.start < sweep.end < math.inf:
        raise Refusal(f"The interval of {key} should go from a lower number to a higher.")
    if tags and sweep.start <= 0:
        raise Refusal(f"The interval of {key} is logarithmic, so it should start above 0.")
    is_whole = isinstance(sweep.start, int) or key.removeprefix("algo.") in COUNTS
    return Interval(sweep.start, sweep.end, bool(tags), is_whole)


def _choice(key: str, override: Override, tags: set[str]) -> Choice:
    if tags:
        raise Refusal(f"{key} is a list of values, on which a tag has no effect.")
    values = list(islice(override.sweep_iterator(Transformer.encode), MOST_CHOICES + 1))
    if not 0 < len(values) <= MOST_CHOICES:
        raise Refusal(f"{key} should have from 1 to {MOST_CHOICES:,} values. Or use an interval.")
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(numbers) < len(values):
        raise Refusal(f"A population varies only numbers, and {key} has other values.")
    return Choice(sorted(set(numbers)))
