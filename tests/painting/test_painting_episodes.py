import numpy as np
import pytest
from easel import act, cell, distinct, first_targets, painting, settings_for
from PIL import Image

from rl_suite.config.compose import Composer
from rl_suite.envs.base import describe_env
from rl_suite.errors import Refusal
from rl_suite.specs import VECTOR, Argument


def names(env):
    return [argument.name for argument in env.spec.action["stroke"].arguments]


def test_the_arguments_follow_the_options():
    call = painting("mnist").spec.action["stroke"]
    assert call.arguments[:2] == (
        Argument("end", (32, 32), "canvas"),
        Argument("control", (32, 32), "canvas"),
    )
    assert call.sizes == (2, 1024, 1024, 2, 3)
    assert call.uses == ((0,), (0, 1, 2, 3))
    plain = painting("mnist", jumps=False, curves=False, pressures=1.0, brush_sizes=[0.1], grid=8)
    assert (plain.actions.call.sizes, plain.actions.call.uses) == ((1, 64), ((0,),))
    assert names(painting("images")) == ["end", "control", "pressure", "size", "grey"]
    assert names(painting("shapes", colour=True)) == ["end", "size", "red", "green", "blue"]
    assert painting("shapes").actions.call.uses == ((), (0, 1), (0, 1))


@pytest.mark.parametrize("name", ["shapes", "mnist"])
def test_evaluation_samples_held_out_targets(name):
    values = Composer().compose([f"env=paint_{name}"])
    assert not values["env"]["held_out"]
    assert (values["eval"]["policy"], values["eval"]["env"]) == ("sample", {"held_out": True})


def test_a_jump_moves_the_pen_and_a_draw_starts_from_it():
    env = painting("mnist", curves=False, pressures=1.0, brush_sizes=4 / 64, strokes=4)
    assert env.start()[VECTOR].tolist() == [[0, 0, 1]]
    jumped = act(env, 0, cell(4, 10)).observation
    assert jumped[VECTOR].tolist() == [[9 / 32 - 1, 21 / 32 - 1, 0.75]]
    assert not jumped["canvas"].any()
    canvas = act(env, 1, cell(24, 10)).observation["canvas"][0, ..., 0]
    assert (canvas[19:23, 9:49] == 255).all()
    rows, columns = canvas.nonzero()
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (19, 22, 7, 50)
    assert not jumped["canvas"].any()  # an observation is never painted over


def test_a_free_start_paints_what_a_jump_and_a_draw_would_and_a_skip_does_nothing():
    free, joined = (painting("mnist", free_starts=each) for each in (True, False))
    assert names(free) == ["start", *names(joined)]
    free.start(), joined.start()
    stroke = (cell(24, 10), cell(9, 30), 1, 2)
    skipped = act(free, 0, cell(4, 10), *stroke).observation
    assert not skipped["canvas"].any() and skipped[VECTOR][0, :2].tolist() == [0, 0]
    act(joined, 0, cell(4, 10), 0, 0, 0)
    found, expected = act(free, 1, cell(4, 10), *stroke), act(joined, 1, *stroke)
    for key in ("canvas", VECTOR):
        assert np.array_equal(found.observation[key], expected.observation[key])
    assert found.observation["canvas"].any()


def test_rewards_are_the_share_of_the_error_removed():
    picture = np.zeros((64, 64), np.uint8)
    picture[3:15, 3:15] = picture[35:47, 3:15] = 255
    Image.fromarray(picture).save("two squares.png")
    env = painting("shapes", strokes=4)
    env.fix_target("two squares.png")
    env.start()
    hit, skip, miss = (2, cell(4, 4), 0), (0, cell(9, 9), 2), (2, cell(20, 20), 0)
    steps = [act(env, *action) for action in (hit, skip, miss, (2, cell(4, 20), 0))]
    assert [step.reward[0] for step in steps] == [0.5, 0, -0.5, 0.5]
    (episode,) = steps[-1].episodes
    assert episode.score == pytest.approx(0.5)
    assert episode.info == pytest.approx(
        {"pixel_error": 144 / 4096, "blank_pixel_error": 288 / 4096}
    )


@pytest.mark.parametrize(("name", "colour"), [("shapes", True), ("mnist", False)])
def test_episodes_end_together_and_show_their_own_last_picture(name, colour):
    env, rng = painting(name, num_envs=3, colour=colour, strokes=3), np.random.default_rng(0)
    targets = env.start()["target"]
    for _ in range(2):
        steps = [env.step({"stroke": env.actions.uniform(rng, 3)}) for _ in range(3)]
        ends = [[False] * 3, [False] * 3, [True] * 3]
        assert [step.terminated.tolist() for step in steps] == ends
        assert [step.first.tolist() for step in steps] == ends
        assert not any(step.truncated.any() for step in steps)
        last, new = steps[-1].last_observation, steps[-1].observation
        for key, part in env.spec.observation.items():
            assert (last[key].shape, last[key].dtype) == ((3, *part.shape), part.dtype)
        assert np.array_equal(last["target"], targets)
        errors = np.square(last["canvas"] / 255 - targets / 255).mean((1, 2, 3))
        expected = 1 - errors / np.square(targets / 255).mean((1, 2, 3))
        assert [episode.score for episode in steps[-1].episodes] == pytest.approx(expected)
        assert not new["canvas"].any()
        assert new[VECTOR].tolist() == [[0, 0, 1]] * 3
        assert not distinct(new["target"]) & distinct(targets)
        targets = new["target"]


def test_a_blank_target_gives_finite_rewards_and_a_warning(caplog):
    Image.new("L", (9, 9)).save("blank.png")
    env = painting("shapes")
    env.fix_target("blank.png")
    env.start()
    assert act(env, 0, 0, 0).reward[0] == 0
    assert act(env, 2, cell(9, 9), 0).reward[0] == pytest.approx(-144 / 4096 * 1000)
    assert "nothing to paint" in caplog.text


@pytest.mark.parametrize("colour", [False, True])
def test_every_generated_target_can_be_stamped_exactly(colour):
    env, rng = painting("shapes", colour=colour, strokes=3), np.random.default_rng(0)
    counts = set()
    for _ in range(20):
        target, solution = env.puzzle(rng)
        env.targets = lambda rng, target=target: iter([target] * 2)
        env.start()
        skips = np.zeros((3 - len(solution), solution.shape[1]), int)
        *_, last = (act(env, *action) for action in (*solution, *skips))
        assert last.episodes[0].score == pytest.approx(1)
        counts.add(len(solution))
    assert counts == {1, 2, 3}


def test_held_out_shapes_never_appear_in_training():
    few = {"grid": 4, "max_shapes": 1, "size": 16}  # 96 targets, so that draws repeat
    trained = distinct(first_targets("shapes", 1000, seed=1, **few))
    held_out = distinct(first_targets("shapes", 100, seed=2, held_out=True, **few))
    assert not trained & held_out
    assert len(trained) > 4 * len(held_out) > 0


@pytest.mark.parametrize("name", ["shapes", "mnist"])
def test_targets_follow_the_seed(name):
    first, again, other = (first_targets(name, 4, seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not distinct(first) & distinct(other)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("shapes", {"strokes": 2}, "Each shape takes a stroke"),
        ("shapes", {"greys": 0, "size": 8, "max_shapes": 1}, "too faint"),
        ("mnist", {"max_episode_steps": 3}, "length is env.strokes"),
        ("mnist", {"digits": [10]}, "less than or equal to 9"),
        ("mnist", {"brush_sizes": [4]}, "less than or equal to 1"),
        ("mnist", {"held_out": True, "held_out_share": 0}, "eval.env.held_out=false"),
        ("images", {"background": "blurple"}, "CSS colour"),
    ],
)
def test_impossible_settings_are_refused(name, changes, message):
    with pytest.raises(Refusal, match=message):
        describe_env(settings_for(name, **changes))
