"""An auxiliary loss: the policy's features must also tell how fast a MuJoCo robot will move."""

import keras
import tensorflow as tf

from rl_suite.algorithms.ppo import PPO
from rl_suite.algorithms.sac import SAC
from rl_suite.networks.auxiliary import AuxiliaryHead, Steps
from rl_suite.schemas.algos import AlgoSettings
from rl_suite.specs import EnvSpec


class SpeedHead(AuxiliaryHead):
    info = {"x_velocity": ()}

    def __init__(self, settings: AlgoSettings, spec: EnvSpec) -> None:
        super().__init__(settings, spec)
        self.speed = keras.layers.Dense(1)

    def call(self, features: tf.Tensor, steps: Steps) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        error = self.speed(features)[:, 0] - steps.info["x_velocity"]
        return 0.1 * tf.reduce_mean(error**2), {"speed_error": tf.abs(error)}


class SpeedPPO(PPO):
    auxiliary_head = SpeedHead


class SpeedSAC(SAC):
    auxiliary_head = SpeedHead
