"""The launcher's output: a progress bar on a terminal or in a notebook, and else plain lines."""

from __future__ import annotations

import contextlib
import logging
import os
import shlex
import sys
import time
from collections import deque
from statistics import fmean
from typing import Any

from tqdm import tqdm

from rl_suite.runs.directory import Run
from rl_suite.runs.files import size_of
from rl_suite.runs.merging import weight
from rl_suite.runs.metrics import Row, Tail
from rl_suite.runs.progress import COUNTS, Progress
from rl_suite.runs.watching import HeldFile
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec
from rl_suite.tracking.phrases import counted

REFRESH_SECONDS = 0.25
FOLLOWER_REFRESH_SECONDS = 5
PLAIN_LINE_SECONDS = 10
RECENT_EPISODES = 100
RATE_WINDOW_SECONDS = 20


class Terminal(logging.Handler):
    """While it is entered, it also prints what the suite logs, above the bar."""

    def __init__(self, config: Config, run: Run, node: str | None = None) -> None:
        super().__init__(logging.INFO)
        self._config, self._run, self._node = config, run, node
        self._label = "simulated " * config.env.simulated
        self._rows = Tail(run.metrics_file, size_of(run.metrics_file) or 0)
        self._notices, self._progress = HeldFile(run.notices_file), Progress(run)
        self._notices_read = size_of(run.notices_file) or 0
        self._scores: deque[float] = deque(maxlen=RECENT_EPISODES)
        self._history: deque[dict[str, Any]] = deque()
        self._bar: tqdm[Any] | None = None
        self._refresh_due = self._line_due = 0.0
        self._said: set[str] = set()

    def __enter__(self) -> Terminal:
        log = logging.getLogger("rl_suite")
        self._logger_was = (log.level, log.propagate, log.handlers)
        log.setLevel(logging.INFO)
        log.propagate, log.handlers = False, [self]
        return self

    def __exit__(self, *exception: object) -> None:
        self._close_bar()
        log = logging.getLogger("rl_suite")
        level, log.propagate, log.handlers = self._logger_was
        log.setLevel(level)

    def emit(self, record: logging.LogRecord) -> None:
        self._say(record.getMessage(), problem=record.levelno >= logging.WARNING)

    def introduce(self, spec: EnvSpec) -> None:
        config, cluster = self._config, self._config.cluster
        roles = config.algo.roles(cluster.workers).items()
        workers = ", ".join(counted(count, role) for role, count in roles if count)
        where = f"{workers} in one process" if cluster.in_process else f"{cluster.ps} ps, {workers}"
        self._say(
            f"{config.algo.name} on {config.env.name}, network {config.network.name}, "
            f"seed {config.seed}: {where}"
        )
        self._say(f"{'Resuming' if self._run.env_steps else 'Writing to'} {self._run}")
        if caveat := config.algo.score_caveat():
            self._say(caveat)
        if config.verbose:
            self._say(f"The agent {spec.outline()}.")

    def refresh(self) -> None:
        """Shows what is new. Cheap to call often."""
        if time.monotonic() < self._refresh_due:
            return
        pause = FOLLOWER_REFRESH_SECONDS if self._node else REFRESH_SECONDS
        self._refresh_due = time.monotonic() + pause
        self._relay_notices()
        for row in self._rows.read():
            self._note(row)
        progress = self._run.status() if self._node else self._progress.read()
        if progress.get("env_steps"):
            self._show({key: progress[key] for key in COUNTS})

    def finish_progress(self) -> None:
        self._refresh_due = self._line_due = 0.0
        self.refresh()
        self._close_bar()

    def conclude(self) -> None:
        """Says how the run ended, and where it is."""
        self._close_bar()
        self._progress.close()
        self._notices.close()  # opened anew, it shows what other hosts wrote
        self._relay_notices()
        status, run = self._run.status(), self._run
        extent = f"{run.env_steps:,} steps in {tqdm.format_interval(status.get('seconds', 0))}"
        if waiting := status.get("waiting"):
            self._say(waiting)
        if run.state == "finished":
            name = f"{self._label}score".capitalize()
            self._say(
                f"Finished {extent}. {name} {run.score:,.2f}, the mean of the final evaluation."
            )
            self._say(f"Run: {run}")
        else:
            ending = "Interrupted" if run.state == "interrupted" else "Failed"
            self._say(f"{ending} after {extent}. Logs: {run}/logs")
            if run.score is not None and (finishes := run.finishes):
                self._say(
                    f"It keeps the checkpoint and the {self._label}score, {run.score:,.2f}, with "
                    f"which it finished at step {finishes[-1]['env_steps']:,}."
                )
            self._say(f"Resume with: {self._resume_command()}")

    def _resume_command(self) -> str:
        config, words = self._config, ["python", "-m", "rl_suite", f"run_dir={self._run}"]
        if getattr(config.env, "factory", None) or "__main__" in str(config.model_dump()):
            return f"the same call, with run_dir={str(self._run)!r}"
        if config.cluster.by_hand:
            kind, index = (self._node or "worker 0").split()
            return f"{shlex.join(words)} job_name={kind} task_index={index}"
        spread = f"srun --nodes={config.cluster.nodes} --ntasks-per-node=1 "
        return spread * (config.cluster.nodes > 1) + shlex.join(words)

    def _note(self, row: Row) -> None:
        step = f"step {row['env_steps']:,}"
        if (score := row.get("episode/return")) is not None:
            count = weight(row)
            self._scores.extend([score] * min(count, RECENT_EPISODES))
            if self._config.verbose:
                what = "Episode" if count == 1 else f"Mean of {count:,} episodes"
                self._say(
                    f"{what} at {step}: {self._label}return {score:g}, "
                    f"length {row['episode/length']:.10g}, worker {row['worker']}"
                )
        elif row.get("eval/return") is not None:
            self._say(
                f"Evaluation at {step}: {row['eval/return']:,.2f} +- {row['eval/return_std']:,.2f} "
                f"over {counted(row['eval/episodes'], self._label + 'episode')}{_game_figures(row)}"
            )
        elif "eval/return" in row:
            self._say(f"Evaluation at {step}: a reward was NaN or infinite.", problem=True)
        elif row.get("event") == "warning":
            self._say(f"Warning at {step}: {row['text']}", problem=True)
        elif row.get("event") == "rollback":
            self._scores.clear()
            self._history.clear()
            self._say(f"Went back to the checkpoint at {step}.")
        elif row.get("event") == "non_finite" and row["event"] not in self._said:
            self._said.add(row["event"])
            self._say(
                f"{row['process']} dropped a non-finite {row['dropped']} (NaN or infinity) at "
                f"{step}. The weights are unharmed. Further ones go only to metrics.jsonl.",
                problem=True,
            )

    def _show(self, now: dict[str, Any]) -> None:
        if self._history and any(now[key] < self._history[-1][key] for key in COUNTS):
            self._history.clear()  # a rollback, whose row may have come before its counts
        if not self._history or now["env_steps"] != self._history[-1]["env_steps"]:
            self._history.append(now)
        while len(self._history) > 2 and (
            now["seconds"] - self._history[1]["seconds"] > RATE_WINDOW_SECONDS
        ):
            self._history.popleft()
        then = self._history[0]
        done = min(self._config.budget_spent(**now), 1)
        parts = [f"{now['env_steps']:,} steps"]
        if seconds := now["seconds"] - then["seconds"]:
            parts.append(f"{(now['env_steps'] - then['env_steps']) / seconds:,.0f}/s")
        if self._scores:
            parts.append(f"{self._label}score {fmean(self._scores):,.1f}")
        gained = done - self._config.budget_spent(**then)
        if done == 1:
            parts.append("done")
        elif gained > 0:
            parts.append(f"{tqdm.format_interval(seconds * (1 - done) / gained)} left")

        in_notebook = "ipykernel" in sys.modules  # which shows stderr in red, and has no width
        if in_notebook or sys.stderr.isatty():
            if self._bar is None:
                layout = "{percentage:3.0f}%|{bar}| {desc}"
                where: Any = (
                    {"file": sys.stdout, "ncols": 90} if in_notebook else {"dynamic_ncols": True}
                )
                self._bar = tqdm(total=1, bar_format=layout, **where)
            self._bar.n = done
            self._bar.set_description_str(", ".join(parts))
        elif time.monotonic() >= self._line_due:
            self._line_due = time.monotonic() + PLAIN_LINE_SECONDS
            line = f"{done:4.0%}  {', '.join(parts)}"
            if done < 1 or "done" not in self._said:
                self._say(line)
            if done == 1:
                self._said.add("done")

    def _relay_notices(self) -> None:
        """Prints what the other processes logged for the user."""
        if text := self._notices.read(self._notices_read):
            self._notices_read += len(text)
            self._say(text.decode(errors="replace").rstrip())

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _say(self, text: str, problem: bool = False) -> None:
        stream = sys.stderr if problem else sys.stdout
        try:
            tqdm.write(text, stream)
            stream.flush()
        except OSError:
            # A closed pipe or a lost terminal is no reason to lose a run, or to fail at exit.
            with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def _game_figures(row: Row) -> str:
    text = ""
    if "eval/wins" in row:
        text += " ({eval/wins} won, {eval/draws} drawn, {eval/losses} lost)".format_map(row)
    if "eval/epd/points" in row:
        text += ", {eval/epd/points:,} of {eval/epd/max_points:,} EPD points".format_map(row)
    return text
