"""What to do about known failures of environments that are built on MuJoCo."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import gymnasium

FOR_ROBOTICS = "3.3.7"


@contextmanager
def without_deprecations(id: str) -> Iterator[None]:
    """MuJoCo would print and file what it dislikes in each copy of Gymnasium's models."""

    def pass_on(text: str) -> None:
        if "is deprecated" not in text:
            print(f"MuJoCo: {text}", file=sys.stderr)

    with ExitStack() as stack:
        entry_point = getattr(gymnasium.registry.get(id), "entry_point", None)
        if str(entry_point).startswith("gymnasium.envs.mujoco"):
            with suppress(ImportError):  # which making the environment will explain
                import mujoco

                stack.callback(mujoco.set_mju_user_warning, mujoco.get_mju_user_warning())
                mujoco.set_mju_user_warning(pass_on)
        yield


def follow_the_robot(env: gymnasium.Env, kwargs: Mapping[str, Any]) -> None:
    """Gymnasium passes over a model's tracking camera for one that stands still, so a robot soon
    runs out of the picture."""
    renderer = getattr(env.unwrapped, "mujoco_renderer", None)
    if renderer and not any("camera" in key for key in kwargs):
        with suppress(KeyError):  # the model has no such camera
            renderer.camera_id = renderer.model.camera("track").id


def advice_on(error: BaseException) -> str:
    """A line to add to the error's message, or nothing."""
    version = getattr(sys.modules.get("mujoco"), "__version__", FOR_ROBOTICS)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    module = frames[-1].f_globals.get("__name__") if frames else None
    is_in_robotics = module == "gymnasium_robotics.utils.mujoco_utils"
    if isinstance(error, AssertionError) and is_in_robotics and version != FOR_ROBOTICS:
        return (
            f"\nGymnasium-Robotics' Fetch and Hand tasks do not start on MuJoCo {version}. "
            f"They do after: pip install mujoco=={FOR_ROBOTICS}"
        )
    if "OpenGL platform library has not been loaded" in str(error):
        return "\nTo draw in training with no screen, set MUJOCO_GL to egl or osmesa."
    return ""
