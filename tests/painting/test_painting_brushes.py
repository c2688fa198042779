import ctypes.util
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from easel import painting, settings_for

from rl_suite.envs.painting import libmypaint, mypaint_presets
from rl_suite.envs.painting.base import make_brush
from rl_suite.envs.painting.brush import blank_canvas
from rl_suite.envs.painting.marks import Stamp, Stroke
from rl_suite.errors import Refusal

WHITE = (255, 255, 255)
ARCH = Stroke((8, 50), (32, -10), (56, 50), 6, 1.0, WHITE)

needs_mypaint = pytest.mark.skipif(
    not any(map(ctypes.util.find_library, libmypaint.NAMES))
    or not mypaint_presets.installed_presets(),
    reason="libmypaint or its brushes are not installed",
)


def painted(*marks, name="mnist", **changes):
    settings = settings_for(name, **changes)
    canvas = blank_canvas(settings)
    with closing(make_brush(settings)) as brush:
        for mark in marks:
            brush.paint(canvas, mark)
    return canvas.squeeze()


def distance_from_edge(stroke, size=64):
    """Of each pixel's centre: negative inside the stroke. By de Casteljau's construction."""
    start, control, end = (complex(*point) for point in stroke[:3])
    t = np.linspace(0, 1, 200)
    near, far = start + t * (control - start), control + t * (end - control)
    y, x = np.mgrid[:size, :size] + 0.5
    return abs((x + 1j * y)[..., None] - (near + t * (far - near))).min(-1) - stroke.width / 2


AWKWARD = [
    ARCH,
    Stroke((21, 21), (21, 21), (21, 21), 8, 1.0, WHITE),  # a dot
    Stroke((11, 31), (63, 31), (11, 31), 8, 1.0, WHITE),  # there and back
    Stroke((11, 31), (63, 33), (21, 35), 8, 1.0, WHITE),  # a hairpin
    Stroke((1, 1), (1, 63), (63, 63), 12, 1.0, WHITE),  # over the edge
]


def test_a_stroke_covers_what_is_within_half_its_width():
    actions = painting("mnist", pressures=1.0).actions
    for stroke in (*AWKWARD, *actions.marks(actions.uniform(np.random.default_rng(0), 40))):
        canvas, distance = painted(stroke), distance_from_edge(stroke)
        assert canvas[distance < -1].min() >= 250
        assert not canvas[distance > 1].any()
        assert len(np.unique(canvas)) > 4  # anti-aliased


def test_pressure_is_an_even_opacity():
    faint = AWKWARD[2]._replace(pressure=0.5)
    inside = distance_from_edge(faint) < -1
    assert set(painted(faint)[inside]) == {128}
    assert set(painted(faint, faint)[inside]) == {192}
    red = faint._replace(ink=(255, 0, 0))
    assert painted(red, name="images", colour=True)[31, 20].tolist() == [255, 128, 128]


def test_stamps_have_their_area():
    square, circle = (painted(Stamp(flag, (31, 21), 20, WHITE)) for flag in (False, True))
    assert square.sum() == square[11:31, 21:41].sum() == 400 * 255
    assert circle.sum() / 255 == pytest.approx(np.pi * 100, rel=0.02)


@needs_mypaint
@pytest.mark.parametrize("size", [64, 100])
def test_mypaint_follows_the_curve_across_its_tiles(size):
    arch = Stroke((8, size - 8), (size / 2, -10), (size - 8, size - 8), 6, 1.0, WHITE)
    canvas, distance = painted(arch, brush="mypaint", size=size), distance_from_edge(arch, size)
    assert canvas[distance < -1].mean() > 180
    assert canvas[size - 9, size - 9] > 100
    assert not canvas[distance > 4].any()


@needs_mypaint
def test_mypaint_obeys_pressure_size_and_colour():
    def ink(**changes):
        return int(painted(ARCH._replace(**changes), brush="mypaint").sum())

    assert 0 < ink(pressure=0.5) < ink() < ink(width=10)
    orange = painted(ARCH._replace(ink=(255, 128, 0)), brush="mypaint", colour=True)
    assert orange.sum((0, 1)) / orange[..., 0].sum() == pytest.approx([1, 0.5, 0], abs=0.02)
    paper = painted(ARCH, name="images", brush="mypaint", colour=True, background="#123456")
    assert paper[0, 0].tolist() == [0x12, 0x34, 0x56]


@needs_mypaint
def test_a_random_preset_paints_the_same_stroke_twice():
    env = painting("mnist", 2, brush="mypaint", mypaint_preset="classic/dry_brush")
    with closing(env):
        env.start()
        first, second = env.step({"stroke": np.array([[1, 5, 9, 1, 1]] * 2)}).observation["canvas"]
    assert first.any()
    assert np.array_equal(first, second)


def preset_with(**settings):
    Path("mine.myb").write_text(json.dumps({"version": 3, "settings": settings}), "utf-8-sig")
    return {"brush": "mypaint", "mypaint_preset": "mine.myb"}


@needs_mypaint
def test_a_users_preset_is_used():
    assert painted(ARCH, **preset_with(opaque={"base_value": 1})).any()
    assert not painted(ARCH, **preset_with(opaque={"base_value": 0})).any()
    assert Path(settings_for("mnist", **preset_with()).mypaint_preset).is_absolute()


@needs_mypaint
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"pressure": [[1, 0], [0, 1]]}, "from left to right"),
        ({"pressure": [[1, 0]]}, "2 to 64 points"),
        ({"mood": [[0, 0], [1, 1]]}, "uses mood"),
    ],
)
def test_a_preset_that_would_abort_the_library_is_refused(inputs, message):
    with pytest.raises(Refusal, match=message):
        painting("mnist", **preset_with(opaque={"base_value": 1, "inputs": inputs}))


@needs_mypaint
def test_a_preset_that_is_not_there_is_refused(monkeypatch):
    with pytest.raises(Refusal, match="Did you mean classic/pencil"):
        painting("mnist", brush="mypaint", mypaint_preset="classic/pencill")
    with pytest.raises(Refusal, match="No such file"):
        painting("mnist", brush="mypaint", mypaint_preset="gone.myb")
    monkeypatch.setattr(mypaint_presets, "installed_presets", dict)
    with pytest.raises(Refusal, match="mypaint-brushes"):
        painting("mnist", brush="mypaint")


def test_without_libmypaint_the_refusal_says_what_to_install(monkeypatch):
    libmypaint.load.cache_clear()
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    with pytest.raises(Refusal, match="apt install libmypaint"):
        painting("mnist", brush="mypaint")
