"""A Gymnasium `VectorEnv`, which steps a whole batch itself.

Its three ways of resetting become the suite's one. Under `NEXT_STEP`, an environment whose episode
has ended sits the next step out, as an agent does whose turn it is not: see `VectorEnv.acting`.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.batch_info import Column, info_columns, logged_columns, mask_columns
from rl_suite.envs.batch_making import autoreset_mode, is_envpool, make_batch, own_limit
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.gym import MASK_METHOD, Gym
from rl_suite.envs.learning_wrappers import learning_wrappers
from rl_suite.envs.misbehaviour import encode_or_explain, require_batch, require_batch_fit
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.envs.step_info import numbers
from rl_suite.envs.trial import step_a_little
from rl_suite.errors import Refusal, RunError
from rl_suite.schemas.envs import GymSettings
from rl_suite.specs import MASK, Arrays, Episodes

FINAL = ("final_obs", "final_info")


class GymBatch(Gym):
    is_one_batch = True
    examined = 3  # one would hide a missing or misplaced axis

    def __init__(
        self, settings: GymSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        VectorEnv.__init__(self, settings, seeds, threads, step_cap)
        self._seed = int(seeds[0])
        self._env = env = make_batch(settings, self.num_envs, self._seed, threads)
        self._envs, self._mode = [env], autoreset_mode(env)
        own, wanted = own_limit(env), settings.max_episode_steps
        if own and wanted and own < wanted:
            raise Refusal(
                f"env.max_episode_steps={wanted} would have no effect, since the batch ends its "
                f"episodes after {own} steps. Set the limit there."
            )
        self._limit = None if own and own == (wanted or own) else wanted or step_cap
        """One that the batch does not keep itself."""
        self.may_be_endless = not (own or self._limit)
        self._held, self._filling = np.zeros((2, self.num_envs), bool)
        """Those that wait for a reset of the whole batch, and those whose next step is filler."""
        if self._mode is AutoresetMode.NEXT_STEP or (
            self._limit and self._mode is AutoresetMode.SAME_STEP
        ):
            self.acting = np.ones(self.num_envs, bool)
        self._observations = ObservationCodec(env.single_observation_space, 0, settings.critic_only)
        self._actions = ActionCodec(env.single_action_space, settings.rescale_actions)
        self._read_masks = self._mask_method()
        self.translation = Codecs(self._observations, self._actions)
        self.spec = self.translation.spec(learning=learning_wrappers(env))

    def _tried(self) -> "GymBatch":
        step_a_little(self, self.start())
        self._warn_of_idle_mask(self._env.single_observation_space)
        return self

    def watch_info(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.watched_info = shapes

    def goals(self) -> Any:
        raise RunError("Hindsight needs environments that are made one by one, and not a batch.")

    def picture(self) -> Any:
        frames: Any = self._env.render()
        return frames if frames is None or np.ndim(frames) == 3 else frames[0]

    def snapshot(self) -> Arrays:
        return {}

    def start(self) -> Arrays:
        with warnings.catch_warnings(action="ignore" if is_envpool(self._env) else "default"):
            answer = self._env.reset(seed=self._seed)
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise RunError("A batch's reset() should return (observations, info).")
        require_batch_fit(self._observations.space, answer[0], self.num_envs)
        return self.faults.start(self._seen(*answer))

    def advance(self, action: Arrays) -> RawStep:
        answer = self._env.step(self._actions.decode_batch(action))
        if len(answer) != 5:
            raise RunError(f"A batch's step() should return five values, and not {len(answer)}.")
        given, reward, terminated, truncated, info = answer
        closed = ~(self._held | self._filling)
        reward = np.where(closed, require_batch("reward", reward, self.num_envs, float), 0)
        terminated = require_batch("terminated", terminated, self.num_envs, bool) & closed
        truncated = require_batch("truncated", truncated, self.num_envs, bool) & closed
        over = terminated | truncated
        cut = closed & ~over & (self._lengths + 1 >= (self._limit or np.inf))
        ended, first = over | cut, over | cut

        seen = led_to = self._seen(given, info)
        column = Column(info, self.num_envs)
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            column = Column(info, self.num_envs, info.get("final_info"), over)
            led_to = _replaced(seen, over, self._final(info, over))
        elif self._mode is not AutoresetMode.SAME_STEP and FINAL[0] in info:
            raise RunError(f"The batch gives info['final_obs'], but says {self._mode}.")
        # Read before any reset, since an environment may reuse its arrays.
        self._ended = ended, logged_columns(column, self.settings.log_info, ended)
        watched = info_columns(column, self.watched_info, closed)

        if self._mode is AutoresetMode.DISABLED:
            seen = self._reset_some(seen, ended) if ended.any() else seen
        elif self.acting is not None:
            seen, first = self._take_turns(seen, over, cut)
        ends, taken = (terminated, truncated | cut, first), None if self.acting is None else closed
        return RawStep(seen, led_to, reward, *ends, {}, watched, taken)

    def _take_turns(
        self, seen: Arrays, over: np.ndarray, cut: np.ndarray
    ) -> tuple[Arrays, np.ndarray]:
        """The observation, and which episodes it starts.

        Only the whole batch can be reset. So once a limit of ours has cut an episode, every
        environment is held at the end of its own, until all are.
        """
        first = over
        if self._mode is AutoresetMode.NEXT_STEP:
            first, self._filling = self._filling, over
        if (cut | self._held).any():
            self._held = self._held | cut | over
            first = first & ~self._held
        if self._held.all():
            first, (self._held, self._filling) = self._held, np.zeros((2, self.num_envs), bool)
            seen = self._seen(*self._env.reset())
        self.acting = ~(self._held | self._filling)
        return seen, first

    def _reset_some(self, seen: Arrays, ended: np.ndarray) -> Arrays:
        fresh = self._seen(*self._env.reset(options={"reset_mask": ended.copy()}))
        for key in seen.keys() - {MASK}:
            if not np.array_equal(fresh[key][~ended], seen[key][~ended], equal_nan=True):
                raise RunError(
                    "Under AutoresetMode.DISABLED, reset(options={'reset_mask': FLAGS}) must leave "
                    "the other environments, and their observations, as they are."
                )
        return _replaced(seen, ended, {key: array[ended] for key, array in fresh.items()})

    def _final(self, info: Mapping[str, Any], over: np.ndarray) -> Arrays:
        """Gymnasium's own batches give one object for each environment, and others a batch."""
        if (final := info.get(FINAL[0])) is None:
            raise RunError(
                "Under AutoresetMode.SAME_STEP, a step that ends an episode must give the last "
                "observations as info['final_obs']."
            )
        if getattr(final, "dtype", None) == np.dtype(object):
            found = encode_or_explain(self._observations, final[over])
            masks = self.translation.observed_masks(final[over])
        else:
            found = {key: array[over] for key, array in self._encoded(final).items()}
            masks = self.translation.observed_batch_masks(final, self.num_envs)[over]
        if self._actions.num_logits:
            given = mask_columns(info.get(FINAL[1]) or {}, self._actions, self.num_envs)
            found[MASK] = masks & given[over]
        return found

    def _seen(self, given: Any, info: Mapping[str, Any]) -> Arrays:
        seen = self._encoded(given)
        if self._actions.num_logits:
            if self._read_masks and MASK not in info:
                info = {MASK: self._read_masks()}
            seen[MASK] = mask_columns(info, self._actions, self.num_envs)
            if self.translation.mask_parts:
                seen[MASK] &= self.translation.observed_batch_masks(given, self.num_envs)
        return seen

    def _encoded(self, given: Any) -> Arrays:
        try:
            return self._observations.encode_batch(given, self.num_envs)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            require_batch_fit(self._observations.space, given, self.num_envs)
            raise RunError(f"An observation does not fit its space. {error}.") from None

    def _mask_method(self) -> Any:
        core = self._env.unwrapped
        if isinstance(core, SyncVectorEnv | AsyncVectorEnv):
            has_one = core.call("has_wrapper_attr", MASK_METHOD)[0]
            return has_one and (lambda: numbers(core.call(MASK_METHOD)))
        return getattr(self._env, MASK_METHOD, None) or getattr(core, MASK_METHOD, None)

    def _finished(self, raw: RawStep) -> Episodes:
        self._scores += raw.reward
        self._lengths += 1 if raw.closed is None else raw.closed
        ended, logged = self._ended
        episodes = Episodes(ended.nonzero()[0], self._scores[ended], self._lengths[ended], logged)
        self._scores[ended] = self._lengths[ended] = 0
        return episodes


def _replaced(arrays: Arrays, rows: np.ndarray, values: Arrays) -> Arrays:
    result = {key: array.copy() for key, array in arrays.items()}
    for key, array in result.items():
        array[rows] = values[key]
    return result
