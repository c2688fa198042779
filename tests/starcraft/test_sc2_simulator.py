"""The simulator's rules, through its public spaces."""

from random import Random

import numpy as np
import pytest
from starcraft_harness import call, open_env

from benchmarks.sc2_players import SCRIPTS, RandomPlayer, first_scores
from rl_suite.envs.starcraft.functions import Function as F
from rl_suite.envs.starcraft.observations import NEUTRAL
from rl_suite.envs.starcraft.simulator.field import CENTRE
from rl_suite.envs.starcraft.simulator.minigames import MINI_GAMES
from rl_suite.envs.starcraft.simulator.units import SHARD, Unit
from rl_suite.errors import Refusal
from rl_suite.specs import MASK

UNSELECTED = [0, 1, 2, 3, 4, 7]
ORDERS = [12, 13, 274, 331, 332, 333, 334, 451, 452, 453]


class Scene:
    """Fighters at chosen pixels of a 24 x 16 screen, where a pixel is one map cell."""

    def __init__(self, name, *places, **changes):
        self.env = open_env("sc2_sim", map=name, **{"screen_size": [24, 16]} | changes)
        self.env.start()
        self.game = self.env.matches[0].game
        self.units = list(self.game.fighters)
        self._corner = CENTRE - complex(11.5, 7.5)
        for unit, place in zip(self.units, places, strict=True):
            unit.position = self._corner + complex(*place)
        if self.game.pickups:
            self.game.pickups = [Unit(SHARD, NEUTRAL, self._corner + complex(22, 15))]

    def do(self, function, wait=0, **arguments):
        numbered = {
            k: v[1] * 24 + v[0] if k.startswith("screen") else v for k, v in arguments.items()
        }
        self.step = self.env.step(call(function, **numbered))
        for _ in range(wait):
            self.step = self.env.step(call(F.no_op))
        return self

    def plane(self, index, image="screen"):
        """The (x, y) of the pixels that are set."""
        return sorted((x, y) for y, x in np.argwhere(self.step.observation[image][0, ..., index]))

    mine = property(lambda self: self.plane(0))
    selected = property(lambda self: self.plane(4))
    available = property(lambda self: np.flatnonzero(self.step.observation[MASK]).tolist())


A, B = (3, 2), (10, 12)


@pytest.fixture
def marine():
    return Scene("MoveToBeacon", A).do(F.select_army)


@pytest.fixture
def pair():
    return Scene("CollectMineralShards", A, B)


@pytest.mark.parametrize(
    ("name", "random", "scripted"),
    [
        ("MoveToBeacon", (0, 3), (24.5, 27.5)),
        ("CollectMineralShards", (8, 20), (75, 110)),
        ("DefeatSingleZealot", (-1, -1), (4, 20)),
    ],
)
def test_the_baselines_scores(name, random, scripted):
    envs = [open_env("sc2_sim", 8, map=name) for _ in range(2)]
    settings = envs[0].settings
    players = RandomPlayer(settings, np.random.default_rng(0)), SCRIPTS[name](settings)
    for env, player, (low, high) in zip(envs, players, (random, scripted), strict=True):
        assert low <= first_scores(env, player).mean() <= high


def test_availability_follows_the_selection(pair):
    assert pair.do(F.no_op).available == UNSELECTED
    with pytest.raises(ValueError, match="331 is masked out"):
        pair.do(F.Move_screen)
    assert pair.do(F.select_point, screen=A).available == UNSELECTED + ORDERS
    assert pair.do(F.select_army).available == sorted([*UNSELECTED, F.select_unit, *ORDERS])


def test_clicks_select_toggle_and_miss(pair):
    assert pair.do(F.select_point, screen=B).selected == [B]
    assert pair.do(F.select_point, screen=(12, 10)).selected == [B]
    assert pair.do(F.select_point, screen=A, select_point_act=1).selected == [A, B]
    assert pair.do(F.select_point, screen=B, select_point_act=1).selected == [A]
    assert pair.do(F.select_point, screen=B, select_point_act=2).selected == [A, B]
    assert pair.do(F.select_unit, select_unit_id=2).selected == [A, B]
    assert pair.do(F.select_unit, select_unit_id=0, select_unit_act=1).selected == [B]


def test_a_box_selects_from_any_two_corners(pair):
    assert pair.do(F.select_rect, screen=(5, 0), screen2=(0, 15)).selected == [A]
    assert pair.do(F.select_rect, screen=(23, 12), screen2=B).selected == [B]
    assert pair.do(F.select_rect, screen=A, screen2=A, select_add=1).selected == [A, B]


def test_control_groups_are_set_appended_and_stolen_from(pair):
    def group(act, number):
        return pair.do(F.select_control_group, control_group_act=act, control_group_id=number)

    for place, act in ((A, 1), (B, 2)):
        pair.do(F.select_point, screen=place)
        group(act, 4)
    assert group(0, 4).selected == [A, B]
    pair.do(F.select_point, screen=A)
    group(3, 9)
    assert group(0, 4).selected == [B]
    assert group(0, 9).selected == [A]


def test_only_the_selected_unit_walks_and_at_the_games_speed(pair):
    pair.do(F.select_point, screen=A).do(F.Move_screen, screen=(20, 2), wait=7)
    assert pair.mine == [B, (12, 2)]  # 2.25 cells a second, for 4 seconds


@pytest.mark.parametrize("function", [F.Move_screen, F.Smart_screen, F.Attack_screen])
def test_x_and_y_are_not_swapped(marine, function):
    assert marine.step.observation["screen"].shape == (1, 16, 24, 7)
    assert marine.do(function, screen=(19, 5), wait=20).mine == [(19, 5)]


@pytest.mark.parametrize("function", [F.Move_minimap, F.Smart_minimap, F.Attack_minimap])
def test_orders_on_the_minimap(marine, function):
    assert marine.do(function, minimap=14 * 32 + 19, wait=20).plane(0, "minimap") == [(19, 14)]


@pytest.mark.parametrize(("queued", "passes_the_first"), [(0, False), (1, True)])
def test_a_queued_order_waits_its_turn(marine, queued, passes_the_first):
    marine.do(F.Move_screen, screen=(9, 2)).do(F.Move_screen, screen=(3, 9), queued=queued)
    path = [marine.do(F.no_op).mine[0] for _ in range(20)]
    assert ((9, 2) in path, path[-1]) == (passes_the_first, (3, 9))


@pytest.mark.parametrize("function", [F.Stop_quick, F.HoldPosition_quick])
def test_stopping(marine, function):
    assert marine.do(F.Move_screen, screen=(20, 2)).do(function, wait=5).mine == [(4, 2)]


def test_a_patrol_goes_to_and_fro(marine):
    marine.do(F.Patrol_screen, screen=(12, 2))
    assert [marine.do(F.no_op, wait=wait).mine for wait in (6, 7, 7)] == [[(12, 2)], [A], [(12, 2)]]


def test_units_stay_in_the_arena_and_out_of_each_other(pair):
    pair.do(F.select_army).do(F.Move_screen, screen=(0, 0), wait=30)
    assert pair.units[0].gap(pair.units[1]) > -0.1
    assert all(1 <= x <= 2 and y <= 1 for x, y in pair.mine)


@pytest.mark.parametrize(("height", "after"), [(24, (3, 6)), (8, (3, 2))])
def test_the_camera_moves_only_to_show_more_of_the_arena(height, after):
    scene = Scene("MoveToBeacon", A, screen_size=[24, height])
    assert scene.do(F.move_camera, minimap=0).mine == [after]
    assert scene.do(F.move_camera, minimap=1023).mine == ([after] if height == 24 else [])


def test_a_shot_takes_shields_first_and_armour_blunts_the_rest():
    duel = Scene("DefeatSingleZealot", (3, 8), (9, 8))
    zealot = duel.units[1]
    duel.do(F.Smart_screen, screen=(9, 8))
    assert (zealot.shields, zealot.health) == (37, 100)
    duel.do(F.no_op, wait=14)  # four more shots, the third of them through 11 of shield
    assert (zealot.shields, zealot.health) == (0, 100 - 1 - 12)


def test_a_selected_enemy_takes_no_orders():
    duel = Scene("DefeatSingleZealot", (3, 8), (20, 8))
    assert duel.do(F.select_point, screen=(20, 8)).available == UNSELECTED


def test_a_stalker_that_stands_dies_which_is_terminal():
    duel = Scene("DefeatSingleZealot", (3, 8), (20, 8)).do(F.no_op)
    while not duel.step.first[0]:
        duel.do(F.no_op)
    assert (duel.step.reward[0], duel.step.terminated[0], duel.step.truncated[0]) == (
        -1,
        True,
        False,
    )


def test_the_balance_of_damage_is_rewarded_in_training_and_is_no_part_of_the_score():
    duel = Scene("DefeatSingleZealot", (3, 8), (9, 8), damage_reward=0.5)
    duel.units[1].shields, duel.units[1].health = 5, 10
    rewards = [duel.do(F.no_op).step.reward[0] for _ in range(5)]
    # The first shot takes 5 shields and 13 - 5 - 1 hit points, and the next the 3 that are left.
    assert rewards == [0.5 * 12, 0, 0, 0, 5 + 0.5 * 3]
    duel.units[0].shields, duel.units[0].health, duel.units[0].ready_at = 0, 20, 120
    rewards = []
    while not duel.step.episodes:
        rewards.append(duel.do(F.no_op).step.reward[0])
    assert np.trim_zeros(rewards) == [0.5 * -14, 0, 0.5 * -6 - 1]  # two strikes of 8 - 1, twice
    assert duel.step.episodes[0].score == 5 - 1


def test_a_reward_for_damage_is_refused_where_there_is_no_enemy():
    with pytest.raises(Refusal, match="MoveToBeacon has no enemy"):
        open_env("sc2_sim", damage_reward=0.1)


@pytest.mark.parametrize(
    ("changes", "length"), [({}, 240), ({"step_mul": 100}, 20), ({"max_episode_steps": 7}, 7)]
)
def test_running_out_of_time_is_a_truncation(changes, length):
    step = Scene("MoveToBeacon", A, **changes).do(F.select_army, wait=length - 1).step
    assert (step.truncated[0], step.terminated[0], step.episodes[0].length) == (True, False, length)
    assert step.last_observation[MASK][0, F.Move_screen]
    assert not step.observation[MASK][0, F.Move_screen]


def test_shards_are_refilled_once_cleared(pair):
    pair.do(F.select_point, screen=B).do(F.Move_screen, screen=(22, 15), wait=9)
    assert (pair.game.score, len(pair.game.pickups)) == (0, 1)
    assert (pair.do(F.no_op).step.reward[0], len(pair.game.pickups)) == (1, 20)


def test_a_seed_decides_the_episode():
    first, again, other = (open_env("sc2_sim", 2, seed).start()["screen"] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any() and (first[0] != first[1]).any()


@pytest.mark.parametrize(
    ("name", "margin", "clearance", "hole"),
    [("MoveToBeacon", 1.5, 5, 4), ("CollectMineralShards", 1, 2, 0)],
)
def test_pickups_fill_the_area_that_the_real_maps_give_them(name, margin, clearance, hole):
    games = [MINI_GAMES[name](Random(seed)) for seed in range(100)]
    places, gaps = [], []
    for game in games * 3:
        places += [item.position - CENTRE for item in game.pickups]
        gaps += [abs(a.position - b.position) for a in game.pickups for b in game.fighters]
        game.fighters[0].position, game.pickups = game.pickups[0].position, game.pickups[:1]
        game.loop += 1000
        game.referee([])
    x, y = np.abs(np.real(places)).max(), np.abs(np.imag(places)).max()
    nearest = [11 - x - margin, 8 - y - margin, min(gaps) - clearance, min(np.abs(places)) - hole]
    assert all(0 <= slack < 0.3 for slack in nearest)
