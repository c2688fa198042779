"""Compares methods over the tasks that they have in common."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_suite.report.atari import random_and_human
from rl_suite.report.grouping import Group
from rl_suite.report.statistics import (
    Estimate,
    Scores,
    estimate,
    interquartile_mean,
    probability_of_improvement,
    profile,
)

MAX_LINES = 10
"""The leading methods that one panel shows."""

MAX_PAIRED = 6
"""So many leading methods are compared in pairs. The reference is compared with all."""

HUMAN, RAW, RANGE = "human-normalised score", "raw value", "share of each task's range"


@dataclass
class Comparison:
    tasks: list[str]
    scale: str
    iqm: dict[str, Estimate]
    """By method: in the user's order, or else their own first and the highest first."""
    reference: str
    thresholds: np.ndarray
    profiles: dict[str, Estimate]
    improvement: dict[tuple[str, str], Estimate]
    fewest_runs: int
    is_balanced: bool
    """Whether each method has as many runs on every task."""


def compare(
    groups: Sequence[Group], is_score: bool, against: str | None = None
) -> list[Comparison]:
    """One for each set of tasks that one, two or all methods have run, of all that cover it.

    Atari's scores are never mixed with others, whose scale has no fixed meaning.
    """
    families: dict[bool, list[Group]] = defaultdict(list)
    for group in (group for group in groups if len(group.finals)):
        families[is_score and bool(random_and_human(group.records[0].settings))].append(group)
    comparisons = []
    for is_atari, family in sorted(families.items(), reverse=True):
        methods: dict[str, dict[str, Group]] = defaultdict(dict)
        for group in family:
            methods[group.method][group.task] = group
        coverage = {frozenset(own) for own in methods.values()}
        shared = {a & b for a, b in itertools.combinations(coverage, 2)}
        coverage |= {*shared, frozenset.intersection(*coverage)} - {frozenset()}
        for tasks in sorted(map(sorted, coverage), key=lambda each: (-len(each), each)):
            rivals = {
                m: [own[t] for t in tasks] for m, own in methods.items() if {*tasks} <= {*own}
            }
            comparisons.append(_compare(tasks, rivals, is_atari, against))
    return comparisons


def _compare(
    tasks: list[str], rivals: dict[str, list[Group]], is_atari: bool, against: str | None
) -> Comparison:
    scale = HUMAN if is_atari else RAW if len(tasks) == 1 else RANGE
    units = [_zero_and_one(groups, scale) for groups in zip(*rivals.values(), strict=True)]
    scores: dict[str, Scores] = {
        method: [
            (g.finals - zero) / (one - zero or 1) for g, (zero, one) in zip(own, units, strict=True)
        ]
        for method, own in rivals.items()
    }
    iqm = {method: estimate(interquartile_mean, own) for method, own in scores.items()}
    best = sorted(iqm, key=lambda method: (rivals[method][0].precedence, -float(iqm[method].value)))
    iqm, reference = (
        {method: iqm[method] for method in best},
        against if against in iqm else best[0],
    )
    others = [method for method in best if method != reference]
    pairs = [(reference, y) for y in others] + [
        *itertools.combinations(others[: MAX_PAIRED - 1], 2)
    ]
    everything = np.concatenate([runs for method in best for runs in scores[method]])
    margin = 0.03 * (np.ptp(everything) or 1)
    thresholds = np.linspace(everything.min() - margin, everything.max() + margin, 101)
    counts = [{len(runs) for runs in own} for own in scores.values()]
    return Comparison(
        tasks,
        scale,
        iqm,
        reference,
        thresholds,
        {m: estimate(lambda own: profile(own, thresholds), scores[m]) for m in best[:MAX_LINES]},
        {(x, y): estimate(probability_of_improvement, scores[x], scores[y]) for x, y in pairs},
        fewest_runs=min(map(min, counts)),
        is_balanced=all(len(each) == 1 for each in counts),
    )


def _zero_and_one(groups: Sequence[Group], scale: str) -> tuple[float, float]:
    if scale == RANGE:
        finals = np.concatenate([group.finals for group in groups])
        return finals.min(), finals.max()
    return (scale == HUMAN and random_and_human(groups[0].records[0].settings)) or (0.0, 1.0)
