"""The player's interface: the camera, the selection, and what each function does with them."""

from collections.abc import Iterable, Sequence

from rl_suite.envs.starcraft.functions import Command, Function
from rl_suite.envs.starcraft.observations import ENEMY, SELF
from rl_suite.envs.starcraft.simulator.field import CENTRE
from rl_suite.envs.starcraft.simulator.minigames import MiniGame
from rl_suite.envs.starcraft.simulator.units import Order, Unit, Verb
from rl_suite.envs.starcraft.simulator.view import Grid

MAX_QUEUE = 32

_ALWAYS = [function for function in Function if function < Function.select_unit]
_ORDERS = {
    Function.Attack_screen: Verb.ATTACK,
    Function.Attack_minimap: Verb.ATTACK,
    Function.Move_screen: Verb.MOVE,
    Function.Move_minimap: Verb.MOVE,
    Function.Smart_screen: Verb.MOVE,
    Function.Smart_minimap: Verb.MOVE,
    Function.Patrol_screen: Verb.PATROL,
    Function.Patrol_minimap: Verb.PATROL,
    Function.HoldPosition_quick: Verb.HOLD,
    Function.Stop_quick: Verb.STOP,
}


class Controls:
    def __init__(self, game: MiniGame, screen: Sequence[int], minimap: Sequence[int]) -> None:
        self.game = game
        self.screen = Grid.screen(screen[0], screen[1], CENTRE)
        self.minimap = Grid.minimap(*minimap)
        self._selected = set(game.army if game.preselected else ())
        self._groups: list[set[Unit]] = [set() for _ in range(10)]

    @property
    def selection(self) -> list[Unit]:
        """The player's own living units, or else one enemy, which takes no orders."""
        return [unit for unit in self.game.fighters if unit in self._selected]

    @property
    def commanded(self) -> list[Unit]:
        return [unit for unit in self.selection if unit.side == SELF]

    def available(self) -> list[int]:
        functions: list[int] = [*_ALWAYS]
        commanded = self.commanded
        if len(commanded) > 1:
            functions.append(Function.select_unit)
        if self.game.army:
            functions.append(Function.select_army)
        if commanded:
            functions += _ORDERS
        return functions

    def execute(self, command: Command) -> None:
        function = Function(command.function)
        match function, command.arguments:
            case Function.move_camera, [point]:
                width, height, *_ = self.screen
                self.screen = Grid.screen(width, height, self.minimap.point(*point))
            case Function.select_point, [[act], point]:
                self._click(act, point)
            case Function.select_rect, [[add], corner, opposite]:
                self._select(self._army_within(corner, opposite), add)
            case Function.select_control_group, [[act], [number]]:
                self._use_group(act, number)
            case Function.select_unit, [[act], [index]]:
                self._click_portrait(act, index)
            case Function.select_army, [[add]]:
                self._select(self.game.army, add)
            case _, [[queued], *points]:
                self._order(function, bool(queued), *points)

    def _select(self, units: Iterable[Unit], add: int = False) -> None:
        """As in the game, selecting nothing keeps the selection."""
        if chosen := set(units):
            self._selected = chosen.union(self.commanded if add else ())

    def _click(self, act: int, point: list[int]) -> None:
        """The acts are: select, toggle, select all of the type, add all of the type."""
        unit = self._fighter_at(point)
        if unit is None:
            return
        add, whole_type = act % 2, act >= 2
        if unit.side != SELF:
            if not add:
                self._select([unit])
        elif whole_type:
            visible = filter(self.screen.covered, self.game.army)
            self._select((other for other in visible if other.kind is unit.kind), add)
        elif add and unit in self._selected:
            self._selected.remove(unit)
        else:
            self._select([unit], add)

    def _click_portrait(self, act: int, index: int) -> None:
        """The acts are: select, deselect, select all of the type, deselect all of the type."""
        panel = self.selection
        if index < len(panel):
            alike = {unit for unit in panel if unit.kind is panel[index].kind}
            chosen = alike if act >= 2 else {panel[index]}
            self._selected = self._selected - chosen if act % 2 else chosen

    def _use_group(self, act: int, number: int) -> None:
        """The acts are: recall, set, append, and the last two again, stealing from other groups."""
        units = set(self.commanded)
        if act == 0:
            self._select(self._groups[number].intersection(self.game.army))
        elif units:
            if act >= 3:
                self._groups = [group - units for group in self._groups]
            self._groups[number] = units if act % 2 else units | self._groups[number]

    def _order(self, function: Function, queued: bool, point: list[int] | None = None) -> None:
        verb, goal, target = _ORDERS[function], 0j, None
        if point and function.name.endswith("_minimap"):
            goal = self.minimap.point(*point)
        elif point:
            goal = self.screen.point(*point)
            target = None if verb is Verb.PATROL else self._fighter_at(point)
        if function is Function.Smart_screen and target and target.side == ENEMY:
            verb = Verb.ATTACK
        for unit in self.commanded:
            if not queued or len(unit.orders) < MAX_QUEUE:
                unit.give(Order(verb, goal, None if target is unit else target), queued)

    def _fighter_at(self, point: list[int]) -> Unit | None:
        pixel = point[1] * self.screen.width + point[0]
        under = [unit for unit in self.game.fighters if pixel in self.screen.covered(unit)]
        return under[-1] if under else None

    def _army_within(self, corner: list[int], opposite: list[int]) -> Iterable[Unit]:
        (left, right), (top, bottom) = map(sorted, zip(corner, opposite, strict=True))
        for unit in self.game.army:
            pixels = (divmod(pixel, self.screen.width) for pixel in self.screen.covered(unit))
            if any(left <= x <= right and top <= y <= bottom for y, x in pixels):
                yield unit
