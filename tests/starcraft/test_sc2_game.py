"""The adapter and pysc2's own SC2Env, against the stand-in executable. The game is never run."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from harness import is_alive, wait_for
from starcraft_harness import call, open_env, settings_for

from benchmarks.sc2_players import RandomPlayer
from rl_suite.envs.base import describe_env
from rl_suite.envs.starcraft.functions import Function
from rl_suite.envs.starcraft.observations import LAYERS
from rl_suite.errors import Refusal, RunError

pytest.importorskip("pysc2", reason="the sc2 extra is not installed")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the stand-in is laid out for Linux"
)

import stand_in_game  # noqa: E402

NO_OP = call(Function.no_op)


@pytest.fixture(autouse=True)
def sc2path(stand_in_starcraft):
    return stand_in_starcraft


def games(parent=None):
    children = psutil.Process(parent).children()
    return [p for p in children if is_alive(p.pid) and stand_in_game.__file__ in p.cmdline()]


def replays(folder):
    return {path.name: json.loads(path.read_text()) for path in (folder / "replays").iterdir()}


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_the_game_is_never_reached_through_a_proxy(variable, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://127.0.0.1:{dead_proxy.getsockname()[1]}")
        with closing(open_env("sc2", max_restarts=0)) as env:
            env.start()
            assert not env.step(NO_OP).truncated.any()


@pytest.mark.parametrize(("name", "least"), [("MoveToBeacon", 22), ("CollectMineralShards", 70)])
def test_pysc2s_scripted_agents_score_well_in_its_own_env(name, least, tmp_path):
    from pysc2.agents import scripted_agent
    from pysc2.env import run_loop, sc2_env

    agent = getattr(scripted_agent, name)()
    with sc2_env.SC2Env(
        map_name=name,
        players=[sc2_env.Agent(sc2_env.Race.terran)],
        agent_interface_format=sc2_env.parse_agent_interface_format((64, 48), 32),
        random_seed=0,
        save_replay_episodes=1,
        replay_dir=str(tmp_path / "replays"),
    ) as env:
        run_loop.run_loop([agent], env, max_episodes=1)
    assert agent.reward >= least
    assert [replay["loops"] for replay in replays(tmp_path).values()] == [1920]


@pytest.mark.parametrize(
    ("name", "terminated"), [("CollectMineralShards", False), ("DefeatSingleZealot", True)]
)
def test_the_adapter_and_the_simulator_agree_on_every_step(name, terminated):
    shared = {
        "map": name,
        "screen_size": [40, 22],
        "minimap_size": [16, 20],
        "screen_layers": sorted(LAYERS["screen"]),
        "minimap_layers": sorted(LAYERS["minimap"]),
    }
    simulator = open_env("sc2_sim", **shared)
    player = RandomPlayer(simulator.settings, np.random.default_rng(0))
    with closing(open_env("sc2", seeded=True, **shared)) as game:
        assert game.spec == simulator.spec
        observation = game.start()
        np.testing.assert_equal(observation, simulator.start())
        while True:
            action = player.act(observation)
            step = game.step(action)
            np.testing.assert_equal(vars(step), vars(simulator.step(action)))
            observation = step.observation
            if step.episodes:
                break
    assert (step.terminated[0], step.truncated[0]) == (terminated, not terminated)
    assert games() == []


def test_a_custom_map_saves_replays_that_do_not_collide(tmp_path):
    Path("Mine.SC2Map").write_text("MoveToBeacon")
    options = {"map": "Mine.SC2Map", "replay_every": 2, "step_mul": 5}
    with closing(open_env("sc2", 2, folder=Path("run"), step_cap=3, **options)) as env:
        env.start()
        both = {"call": NO_OP["call"].repeat(2, axis=0)}
        cuts = [env.step(both).truncated.all() for _ in range(12)]
    assert cuts == [False, False, True] * 4
    saved = replays(tmp_path / "run")
    assert sorted(name.split("_")[2] for name in saved) == ["episode1"] * 2 + ["episode3"] * 2
    assert {replay["loops"] for replay in saved.values()} == {15}


def test_races_and_difficulty_reach_a_match_that_pays_for_the_win(tmp_path):
    options = {"agent_race": "zerg", "bot_race": "protoss", "difficulty": "hard", "step_mul": 960}
    with closing(
        open_env("sc2", folder=tmp_path, map="Simple64", replay_every=1, **options)
    ) as env:
        env.start()
        steps = [env.step(NO_OP) for _ in range(2)]
    assert [(step.reward[0], step.terminated[0]) for step in steps] == [(0, False), (1, True)]
    (replay,) = replays(tmp_path).values()
    bot = replay["playerSetup"][1]
    assert (replay["race"], bot["race"], bot["difficulty"]) == ("Zerg", "Protoss", "Hard")


def test_a_crashed_game_is_restarted_and_its_episode_dropped(caplog):
    with closing(open_env("sc2", max_episode_steps=3)) as env:
        env.start()
        before = env.step(call(Function.select_army))
        (crashed,) = games()
        crashed.kill()
        step = env.step(NO_OP)
        assert step.first[0] and step.truncated[0] and not step.terminated[0]
        assert step.episodes == []
        np.testing.assert_equal(step.last_observation, before.observation)
        assert [[e.length for e in env.step(NO_OP).episodes] for _ in range(3)] == [[], [], [3]]
        assert [game.pid != crashed.pid for game in games()] == [True]
    assert "restarted" in caplog.text


def test_a_game_that_cannot_load_its_map_ends_the_run():
    Path("Torn.SC2Map").write_text("no map")
    with closing(open_env("sc2", map="Torn.SC2Map", max_restarts=0)) as env:
        with pytest.raises(RunError, match=r"max_restarts is 0.*InvalidMapData"):
            env.start()
        assert games() == []


def test_no_game_outlives_a_killed_process():
    script = "from starcraft_harness import *; e = open_env('sc2'); e.start(); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", script], **pipes) as owner:
        owner.stdout.readline()
        (game,) = games(owner.pid)
        owner.kill()
    try:
        wait_for(lambda: not is_alive(game.pid), seconds=10)
    finally:
        if is_alive(game.pid):
            game.kill()


def test_rendering_draws_pysc2s_window(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with closing(open_env("sc2", render=True)) as env:
        env.start()
        env.step(NO_OP)
        wait_for(lambda: pygame.surfarray.array3d(pygame.display.get_surface()).any(), seconds=20)


def test_describing_launches_nothing(sc2path):
    next(sc2path.rglob("SC2_x64")).write_text("#!/bin/sh\ntouch launched\n")
    assert describe_env(settings_for("sc2")) == describe_env(settings_for("sc2_sim"))
    assert not Path("launched").exists()


@pytest.mark.parametrize(
    ("removed", "name", "says"),
    [
        ("Versions", "MoveToBeacon", "StarCraft II was not found"),
        ("Versions/Base75689/SC2_x64", "MoveToBeacon", "holds no executable"),
        ("Maps/mini_games", "MoveToBeacon", "mini_games/MoveToBeacon.SC2Map"),
        ("Maps/Melee", "MoveToBacon", "Did you mean MoveToBeacon"),
        ("Maps/Melee", "nowhere/Mine.SC2Map", "There is no map"),
    ],
)
def test_what_is_missing_is_refused(sc2path, removed, name, says):
    (sc2path / removed).rename("elsewhere")
    with pytest.raises(Refusal, match=f"{says}.*SC2PATH.*env=sc2_sim"):
        describe_env(settings_for("sc2", map=name))


def test_without_pysc2_the_simulator_works_and_the_game_is_refused():
    script = """
import sys
sys.modules["pysc2"] = sys.modules["s2clientprotocol"] = sys.modules["tensorflow"] = None
from starcraft_harness import *
print(open_env("sc2_sim").start()["screen"].shape)
open_env("sc2")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "(1, 32, 32, 7)\n"
    assert all(word in done.stderr for word in ("Refusal", "rl-suite[sc2]", "SC2PATH", "sc2_sim"))
