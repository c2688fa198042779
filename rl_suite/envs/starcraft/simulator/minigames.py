"""The three maps: where units start, what scores, and when an episode ends.

Beacons and shards appear where pysc2's map files put them.
"""

import random
from abc import ABC, abstractmethod
from typing import ClassVar

from rl_suite.envs.starcraft.batch import LOOPS_PER_SECOND, Ending
from rl_suite.envs.starcraft.observations import ENEMY, NEUTRAL, SELF
from rl_suite.envs.starcraft.simulator.field import ARENA, CENTRE, Field
from rl_suite.envs.starcraft.simulator.units import (
    BEACON,
    MARINE,
    SHARD,
    STALKER,
    ZEALOT,
    Order,
    Unit,
    UnitType,
    Verb,
)

LOOPS = 120 * LOOPS_PER_SECOND
TOP_SPEED = 1.5 * MARINE.speed
"""Of a marine that walks and is pushed as well."""


class MiniGame(Field, ABC):
    """One episode."""

    preselected: ClassVar[bool] = False
    has_enemies: ClassVar[bool] = False

    def __init__(self, rng: random.Random) -> None:
        super().__init__()
        self.rng = rng
        self.score = self.minerals = 0
        self._next_pickup = 0.0
        self.set_up()

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def referee(self, dead: list[Unit]) -> None:
        """Awards what the last game loop earned, and respawns what it used up."""

    @property
    def army(self) -> list[Unit]:
        return [unit for unit in self.fighters if unit.side == SELF]

    @property
    def ending(self) -> Ending | None:
        if not self.army:
            return Ending.DECIDED
        return Ending.OUT_OF_TIME if self.loop >= LOOPS else None

    def run(self, loops: int) -> None:
        for _ in range(min(loops, LOOPS - self.loop)):
            dead = self.tick()
            self.referee(dead)
            if dead and not self.army:
                break

    def scatter(
        self, kind: UnitType, side: int, clearance: float, margin: float = 1.0, hole: float = 0.0
    ) -> Unit:
        """A new unit at a random place.

        That is at least `clearance` from every fighter, `margin` inside the arena's edge, and
        `hole` from its centre.
        """
        x, y = ARENA.real / 2 - margin, ARENA.imag / 2 - margin
        while True:
            place = CENTRE + complex(self.rng.uniform(-x, x), self.rng.uniform(-y, y))
            is_clear = all(abs(place - unit.position) >= clearance for unit in self.fighters)
            if is_clear and abs(place - CENTRE) >= hole:
                return Unit(kind, side, place)

    def collect(self, reach: float) -> int:
        """Removes the pickups within `reach` of a fighter's centre, for a point each."""
        if self.seconds < self._next_pickup:
            return 0
        places, before = [unit.position for unit in self.fighters], len(self.pickups)
        distances = [abs(item.position - place) for place in places for item in self.pickups]
        shortfall = min(distances, default=0) - reach
        # Searching is the costliest part of a loop, and is needless until someone can have arrived.
        self._next_pickup = self.seconds + shortfall / TOP_SPEED
        if shortfall > 0:
            return 0
        for place in places:
            self.pickups = [item for item in self.pickups if abs(item.position - place) > reach]
        self.score += before - len(self.pickups)
        return before - len(self.pickups)


class MoveToBeacon(MiniGame):
    def set_up(self) -> None:
        self.fighters = [self.scatter(MARINE, SELF, 0)]
        self._place_beacon()

    def referee(self, dead: list[Unit]) -> None:
        if self.collect(BEACON.radius):
            self._place_beacon()

    def _place_beacon(self) -> None:
        self.pickups = [self.scatter(BEACON, NEUTRAL, clearance=5, margin=1.5, hole=4)]


class CollectMineralShards(MiniGame):
    def set_up(self) -> None:
        for _ in range(2):
            self.fighters.append(self.scatter(MARINE, SELF, 2 * MARINE.radius))
        self._refill()

    def referee(self, dead: list[Unit]) -> None:
        self.minerals += 100 * self.collect(SHARD.radius + MARINE.radius)
        if not self.pickups:
            self._refill()

    def _refill(self) -> None:
        self.pickups = [self.scatter(SHARD, NEUTRAL, clearance=2) for _ in range(20)]


class DefeatSingleZealot(MiniGame):
    preselected = has_enemies = True

    def set_up(self) -> None:
        self._stalker = Unit(STALKER, SELF, CENTRE)
        self._face_off()

    def referee(self, dead: list[Unit]) -> None:
        self.score += sum(-1 if unit.side == SELF else 5 for unit in dead)
        if dead and self.army:
            self._face_off()

    def _face_off(self) -> None:
        """A fresh zealot and the stalker, its wounds kept, on opposite sides."""
        across = self.rng.choice((-1, 1)) * ARENA.real / 3
        mine, theirs = (self.rng.uniform(-1, 1) * ARENA.imag / 4 for _ in range(2))
        self._stalker.position = CENTRE + complex(across, mine)
        self._stalker.give(Order(Verb.STOP))
        zealot = Unit(ZEALOT, ENEMY, CENTRE + complex(-across, theirs))
        zealot.give(Order(Verb.ATTACK, target=self._stalker))
        self.fighters = [self._stalker, zealot]


MINI_GAMES: dict[str, type[MiniGame]] = {
    game.__name__: game for game in (MoveToBeacon, CollectMineralShards, DefeatSingleZealot)
}
