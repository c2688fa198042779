"""Population-based training: a sweep whose jobs train an interval at a time.

Each generation is copied, trained and scored. `population.json` says which of those is next, and
each can be repeated from its start, so the same command resumes after any kill.
"""

import math
import os
import shlex
import time
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from omegaconf import DictConfig, OmegaConf

from rl_suite.config.overrides import as_dict, key_of, parse, written
from rl_suite.config.plan import plan
from rl_suite.control.judging import GameOptions, judge
from rl_suite.control.loading import StoredAgent
from rl_suite.envs.making import is_atari
from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.locking import take_lock
from rl_suite.runs.migration import migrate_command
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.schemas.envs import AtariSettings
from rl_suite.schemas.population import PopulationSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import flatten, validate_section
from rl_suite.sweeps.inheritance import inherit, release_checkpoints
from rl_suite.sweeps.job import naming_overrides
from rl_suite.sweeps.lineage import (
    Generation,
    Member,
    Population,
    Winner,
    member_run,
    read_population,
)
from rl_suite.sweeps.multirun import SweepLauncher
from rl_suite.sweeps.search_space import as_overrides, require_adjustable, split_space
from rl_suite.sweeps.selection import exploit_and_explore, initial_members

ATARI_INTERVAL, INTERVALS = 500_000, 5
SEEDS = 1000
"""Of each population: one for each member, and the last for the winner's episodes."""
POLL_SECONDS = 10
"""Between looks at members that an earlier command left running, or in a queue."""

_SET_HERE = ("seed", "total_steps", "schedule_steps")
_FREE = (
    *("cluster", "checkpoint.", "device", "verbose", "tensorboard"),
    *("eval.video", "eval.episodes", "eval.every_steps", "eval.at_start"),
)
"""What a command that resumes may change."""


class PopulationTrainer:
    """Making one checks everything, and writes nothing."""

    def __init__(self, hydra: DictConfig, arguments: list[str], launcher: SweepLauncher) -> None:
        own: Any = OmegaConf.to_container(hydra.sweeper, resolve=True)
        del own["_target_"]
        self._rules = validate_section(PopulationSettings, own, "hydra.sweeper")
        self._launcher = launcher
        self._folder = Path(os.path.expanduser(hydra.sweep.dir)).absolute()
        params = [f"{key}={value}" for key, value in (self._rules.params or {}).items()]
        self._space, given = split_space([*params, *arguments])
        self._fixed = [word for word in given if key_of(word) not in _SET_HERE]
        for end in (0, 1):
            corner = as_overrides({key: line.ends[end] for key, line in self._space.items()})
            self._config = plan([*given, *corner], launcher.composer, elsewhere=True).config
            require_adjustable(self._space, self._config)
        _require_fit(self._config, hydra)
        if self._has_a_core_each(hydra) and not any(w.startswith("cluster") for w in self._fixed):
            self._fixed.append("cluster=single")  # several processes would gain nothing on one
        assert self._config.total_steps
        self._total = self._config.total_steps

    def _has_a_core_each(self, hydra: DictConfig) -> bool:
        is_plain = self._config.cluster.name == "local" and "n_jobs" in hydra.launcher
        slots = min(hydra.launcher.get("n_jobs") or math.inf, self._rules.members)
        return is_plain and usable_cores() < 2 * slots

    def run(self) -> None:
        if self._config.dry_run:
            (first,) = self._new_population().generations
            print(f"A dry run. The first interval would end at step {first.steps:,}, with:")
            for number, member in enumerate(first.members):
                print(f"  {self._run(number).path.name}  {_described(member)}")
            return
        population = self._stored() or self._new_population()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = take_lock(self._folder / ".lock")
        except filelock.Timeout:
            raise Refusal(f"{self._folder} is in use by another population.") from None
        except OSError as error:
            raise Refusal(f"Cannot write to {self._folder}: {error.strerror}.") from None
        with lock:
            population = self._stored() or population
            population.save(self._folder)
            again = shlex.quote(f"hydra.sweep.dir={Run(self._folder)}")
            print(f"The same command with {again} resumes this population.")
            while self._advance(population):
                population.save(self._folder)
        self._conclude(population)

    def _advance(self, population: Population) -> bool:
        """Does the next thing. False if nothing is left."""
        generations, last = population.generations, population.generations[-1]
        if last.stage == "copying":
            self._copy(population)
            last.stage = "training"
        elif last.stage == "training":
            self._train(last, len(generations))
            last.stage = "scored"
        elif last.steps < self._total:
            generations.append(self._after(last, len(generations)))
            population.winner = None
        elif not population.winner or len(population.winner.returns) != self._rules.final_episodes:
            population.winner = self._score_afresh(last.ranking()[0])
        else:
            return False
        return True

    def _after(self, last: Generation, count: int) -> Generation:
        """A follower that took no step would keep the score of the weights that it lost."""
        reached = max(self._run(number).env_steps for number in last.ranking())
        steps = min(max(self._next_end(last.steps), reached + 1), self._total)
        rules = self._rules if steps > reached else self._rules.model_copy(update={"replace": 0})
        rng = np.random.default_rng([self._config.seed, count])
        return Generation(steps=steps, members=exploit_and_explore(last, self._space, rules, rng))

    def _new_population(self) -> Population:
        rng = np.random.default_rng([self._config.seed, 0])
        members = initial_members(self._space, self._rules.members, rng)
        first = Generation(steps=self._next_end(0), members=members)
        if first.steps == self._total and self._rules.replace:
            raise Refusal(
                f"The first interval would take all {self._total:,} steps, so no member would be "
                "replaced. Raise total_steps, or lower hydra.sweeper.interval."
            )
        if taken := [run for n in range(len(members)) if (run := self._run(n)).exists()]:
            raise Refusal(f"{taken[0]} is a run, but of no population. Choose another sweep.dir.")
        return Population(identity=self._identity(), generations=[first])

    def _stored(self) -> Population | None:
        if not (population := read_population(self._folder)):
            return None
        if differing := set(migrate_command(population.identity)) ^ set(self._identity()):
            raise Refusal(
                f"{self._folder} holds another population, which differs in "
                f"{', '.join(sorted(set(map(key_of, differing))))}. Choose another hydra.sweep.dir."
            )
        for member in population.generations[-1].members:
            values = member.settings
            if values.keys() != self._space.keys() or not all(
                line.holds(values[key]) for key, line in self._space.items()
            ):
                raise Refusal(f"{self._folder} has a member whose settings are out of range.")
        return population

    def _identity(self) -> list[str]:
        """The words that say what is learned, or how members are judged."""
        words = naming_overrides(self._fixed)
        return [
            *(word for word in words if not word.startswith(_FREE)),
            *(f"{key}={list(line)}" for key, line in sorted(self._space.items())),
            f"seed={self._config.seed}",
            f"hydra.sweeper.members={self._rules.members}",
        ]

    def _next_end(self, steps: int) -> int:
        env = self._config.env
        is_slow = isinstance(env, AtariSettings) or is_atari(getattr(env, "id", None) or "")
        usual = ATARI_INTERVAL if is_slow else math.ceil(self._total / INTERVALS)
        return min(steps + (self._rules.interval or usual), self._total)

    def _copy(self, population: Population) -> None:
        for number, member in enumerate(population.generations[-1].members):
            release_checkpoints(self._run(number))
            if member.parent != number:
                before, child = population.generations[-2].members, self._run(number)
                changes = self._changes(before[member.parent], member)
                changes |= {"seed": self._seed(number), "run_dir": str(child.path)}
                parent, has_failed = self._run(member.parent), before[number].score is None
                inherit(child, parent, changes, has_failed, self._launcher.trust)
                print(f"{child.path.name} follows {parent.path.name}, with {_described(member)}")

    def _changes(self, parent: Member, child: Member) -> dict[str, Any]:
        """Those of the config, which has more if other keys refer to the varied ones."""
        old, new = (
            flatten(self._launcher.composer.compose([*self._fixed, *as_overrides(each.settings)]))
            for each in (parent, child)
        )
        return as_dict(parse(f"{key}={written(new[key])}" for key in new if new[key] != old[key]))

    def _train(self, generation: Generation, count: int) -> None:
        budget = (generation.steps, self._config.schedule_steps or self._total)
        left = {self._run(n).path.name: n for n in range(len(generation.members))}
        while left:
            batch = [
                [
                    *self._fixed,
                    *as_overrides(generation.members[n].settings),
                    *map("{}={}".format, _SET_HERE, (self._seed(n), *budget)),
                    f"hydra.sweep.subdir={name}",
                ]
                for name, n in left.items()
            ]
            first = (count - 1) * len(generation.members)
            for name, outcome in self._launcher.outcomes(batch, first).items():
                member = generation.members[left.pop(name)]
                if isinstance(outcome, BaseException):
                    member.error = str(outcome) or repr(outcome)
                else:
                    member.score = outcome
            time.sleep(POLL_SECONDS * bool(left))
        if not generation.ranking():
            raise RunError(f"Every member failed. The first: {generation.members[0].error}")
        print(f"\nGeneration {count}, at step {generation.steps:,}:")
        for number, member in enumerate(generation.members):
            result = "failed" if member.score is None else f"{member.score:,.2f}"
            print(f"  {self._run(number).path.name:<11}{result:>10}  {_described(member)}")

    def _score_afresh(self, number: int) -> Winner:
        seed, episodes = self._seed(SEEDS - 1), self._rules.final_episodes
        trust, run = self._launcher.trust, self._run(number)
        own = {"episodes": episodes}
        agent = StoredAgent.load(
            run, policy=None, seed=seed, step=None, best=False, trust=trust, evaluation=own
        )
        found = judge(agent, None, GameOptions(episodes, trust=trust), alone=False)
        return Winner(
            member=number, score=found["mean_return"], returns=found["returns"], seed=seed
        )

    def _conclude(self, population: Population) -> None:
        winner = population.winner
        assert winner
        print(
            f"\nThe winner is {self._run(winner.member)}. It scores {winner.score:,.2f} +- "
            f"{np.std(winner.returns):,.2f} over {len(winner.returns)} fresh episodes."
        )
        if population.failures:
            print(f"Failures of members: {population.failures}. population.json has their causes.")

    def _run(self, number: int) -> Run:
        return member_run(self._folder, number)

    def _seed(self, number: int) -> int:
        return (self._config.seed * SEEDS + number) % 2**32


def _require_fit(config: Config, hydra: DictConfig) -> None:
    for key in ("total_episodes", "max_seconds", "stop_at_score"):
        if getattr(config, key) is not None:
            raise Refusal(f"Members are compared at equal steps, so use total_steps, not {key}.")
    if caveat := config.algo.score_caveat():
        raise Refusal(f"Members could not be ranked. {caveat}")
    if hydra.launcher.get("detach"):
        raise Refusal("A population needs its members' scores, so it cannot detach.")
    if "job_directory" not in str(OmegaConf.to_container(hydra.sweep)):
        raise Refusal("Members are named member-0 and so on, so leave hydra.sweep.subdir out.")


def _described(member: Member) -> str:
    return " ".join(as_overrides(member.settings))
