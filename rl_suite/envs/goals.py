"""What steps would have paid under other goals, by Gymnasium-Robotics' convention."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, product
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_suite.envs.goal_functions import GoalFunction, Infos, worth_keeping
from rl_suite.envs.spaces import ObservationCodec, is_bytes
from rl_suite.envs.step_info import ABSENT, EXACT, numbers, read_info
from rl_suite.errors import RunError
from rl_suite.schemas.envs import EnvSettings
from rl_suite.specs import VECTOR, Arrays

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
KEYS = ("observation", ACHIEVED, DESIRED)
REWARD, TERMINATED = "compute_reward", "compute_terminated"

SHOWN = "rl_suite.goals"
EXACT_GOALS = EXACT + SHOWN

TRIAL_STEPS, MOST_TRIAL_STEPS = 32, 500


class ShowingGoals(gymnasium.Wrapper):
    """Adds to a step's info, unrounded, what it achieved and what was desired after and before."""

    def reset(self, **arguments: Any) -> Any:
        seen, info = self.env.reset(**arguments)
        self._desired = np.array(seen[DESIRED], float).ravel()
        return seen, info

    def step(self, action: Any) -> Any:
        seen, *outcome, info = self.env.step(action)
        goals = np.array([np.ravel(seen[ACHIEVED]), np.ravel(seen[DESIRED]), self._desired], float)
        self._desired = goals[1]
        return seen, *outcome, {**info, SHOWN: goals}


class Steps(NamedTuple):
    """The vectors of their observations, and the columns that `Goals.info` asks for."""

    before: np.ndarray
    after: np.ndarray
    info: Arrays

    def only(self, rows: np.ndarray) -> "Steps":
        info = {key: column[rows] for key, column in self.info.items()}
        return Steps(self.before[rows], self.after[rows], info)


class Goals:
    """It looks at a few steps of `env`, which is `ShowingGoals`, to see what works.

    A goal may change within an episode. A step is then paid by the one that was desired before it
    or by the one after it, as the environment likes.

    Args:
        steps: takes one at a time, and gives what `env.step` returned before any reset.

    Raises:
        RunError: if the environment has no goals, or its functions do not explain its rewards.
    """

    def __init__(self, env: gymnasium.Env, settings: EnvSettings, steps: Iterator[tuple]) -> None:
        _require_convention(env)
        self._settings, self._codec = settings, ObservationCodec(env.observation_space)
        self._achieved, self._desired = (self._columns(key) for key in (ACHIEVED, DESIRED))
        self._space = copy.deepcopy(env.observation_space[ACHIEVED])  # type: ignore[index]
        trial = list(islice(steps, TRIAL_STEPS))
        seen, paid, _, _, infos = zip(*trial, strict=True)
        self._functions = _functions(env, seen[0], infos[0])
        for function, (own, *_, info), key in product(
            self._functions.values(), trial, (ACHIEVED, DESIRED)
        ):
            function.once(own[ACHIEVED], own[key], info)
        read = set().union(*(function.read for function in self._functions.values()))
        self._example = worth_keeping([info | {SHOWN: None} for info in infos], read)
        self.info = {EXACT + key: value.shape for key, value in self._example.items()}
        """What each step must carry of its `info`, with the shapes."""
        self._type = self._space.dtype
        if isinstance(self._space, spaces.Box) and not is_bytes(self._space):
            self._type = np.result_type(*(np.asarray(seen[0][key]) for key in (ACHIEVED, DESIRED)))
            if not np.can_cast(self._type, np.float32):  # as which the vector holds them
                self.info[EXACT_GOALS] = infos[0][SHOWN].shape
        self._try(seen, np.hstack(paid), infos)
        self._require_use_of_goals(chain(trial, islice(steps, MOST_TRIAL_STEPS)))

    def wanting(self, vector: np.ndarray, reached: np.ndarray) -> np.ndarray:
        """A copy whose desired goals are those that `reached` had achieved."""
        vector = vector.copy()
        vector[..., self._desired] = reached[..., self._achieved]
        return vector

    def achieved(self, after: np.ndarray, info: Arrays) -> np.ndarray:
        """By steps that led to these vectors, as the environment gave it."""
        return self._goals(after[:, self._achieved], info, 0)

    def reward(self, steps: Steps, desired: np.ndarray) -> np.ndarray:
        """For training, had these goals been desired."""
        return self._for_training(self._call(REWARD, steps, desired))

    def terminated(self, steps: Steps, desired: np.ndarray, really: np.ndarray) -> np.ndarray:
        """An ending that the real goal does not explain, such as a fall, stands under any goal."""
        if TERMINATED not in self._functions:
            return really
        stands, ends = really.copy(), steps.only(really)
        for real in self._real_goals(ends):
            stands[really] &= self._call(TERMINATED, ends, real) == 0
        return stands | (self._call(TERMINATED, steps, desired) != 0)

    def unexplained(self, steps: Steps, paid: np.ndarray) -> list[str]:
        """A complaint for each training reward that the step's real goals would not have paid."""
        sound = np.isfinite(np.column_stack([steps.before, steps.after, paid])).all(axis=1)
        steps, paid = steps.only(sound), paid[sound]
        later, earlier = self._real_goals(steps)
        computed = self.reward(steps, later)
        wrong = self._differ(computed, paid)
        wrong[wrong] = self._differ(self.reward(steps.only(wrong), earlier[wrong]), paid[wrong])
        return [
            f"A step paid {real:g}, but {REWARD} gives {found:g} for it. That must depend only on "
            "the goals, as the observation shows them, and on numbers in every step's info. "
            f"A wrapper that changes rewards or goals needs a {REWARD} of its own."
            for real, found in zip(paid[wrong], computed[wrong], strict=True)
        ]

    def _differ(self, computed: np.ndarray, paid: np.ndarray) -> np.ndarray:
        return ~np.isclose(computed, paid, rtol=1e-3, atol=1e-4 * self._settings.reward_scale)

    def _for_training(self, reward: np.ndarray) -> np.ndarray:
        limit = self._settings.reward_clip or np.inf
        return (reward.clip(-limit, limit) * self._settings.reward_scale).astype(np.float32)

    def _call(self, name: str, steps: Steps, desired: np.ndarray) -> np.ndarray:
        infos = Infos(steps.info, self._example, len(desired))
        return self._functions[name](self.achieved(steps.after, steps.info), desired, infos)

    def _real_goals(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        """Those desired after the steps, and before them."""
        later = self._goals(steps.after[:, self._desired], steps.info, 1)
        return later, self._goals(steps.before[:, self._desired], steps.info, 2)

    def _goals(self, columns: np.ndarray, info: Arrays, place: int) -> np.ndarray:
        """From columns of the vector, or from their `place` in what `ShowingGoals` adds."""
        space = self._space
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            return np.array([spaces.unflatten(space, row) for row in columns], space.dtype)
        if EXACT_GOALS in info:
            exact = info[EXACT_GOALS][:, place]
            columns = np.where(exact == ABSENT, columns, exact)
        columns = (columns * 255).round() if is_bytes(space) else columns
        return columns.reshape(-1, *space.shape).astype(self._type)

    def _columns(self, key: str) -> slice:
        start = 0
        for path, leaf in self._codec.flat:
            if path == (key,):
                return slice(start, start + spaces.flatdim(leaf))
            start += spaces.flatdim(leaf)
        raise RunError(f"Its {key} is an image or has parts. A goal must be one array of numbers.")

    def _try(self, seen: tuple, paid: np.ndarray, infos: tuple) -> None:
        earlier = [
            {**own, DESIRED: info[SHOWN][2].reshape(np.shape(own[DESIRED])).astype(self._type)}
            for own, info in zip(seen, infos, strict=True)
        ]
        before, after = (self._codec.encode(each)[VECTOR] for each in (earlier, seen))
        steps = Steps(before, after, read_info(infos, self.info))
        if complaints := self.unexplained(steps, self._for_training(paid)):
            raise RunError(complaints[0])
        achieved = self.achieved(after, steps.info)
        desired = np.concatenate([self._real_goals(steps)[0], achieved, achieved[::-1]])
        thrice = steps.only(np.tile(np.arange(len(after)), 3))
        columns = Infos(thrice.info, self._example, len(desired))
        for function in self._functions.values():
            function.try_batches(np.concatenate([achieved] * 3), desired, columns)

    def _require_use_of_goals(self, steps: Iterable[tuple]) -> None:
        """A constant cost will do, if reaching the goal ends it."""
        reward, ending = self._functions[REWARD], self._functions.get(TERMINATED)
        self._space.seed(0)
        for seen, paid, _, _, info in steps:
            goals = (seen[ACHIEVED], seen[DESIRED], self._space.sample())
            is_cost = paid != 0 and not any("success" in key for key in reward.read)
            if _tells_apart(reward, goals, info) or (
                ending and is_cost and _tells_apart(ending, goals, info)
            ):
                return
        read = ", ".join(f"info[{key!r}]" for key in sorted(reward.read))
        raise RunError(
            f"Its {REWARD} gives the same for a reached goal as for a missed one, so it ignores "
            f"its goals. It must judge by its arguments {ACHIEVED} and {DESIRED}, since "
            f"{read or 'the environment itself'} knows only the real goal."
        )


def _tells_apart(function: GoalFunction, goals: tuple, info: dict[str, Any]) -> bool:
    """The first goal is the achieved one. It may count only under some `info`, such as at rest."""
    read = {key: x for key in function.read if (x := numbers(info.get(key, 0))) is not None}
    changes = [{key: np.full_like(x, level) for key, x in read.items()} for level in (0, 1, 100)]
    changes += [{key: change[key]} for change in changes for key in read]
    for change in [{}, *changes]:
        with suppress(RunError), np.errstate(all="ignore"):
            if np.ptp([function.once(goals[0], goal, info | change) for goal in goals]) > 0:
                return True
    return False


def _functions(env: gymnasium.Env, seen: Any, info: Any) -> dict[str, GoalFunction]:
    names = (name for name in (REWARD, TERMINATED) if env.has_wrapper_attr(name))
    functions = {name: GoalFunction(name, env.get_wrapper_attr(name)) for name in names}
    try:
        if TERMINATED in functions:
            functions[TERMINATED].once(seen[ACHIEVED], seen[DESIRED], info)
    except RunError as error:
        if not isinstance(error.__cause__, NotImplementedError):  # a base class may only declare it
            raise
        del functions[TERMINATED]
    return functions


def _require_convention(env: gymnasium.Env) -> None:
    space = env.observation_space
    parts = space.spaces if isinstance(space, spaces.Dict) else {}
    missing = [f"the observation key {key}" for key in KEYS if key not in parts]
    missing += [f"the method {REWARD}"] * (not env.has_wrapper_attr(REWARD))
    if missing:
        raise RunError(f"It lacks {', '.join(missing)}.")
    achieved, desired = parts[ACHIEVED], parts[DESIRED]
    if len({(spaces.flatdim(each), is_bytes(each)) for each in (achieved, desired)}) > 1:
        raise RunError(f"Its {ACHIEVED} is a {achieved}, and its {DESIRED} a {desired}.")
