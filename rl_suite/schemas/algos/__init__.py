"""Schemas of the `algo` group. Configs and users name them from here."""

from rl_suite.schemas.algos.base import AlgoSettings, OptimizerSettings
from rl_suite.schemas.algos.off_policy import (
    DDPGSettings,
    DQNSettings,
    NoiseSettings,
    OffPolicySettings,
    ReplaySettings,
    SACSettings,
    TD3Settings,
)
from rl_suite.schemas.algos.on_policy import (
    A3CSettings,
    CuriositySettings,
    FeUdalSettings,
    ImpalaSettings,
    OnPolicySettings,
    PPOSettings,
)
from rl_suite.schemas.algos.search import MAX_DEPTH, SearchSettings, TDLeafSettings
from rl_suite.schemas.algos.spiral import DiscriminatorSettings, SpiralSettings

__all__ = [
    "MAX_DEPTH",
    "A3CSettings",
    "AlgoSettings",
    "CuriositySettings",
    "DDPGSettings",
    "DQNSettings",
    "DiscriminatorSettings",
    "FeUdalSettings",
    "ImpalaSettings",
    "NoiseSettings",
    "OffPolicySettings",
    "OnPolicySettings",
    "OptimizerSettings",
    "PPOSettings",
    "ReplaySettings",
    "SACSettings",
    "SearchSettings",
    "SpiralSettings",
    "TD3Settings",
    "TDLeafSettings",
]
