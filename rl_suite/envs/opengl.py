"""Finds a way for MuJoCo to draw with no window."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import MetaPathFinder
from typing import Any

from rl_suite.errors import Refusal

_PROBE = """
import mujoco
scene = "<mujoco><worldbody><geom size='1'/></worldbody></mujoco>"
model = mujoco.MjModel.from_xml_string(scene)
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)
with mujoco.Renderer(model, 32, 32) as renderer:
    renderer.update_scene(data)
    assert renderer.render().any()
"""

_PLATFORM = "PYOPENGL_PLATFORM"
"""Libraries set it as they try backends, and it then rules out all the others."""


def mujoco_backend() -> str:
    """A value of MUJOCO_GL that works. Each is tried in a process, since a bad one may crash."""
    chosen = os.environ.get("MUJOCO_GL")
    has_screen = sys.platform != "linux" or os.environ.get("DISPLAY")
    inherited = {key: value for key, value in os.environ.items() if key != _PLATFORM}
    for name in [chosen] if chosen else ["glfw"] * bool(has_screen) + ["egl", "osmesa"]:
        environment = inherited | {"MUJOCO_GL": name}
        command = [sys.executable, "-P", "-c", _PROBE]
        if subprocess.run(command, env=environment, capture_output=True).returncode == 0:
            return name
    cause = f"MUJOCO_GL={chosen} does not work. Unset it, or" if chosen else "With no screen,"
    raise Refusal(
        f"MuJoCo cannot draw. {cause} install OSMesa (apt install libosmesa6), or EGL for a GPU."
    )


@contextmanager
def backend_on_import() -> Iterator[None]:
    """Sets MUJOCO_GL just before an import of MuJoCo or dm_control, which read it only then.

    An environment may draw by other means, so a lack of backends is raised only if it fails.
    """
    sys.meta_path.insert(0, chooser := _Chooser())
    try:
        yield
    except Exception as error:
        if not chooser.lack or isinstance(error, Refusal):
            raise
        raise Refusal(f"{type(error).__name__}: {error}\n{chooser.lack}") from error
    finally:
        sys.meta_path.remove(chooser)


class _Chooser(MetaPathFinder):
    """Finds no module. It only hears which are looked for."""

    lack: Refusal | None = None
    _has_chosen = False

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name in ("mujoco", "dm_control") and not self._has_chosen:
            self._has_chosen = True
            try:
                os.environ["MUJOCO_GL"] = mujoco_backend()
                os.environ.pop(_PLATFORM, None)
            except Refusal as refusal:
                os.environ["MUJOCO_GL"], self.lack = "off", refusal
