"""A user's head learns from each step's info, through the policy's own features."""

import keras
import numpy as np
import probes
import pytest
import tensorflow as tf
from harness import QUIET, rows_with

import rl_suite
from rl_suite.algorithms.a3c import A3C
from rl_suite.algorithms.feudal import FeUdal
from rl_suite.algorithms.impala import Impala
from rl_suite.algorithms.ppo import PPO
from rl_suite.algorithms.sac import SAC
from rl_suite.algorithms.td3 import TD3
from rl_suite.envs.step_info import read_info
from rl_suite.networks.auxiliary import AuxiliaryHead


class Tells(probes.SeenReward):
    """Its info, which it reuses, has the cue that was acted on and the action."""

    length = 2

    def __init__(self):
        super().__init__(continuous=True)
        self.told = {}

    def draw(self):
        self.told.clear()
        return super().draw()

    def reward(self, action):
        self.told.update(cue=self.cue, pair=[self.cue, action[0]])
        paid, self.cue = self.cue, super().draw()
        return paid

    def info(self):
        return self.told


class Head(AuxiliaryHead):
    """Only the torso can lower the loss of the first feature, and only the head its own."""

    info = {"cue": (), "pair": (2,)}

    def __init__(self, settings, spec):
        super().__init__(settings, spec)
        self.own = keras.layers.Dense(1, kernel_initializer="zeros")

    def call(self, features, steps):
        cue, action = tf.unstack(steps.info["pair"], axis=1)
        torso = (features[:, 0] - cue / 2) ** 2
        head = (self.own(tf.stop_gradient(features))[:, 0] - steps.info["cue"]) ** 2
        seen = (steps.observation["vector"][:, 0], steps.reward)
        taken = tf.clip_by_value(steps.action["continuous"][:, 0], -1, 1)
        apart = sum(tf.abs(tf.sign(each) - cue) for each in seen) + tf.abs(taken - action)
        return 10 * (torso + head), {"torso": torso, "head": head, "apart": apart}


def train(base, total_steps=1, **algo):
    own = type("Own", (base,), {"auxiliary_head": Head})
    network = {"hidden": [8], "vector_activation": "tanh"}
    algo = {"name": own, "lr": 0.03, "total_envs": 8, "normalize_observations": False} | algo
    keys = {"cluster": "single", "run_dir": "run", "total_steps": total_steps, "network": network}
    return rl_suite.train(QUIET, env=Tells, algo=algo, **keys), own


REPLAY = {"warmup_steps": 64, "batch_size": 16}


@pytest.mark.parametrize(
    ("base", "steps", "algo"),
    [
        (PPO, 1500, {"unroll": 8, "minibatch_size": 32}),
        (SAC, 600, REPLAY),
        pytest.param(A3C, 6000, {"unroll": 4}, marks=pytest.mark.thorough),
        pytest.param(Impala, 6000, {"unroll": 4, "batch_size": 8}, marks=pytest.mark.thorough),
        pytest.param(TD3, 600, REPLAY | {"asynchronous": True}, marks=pytest.mark.thorough),
    ],
)
def test_the_head_and_the_torso_learn_from_info_that_matches_its_step(base, steps, algo):
    run, own = train(base, steps, **algo)
    reports = rows_with(run, "train/apart")
    assert reports and max(row["train/apart"] for row in reports) < 1e-5
    with pytest.raises(rl_suite.Refusal, match="Own"):
        rl_suite.load_policy("run", env=Tells)
    model = rl_suite.load_policy("run", env=Tells, classes=[own]).model
    network = getattr(model, "actor", None) or model.actor_critic
    torso = getattr(network, "torso", None) or network.trunks[0].torso
    features = torso({"vector": tf.constant([[-1.0], [1.0]])})
    assert features[:, 0].numpy() == pytest.approx([-0.5, 0.5], abs=0.1)
    assert network.auxiliary.own(features)[:, 0].numpy() == pytest.approx([-1, 1], abs=0.1)


def test_a_head_that_would_never_be_trained_is_refused():
    own = type("Own", (FeUdal,), {"auxiliary_head": Head})
    with pytest.raises(rl_suite.Refusal, match="would never train"):
        rl_suite.train([*QUIET, "cluster=single"], env="cartpole", algo=own)


def test_info_that_is_missing_or_misshapen_is_named():
    assert read_info([{}, {"is_wet": True}], {"is_wet": ()})["is_wet"].tolist() == [0, 1]
    with pytest.raises(rl_suite.RunError, match=r"no 'speed'.*\['sped'\]"):
        read_info([{"sped": 1}], {"speed": ()})
    for value in (np.zeros(2), "fast", None):
        with pytest.raises(rl_suite.RunError, match="should be numbers of shape"):
            read_info([{"speed": value}], {"speed": ()})
