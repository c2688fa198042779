"""The session hooks that stop a run and checkpoint it."""

import time
from collections.abc import Callable

from tensorflow.compat.v1 import Session, global_variables, train

from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.ps.counters import Counters
from rl_suite.schemas.run import Config, Counts

ROUND_SECONDS = 0.25
"""A chief that is at work moves the run's clock at least this often."""


class _CountersHook(train.SessionRunHook):
    """Watches the counters, which each call to the first shard returns at no further cost."""

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(run_context.original_args.fetches["counters"])

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        self.see(Counters(*run_values.results.tolist()), run_context)

    def see(self, counters: Counters, run_context: train.SessionRunContext) -> None:
        raise NotImplementedError


class StopHook(_CountersHook):
    """Stops the session when a budget is spent, or when the chief passes on a request to stop.

    It also holds a trainer while the chief is away and a whole interval of work is unsaved.
    """

    def __init__(self, config: Config, is_chief: bool = False) -> None:
        self._config = config
        self._interval = None if is_chief else config.checkpoint.every_seconds
        self._heard, self._heard_at = Counters(), time.monotonic()
        self._saving: float | None = None
        self._saved = 0.0

    def begin(self) -> None:
        if self._interval:
            self._counters = next(v for v in global_variables() if v.op.name == "counters")

    def see(self, counters: Counters, run_context: train.SessionRunContext) -> None:
        while not self._is_over(counters):
            if not self._must_wait(counters):
                return
            heartbeat.own.beat()
            time.sleep(0.02)
            counters = Counters(*run_context.session.run(self._counters).tolist())
        run_context.request_stop()

    def _is_over(self, counters: Counters) -> bool:
        return bool(counters.stop_requests) or self._config.is_finished(counters)

    def _must_wait(self, counters: Counters) -> bool:
        """A checkpoint is on disk once the clock moves again, since a new chief saves first."""
        if not (self._interval and counters.started):
            self._heard_at = time.monotonic()
            return False
        if counters.milliseconds > self._heard.milliseconds:
            self._heard_at = time.monotonic()
            if self._saving is not None:
                self._saved, self._saving = self._saving, None
        if counters.checkpoints > self._heard.checkpoints:
            self._saving = self._heard.seconds  # when it began is not known, but it was no earlier
        self._heard, silence = counters, time.monotonic() - self._heard_at
        return silence > ROUND_SECONDS and counters.seconds - self._saved + silence > self._interval


class CheckpointHook(_CountersHook):
    """Saves when a checkpoint or an evaluation is due, and once more when the session ends.

    Args:
        save: takes whether the evaluator is to score the checkpoint.
    """

    def __init__(self, config: Config, save: Callable[[bool], None]) -> None:
        self._config, self._save = config, save
        self._last: Counts = Counters()
        self._is_new = True
        self._writing_seconds = 0.0

    def continue_from(self, newest: Counts) -> None:
        """What is due is counted from the newest checkpoint, whichever chief wrote it."""
        self._last = newest

    def see(self, counters: Counters, run_context: train.SessionRunContext) -> None:
        # Only the chief's polls count: under cluster=single, others come in mid-update.
        if (
            "states" not in run_context.original_args.fetches["values"]
            or run_context.stop_requested
        ):
            return
        last, settings = self._last, self._config.checkpoint

        def crossed(every: int | None) -> bool:
            return bool(every and counters.env_steps // every > last.env_steps // every)

        evaluate = crossed(self._config.eval.every_steps)
        is_due = False
        if interval := settings.every_seconds:
            # It is to be on disk when the interval ends. A new chief cannot know for how long the
            # clock stood still before it.
            head_start = min(ROUND_SECONDS + 2 * self._writing_seconds, interval / 2)
            is_due = self._is_new or counters.seconds - last.seconds >= interval - head_start
        self._is_new = False
        if (
            evaluate
            or crossed(settings.every_steps)
            or (is_due and counters.env_steps > last.env_steps)
        ):
            began = time.monotonic()
            self._save(evaluate)
            self._last, self._writing_seconds = counters, time.monotonic() - began

    def end(self, session: Session) -> None:
        self._save(False)
