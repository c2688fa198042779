"""The units and their orders. Distances are in map cells, and times in game seconds."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Weapon:
    damage: int
    strikes: int
    range: float
    """Between the edges of the two units."""
    period: float
    windup: float
    """How long the unit must stand before the blow lands."""


@dataclass(frozen=True)
class UnitType:
    id: int
    radius: float
    speed: float = 0.0
    health: int = 0
    shields: int = 0
    armor: int = 0
    supply: int = 0
    weapon: Weapon | None = None


MARINE = UnitType(48, 0.375, speed=2.25, health=45, supply=1, weapon=Weapon(6, 1, 5, 0.86, 0.05))
ZEALOT = UnitType(
    73, 0.5, 2.25, health=100, shields=50, armor=1, supply=2, weapon=Weapon(8, 2, 0.1, 1.2, 0.17)
)
STALKER = UnitType(
    74, 0.625, 2.95, health=80, shields=80, armor=1, supply=2, weapon=Weapon(13, 1, 6, 1.87, 0.17)
)
BEACON = UnitType(317, 1.25)
SHARD = UnitType(1680, 0.5)


class Verb(Enum):
    MOVE = auto()
    ATTACK = auto()
    PATROL = auto()
    HOLD = auto()
    STOP = auto()


@dataclass
class Order:
    verb: Verb
    point: complex = 0j
    target: Unit | None = None
    """The unit to attack or follow, in place of the point."""
    origin: complex | None = None
    """Where a patrol began, and so turns back to."""


class Unit:
    def __init__(self, kind: UnitType, side: int, position: complex) -> None:
        self.kind = kind
        self.side = side
        """Its class in `player_relative`."""
        self.position = position
        self.margin = complex(kind.radius, kind.radius)
        """How near its centre can come to a wall, each way."""
        self.health: float = kind.health
        self.shields: float = kind.shields
        self.orders: deque[Order] = deque()
        self.aimed = 0.0
        """How far into its windup it is."""
        self.ready_at = 0.0
        self.hurt_at = 0.0

    def gap(self, other: Unit) -> float:
        """The distance between their edges, negative if they overlap."""
        return abs(other.position - self.position) - self.kind.radius - other.kind.radius

    def give(self, order: Order, queued: bool = False) -> None:
        if not queued:
            self.orders.clear()
            self.aimed = 0.0
        self.orders.append(order)

    def suffer(self, damage: float, now: float) -> float:
        """Shields go first, and armour lessens only what gets through them. Returns the loss."""
        absorbed = min(damage, self.shields)
        wound = max(damage - absorbed - self.kind.armor, 0.5) if damage > absorbed else 0
        wound = min(wound, self.health)
        self.shields -= absorbed
        self.health -= wound
        self.hurt_at = now
        return absorbed + wound
