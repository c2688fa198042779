"""The loop of workers that push gradients: A3C, FeUdal, TD-Leaf and asynchronous DDPG.

The parameter servers hold the weights and the optimiser's state, and take the updates.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rl_suite.specs import Arrays
from rl_suite.training.roles import AgentRole, Report
from rl_suite.training.shared import UPDATES


class Gradient(NamedTuple):
    """What `Context.push` takes, and a report."""

    by_network: Arrays
    rates: Mapping[str, float]
    report: Report
    weight: int = 1
    """How many environments' experience it is the mean of, where the servers average by that."""


class Worker(AgentRole):
    values: Arrays
    """The newest that the servers have sent."""

    @abstractmethod
    def collect(self) -> Any:
        """Experience, from acting with the present weights."""

    @abstractmethod
    def gradients(self, experience: Any, progress: float) -> Iterator[Gradient]:
        """Any number. The agent has new weights after each."""

    def take_on(self, values: Arrays) -> None:
        if values is not self.values:
            self.values = values
            self.agent.load({"agent": values})

    def run(self) -> Iterator[Report | None]:
        context = self.context
        self.values = self.catch_up()
        while True:
            progress, report = context.progress, dict[str, float]()
            experience = self.collect()
            for gradients, rates, own, weight in self.gradients(experience, progress):
                version = self.values[UPDATES]
                self.take_on((yield from context.push("agent", gradients, rates, weight)))
                report = {**own, "updates_per_push": int(self.values[UPDATES] - version)}
            self.finish(experience)
            yield report
