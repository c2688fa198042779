"""Any Gymnasium environment, stepped in a batch."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, ClassVar, TypeVar

import gymnasium
import numpy as np

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.batch_making import batch_maker
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.factories import has_limit
from rl_suite.envs.goals import EXACT_GOALS, Goals, ShowingGoals
from rl_suite.envs.learning_wrappers import learning_wrappers
from rl_suite.envs.making import make_one
from rl_suite.envs.misbehaviour import encode_or_explain, read_rewards
from rl_suite.envs.mujoco_faults import advice_on
from rl_suite.envs.saving import can_save, gym_state, load_gym
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.envs.step_info import read_info
from rl_suite.envs.trial import Fitting, Keeping, random_steps, take_trial_steps
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins.importing import locate
from rl_suite.plugins.user_code import attempt
from rl_suite.schemas.envs import EnvSettings, GymSettings
from rl_suite.specs import MASK, Arrays, EnvSpec, nested, part_of

log = logging.getLogger(__name__)

Found = TypeVar("Found")

BATCH_CLASS = "rl_suite.envs.batch.GymBatch"
MASK_METHOD = "action_masks"
EXTRAS = {"mujoco": "mujoco", "box2d": "box2d", "pygame": "video"}
"""By a word of Gymnasium's complaint."""


class Gym(VectorEnv):
    gives_step_info = True
    translation: Codecs
    examined: ClassVar[int] = 1
    """How many environments a look at it takes."""

    def __init__(
        self, settings: GymSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        self._seeds = seeds.tolist()
        self._envs: list[Any] = [make_one(settings, step_cap) for _ in seeds]
        first = self._envs[0]
        self.may_be_endless = not has_limit(first)
        self._has_mask_method = first.has_wrapper_attr(MASK_METHOD)
        self._observations = ObservationCodec(first.observation_space, 0, settings.critic_only)
        self._actions = ActionCodec(self._envs[0].action_space, settings.rescale_actions)
        self.translation = Codecs(self._observations, self._actions)
        self.spec = self.translation.spec(learning=learning_wrappers(first))

    @classmethod
    def variant(cls, settings: EnvSettings) -> type[VectorEnv]:
        is_batch = cls is Gym and isinstance(settings, GymSettings) and batch_maker(settings)
        return locate(BATCH_CLASS, cls) if is_batch else cls

    @classmethod
    def describe(cls, settings: EnvSettings) -> EnvSpec:
        return cls._examine(settings, lambda env: env._started().spec)

    @classmethod
    def try_out(cls, settings: EnvSettings) -> EnvSpec:
        return cls._examine(settings, lambda env: env._tried().spec)

    @classmethod
    def codecs(cls, settings: EnvSettings) -> Codecs:
        return cls._examine(settings, lambda env: env._started().translation)

    @classmethod
    def gives_masks(cls, settings: EnvSettings) -> bool:
        return cls._examine(settings, lambda env: env._tried()._actions.has_read_mask)

    @classmethod
    def _examine(cls, settings: EnvSettings, look: Callable[["Gym"], Found]) -> Found:
        """What `look` finds in a small batch. Any failure is a `Refusal`."""
        assert isinstance(settings, GymSettings)
        what = f"start the environment {settings.id!r}"
        with attempt(what, advice_on), warnings.catch_warnings(action="ignore"):
            try:
                with closing(cls(settings, np.zeros(cls.examined, int), 1, None)) as env:
                    return look(env)
            except gymnasium.error.DependencyNotInstalled as error:
                named = (extra for word, extra in EXTRAS.items() if word in str(error).lower())
                if extra := next(named, None):
                    raise RunError(f"It needs an extra: pip install 'rl-suite[{extra}]'.") from None
                raise

    def _started(self) -> "Gym":
        self.start()
        return self

    def _tried(self) -> "Gym":
        env = self._envs[0] = Fitting(self._envs[0])
        take_trial_steps(self, env)
        self._warn_of_idle_mask(
            *(getattr(e, "observation_space", None) for e in (env, env.unwrapped))
        )
        return self

    def _warn_of_idle_mask(self, *spaces: gymnasium.Space | None) -> None:
        has_key = any(isinstance(s, gymnasium.spaces.Dict) and MASK in s.spaces for s in spaces)
        is_used = self.translation.mask_parts or self._actions.has_read_mask
        if has_key and self._actions.num_logits and not is_used:
            log.warning(
                "The observation's %s forbids nothing. To do so, it must be a key of the outermost "
                "wrapper's observation, with a flag of 0 or 1 for each of the %d choices.",
                MASK,
                self._actions.num_logits,
            )

    def watch_info(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().watch_info(shapes)
        if EXACT_GOALS in shapes:
            self._envs = [*map(ShowingGoals, self._envs)]

    def goals(self) -> Goals:
        env = self._envs[0] = Keeping(ShowingGoals(self._envs[0]))
        env.observation_space = self._observations.space  # whose keys are in the agent's order
        self._seeds = [0]  # so that every process finds the same
        return Goals(env, self.settings, random_steps(self, env))

    def prepare_to_draw(self) -> None:
        self.frames_per_second = self._envs[0].metadata.get("render_fps") or self.frames_per_second

    def picture(self) -> Any:
        return self._envs[0].render()

    def draw(self, observation: Arrays) -> np.ndarray:
        try:
            frame = np.asarray(self.picture())
        except gymnasium.error.DependencyNotInstalled as error:
            hint = "pip install 'rl-suite[video]'" if "pygame" in str(error) else error
            raise Refusal(f"Drawing this environment needs more: {hint}.") from None
        if frame.ndim != 3 or frame.shape[2] < 3:
            raise Refusal("The environment's render() gives no picture in the mode rgb_array.")
        return frame[..., :3].astype(np.uint8)

    def start(self) -> Arrays:
        starts = (env.reset(seed=seed) for env, seed in zip(self._envs, self._seeds, strict=True))
        observations, infos = zip(*starts, strict=True)
        return self.faults.start(self._encode(observations, infos, self._envs))

    def advance(self, action: Arrays) -> RawStep:
        actions = self._actions.decode(action)
        steps = (env.step(one) for env, one in zip(self._envs, actions, strict=True))
        observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
        terminated = np.array(terminations, bool).reshape(self.num_envs)
        truncated = np.array(truncations, bool).reshape(self.num_envs)
        ended = terminated | truncated

        # Copied before any reset, since an environment may reuse its arrays and its info.
        observation = last_observation = self._encode(observations, infos, self._envs, terminated)
        final_info = {int(index): dict(infos[index]) for index in ended.nonzero()[0]}
        info = read_info(infos, self.watched_info)
        if final_info:
            anew = [self._envs[index] for index in final_info]
            starts, infos = zip(*(env.reset() for env in anew), strict=True)
            fresh = self._encode(starts, infos, anew)
            observation = {name: array.copy() for name, array in last_observation.items()}
            for name, array in observation.items():
                array[ended] = fresh[name]
        reward = read_rewards(rewards)
        return RawStep(
            observation, last_observation, reward, terminated, truncated, ended, final_info, info
        )

    def snapshot(self) -> Arrays:
        if not can_save(self._envs[0]):
            return {}
        return nested(**{str(index): gym_state(env) for index, env in enumerate(self._envs)})

    def restore(self, snapshot: Arrays) -> None:
        for index, env in enumerate(self._envs):
            load_gym(env, part_of(snapshot, str(index)))

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _encode(
        self,
        observations: Sequence[Any],
        infos: Sequence[dict[str, Any]],
        envs: Sequence[gymnasium.Env],
        terminated: np.ndarray | None = None,
    ) -> Arrays:
        batch = encode_or_explain(self._observations, observations)
        if self._actions.num_logits:
            batch[MASK] = np.ones((len(infos), self._actions.num_logits), bool)
            for row, info in enumerate(infos):
                if info.get("action_mask") is not None:
                    batch[MASK][row] = self._actions.encode_mask(info["action_mask"])
                elif self._has_mask_method and not (terminated is not None and terminated[row]):
                    mask = envs[row].get_wrapper_attr(MASK_METHOD)
                    flags = mask() if callable(mask) else mask
                    batch[MASK][row] = self._actions.encode_mask(flags, f"{MASK_METHOD}()")
            if self.translation.mask_parts:
                batch[MASK] &= self.translation.observed_masks(observations)
        return batch
