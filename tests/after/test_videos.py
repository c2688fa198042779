"""Videos, the live window, event files and `doctor`."""

import ctypes.util
from contextlib import closing
from pathlib import Path

import av
import gymnasium
import numpy as np
import pytest
from harness import CARTPOLE, env_for, job_for, probe, refusal, rows_with, train
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rl_suite.cli.main import main
from rl_suite.envs.making import make_one
from rl_suite.runs.metrics import append_rows
from rl_suite.runtime.evaluation.camera import Camera
from rl_suite.tracking.event_files import EventFile

BRIEF = ("algo.total_envs=2", "total_steps=1", "eval.episodes=1")
NEEDS_OSMESA = pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs OSMesa")


def frames_of(path):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode()])


@pytest.mark.parametrize(
    ("overrides", "count"),
    [
        (("env=pong", "env.max_episode_steps=40", "env.noop_max=0"), range(35, 41)),
        pytest.param(("env=reacher", "eval.video_steps=4"), [5], marks=NEEDS_OSMESA),
        (("env=sc2_sim", "env.screen_size=16", "env.max_episode_steps=9", "algo.unroll=1"), [10]),
        (("env=paint_shapes", "algo=spiral", "algo.reward=l2"), [6]),
        (("env=tictactoe", "algo=td_leaf"), range(6, 11)),
    ],
    ids=lambda value: str(value[0]),
)
@pytest.mark.usually("pong", "reacher", "tictactoe")
def test_training_films_each_kind_of_environment(overrides, count):
    run = train(*overrides, *BRIEF, "eval.video=true")
    frames = frames_of(run.path / rows_with(run, "media/video")[-1]["media/video"])
    assert len(frames) in count and frames[0].std() > 5


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        pytest.param("Ball", ("PYOPENGL_PLATFORM", "glx"), marks=NEEDS_OSMESA),
        ("Sketch", ("MUJOCO_GL", "glfw")),
    ],
)
def test_an_environment_that_imports_mujoco_itself_films_with_no_screen(name, setting, monkeypatch):
    config = job_for("env=gym", f"env.id=mujoco_probes:{name}-v0").config
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv(*setting)
    with closing(Camera(config.env, config)) as camera:
        red, green, _ = camera._frame[16, 16].tolist()
    assert red > green + 50


@pytest.mark.parametrize(
    ("words", "follows"),
    [
        (["env=hopper"], True),
        (["env=gym", "env.id=Ant-v5"], True),
        (["env=hopper", "+env.kwargs.camera_id=-1"], False),
        (["env=reacher"], False),
    ],
)
def test_the_camera_follows_a_robot_that_travels_unless_another_is_chosen(words, follows):
    with closing(make_one(job_for(*words).config.env, None)) as env:
        assert (env.unwrapped.mujoco_renderer.camera_id >= 0) == follows


def test_robots_that_fail_on_this_mujoco_name_one_that_works(capsys, monkeypatch):
    pytest.importorskip("mujoco")
    library = {"__name__": "gymnasium_robotics.utils.mujoco_utils"}
    exec("def make(): assert False", library)
    spec = gymnasium.envs.registration.EnvSpec("Fetch-v0", library["make"])
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert "pip install mujoco==3.3.7" in refusal(capsys, "env=gym", "env.id=Fetch-v0")


def test_ataris_twin_in_colour_shows_the_game_that_is_played():
    env, rng = env_for("env=mspacman", "network=compact"), np.random.default_rng(0)
    env.prepare_to_draw()
    env.start()
    for _ in range(300):
        seen = env.step({"discrete": rng.integers(9, size=(1, 1))}).observation
    twin, own = (each.step(np.zeros(1, int))[-1] for each in (env._twin, env._emulator))
    assert all(twin[key] == own[key] for key in ("lives", "episode_frame_number"))
    picture = Image.fromarray(env.draw(seen)).convert("L").resize((42, 42), Image.Resampling.BOX)
    assert np.abs(np.array(picture, float) - seen["image"][0, ..., -1]).max() < 12


def test_eval_films_and_play_shows(capsys, monkeypatch):
    train(*CARTPOLE, *BRIEF)
    assert main(["eval", "run", "--video", "it's mine.GIF", "--json"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("{")
    assert Image.open("it's mine.GIF").n_frames > 5
    assert ".mp4 or .gif" in refusal(capsys, "eval", "run", "--video", "a.avi")
    assert "Cannot write" in refusal(capsys, "eval", "run", "--video", "nowhere/a.mp4")

    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert "--video" in refusal(capsys, "play", "run")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown = []
    monkeypatch.setattr("pygame.display.flip", lambda: shown.append(1))
    assert main(["play", "run", "--episodes", "2"]) == 0 and len(shown) > 10


@pytest.mark.parametrize(
    ("overrides", "fix"),
    [(("env=reacher",), "apt install libosmesa6"), (probe("Dice"), "takes no render_mode")],
    ids=["headless", "undrawable"],
)
def test_a_job_that_cannot_film_finishes_with_one_warning(overrides, fix, capsys, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "glfw")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    run = train(*overrides, *BRIEF, "eval.video=true", "eval.at_start=true")
    assert len(rows_with(run, "eval/return")) == 2 and not list(run.media.iterdir())
    assert capsys.readouterr().err.count(fix) == 1


def test_tensorboard_reads_the_record_less_what_a_rollback_superseded():
    run = train(*CARTPOLE, "total_steps=1600", "tensorboard=true")

    def both():
        events = EventAccumulator(str(run.path / "tensorboard")).Reload().Scalars("episode/return")
        rows = rows_with(run, "episode/return")
        return [(e.step, e.value) for e in events], [
            (r["env_steps"], r["episode/return"]) for r in rows
        ]

    shown, recorded = both()
    assert shown == recorded
    append_rows(run.metrics_file, [{"env_steps": 800, "event": "rollback"}])
    EventFile(run).close()
    shown, left = both()
    assert shown == left and 0 < len(left) < len(recorded)


@pytest.mark.slow
def test_doctor_says_how_to_get_what_is_missing_and_does_not_fail_for_it(capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SC2PATH", str(Path("nowhere").absolute()))
    monkeypatch.setenv("MUJOCO_GL", "none")
    assert main(["doctor"]) == 0
    lines = {line[8:26].strip(): line for line in capsys.readouterr().out.splitlines()}
    assert all(lines[name].startswith("ok") for name in ("TensorFlow", "Atari ROMs", "Video"))
    fixes = {"StarCraft II": "SC2PATH", "SLURM": "sbatch", "W&B login": "wandb login"}
    for name, fix in (fixes | {"MuJoCo rendering": "libosmesa6"}).items():
        assert lines[name].startswith("-") and fix in lines[name]
