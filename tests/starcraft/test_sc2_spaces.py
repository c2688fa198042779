"""The spaces and the preprocessing, checked by hand and against pysc2."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from starcraft_harness import call, open_env, settings_for

from rl_suite.envs.starcraft import observations
from rl_suite.envs.starcraft.compatibility import mend_pysc2
from rl_suite.envs.starcraft.functions import Function, call_space, decode
from rl_suite.envs.starcraft.observations import LAYERS, Frame, FrameEncoder, code_book
from rl_suite.errors import Refusal
from rl_suite.specs import MASK, VECTOR

RECORDED = Path(__file__).parents[3] / "shared" / "data" / "sc2-observation.pbtxt.gz"


@pytest.fixture
def pysc2():
    package = pytest.importorskip("pysc2", reason="the sc2 extra is not installed")
    mend_pysc2()
    return package.lib


def test_the_functions_and_arguments_are_pysc2s(pysc2):
    space = call_space(settings_for("sc2_sim"))
    functions, types = pysc2.actions.FUNCTIONS, pysc2.actions.TYPES
    assert space.uses == tuple(tuple(kind.id for kind in f.args) for f in functions)
    assert [(a.name, (0, 0) if a.image else a.shape) for a in space.arguments] == [
        (kind.name, kind.sizes) for kind in types
    ]
    assert [functions[f.name].id for f in Function] == list(Function)


def test_the_layers_are_pysc2s(pysc2):
    features = pysc2.features
    ours = {"CATEGORICAL": observations.CATEGORICAL, "SCALAR": observations.SCALAR}
    theirs = {"screen": features.SCREEN_FEATURES, "minimap": features.MINIMAP_FEATURES}
    for image, layers in theirs.items():
        assert {layer.name for layer in layers} == LAYERS[image]
        assert all(ours[layer.type.name][layer.name] == layer.scale for layer in layers)
    assert tuple(field.name for field in features.Player) == observations.PLAYER_FIELDS


def test_points_are_numbered_along_rows_and_given_as_x_then_y():
    space = call_space(settings_for("sc2_sim", screen_size=[40, 24], minimap_size=[10, 20]))
    assert [argument.shape for argument in space.arguments[:3]] == [(24, 40), (20, 10), (24, 40)]
    box = call(Function.select_rect, select_add=1, screen=2 * 40 + 39, screen2=23 * 40, minimap=7)
    assert decode(space, box["call"][0].tolist()).arguments == [[1], [39, 2], [0, 23]]
    camera = call(Function.move_camera, minimap=19 * 10 + 3, screen=5)
    assert decode(space, camera["call"][0].tolist()).arguments == [[3, 19]]


@pytest.mark.parametrize("option", ["sc2", "sc2_sim"])
def test_without_queued_orders_that_argument_has_one_value_which_means_now(option):
    usual = call_space(settings_for(option))
    space = call_space(settings_for(option, queued_orders=False))
    changed = [each for each in space.arguments if each not in usual.arguments]
    assert [(each.name, each.size) for each in changed] == [("queued", 1)]
    move = call(Function.Move_screen, screen=33)
    assert decode(space, move["call"][0].tolist()).arguments == [[0], [1, 1]]


def test_without_minimap_actions_just_those_are_masked_and_refused():
    usual, limited = (
        open_env("sc2_sim", map="DefeatSingleZealot", minimap_actions=on) for on in (True, False)
    )
    differing = np.flatnonzero(usual.start()[MASK] != limited.start()[MASK])
    assert {Function(each).name for each in differing} == {
        "move_camera",
        *(f"{verb}_minimap" for verb in ("Attack", "Move", "Patrol", "Smart")),
    }
    with pytest.raises(ValueError, match=r"332 is masked out\. Available now: \[0, 2, "):
        limited.step(call(Function.Move_minimap))


def test_the_game_refuses_a_reward_for_damage():
    with pytest.raises(Refusal, match=r"env\.damage_reward.*Only the simulator"):
        settings_for("sc2", damage_reward=0.1)


def test_layers_become_planes_by_hand():
    layers = ["player_relative", "unit_density", "unit_type"]
    encoder = FrameEncoder(
        settings_for("sc2_sim", screen_size=[9, 8], minimap_size=8, screen_layers=layers)
    )
    screen = np.zeros((3, 8, 9), int)
    screen[:, 2, 8] = [3, 3, 5]
    screen[1, 0, 0] = 500
    frame = Frame(screen, np.zeros((2, 8, 8), int), [200] + [0] * 10, [0, 7])
    seen = {name: batch[0] for name, batch in encoder.encode([frame]).items()}
    assert seen["screen"][2, 8].tolist() == [0, 0, 1, 0, 0.5, 1, 0, 1] + [0] * 8
    assert seen["screen"][0, 0, 4] == 1
    assert np.count_nonzero(seen["screen"]) == 5
    assert seen[VECTOR].tolist() == [1] + [0] * 10
    assert np.flatnonzero(seen[MASK]).tolist() == [0, 7]


def test_every_unit_type_has_a_code_of_its_own():
    book = code_book("unit_type")
    assert len(np.unique(book, axis=0)) == len(book) >= observations.CATEGORICAL["unit_type"]


@pytest.mark.skipif(not RECORDED.exists(), reason="../shared/data has no recorded observation")
def test_an_observation_recorded_from_the_real_game(pysc2):
    from google.protobuf import text_format
    from s2clientprotocol.sc2api_pb2 import ResponseObservation

    recorded = text_format.Parse(gzip.decompress(RECORDED.read_bytes()), ResponseObservation())
    interface = pysc2.features.parse_agent_interface_format(128, 128)
    raw = pysc2.features.Features(interface).transform_obs(recorded)
    first = ["player_relative", "unit_type"]
    layers = {f"{image}_layers": first + sorted(LAYERS[image] - {*first}) for image in LAYERS}
    settings = settings_for("sc2_sim", screen_size=128, minimap_size=128, **layers)
    encoder = FrameEncoder(settings)
    batch = encoder.encode([Frame.from_pysc2(raw, settings)])
    seen = {name: array[0] for name, array in batch.items()}

    for name, part in encoder.spec.items():
        assert (seen[name].shape, seen[name].dtype) == (part.shape, part.dtype)
        assert 0 <= seen[name].min() < seen[name].max() <= 1
    rocks = seen["screen"][..., 2] == 1
    assert rocks.sum() == 2298
    np.testing.assert_array_equal(rocks, raw["feature_screen"]["player_relative"] == 3)
    assert set(seen["screen"][rocks, 4:15] @ 2 ** np.arange(11)) == {641}
    assert seen["minimap"][..., :4].sum() == 241
    assert 201 ** seen[VECTOR][:5] - 1 == pytest.approx([1, 125, 0, 15, 23], abs=0.01)
    assert np.flatnonzero(seen[MASK]).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"map": "DefeatRoaches"}, "no map 'DefeatRoaches'.*env=sc2"),
        ({"screen_layers": ["selectd"]}, "env.screen_layers.*Did you mean selected"),
        ({"minimap_layers": ["unit_hit_points"]}, "env.minimap_layers has no layer"),
        ({"screen_layers": []}, "env.screen_layers cannot be"),
        ({"screen_size": [32, 32, 3]}, r"env.screen_size.*\[width, height\]"),
        ({"minimap_size": 4}, "env.minimap_size.*8 to 256"),
    ],
)
def test_bad_settings_are_refused(changes, says):
    with pytest.raises(Refusal, match=says):
        open_env("sc2_sim", **changes)
