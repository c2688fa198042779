"""How large a config's networks are, found without building them."""

import math

from rl_suite.schemas.algos import A3CSettings, DQNSettings, FeUdalSettings
from rl_suite.schemas.networks import TrunkSettings, lstm_weights
from rl_suite.schemas.run import Config
from rl_suite.specs import Discrete, EnvSpec


def least_weights(config: Config, spec: EnvSpec) -> dict[str, int]:
    """How many weights the agent has at least, by the key that sizes them."""
    algo, network = config.algo, config.network
    counts = {f"network.{key}": count for key, count in network.weights(spec).items()}
    if not isinstance(network, TrunkSettings):
        return counts
    features = min(network.features(spec), network.lstm or network.gru or network.features(spec))
    if isinstance(algo, FeUdalSettings):
        counts["algo.units"] = 2 * lstm_weights(0, algo.units)
        counts["algo.goal_size"] = algo.goal_size * (features + 5 * algo.units + algo.embedding)
    elif isinstance(algo, A3CSettings) and algo.curiosity.enabled:
        counts["algo.curiosity.hidden"] = 4 * network.features(spec) * algo.curiosity.hidden
    elif isinstance(algo, DQNSettings) and isinstance(part := spec.action["discrete"], Discrete):
        counts["algo.quantiles"] = features * math.prod(part.sizes) * algo.quantiles
    if not isinstance(algo, FeUdalSettings | DQNSettings) and _has_two_torsos(
        config, network, spec
    ):
        counts |= {key: 2 * count for key, count in counts.items() if key.startswith("network.")}
    return counts


def _has_two_torsos(config: Config, network: TrunkSettings, spec: EnvSpec) -> bool:
    """One for the policy and one for the value. A user's algorithm may well have one network."""
    is_separate = not spec.images if network.separate_value is None else network.separate_value
    return is_separate and config.algo.target.startswith("rl_suite.")
