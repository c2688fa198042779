"""`population.json`: every generation of a population, and its winner."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runs.files import exists, with_retries, write_json

FILE = "population.json"

Value = int | float


class Member(BaseModel):
    """One member, for one interval."""

    settings: dict[str, Value]
    parent: int
    """Whose weights it starts the interval with. Usually its own number."""
    score: float | None = None
    error: str | None = None


class Generation(BaseModel):
    steps: int
    """At which its interval ends."""
    members: list[Member]
    stage: Literal["copying", "training", "scored"] = "copying"

    def ranking(self) -> list[int]:
        """The members that have a score, best first."""
        scores = {n: each.score for n, each in enumerate(self.members) if each.score is not None}
        return sorted(scores, key=lambda number: -scores[number])


class Winner(BaseModel):
    member: int
    score: float
    """The mean of `returns`."""
    returns: list[float]
    """Of episodes that had no part in any selection."""
    seed: int


class Population(BaseModel):
    format: Literal[1] = 1
    identity: list[str]
    """What a command that resumes it must agree on."""
    generations: list[Generation]
    winner: Winner | None = None

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        members = [member for each in self.generations for member in each.members]
        sizes = {len(each.members) for each in self.generations}
        named = [each.parent for each in members] + ([self.winner.member] if self.winner else [])
        if len(sizes) != 1 or not members or not set(named) <= set(range(*sizes)):
            raise ValueError("Its generations do not have the same members")
        if any(each.settings.keys() != members[0].settings.keys() for each in members):
            raise ValueError("Its members do not have the same settings")
        return self

    @property
    def failures(self) -> int:
        return sum(bool(member.error) for each in self.generations for member in each.members)

    def ancestry(self, member: int) -> list[int]:
        """For each generation, the member that trained the weights that this one now has."""
        line = [member]
        for generation in self.generations[:0:-1]:
            line.append(generation.members[line[-1]].parent)
        return line[::-1]

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump())


def read_population(folder: Path) -> Population | None:
    if not exists(path := folder / FILE):
        return None
    try:
        return Population.model_validate_json(with_retries(path.read_bytes))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{key}: " for key in problem["loc"][-1:])
        raise Refusal(
            f"{path} is damaged, or of a later release. {where}{problem['msg']}."
        ) from None


def member_run(folder: Path, number: int) -> Run:
    return Run(folder / f"member-{number}")
