"""A process's copies of the shared moments, which travel with calls that it makes anyway."""

from collections.abc import Mapping, Sequence

from rl_suite.data.moments import Moments
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.connection import Riders
from rl_suite.specs import Arrays
from rl_suite.training.shared import SharedMoments, SharedState

LONGEST_DEFERRED = 1024
"""Images are added to seldom, and each new mix of operations in a call costs a server a set-up."""


class Statistics:
    """Unless it `defers`, every addition is sent at once, so a run in one process is exact."""

    def __init__(self, declared: SharedState, defers: bool) -> None:
        parts = {name: part for name, part in declared.items() if isinstance(part, SharedMoments)}
        self.names, self._defers = parts.keys(), defers
        self.of_the_policy = [name for name, part in parts.items() if part.inherited]
        self.known: dict[str, Moments] = {}
        """The server's as it last gave them, with what this process has added since."""
        self.fresh: set[str] = set()
        """Those that came with the latest call, and have not been read since."""
        self._unsent: dict[str, Moments] = {}

    def add(self, name: str, batch: Moments) -> bool:
        """Whether `known` has it too. If not, that takes a call."""
        self._unsent[name] = self._unsent[name].merged(batch) if name in self._unsent else batch
        if is_deferred := self._defers and batch.mean.size <= LONGEST_DEFERRED:
            self.known[name] = self.known[name].merged(batch)
        return is_deferred

    def send(self, wanted: Sequence[str]) -> Riders:
        """What the next call is to carry."""
        unsent, self._unsent = self._unsent, {}
        reads: Riders = {(Op.MOMENTS, name): {} for name in wanted if name not in unsent}
        return {**reads, **{(Op.OBSERVE, name): each._asdict() for name, each in unsent.items()}}

    def receive(self, answers: Mapping[str, Arrays]) -> None:
        self.known |= {name: Moments(**values) for name, values in answers.items()}
        self.fresh = set(answers)
