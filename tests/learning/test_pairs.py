"""Each algorithm takes a few real updates in each environment that the docs say it can."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import final_values, refusal, rows_with, train
from PIL import Image

from rl_suite.config.compose import Composer
from rl_suite.runs.checkpoints import Checkpoints

BRIEF = ("total_steps=64", "algo.total_envs=2", "env.max_episode_steps=20")
A3C = ("algo=a3c", "algo.unroll=4", "algo.envs_per_update=2")
SPATIAL_LSTM = ("network=fully_conv_lstm", "env.screen_size=16", "algo.unroll=4")
DDPG = ("algo=ddpg", "algo.warmup_steps=16", "algo.batch_size=8", "network.hidden=[8,8]")


@pytest.mark.parametrize(
    "overrides",
    [
        ("env=hopper", "experiment=ddpg_classic", *DDPG),
        ("env=breakout", "network=universe_lstm", "algo.curiosity.enabled=true", *A3C),
        ("env=pong", "network=nips", *A3C),
        ("env=sc2_sim", "algo=ppo", *SPATIAL_LSTM),
        ("env=sc2_sim", "algo=impala", "algo.batch_size=2", *SPATIAL_LSTM),
        ("env=sc2_sim", "env.map=DefeatSingleZealot", "algo.curiosity.enabled=true", *A3C),
    ],
    ids=lambda overrides: " ".join(overrides[:2]),
)
@pytest.mark.usually("hopper", "breakout", "algo=ppo")
def test_every_network_moves_and_evaluation_ends(overrides):
    run = train(*overrides, *BRIEF)
    before, after = Checkpoints(run).choose(step=0).shared["agent"], final_values(run)["agent"]
    assert all((before[key] != after[key]).any() for key in after.keys() - {"stale"})
    assert np.isfinite(run.score)
    assert unexplained_metrics(run) == []


def unexplained_metrics(run):
    glossary = yaml.safe_load(files("rl_suite.runs").joinpath("glossary.yaml").read_text())
    algo = run.read_config()["algo"]["name"]
    explained = {name for name, entry in glossary.items() if algo in entry.get("by", [algo])}
    logged = {key for row in rows_with(run, "env_steps") for key in row}
    return [key for key in logged - explained if key.startswith(("train/", "system/"))]


def documented_pairs():
    page = (Path(__file__).parents[2] / "docs/algorithms.md").read_text()
    table = page.partition("## What runs where")[2].strip().partition("\n\n")[0]
    header, _, *rows = (line.replace("`", "").split("|")[1:-1] for line in table.splitlines())
    return {
        (env.strip(), algo.strip()): cell.strip() == "Yes"
        for envs, *cells in rows
        for env in envs.split(",")
        for algos, cell in zip(header[1:], cells, strict=True)
        for algo in algos.split(",")
    }


SMALL_SCREEN = ("env.screen_size=16", "env.minimap_size=8", "env.max_episode_steps=4")
SMALL_CANVAS = ("env.size=16", "env.grid=8", "env.strokes=3")
ENVS = {
    "gym": ("env.id=Acrobot-v1", "env.max_episode_steps=4"),
    "pettingzoo": ("env.id=parties", "env.kwargs.name=Shifts"),
    "atari": ("env.game=Seaquest", "env.max_episode_steps=20"),
    **dict.fromkeys(("sc2", "sc2_sim"), SMALL_SCREEN),
    **dict.fromkeys(("paint_shapes", "paint_mnist", "paint_photos"), SMALL_CANVAS),
    "paint_images": (
        *SMALL_CANVAS,
        "env.path=a.png",
        "env.held_out_share=0",
        "eval.env.held_out=0",
    ),
}
ALGOS = {
    "a3c": A3C[1:],
    "ppo": ("algo.unroll=4",),
    "impala": ("algo.unroll=4", "algo.batch_size=2"),
    "feudal": ("algo.unroll=4", "algo.horizon=2", "algo.envs_per_update=2"),
    **dict.fromkeys(("ddpg", "td3", "sac"), (*DDPG[1:], "algo.publish_every=4")),
    "dqn": (*DDPG[1:], "algo.updates_per_step=0.5", "algo.publish_every=2", "algo.replay_size=99"),
    "td_leaf": ("algo.aggregate=2", "algo.unroll=4"),
    "spiral": ("algo.batch_size=2",),
}


LIKE_OTHERS = ("acrobot", "mountain_car", "lunar_lander", "walker2d", "swimmer", "ant", "humanoid")
"""These differ from another environment of their row only in their id."""
PAIRS = [
    (env, algo)
    for env in Composer().options("env")
    for algo in (("ppo", "sac") if env in LIKE_OTHERS else Composer().options("algo"))
]
ONE_OF_EACH = """
atari-ppo mspacman-a3c cartpole-feudal gym-impala pendulum-ddpg reacher-td3 walker2d-sac
breakout-dqn lunar_lander-ppo chess-td_leaf sc2-a3c paint_images-spiral paint_shapes-a3c
pong-sac hopper-feudal tictactoe-ppo sc2_sim-td_leaf cartpole-spiral paint_mnist-ddpg
""".split()  # noqa: SIM905
"""Every algorithm and every row of the table, and some refusals."""


@pytest.mark.slow
@pytest.mark.usually(*ONE_OF_EACH)
@pytest.mark.parametrize(("env", "algo"), PAIRS)
def test_every_pair_trains_or_is_refused_as_the_docs_say(env, algo, capsys, request):
    if env == "sc2":
        request.getfixturevalue("stand_in_starcraft")
    Image.radial_gradient("L").save("a.png")
    own = ENVS.get(env, ("env.max_episode_steps=20",))
    overrides = (f"env={env}", f"algo={algo}", *own, "algo.total_envs=2", "total_steps=32")
    if documented_pairs()[env, algo]:
        run = train(*overrides, *ALGOS[algo], "eval.episodes=1")
        assert final_values(run)["agent"]["updates"] >= 2 and np.isfinite(run.score)
        assert unexplained_metrics(run) == []
    else:
        assert f"algo={algo} needs" in (message := refusal(capsys, *overrides))
        assert "These work: algo=" in message
