"""Which members of a population go on, and with what settings (Jaderberg et al. 2017)."""

import numpy as np

from rl_suite.schemas.population import PopulationSettings
from rl_suite.sweeps.lineage import Generation, Member, Value
from rl_suite.sweeps.search_space import Space


def initial_members(space: Space, count: int, rng: np.random.Generator) -> list[Member]:
    """A Latin hypercube: each setting has one member in each of `count` parts of its range."""
    places = {key: (rng.permutation(count) + rng.random(count)) / count for key in space}
    return [
        Member(settings={key: space[key].at(places[key][n]) for key in space}, parent=n)
        for n in range(count)
    ]


def exploit_and_explore(
    scored: Generation, space: Space, rules: PopulationSettings, rng: np.random.Generator
) -> list[Member]:
    """The worst share, failures first, each follow one of the best share that scored higher."""
    before, ranking = scored.members, scored.ranking()
    share = max(int(rules.replace * len(before)), 1) if rules.replace else 0
    safe = ranking[: len(before) - share]
    members = []
    for number, own in enumerate(before):
        best = safe[: max(share, 1)]
        better = [n for n in best if own.score is None or (before[n].score or 0) > own.score]
        if number in safe or not better:
            members.append(Member(settings=own.settings, parent=number))
        else:
            parent = better[rng.integers(len(better))]
            settings = perturbed(before[parent].settings, space, rules, rng)
            members.append(Member(settings=settings, parent=parent))
    return members


def perturbed(
    settings: dict[str, Value], space: Space, rules: PopulationSettings, rng: np.random.Generator
) -> dict[str, Value]:
    return {
        key: line.at(rng.random())
        if rng.random() < rules.resample
        else line.moved(settings[key], rules.step * float(rng.choice([-1, 1])))
        for key, line in space.items()
    }
