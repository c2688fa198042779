"""Films episodes. The environment is in a process of its own, which runs this module.

Drawing loads OpenGL or SDL, which can crash beside TensorFlow or with no screen, and must not take
a run along. The two processes exchange pickles over their own pipes.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_suite.envs.base import make_env
from rl_suite.envs.opengl import backend_on_import
from rl_suite.errors import Refusal
from rl_suite.plugins import handover
from rl_suite.plugins.importing import locate
from rl_suite.runtime.evaluation.lineup import Lineup
from rl_suite.runtime.host.subprocesses import start_module
from rl_suite.runtime.job import EVALUATOR
from rl_suite.runtime.seeding import random_stream, seed_globals
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm

TIMEOUT_SECONDS = 45
"""For one answer."""


class Camera:
    """Raises a `Refusal` whenever the environment cannot be drawn."""

    def __init__(self, env: EnvSettings, config: Config, agent: EnvSpec | None = None) -> None:
        self._config, self._timeout = config, TIMEOUT_SECONDS * env.slowness
        self._rng = random_stream(config.seed, EVALUATOR)
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process: Any = start_module(__name__, [], self._log, **pipes)
        try:
            values = env.for_filming().model_dump()
            request = (handover.pack(values), values, config.seed, config.eval.step_cap, agent)
            self.frames_per_second, self._spec, self._shown, self._frame = self._ask(request)
        except BaseException:
            self.close()
            raise

    def episode(self, algorithm: "Algorithm", trust: bool = False) -> Iterator[np.ndarray]:
        """The frames of the next episode, as uint8 [H, W, 3]. `trust` is for an opponent's run."""
        spec, is_over = self._spec, False
        lineup = Lineup(algorithm, spec, spec.seats, self._config.eval, self._rng, trust)
        while not is_over:
            yield self._frame
            self._shown, self._frame, is_over, last_frame = self._ask(lineup.act(*self._shown))
        if last_frame is not None:
            yield last_frame

    def close(self) -> None:
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()
        self._folder.cleanup()

    def _ask(self, request: Any) -> Any:
        deadline = threading.Timer(self._timeout, self._process.kill)
        deadline.start()
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._process.wait()
            words = self._log.read_text(errors="replace").strip().splitlines()[-1:]
            cause = words[0] if words and status > 0 else f"It crashed or hung (status {status})."
            raise Refusal(f"Drawing the environment failed. {cause}") from None
        finally:
            deadline.cancel()
        if isinstance(answer, Refusal):
            raise answer
        return answer


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # an environment may print

    def answer(message: Any) -> None:
        pickle.dump(message, answers)
        answers.flush()

    try:
        with backend_on_import(), suppress(EOFError):
            _film(answer)
    except Refusal as refusal:
        answer(refusal)


def _film(answer: Callable[[tuple], None]) -> None:
    packed, values, seed, step_cap, agent = pickle.load(sys.stdin.buffer)
    handover.receive(packed)
    settings = locate(values["_schema_"], EnvSettings).model_validate(values)
    seed_globals(rng := random_stream(seed, EVALUATOR))
    with closing(make_env(settings, 1, rng, step_cap=step_cap, agent=agent)) as env:
        env.prepare_to_draw()
        observation = env.start()
        shown = (observation, np.ones(env.num_envs, bool), env.acting)
        answer((env.frames_per_second, env.spec, shown, env.draw(observation)))
        while True:
            step = env.step(pickle.load(sys.stdin.buffer))
            is_over = bool(step.episodes if env.spec.agents else step.first[0])
            last = env.draw(step.last_observation) if is_over and env.draws_past else None
            shown = (step.observation, step.first, env.acting)
            answer((shown, env.draw(step.observation), is_over, last))


if __name__ == "__main__":
    _serve()
