"""The action space: pysc2's functions and their arguments, known here without importing it."""

from enum import IntEnum
from typing import NamedTuple

from rl_suite.schemas.starcraft import StarCraftSettings
from rl_suite.specs import Argument, Call


class Function(IntEnum):
    """The functions that the simulated maps ever offer, by pysc2's names and numbers."""

    no_op = 0
    move_camera = 1
    select_point = 2
    select_rect = 3
    select_control_group = 4
    select_unit = 5
    select_army = 7
    Attack_screen = 12
    Attack_minimap = 13
    HoldPosition_quick = 274
    Move_screen = 331
    Move_minimap = 332
    Patrol_screen = 333
    Patrol_minimap = 334
    Smart_screen = 451
    Smart_minimap = 452
    Stop_quick = 453


class Command(NamedTuple):
    """A function with only the arguments that it uses, each as [choice] or [x, y]."""

    function: int
    arguments: list[list[int]]


_POINTS = {"screen": "screen", "minimap": "minimap", "screen2": "screen"}
_CHOICES = {
    "queued": 2,
    "control_group_act": 5,
    "control_group_id": 10,
    "select_point_act": 4,
    "select_add": 2,
    "select_unit_act": 4,
    "select_unit_id": 500,
    "select_worker": 4,
    "build_queue_id": 10,
    "unload_id": 500,
}
ARGUMENT_NAMES = (*_POINTS, *_CHOICES)

_INTERFACE = (
    (),
    ("minimap",),
    ("select_point_act", "screen"),
    ("select_add", "screen", "screen2"),
    ("control_group_act", "control_group_id"),
    ("select_unit_act", "select_unit_id"),
    ("select_worker",),
    ("select_add",),
    ("select_add",),
    (),
    ("unload_id",),
    ("build_queue_id",),
)
"""The arguments of the first functions, which select units and move the camera."""

_ABILITIES = (
    "smsmsmssmqqqqqqqqqqqqqqqqqqsssssssssssssssssssssssqassqssssqsqsqsqssssssssssssssqsqsqsqs"
    "sssqqqqqqqqqqqqqqqaqaqqaqqaqqaqaqaqqaqqaqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqssssssssssas"
    "sssqsssssqsasqassssssssqsssssssssasasaqsqsssssqqqqqsssssqsasqqqqqqqqqqqqqqqqsssssqqqqqqs"
    "sssssqqqqqqsssssssqqqqqqqqqqqsqqqqqqqqsssqqqqqqqqqqqqqqsmsmsmsmsmsmsmsmsmsmqqqqqqqqqqqqq"
    "qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqs"
    "mqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqssssssqqqqqsmsmsmsmsssssssassaqqqqq"
    "qqmmmmqmsmmmmmmsmaqqasmsmsmsmqqqq"
)
"""A letter for each later function: how its name ends, _screen, _minimap, _quick or _autocast."""

_BY_LETTER = {"s": ("queued", "screen"), "m": ("queued", "minimap"), "q": ("queued",), "a": ()}

USES = tuple(
    tuple(map(ARGUMENT_NAMES.index, names))
    for names in (*_INTERFACE, *(_BY_LETTER[letter] for letter in _ABILITIES))
)


def call_space(settings: StarCraftSettings) -> Call:
    sizes = {"screen": settings.screen_size, "minimap": settings.minimap_size}
    points = (Argument(name, tuple(sizes[image][::-1]), image) for name, image in _POINTS.items())
    counts = _CHOICES if settings.queued_orders else _CHOICES | {"queued": 1}
    choices = (Argument(name, (count,)) for name, count in counts.items())
    return Call((*points, *choices), USES)


def decode(space: Call, action: list[int]) -> Command:
    function, *choices = action
    arguments = []
    for index in space.uses[function]:
        argument, choice = space.arguments[index], choices[index]
        width = argument.shape[-1]
        arguments.append([choice % width, choice // width] if argument.image else [choice])
    return Command(function, arguments)
