"""Finds a way for MuJoCo to draw with no window."""

import os
import subprocess
import sys

from rl_suite.errors import Refusal

_PROBE = """
import gymnasium
env = gymnasium.make("InvertedPendulum-v5", render_mode="rgb_array", width=32, height=32)
env.reset()
assert env.render().any()
"""


def mujoco_backend() -> str:
    """A value of MUJOCO_GL that works. Each is tried in a process, since a bad one may crash."""
    chosen = os.environ.get("MUJOCO_GL")
    has_screen = sys.platform != "linux" or os.environ.get("DISPLAY")
    for name in [chosen] if chosen else ["glfw"] * bool(has_screen) + ["egl", "osmesa"]:
        environment = os.environ | {"MUJOCO_GL": name}
        command = [sys.executable, "-P", "-c", _PROBE]
        if subprocess.run(command, env=environment, capture_output=True).returncode == 0:
            return name
    cause = f"MUJOCO_GL={chosen} does not work. Unset it, or" if chosen else "With no screen,"
    raise Refusal(
        f"MuJoCo cannot draw. {cause} install OSMesa (apt install libosmesa6), or EGL for a GPU."
    )
