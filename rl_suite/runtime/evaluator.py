"""The evaluator: it scores checkpoints as they appear, keeps the best, and scores the last.

It reads files and needs no server, so it never slows an exchange down.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rl_suite.algorithms.base import Algorithm
from rl_suite.runs import checkpoints as files
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Damaged
from rl_suite.runs.files import read_json
from rl_suite.runs.metrics import append_rows, read_rows
from rl_suite.runs.provenance import attempt_number
from rl_suite.runtime.evaluation import play_episodes, summarize
from rl_suite.runtime.job import Job
from rl_suite.schemas.validation import change_env


def run_evaluator(job: Job, algorithm: Algorithm) -> Iterator[bool]:
    """Yields True after an evaluation, and False while none is due."""
    run, checkpoints = job.run, Checkpoints(job.run)
    scored = {row["env_steps"] for row in read_rows(run.metrics_file) if "eval/return" in row}
    seen = set(scored)
    while not (outcome := read_json(run.outcome_file)):
        due = None
        for step, path in checkpoints.files().items():
            if step not in seen:
                seen.add(step)
                with suppress(Damaged):  # pruned since it was listed
                    if files.read_header(path).evaluate:
                        due = files.read(path)  # having fallen behind, it takes the newest
        if due and _evaluate(job, algorithm, due):
            scored.add(due.header.env_steps)
        yield due is not None
    if outcome["finished"] and outcome["env_steps"] not in scored:
        _evaluate(job, algorithm, checkpoints.choose(step=outcome["env_steps"]))


def _evaluate(job: Job, algorithm: Algorithm, checkpoint: Checkpoint) -> bool:
    """Scores a checkpoint and records that. False if a request to stop came first."""
    config, header = job.config, checkpoint.header
    algorithm.load(checkpoint.shared)
    env = change_env(config.env, config.eval.env, "eval.env")
    stop = job.run.stop_file
    episodes = play_episodes(algorithm, env, config.eval, config.seed, job.threads, stop.exists)
    if not episodes:
        return False
    figures = summarize(episodes)

    best_file, best = Checkpoints(job.run).best_file, None
    with suppress(Damaged):
        best = files.read_header(best_file).score
    if math.isfinite(score := figures["return"]) and (best is None or score >= best):
        files.write(best_file, replace(checkpoint, header=replace(header, score=score)))

    stamp = {
        "env_steps": header.env_steps,
        "seconds": header.seconds,
        "attempt": attempt_number(job.run),
    }
    append_rows(job.run.metrics_file, [stamp | {f"eval/{k}": v for k, v in figures.items()}])
    return True
