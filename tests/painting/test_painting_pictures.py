from xml.etree import ElementTree

import numpy as np
from easel import cell, noise, settings_for

from rl_suite.envs.painting.actions import Actions
from rl_suite.envs.painting.pictures import BACKDROP, animation_frames, grid_picture
from rl_suite.envs.painting.svg import to_svg


def elements(episode, name, **changes):
    settings = settings_for(name, **changes)
    marks = Actions(settings).marks(np.array(episode))
    root = ElementTree.fromstring(to_svg(marks, (64, 64), settings.paper))
    assert root.get("viewBox") == "0 0 64 64"
    return [(child.tag.partition("}")[2], child.attrib) for child in root]


def test_each_canvas_is_right_of_its_target():
    targets, canvases = noise(3, 8, 8, 1, seed=1), noise(3, 8, 8, 1, seed=2)
    picture = grid_picture(targets, canvases, columns=2)
    assert (picture.shape, picture.dtype) == ((24, 42, 3), np.uint8)
    assert (picture[2:10, 23:31] == targets[1]).all()
    assert (picture[14:22, 11:19] == canvases[2]).all()
    assert (picture[12:, 21:] == BACKDROP).all()
    assert np.array_equal(grid_picture(targets, canvases, 2, scale=3)[1::3, 2::3], picture)


def test_an_animation_has_a_frame_for_each_step_and_needs_no_targets():
    history = noise(5, 4, 8, 8, 3)
    frames = animation_frames(None, history)
    assert frames.shape == (5, 24, 24, 3)
    assert np.array_equal(frames[:, 14:22, 2:10], history[:, 2])


def test_strokes_become_paths_from_the_pen():
    jump, draw = [0, cell(1, 2), 99, 1, 1, 0, 0, 0], [1, cell(30, 4), cell(9, 20), 0, 1, 3, 1, 0]
    options = {"colour": True, "brush_sizes": [0.1, 0.25], "background": "navy"}
    (_, paper), (tag, path) = elements([jump, draw], "images", **options)
    assert paper["fill"] == "#000080"
    assert (tag, path["d"], path["stroke"]) == ("path", "M 3 5 Q 19 41 61 9", "#ff5500")
    assert (path["stroke-width"], path["stroke-opacity"]) == ("16", "0.5")


def test_stamps_become_circles_and_squares():
    episode = [[1, cell(4, 9), 0], [0, 7, 0], [2, cell(20, 9), 2]]
    assert elements(episode, "shapes")[1:] == [
        ("circle", {"cx": "9", "cy": "19", "r": "6", "fill": "#ffffff"}),
        ("rect", {"x": "29", "y": "7", "width": "24", "height": "24", "fill": "#ffffff"}),
    ]
