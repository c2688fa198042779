"""Environments that use MuJoCo on their own. Importing this imports it."""

import mujoco
import numpy as np
from probes import Probe


class Ball(Probe):
    """Draws with a renderer of its own."""

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        scene = "<mujoco><worldbody><geom size='1' rgba='1 0 0 1'/></worldbody></mujoco>"
        data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(scene))
        mujoco.mj_forward(model, data)
        with mujoco.Renderer(model, 32, 32) as renderer:
            renderer.update_scene(data)
            return renderer.render()


class Sketch(Ball):
    """Draws without OpenGL."""

    def render(self):
        return np.full((32, 32, 3), (200, 0, 0), np.uint8)
