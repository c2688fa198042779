"""Whole runs on the simulator and on the stand-in for the game."""

import json

import psutil
import pytest
from harness import is_alive, rows_with, train
from PIL import Image

from rl_suite.cli.main import main

BRIEF = (
    *("env.screen_size=16", "env.minimap_size=8", "algo.total_envs=1", "env.max_episode_steps=10"),
    *("algo.unroll=5", "total_steps=30", "eval.episodes=1"),
)


@pytest.mark.slow
def test_a_simulated_agent_is_labelled_and_trains_on_in_the_game(stand_in_starcraft, capsys):
    simulated = train("env=sc2_sim", *BRIEF, run_dir="sim")
    assert "Simulated score" in capsys.readouterr().out and simulated.status()["simulated"]
    assert Image.open(simulated.path / rows_with(simulated, "media/policy")[0]["media/policy"]).size
    assert main(["eval", "sim"]) == 0
    assert "simulated return" in capsys.readouterr().out

    run = train("env=sc2", "init_from=sim", "env.replay_every=2", *BRIEF)
    assert "imulated" not in capsys.readouterr().out
    replays = set((run.path / "replays").iterdir())
    assert len(replays) == 2 + 1  # of three training episodes, and of the evaluation
    assert main(["eval", "run", "--json"]) == 0
    assert not json.loads(capsys.readouterr().out)["simulated"]
    assert set((run.path / "replays").iterdir()) > replays
    living = [p for p in psutil.Process().children() if is_alive(p.pid)]
    assert not [p for p in living if "stand_in_game" in " ".join(p.cmdline())]


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [15, 46])
def test_a_seed_that_would_shun_the_beacon_learns_to_reach_it(seed):
    budget = ("schedule_steps=2e5", "total_steps=3e4", "eval.episodes=8")
    assert train("experiment=beacon", f"seed={seed}", "cluster.workers=2", *budget).score > 20
