"""A report's section on a population: its family tree, and the schedule of its winner."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rl_suite.report.tables import Table
from rl_suite.runs.directory import Run
from rl_suite.sweeps.lineage import Population, read_population

WINNER, OTHERS = "C3", "0.7"


class Family(NamedTuple):
    name: str
    population: Population
    """Only its generations that are scored."""

    @property
    def line(self) -> list[int]:
        """The winner's ancestors or, until there is one, those of the best member so far."""
        return self.population.ancestry(self.population.generations[-1].ranking()[0])

    def schedule(self) -> Table:
        generations = self.population.generations
        members = [each.members[n] for each, n in zip(generations, self.line, strict=True)]
        rows = [
            [generation.steps, number, *member.settings.values(), member.score]
            for generation, number, member in zip(generations, self.line, members, strict=True)
        ]
        return Table(["until step", "member", *members[0].settings, "selected with"], rows)

    def draw(self) -> Figure:
        generations = self.population.generations
        keys = list(generations[0].members[0].settings)
        figure = Figure((11, max(3.6, 1.7 * len(keys))), layout="constrained")
        panels = figure.subplot_mosaic([["tree", key] for key in keys], width_ratios=[3, 2])
        edges = [0, *(each.steps for each in generations)]
        self._tree(panels["tree"], edges)
        for key in keys:
            self._setting(panels[key], key, edges)
        panels[keys[0]].set_title("The winner's schedule, in red")
        for axes in panels.values():
            axes.set_xlabel("agent steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        return figure

    def _tree(self, axes: Axes, edges: list[int]) -> None:
        dots, line = [], self.line
        for age, generation in enumerate(self.population.generations):
            for number, member in enumerate(generation.members):
                wins = number == line[age]
                style = {"color": WINNER if wins else OTHERS, "zorder": 1 + wins, "lw": 1 + wins}
                axes.plot(edges[age : age + 2], [member.parent, number], **style)  # type: ignore[arg-type]
                if member.score is None:
                    axes.plot(generation.steps, number, "kx", zorder=3)
                else:
                    dots.append((generation.steps, number, member.score))
        steps, numbers, scores = np.transpose(dots)
        drawn = axes.scatter(steps, numbers, 60, scores, zorder=3)
        axes.figure.colorbar(drawn, ax=axes, label="score")
        axes.set(title="Family tree", ylabel="member")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.invert_yaxis()

    def _setting(self, axes: Axes, key: str, edges: list[int]) -> None:
        values = np.array(
            [[member.settings[key] for member in g.members] for g in self.population.generations]
        )
        for begin, end, row in zip(edges, edges[1:], values, strict=False):
            axes.hlines(row, begin, end, color=OTHERS, linewidth=1)
        own = values[np.arange(len(values)), self.line]
        axes.stairs(own, edges, baseline=None, color=WINNER, linewidth=2, zorder=3)
        is_wide = 0 < 20 * values.min() < values.max()
        axes.set(ylabel=key, yscale="log" if is_wide else "linear")
        if is_wide:  # the default labels are formulas, which the report's style turns off
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")


def families_of(runs: Iterable[Run]) -> Iterator[Family]:
    """The populations that these runs are members of."""
    folders = {run.path.parent for run in runs if run.path.name.startswith("member-")}
    for folder in sorted(folders):
        if population := read_population(folder):
            scored = [g for g in population.generations if g.stage == "scored" and g.ranking()]
            if scored:
                yield Family(
                    str(Run(folder)), population.model_copy(update={"generations": scored})
                )
