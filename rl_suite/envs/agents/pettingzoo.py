"""Games of several agents, stepped in a batch that has a row for each seat of each game."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from rl_suite.envs.agents.making import make_game
from rl_suite.envs.agents.seats import Seats
from rl_suite.envs.agents.turns import Game, Turn, TurnBased
from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.faults import LARGEST
from rl_suite.envs.misbehaviour import encode_or_explain, read_rewards
from rl_suite.envs.spaces import ActionCodec, ObservationCodec, is_bytes
from rl_suite.envs.trial import MOST_STEPS, any_action
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins.user_code import attempt
from rl_suite.schemas.envs import EnvSettings, PettingZooSettings
from rl_suite.specs import MASK, OWN_RETURN, VECTOR, Agents, Arrays, EnvSpec, Episode

Found = TypeVar("Found")


class PettingZoo(VectorEnv):
    """It has as many games as it takes to give each seed a seat.

    An agent's step lasts from its action until it is due again or leaves, and gets all the rewards
    in between. Rows of agents that are not due show whatever they last saw.
    """

    settings: PettingZooSettings
    acting: np.ndarray
    draws_past = True

    def __init__(
        self, settings: PettingZooSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        first = make_game(settings)
        self.seats = Seats(first.env, settings.agent_ids)
        self._size = size = len(self.seats.names)
        self._seeds = seeds[::size].tolist()
        super().__init__(settings, np.zeros(size * len(self._seeds)), threads, step_cap)
        self._games = [first, *(make_game(settings) for _ in self._seeds[1:])]
        self._limit = settings.max_episode_steps or step_cap or math.inf
        self.may_be_endless = not settings.max_episode_steps
        state_size = _state_size(first) if settings.critic_state else 0
        self._observations = ObservationCodec(self.seats.observation_space, state_size)
        self._actions = ActionCodec(self.seats.action_space, settings.rescale_actions)
        self.translation = Codecs(self._observations, self._actions)
        agents = Agents(tuple(map(str, self.seats.names)), isinstance(first, TurnBased), state_size)
        self.spec = self.translation.spec(agents)

        self._seen = self.spec.zeros(self.num_envs)
        self.acting = np.zeros(self.num_envs, bool)
        self._is_playing = np.zeros(self.num_envs, bool)
        """It has acted, and has not left since."""
        self._owed = np.zeros(self.num_envs)
        self._turns = np.zeros(len(self._games), int)
        self._returns: list[dict[int, float]] = [{} for _ in self._games]
        self._last_infos: list[dict[int, Mapping[str, Any]]] = [{} for _ in self._games]
        self._episodes: list[Episode] = []
        self._ending: tuple[Arrays | None, Any] = (None, None)
        """The last observation of the first game's latest episode, and its picture."""

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        return cls.examine(settings, lambda env: env.spec)

    @classmethod
    def try_out(cls, settings: EnvSettings) -> EnvSpec:
        return cls.examine(settings, lambda env: env._tried().spec)

    @classmethod
    def codecs(cls, settings: EnvSettings) -> Codecs:
        return cls.examine(settings, lambda env: Codecs(env._observations, env._actions))

    @classmethod
    def gives_masks(cls, settings: EnvSettings) -> bool:
        return cls.examine(settings, lambda env: env._tried()._actions.has_read_mask)

    @classmethod
    def examine(cls, settings: EnvSettings, look: Callable[["PettingZoo"], Found]) -> Found:
        """What `look` finds in one game. Any failure is a `Refusal`."""
        assert isinstance(settings, PettingZooSettings)
        what = f"use the environment {settings.id!r}"
        with attempt(what), warnings.catch_warnings(action="ignore"):
            try:
                with closing(cls(settings, np.zeros(1, int), 1, None)) as env:
                    return look(env)
            except ImportError as error:
                if error.name != "pettingzoo":
                    raise
                raise RunError("It needs an extra: pip install 'rl-suite[pettingzoo]'.") from None

    def _tried(self) -> "PettingZoo":
        observation, rng = self.start(), np.random.default_rng(0)
        for _ in range(MOST_STEPS):
            observation = self.step(any_action(self.spec, observation, rng)).observation
        return self

    def prepare_to_draw(self) -> None:
        self._games[0].is_filmed = True
        metadata = getattr(self._games[0].env, "metadata", {})
        self.frames_per_second = metadata.get("render_fps") or self.frames_per_second

    def draw(self, observation: Arrays) -> np.ndarray:
        last, picture = self._ending
        frame = picture if observation is last else self._games[0].picture
        if frame.ndim != 3 or frame.shape[2] < 3:
            raise Refusal("The environment's render() gives no picture in the mode rgb_array.")
        return frame[..., :3].astype(np.uint8)

    def start(self) -> Arrays:
        self._begin(dict(enumerate(self._seeds)))
        return self.faults.start(self._seen)

    def advance(self, action: Arrays) -> RawStep:
        actions, names, size = self._actions.decode(action), self.seats.names, self._size
        self._owed[self.acting] = 0
        self._is_playing |= self.acting
        self._turns += 1
        turns = {}
        for index, game in enumerate(self._games):
            due = self.acting.reshape(-1, size)[index].nonzero()[0]
            own = {names[seat]: actions[index * size + seat] for seat in due}
            turns[index] = turn = game.step(own)
            if turn.due and self._turns[index] >= self._limit:
                game.cut(turn)
            self._tally(index, turn)

        terminated, truncated = np.zeros((2, self.num_envs), bool)
        for index, turn in turns.items():
            for name, is_cut in turn.gone.items():
                (truncated if is_cut else terminated)[self._row(index, name)] = True
            if not turn.due:  # an agent may have been removed with no word
                terminated.reshape(-1, size)[index] = ~truncated.reshape(-1, size)[index]
        self._show(turns)
        last_observation, gone = self._seen, terminated | truncated
        closed = self._is_playing & (self.acting | gone)
        self._is_playing &= ~gone
        if over := [index for index, turn in turns.items() if not turn.due]:
            self._episodes += map(self._conclude, over)
            if 0 in over:
                self._ending = (last_observation, self._games[0].picture)
            self._begin(dict.fromkeys(over))
        ends = (terminated & closed, truncated & closed, ~self._is_playing)
        reward = np.where(closed, self._owed, 0)
        return RawStep(self._seen, last_observation, reward, *ends, {}, closed=closed)

    def close(self) -> None:
        for game in self._games:
            game.env.close()

    def _finished(self, raw: RawStep) -> list[Episode]:
        episodes, self._episodes = self._episodes, []
        return episodes

    def _row(self, game: int, name: Any) -> int:
        return game * self._size + self.seats.number(name)

    def _begin(self, seeds: Mapping[int, int | None]) -> None:
        turns = {index: self._games[index].reset(seed) for index, seed in seeds.items()}
        for index, turn in turns.items():
            if not turn.due:
                raise RunError("After reset(), the environment has no agents.")
            self._turns[index] = 0
            self._is_playing.reshape(-1, self._size)[index] = False
            self._tally(index, turn)
        self._show(turns)

    def _tally(self, game: int, turn: Turn) -> None:
        returns, number = self._returns[game], self.seats.number
        for name in turn.due:
            returns.setdefault(number(name), 0.0)
        rewards = read_rewards([*turn.rewards.values()]).tolist()
        for seat, reward in zip(map(number, turn.rewards), rewards, strict=True):
            if reward or seat in returns:  # some list every possible agent, with 0 for the absent
                returns[seat] = returns.get(seat, 0.0) + (reward if abs(reward) < LARGEST else 0)
                self._owed[game * self._size + seat] += reward
        if self.settings.log_info:
            self._last_infos[game] |= {number(n): dict(turn.infos.get(n, ())) for n in turn.gone}

    def _show(self, turns: Mapping[int, Turn]) -> None:
        """Renews `acting` and the observations, in new arrays."""
        self.acting, rows, shown, masks, states = self.acting.copy(), [], [], [], []
        for index, turn in turns.items():
            self.acting.reshape(-1, self._size)[index] = False
            self.acting[[self._row(index, name) for name in turn.due]] = True
            names = [*turn.due, *(name for name, is_cut in turn.gone.items() if is_cut)]
            if names and self.settings.critic_state:
                states += [_state(self._games[index])] * len(names)
            for name in names:
                if name not in turn.observations:
                    raise RunError(f"{name!r} is among the agents, but has no observation.")
                mask = turn.infos.get(name, {}).get(MASK)
                observation, mask = self.seats.shared(name, turn.observations[name], mask)
                rows.append(self._row(index, name))
                shown.append(observation)
                # Some games allow nothing to a player whom a limit stops out of turn.
                masks.append(mask if name in turn.due or np.any(mask) else None)
        if not rows:
            return
        batch = encode_or_explain(self._observations, shown)
        if states:
            batch[VECTOR][:, -self._observations.padding :] = states
        if self._actions.num_logits:
            batch[MASK] = np.ones((len(rows), self._actions.num_logits), bool)
            for row, mask in enumerate(masks):
                if mask is not None:
                    batch[MASK][row] = self._actions.encode_mask(mask, MASK)
        self._seen = {name: array.copy() for name, array in self._seen.items()}
        for name, array in self._seen.items():
            array[rows] = batch[name]

    def _conclude(self, game: int) -> Episode:
        returns, infos = self._returns[game], self._last_infos[game]
        self._returns[game], self._last_infos[game] = {}, {}
        logged = [self._logged(info) for info in infos.values()]
        info = {
            key: fmean(given)
            for key in self.settings.log_info
            if (given := [each[key] for each in logged if key in each])
        }
        info |= {f"{OWN_RETURN}{self.seats.names[seat]}": returns[seat] for seat in sorted(returns)}
        return Episode(game, fmean(returns.values()), int(self._turns[game]), info)


def _state(game: Game) -> np.ndarray:
    state = np.ravel(game.env.state())
    space = getattr(game.env, "state_space", None)
    return state / 255 if space is not None and is_bytes(space) else state.astype(float)


def _state_size(game: Game) -> int:
    game.reset(0)
    try:
        return _state(game).size
    except NotImplementedError as error:
        raise RunError("env.critic_state needs its method state(), which it lacks.") from error
