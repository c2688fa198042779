import json
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for, final_values, refusal, rows_with, train
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import rl_suite
from rl_suite.algorithms.spiral import Actor, centred, swap_time
from rl_suite.cli.main import main
from rl_suite.envs.painting.base import pixel_error
from rl_suite.envs.painting.sources import files_under
from rl_suite.losses.adversarial import gradient_penalty
from rl_suite.losses.returns import generalized_advantages
from rl_suite.losses.vtrace import vtrace
from rl_suite.runs.private import load_private
from rl_suite.runtime.ps.queues import pack, unpack

TINY = (
    *("algo=spiral", "env.size=16", "env.grid=8", "network.downscale=1", "network.sight=[1,3]"),
    *("network.convs=[[4,4,4]]", "network.dense=16", "network.lstm=16", "network.decoder=[2]"),
    "network.discriminator=[8,8]",
)
ONE_STAMP = ("env=paint_shapes", "env.strokes=1", "env.max_shapes=1", "env.brush_sizes=[0.375]")


def test_vtrace_by_hand():
    values, rewards, discount = tf.constant([1.0, 2.0]), tf.constant([1.0, 4.0]), tf.fill([2], 0.5)
    with tf.GradientTape() as tape:
        tape.watch(values)
        found = vtrace(values, rewards, tf.constant([2.0, 0.0]), discount, tf.math.log([3.0, 0.5]))
    assert np.array(found) == pytest.approx(np.array([[2.5, 3], [1.5, 1]]))
    assert tape.gradient(found, values) is None


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_vtrace_equals_its_definition_and_on_policy_the_n_step_return(seed, steps):
    rng = np.random.default_rng(seed)
    v, r, log_rho = rng.normal(size=(3, steps + 1)).astype("f")
    ended = rng.random(steps) < 0.3
    gamma, rho = np.float32(0.9) * ~ended, np.minimum(1, np.exp(log_rho))
    v_s = v.copy()
    for s in range(steps):
        for t in range(s, steps):
            v_s[s] += np.prod(gamma[s:t] * rho[s:t]) * rho[t] * (r[t] + gamma[t] * v[t + 1] - v[t])
    inputs = [tf.constant(each) for each in (v[:-1], r[:-1], v[1:], gamma)]
    target, advantage = map(np.array, vtrace(*inputs, tf.constant(log_rho[:-1])))
    assert target == pytest.approx(v_s[:-1], abs=1e-5)
    assert advantage == pytest.approx(rho[:-1] * (r[:-1] + gamma * v_s[1:] - v[:-1]), abs=1e-5)
    n_step = generalized_advantages(v[:-1], r[:-1], v[1:], ended, ended, 0.9, 1)
    assert vtrace(*inputs, tf.zeros(steps))[1].numpy() == pytest.approx(n_step, abs=1e-5)


def test_the_gradient_penalty_by_hand():
    slope, real, fake = tf.Variable([3.0, 4.0]), tf.ones([2, 2]), tf.zeros([2, 2])
    with tf.GradientTape() as tape:
        linear = gradient_penalty(lambda x: tf.linalg.matvec(x, slope), real, fake, tf.zeros(2))
    assert float(linear) == pytest.approx((5 - 1) ** 2)
    assert tape.gradient(linear, slope).numpy() == pytest.approx([2 * 4 * 0.6, 2 * 4 * 0.8])
    # The slope of x^2 is 2x, and these mixtures are at 0.5 and 1.
    curved = gradient_penalty(lambda x: x[:, 0] ** 2, real, fake, tf.constant([0.5, 1]))
    assert float(curved) == pytest.approx((0 + 1) / 2)


def test_advantages_lose_each_steps_offset_by_their_importance():
    def found(advantage, log_rho):
        return centred(tf.constant(advantage, "float32"), tf.constant(log_rho, "float32")).numpy()

    assert found([[101, 99], [-7, 7]], [[0, 0], [0, 0]]).tolist() == [[1, -1], [-7, 7]]
    assert found([[3]], [[0]]).tolist() == [[3]]
    assert found([[6, 2, 0]], [[0, 1, -99]])[0] == pytest.approx([2, -2, 0])  # the last is outgrown


def painted(agent, *overrides):
    env, rng = env_for(*overrides, num_envs=3), np.random.default_rng(0)
    actor = Actor(agent, SimpleNamespace(make_envs=lambda _: [env], rng=rng))
    actor.collect()
    return swap_time(unpack(pack(swap_time(actor.collect()))))


@pytest.mark.parametrize(
    "overrides",
    [
        ("env=paint_shapes", *TINY, "env.colour=true"),
        ("env=paint_mnist", *TINY, "env.strokes=3", "algo.conditional=false"),
        ("env=paint_mnist", "algo=spiral", "network=painter_paper", "env.strokes=2"),
        ("env=paint_mnist", "algo=spiral", "algo.reward=l2", "env.strokes=2", "env.colour=true"),
    ],
    ids=["stamps", "unconditional", "paper", "tracing"],
)
@pytest.mark.usually("stamps", "unconditional", "tracing")
def test_the_learner_recomputes_the_actors_log_probabilities(overrides):
    agent = agent_for(*overrides)
    weights = agent.weights["agent"]
    weights.load(
        weights.read() + np.random.default_rng(0).normal(0, 0.02, weights.read().size).astype("f")
    )
    episodes = painted(agent, *overrides)
    policy, action, _ = agent.replay(tf.nest.map_structure(tf.constant, episodes))
    assert policy.log_prob(action).numpy() == pytest.approx(episodes["log_prob"].ravel(), abs=1e-4)

    # Each head depends on the choices before it, and on none after it.
    episodes["action"][-1, :, 1] ^= 1
    other, _, _ = agent.replay(tf.nest.map_structure(tf.constant, episodes))
    pairs = zip(policy.choices, other.choices, strict=True)
    assert [np.array_equal(a.logits, b.logits) for a, b in pairs][:3] == [True, True, False]


def test_rewards_and_penalties_by_hand():
    canvases = np.zeros((5, 2, 1, 1, 1), np.uint8)
    canvases[:, 0, 0, 0, 0] = [0, 1, 2, 2, 3]  # two strokes, the first of two marks; and a blank
    episodes = {"canvas": canvases, "reward": np.array([[1, 0], [2, 0], [0, 0], [4, 0]], "f")}
    l2 = (*ONE_STAMP, *TINY, "algo.reward=l2", "algo.stroke_penalty=0.5", "algo.blank_penalty=3")
    assert agent_for(*l2).rewards(episodes).T.tolist() == [[0.5, 2, 0, 3.5], [0, 0, 0, -3]]
    at_the_end = agent_for(*l2, "algo.each_stroke=false", "algo.gamma=1").rewards(episodes)
    assert at_the_end[:, 0].tolist() == [-0.5, 0, 0, 6.5]


@pytest.mark.parametrize(("reward", "steps"), [("l2", 6000), ("gan", 8000)])
@pytest.mark.usually("gan")
@pytest.mark.slow
def test_it_learns_to_stamp_on_the_target(reward, steps):
    recipe = (f"algo.reward={reward}", "algo.lr=1e-2", "algo.discriminator.lr=2e-3")
    run = train(*ONE_STAMP, *TINY, *recipe, f"total_steps={steps}", "eval.episodes=64")
    assert run.score > 0.4  # skipping scores 0, and stamping at random about -0.5


@pytest.mark.slow
@pytest.mark.thorough
def test_the_defaults_learn_to_trace_digits():
    run = train("env=paint_mnist", "algo=spiral", "algo.reward=l2", "total_steps=60_000")
    assert run.score > 0.7  # a pen that only continues, with faint ink, had 0.65 after more steps


@pytest.mark.slow
@pytest.mark.thorough
def test_styles_share_out_the_kinds_of_picture():
    bars = np.zeros((2, 16, 16), np.uint8)
    bars[0, 3:6, 2:14] = bars[1, 2:14, 10:13] = 255
    np.save("bars.npy", bars)
    whole = ("env.held_out_share=0", "eval.env.held_out=false", "env.background=black")
    brush = ("env.size=16", "env.grid=16", "env.strokes=1", "env.greys=1", "env.brush_sizes=0.19")
    recipe = ("algo.conditional=false", "network.styles=8", "algo.batch_size=32")
    budget = ("algo.total_envs=32", "total_steps=40_000", "eval.every_steps=null")
    run = train(
        "env=paint_images", "env.path=bars.npy", "algo=spiral", *whole, *brush, *recipe, *budget
    )
    rl_suite.evaluate(run.path, episodes=200, paintings="bars.npz")
    errors = pixel_error(np.load("bars.npz")["canvases"][:, None], bars[..., None])
    assert ((errors < 0.5 * 36 / 256).mean(axis=0) > 0.2).all()  # half a blank canvas's error


@pytest.mark.slow
def test_a_cluster_loses_no_episode_and_its_run_paints_the_users_picture(capsys):
    sizes = ("algo.total_envs=3", "algo.batch_size=4", "algo.queue_batches=2", "cluster.ps=2")
    budget = ("env.strokes=2", "total_steps=1200", "cluster.workers=2", "wandb.mode=offline")
    run = train("env=paint_mnist", *TINY, *sizes, *budget, cluster="local")
    roles = [process["role"] for process in run.status()["processes"]]
    assert roles[3:-1] == ["actor", "actor", "learner", "discriminator"]
    shared, episodes = final_values(run), run.status()["episodes"]
    for queue, consumer in (("episodes", "agent"), ("canvases", "discriminator")):
        put, taken = shared[queue]["put"], shared[queue]["taken"]
        assert 0 <= episodes - put <= 2 * 3 and 0 <= put - taken <= 8 + 3
        assert taken == 4 * shared[consumer]["updates"]
    reports = rows_with(run, "train/policy_lag")
    assert all(4 <= row["train/queue_depth"] <= 8 + 3 for row in reports)  # with waiting puts
    assert 0 < reports[-1]["train/policy_lag"] < 20
    assert load_private(run, "discriminator-0").role["canvas"].shape[:2] == (5, 4)
    assert Image.open(run.path / rows_with(run, "media/strokes")[-1]["media/strokes"]).is_animated
    uploads = {path.suffix for path in run.path.glob("wandb/offline-*/files/media/**/*")}
    assert {".png", ".gif"} <= uploads

    capsys.readouterr()
    assert main(["eval", str(run), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["pixel_error"] > 0 and result["blank_pixel_error"] > 0

    Image.radial_gradient("L").save("my cat.png")
    assert main(["play", str(run), "--target", "my cat.png", "--invert", "--seed", "0"]) == 0
    assert ElementTree.parse("my cat-painted.svg").getroot().tag.endswith("svg")
    assert Path("my cat-painted.gif").exists()
    play = ("play", str(run), "--target")
    assert "overwrite the target" in refusal(capsys, *play, "my cat.png", "--out", "my cat.svg")
    assert "absent.png" in refusal(capsys, *play, "absent.png")


def test_saved_paintings_are_those_that_were_scored_and_their_targets_are_held_out(capsys):
    run = train("env=paint_mnist", *TINY, "env.strokes=2", "algo.reward=l2", "total_steps=32")
    scored = rl_suite.evaluate(run.path, episodes=140, paintings="all.npz")
    canvases, targets = (np.load("all.npz")[key] for key in ("canvases", "targets"))
    assert canvases.shape == targets.shape == (140, *canvases.shape[1:3], 1)
    assert canvases.dtype == targets.dtype == np.uint8
    shares = pixel_error(canvases, targets) / pixel_error(0 * canvases, targets)
    assert scored["returns"] == pytest.approx(1 - shares, abs=1e-6)
    rl_suite.evaluate(run.path, episodes=140, paintings="seen.npz", env={"held_out": False})
    assert not {*map(bytes, targets)} & {*map(bytes, np.load("seen.npz")["targets"])}

    assert "should end in .npz" in refusal(capsys, "eval", "run", "--paintings", "all.png")
    assert "Cannot write" in refusal(capsys, "eval", "run", "--paintings", "no/folder.npz")


def test_what_cannot_paint_is_refused(capsys):
    unconditional = ("env=paint_mnist", "algo=spiral", "algo.conditional=false")
    assert "needs a target" in refusal(capsys, *unconditional, "algo.reward=l2")
    assert "algo.gamma=0.99" in refusal(capsys, *unconditional[:2], "algo.each_stroke=false")
    assert "network.aim=0.075" in refusal(
        capsys, *unconditional, "network.aim=null", "network.decoder=[2]"
    )
    assert "needs an aim" in refusal(capsys, *unconditional, "network.aim=null", "network.styles=0")
    assert "jumps=false" in refusal(
        capsys, *unconditional, "env.free_starts=true", "env.jumps=false"
    )
    assert "evaluation's targets" in refusal(capsys, *unconditional, "env.held_out=true")
    assert "needs to observe a canvas" in refusal(capsys, "env=sc2_sim", "algo=spiral")
    assert "painter, painter_paper." in refusal(capsys, *unconditional, "network=nips")


def test_an_unconditional_run_is_not_ranked_and_nobodys_run_downloads_unasked(capsys):
    Image.radial_gradient("L").save("only.png")
    whole = ("env=paint_images", "env.path=.", "env.held_out_share=0", "eval.env.held_out=false")
    run = train(*whole, *TINY, "env.strokes=1", "algo.conditional=false", "total_steps=16")
    assert "never saw" in capsys.readouterr().out and list(run.media.glob("*.png"))
    assert "never saw" in refusal(capsys, "eval", "run", "--best")
    assert [path.name for path in files_under(Path())] == ["only.png"]

    run.config_file.write_text(
        run.config_file.read_text().replace("  fit:", "  download: 1\n  fit:")
    )
    assert "--trust" in refusal(capsys, "eval", "run")
