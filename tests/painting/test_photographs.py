from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf
from easel import distinct, first_targets, noise, painting, settings_for
from harness import refusal, train
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rl_suite.algorithms.spiral import relative_gains
from rl_suite.cli.main import main
from rl_suite.envs.painting import photos, tiles
from rl_suite.envs.painting.actions import Actions
from rl_suite.envs.painting.base import pixel_error
from rl_suite.envs.painting.brush import Eyedropper, SmoothBrush
from rl_suite.envs.painting.marks import Stamp, Stroke
from rl_suite.errors import Refusal
from rl_suite.networks.gains import SQUARE_SIDE, Gains

PLAY = ("play", "pretrained:colour", "--seed", "0", "--target")


@pytest.mark.parametrize(
    ("changes", "ink"),
    [({}, (50, 100, 200)), ({"colour_levels": 2}, (0, 0, 255))],
)
def test_the_eyedropper_takes_the_nearest_ink_to_the_mean_under_a_mark(changes, ink):
    target = noise(8, 8, 3)
    target[2:6, 2:4], target[2:6, 4:6] = (0, 100, 150), (100, 100, 250)
    square = Stamp(False, (4, 4), 4, (0, 0, 0))
    assert Eyedropper(settings_for("photos", **changes)).dipped(square, target).ink == ink


def test_an_eyedropper_has_only_the_greys_that_are_given():
    eyedropper = Eyedropper(settings_for("photos", colour=False, greys=[0, 0.6, 1]))
    square = Stamp(False, (4, 4), 4, (0, 0, 0))
    assert eyedropper.dipped(square, np.full((8, 8, 1), 120, np.uint8)).ink == (153,) * 3


def test_an_episode_is_painted_with_the_targets_own_colour():
    Image.new("RGB", (5, 5), (10, 200, 30)).save("green.png")
    env = painting("photos", brush_sizes=[1.0])
    env.fix_target("green.png")
    env.start()
    step = env.step({"stroke": env.actions.uniform(np.random.default_rng(0), 1) | [1, 0, 0]})
    assert step.reward[0] > 0.3 and env.marks[0].ink == (10, 200, 30)


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_is_the_fall_in_error_from_filling_a_square(seed):
    canvas, target = np.random.default_rng(seed).random((2, 1, 6, 6, 3), np.float32)
    widths = [side / 6 / SQUARE_SIDE for side in (1, 3)]
    gains = Gains.of(tf.constant(canvas), tf.constant(target), (6, 6), widths)

    def fall(window, inked):
        ink = target[inked].mean(axis=(0, 1))
        return ((target - canvas)[window] ** 2).sum() - ((target[window] - ink) ** 2).sum()

    peaks = []
    for reach in (0, 1):
        windows = [
            np.s_[0, max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
            for y, x in np.ndindex(6, 6)
        ]
        own = np.array([fall(window, window) for window in windows])
        bound = np.array([fall(window, windows[8]) for window in windows])
        for start, falls in ((None, own), (tf.constant([8]), bound)):
            sight = gains.sight(tf.constant([reach]), start).numpy().ravel()
            assert sight == pytest.approx(np.maximum(falls / own.max(), -1), abs=1e-4)
        peaks.append(own.max())
    assert gains.peaks().numpy()[0] ** 2 == pytest.approx(np.divide(peaks, max(peaks)), abs=1e-4)


def test_halving_the_error_pays_the_same_early_and_late():
    gains = relative_gains(np.float32([[0.5], [0.25], [0], [-0.25], [0.5]]))[:, 0]
    halving = np.arcsinh(100 * np.log(2)) / 10
    assert gains[:4] == pytest.approx([halving, halving, 0, -halving], abs=1e-3)
    assert np.isfinite(gains[4])  # a perfect copy


def test_held_out_crops_come_from_other_photographs(monkeypatch):
    assert len(distinct(first_targets("photos", 20))) == 20
    monkeypatch.setattr(
        photos, "photograph", lambda name: Image.new("L", (99, 99), photos.FILES.index(name))
    )
    sides = [first_targets("photos", 30, held_out=each) for each in (True, False)]
    assert [np.unique(side).tolist() for side in sides] == [[0, 1], list(range(2, 11))]


def test_without_scikit_image_the_refusal_says_what_to_install(monkeypatch):
    monkeypatch.setattr(photos.importlib.util, "find_spec", lambda _: None)
    with pytest.raises(Refusal, match="pip install scikit-image"):
        photos.photograph.__wrapped__("coffee.png")


@given(st.lists(st.integers(-20, 80), min_size=4, max_size=4), st.integers(1, 40))
def test_a_mark_lies_within_its_window(places, width):
    x0, y0, x1, y1 = places
    mark = Stroke((x0, y0), ((x0 + x1) / 2, (y0 + y1) / 2), (x1, y1), width, 1.0, (255, 255, 255))
    whole, part = np.zeros((2, 40, 60, 1), np.uint8)
    SmoothBrush().paint(whole, mark)
    tiles.draw(part, mark)
    assert np.abs(whole - part.astype(int)).max() < 16


@pytest.mark.parametrize("size", [(64, 48), (3, 64), (64, 1)])
def test_no_mark_is_kept_that_harms_a_picture_of_any_shape(size):
    settings, rng = settings_for("photos", size=16, strokes=6), np.random.default_rng(0)
    picture = Image.fromarray(noise(4, 4, 3)).resize(size)
    blindly = lambda *_: Actions(settings).uniform(rng, tiles.AT_ONCE)  # noqa: E731
    errors, target = [], np.asarray(picture)
    for detail in (1, 3):
        canvas = tiles.blank_like(target, settings)
        for mark in tiles.paint_in_tiles(picture, detail, settings, blindly, rng):
            tiles.draw(canvas, mark)
        errors.append(pixel_error(canvas, target))
    assert errors[1] < 0.7 * errors[0]


def test_a_photograph_is_painted_upright_in_its_proportions_and_closer_than_blocks():
    photo = photos.photograph("astronaut.png").crop((64, 0, 448, 256))
    exif = Image.Exif()
    exif[274] = 6  # the camera was on its side
    photo.rotate(90, expand=True).convert("CMYK").save("my photo.jpg", exif=exif, quality=95)
    assert main([*PLAY, "my photo.jpg", "--out", "out.svg", "--detail", "2"]) == 0
    painted, root = Image.open("out.png"), ElementTree.parse("out.svg").getroot()
    assert painted.size == (int(root.get("width")), int(root.get("height"))) == (1024, 683)
    assert len(root) > 200 and Image.open("out.gif").is_animated
    blocks = photo.reduce(24).resize(photo.size, Image.Resampling.NEAREST)
    found = pixel_error(np.array([painted.resize(photo.size), blocks]), np.asarray(photo))
    assert found[0] < found[1]


@pytest.mark.parametrize(
    ("picture", "size", "colour"),
    [
        (Image.new("RGBA", (30, 40), (0, 0, 255, 128)), (768, 1024), (127, 127, 255)),
        (Image.new("I;16", (1, 1), 100 * 257), (1024, 1024), (100, 100, 100)),
        (Image.new("RGB", (5000, 3), "red"), (1024, 1), (255, 0, 0)),
        (Image.new("RGB", (9, 9), "white"), (1024, 1024), (255, 255, 255)),
    ],
    ids=["transparent", "deep", "thin", "blank"],
)
@pytest.mark.usually("transparent", "thin")
def test_an_odd_picture_keeps_its_shape_and_colour(picture, size, colour):
    picture.save("odd.png")
    assert main([*PLAY, "odd.png", "--detail", "1"]) == 0
    painted = Image.open("odd-painted.png")
    assert painted.size == size and np.median(painted, (0, 1)) == pytest.approx(colour, abs=2)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ([*PLAY, "a.png", "--detail", "6"], "from 1 to 5"),
        ([*PLAY, "a.png", "--detail", "0"], "from 1 to 5"),
        ([*PLAY[:-1], "--detail", "2"], "needs a --target"),
        ([*PLAY, "absent.png"], "absent.png"),
        (["play", "pretrained:cartpole", "--detail", "2"], "for painting"),
        (["env=paint_photos", "algo=spiral", "env.jumps=false"], "network.gain_sizes=[]"),
        (["env=paint_photos", "algo=spiral", "network.sight=[1]"], "one of them should be []"),
        (["env=paint_photos", "algo=spiral", "algo.conditional=false"], "algo.reward=gan"),
        (
            ["env=paint_mnist", "algo=spiral", "algo.conditional=false", "env.eyedropper=true"],
            "env.eyedropper=false",
        ),
    ],
)
def test_a_wrong_use_says_what_to_do(words, advice, capsys):
    assert advice in refusal(capsys, *words) and not list(Path().glob("*.svg"))


@pytest.mark.slow
def test_the_defaults_learn_to_paint_photographs():
    small = ("env.size=32", "env.grid=16", "env.strokes=8")
    words = ("env=paint_photos", "algo=spiral", *small, "eval.episodes=64", "seed=0")
    before, after = (train(*words, f"total_steps={n}", run_dir=f"run{n}").score for n in (8, 8000))
    assert 1 - after < 0.5 * (1 - before)
