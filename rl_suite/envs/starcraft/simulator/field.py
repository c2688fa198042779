"""The arena, and how units walk, jostle and fight in it, one game loop at a time."""

from rl_suite.envs.starcraft.batch import LOOPS_PER_SECOND
from rl_suite.envs.starcraft.observations import ENEMY
from rl_suite.envs.starcraft.simulator.units import Order, Unit, Verb

MAP_SIDE = 64
CENTRE = complex(MAP_SIDE, MAP_SIDE) / 2
ARENA = complex(22, 16)
"""The width and height of the walkable ground, which lies around `CENTRE`."""

LOOP = 1 / LOOPS_PER_SECOND
SIGHT = 5.0
"""How near an enemy must come for a unit to go for it unbidden, if its weapon's range is less."""
RANGE_SLACK = 1.0
"""How far a target may slip out of range during a windup and still be hit."""
SHIELD_DELAY, SHIELD_RATE = 10.0, 2.0


def confine(point: complex, margin: complex) -> complex:
    """The nearest point at least `margin` inside the arena, or its middle where none is."""
    room, offset = ARENA / 2 - margin, point - CENTRE
    if abs(offset.real) <= room.real and abs(offset.imag) <= room.imag:
        return point
    x, y = max(room.real, 0), max(room.imag, 0)
    return CENTRE + complex(min(max(offset.real, -x), x), min(max(offset.imag, -y), y))


class Field:
    def __init__(self) -> None:
        self.loop = 0
        self.fighters: list[Unit] = []
        self.pickups: list[Unit] = []
        """Beacons and shards, of one kind on a map. They block nobody and cannot be hurt."""
        self.damage_balance = 0.0
        """The hit points and shields that enemies have lost, less those that the player has."""

    @property
    def seconds(self) -> float:
        return self.loop * LOOP

    def tick(self) -> list[Unit]:
        """Advances one game loop. Returns the units that died."""
        self.loop += 1
        for unit in self.fighters:
            self._obey(unit)
            if unit.shields < unit.kind.shields and self.seconds - unit.hurt_at > SHIELD_DELAY:
                unit.shields = min(unit.shields + SHIELD_RATE * LOOP, unit.kind.shields)
        dead = [unit for unit in self.fighters if unit.health <= 0]
        for unit in dead:
            self.fighters.remove(unit)
        return dead

    def _obey(self, unit: Unit) -> None:
        order = unit.orders[0] if unit.orders else None
        if order is None:
            if enemy := self._enemy_near(unit):
                self._attack(unit, enemy)
        elif order.verb is Verb.STOP or (order.target and order.target.health <= 0):
            unit.orders.popleft()
        elif order.verb is Verb.HOLD:
            if enemy := self._enemy_near(unit):
                self._attack(unit, enemy, chase=False)
        elif order.verb is not Verb.MOVE and (enemy := order.target or self._enemy_near(unit)):
            self._attack(unit, enemy)
        elif order.target:
            if unit.gap(order.target) > unit.kind.speed * LOOP:
                self._walk(unit, order.target.position)
        else:
            self._travel(unit, order)

    def _travel(self, unit: Unit, order: Order) -> None:
        if order.origin is None:
            order.origin = unit.position
            order.point = confine(order.point, unit.margin)
        if self._walk(unit, order.point):
            unit.orders.popleft()
            if order.verb is Verb.PATROL and not unit.orders:
                unit.orders.append(Order(Verb.PATROL, order.origin, origin=order.point))

    def _enemy_near(self, unit: Unit) -> Unit | None:
        enemies = [other for other in self.fighters if other.side != unit.side]
        if not (enemies and unit.kind.weapon):
            return None
        nearest = min(enemies, key=unit.gap)
        return nearest if unit.gap(nearest) <= max(SIGHT, unit.kind.weapon.range) else None

    def _attack(self, unit: Unit, target: Unit, chase: bool = True) -> None:
        weapon = unit.kind.weapon
        assert weapon is not None
        if unit.gap(target) > weapon.range + (RANGE_SLACK if unit.aimed else 0):
            unit.aimed = 0.0
            if chase:
                self._walk(unit, target.position)
        elif self.seconds >= unit.ready_at:
            unit.aimed += LOOP
            if unit.aimed >= weapon.windup:
                for _ in range(weapon.strikes):
                    lost = target.suffer(weapon.damage, self.seconds)
                    self.damage_balance += lost if target.side == ENEMY else -lost
                unit.ready_at = self.seconds + weapon.period - unit.aimed
                unit.aimed = 0.0

    def _walk(self, unit: Unit, goal: complex) -> bool:
        """One stride. True once the unit is at the goal, or as near as another unit lets it."""
        way, stride = goal - unit.position, unit.kind.speed * LOOP
        distance = abs(way)
        arrived = distance <= stride
        unit.position = goal if arrived else unit.position + way * (stride / distance)
        for other in self.fighters:
            if other is not unit and (gap := unit.gap(other)) < 0:
                _separate(unit, other, -gap)
                arrived |= distance <= unit.kind.radius + other.kind.radius
        return arrived


def _separate(walker: Unit, other: Unit, overlap: float) -> None:
    """A friend gives way by half unless it holds its position. An enemy never does."""
    apart = (walker.position - other.position) or 1
    push = apart / abs(apart) * overlap
    holds = bool(other.orders) and other.orders[0].verb is Verb.HOLD
    share = 0.5 if other.side == walker.side and not holds else 0.0
    walker.position = confine(walker.position + (1 - share) * push, walker.margin)
    other.position = confine(other.position - share * push, other.margin)
