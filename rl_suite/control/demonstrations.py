"""Turns whatever `demonstrations=` names into steps, which a run keeps a copy of."""

import logging
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.config.apart import call_apart
from rl_suite.control.episode_files import Fields, read_minari, read_npz
from rl_suite.control.loading import StoredAgent
from rl_suite.control.rules import Rule, own_codecs, with_raw_rewards
from rl_suite.control.tape import Tape
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins import handover
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.evaluation.episodes import play_episodes
from rl_suite.runtime.job import Job
from rl_suite.runtime.processes.forkserver import preparation_for
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import validate
from rl_suite.specs import Arrays, EnvSpec
from rl_suite.tracking.phrases import counted

log = logging.getLogger(__name__)

PLAYED_STEPS, FIRST_EPISODES = 20_000, 4
"""A function or a run plays whole episodes, of about so many steps in all or the run's budget."""


def demonstrations_for(job: Job, is_given: bool) -> Arrays | None:
    """None if there are none to store. A stored config alone never makes it import or read."""
    config, run = job.config, job.run
    if not config.demonstrations or Checkpoints(run).files():
        return None
    if run.exists() and not is_given:
        if run.demonstrations_file.exists():
            return None
        raise Refusal(f"{run} has lost its demonstrations. Give demonstrations= again.")
    steps = _steps(job, handover.find(handover.DEMONSTRATOR) or config.demonstrations)
    episodes = int((steps["terminated"] | steps["truncated"]).sum())
    print(
        f"Demonstrations: {counted(episodes, 'episode')} of {len(steps['reward']):,} steps in all, "
        f"with a mean return of {steps['reward'].sum(dtype=float) / episodes:,.2f}."
    )
    limit = config.env.reward_clip or math.inf
    reward = steps["reward"].clip(-limit, limit) * config.env.reward_scale
    return steps | {"reward": reward.astype(np.float32)}


def _steps(job: Job, source: Any) -> Arrays:
    config, spec, name = job.config, job.spec, str(job.config.demonstrations)
    codecs = own_codecs(config.env, spec, "demonstrations=")
    if hasattr(source, "iterate_episodes"):
        return Fields(read_minari(source), codecs, name).steps()
    if callable(source):
        return _played(Rule(source, config.env, spec), config)
    path = Path(os.path.expanduser(name))
    if Run(name).exists():
        given = config.model_dump(), spec, Run(name).path, job.trusts
        try:
            if config.cluster.in_process:
                return _of_a_run(*given)
            return call_apart(_of_a_run, *given, preparation=preparation_for(job))
        except RunError as error:
            raise Refusal(f"Cannot play {name}. {error}") from None
    if path.suffix.lower() == ".npz" or path.is_file():
        return Fields(read_npz(path), codecs, name).steps()
    if path.is_dir() or re.fullmatch(r"[\w/-]+-v\d+", name):
        return Fields(read_minari(_minari(name, path)), codecs, name).steps()
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        return _played(Rule(name, config.env, spec), config)
    raise Refusal(
        f"demonstrations={name} is no run, .npz file, Minari data set or function as module:name."
    )


def _minari(name: str, path: Path) -> Any:
    try:
        import minari

        if not path.is_dir():
            return minari.load_dataset(name)
        return minari.MinariDataset(path / "data" if (path / "data").is_dir() else path)
    except ImportError:
        cause = "If it is Minari's: pip install 'rl-suite[minari]'."
    except (OSError, ValueError) as error:
        cause = f"Minari says: {str(error).partition(' Use download')[0]}"
    raise Refusal(f"demonstrations={name} is no run. {cause}")


def _of_a_run(values: dict[str, Any], spec: EnvSpec, path: Path, trust: bool) -> Arrays:
    newest = {"policy": None, "seed": None, "step": None, "best": False}
    agent = StoredAgent.load(Run(path), **newest, trust=trust, check_spaces=False)  # type: ignore[arg-type]
    if difference := agent.spec.mismatch(spec):
        raise Refusal(f"demonstrations={agent.run} is of an agent {difference}.")
    return _played(agent.algorithm(alone=False), validate(values))


def _played(player: Any, config: Config) -> Arrays:
    rng = np.random.default_rng([config.seed, 1])
    tape, parts, count = Tape(player, rng), list[Arrays](), FIRST_EPISODES
    for _ in range(2):
        settings = config.eval.model_copy(update={"episodes": count, "policy": "greedy"})
        seed = int(rng.integers(2**32))  # never that of the run's own evaluations
        play_episodes(tape, with_raw_rewards(config.env), settings, seed, on_step=tape.note)
        parts.append(tape.take())
        wanted, played = min(PLAYED_STEPS, config.total_steps or math.inf), len(parts[0]["reward"])
        if (count := round((wanted / played - 1) * FIRST_EPISODES)) < 1:
            break
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
