"""One trained policy for all the agents of a PettingZoo environment."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rl_suite.deploy.policy import NetworkPolicy, Policy
from rl_suite.envs.agents.pettingzoo import PettingZoo
from rl_suite.errors import Refusal, RunError
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config

if TYPE_CHECKING:
    import keras

    from rl_suite.algorithms.base import Algorithm


class TeamPolicy(Policy):
    """Every argument and result is a dictionary by agent, of those that are to act."""

    def __init__(self, algorithm: "Algorithm", env: EnvSettings, config: Config) -> None:
        self._one, self._agents = NetworkPolicy(algorithm, env, config), algorithm.spec.agents
        self._seats = PettingZoo.examine(env, lambda game: game.seats)

    def initial_state(self) -> dict[Any, Any]:
        return {}

    def act(
        self, observation: Any, state: Any = None, action_mask: Any = None
    ) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """The states of the other agents are passed on as they are."""
        actions, states = {}, dict(state or {})
        for name, *inputs in self._each(observation, state, action_mask):
            actions[name], states[name] = self._one.act(*inputs)
        return actions, states

    @property
    def model(self) -> "keras.Model":
        return self._one.model

    def _assessed(
        self, what: str, observation: Any, state: Any = None, mask: Any = None, action: Any = None
    ) -> Any:
        if what == "value" and self._agents and self._agents.state_size:
            raise Refusal("With env.critic_state, a value takes more than an agent's observation.")
        return {
            name: self._one._assessed(what, seen, own, flags, action and action[name])
            for name, seen, own, flags in self._each(observation, state, mask)
        }

    def _each(self, observations: Any, states: Any, masks: Any) -> Iterator[tuple]:
        if not isinstance(observations, Mapping):
            raise ValueError(f"Give a dictionary of observations, by agent: {self._seats.names}.")
        for name, observation in observations.items():
            try:
                seen, mask = self._seats.shared(name, observation, (masks or {}).get(name))
            except RunError as error:
                raise ValueError(str(error)) from None
            yield name, seen, (states or {}).get(name), mask
