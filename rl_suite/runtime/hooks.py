"""The session hooks that stop a run and checkpoint it."""

from collections.abc import Callable

from tensorflow.compat.v1 import Session, train

from rl_suite.runtime.ledger import Ledger
from rl_suite.schemas.run import Config


class _LedgerHook(train.SessionRunHook):
    """Watches the ledger that each call to the first shard returns, at no further cost."""

    def before_run(self, run_context: train.SessionRunContext) -> train.SessionRunArgs:
        return train.SessionRunArgs(run_context.original_args.fetches["ledger"])

    def after_run(
        self, run_context: train.SessionRunContext, run_values: train.SessionRunValues
    ) -> None:
        self.see(Ledger(*run_values.results.tolist()), run_context)

    def see(self, ledger: Ledger, run_context: train.SessionRunContext) -> None:
        raise NotImplementedError


class StopHook(_LedgerHook):
    """Stops the session when a budget is spent, or when the chief passes on a request to stop."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def see(self, ledger: Ledger, run_context: train.SessionRunContext) -> None:
        if ledger.stop_requests or self._config.is_finished(ledger):
            run_context.request_stop()


class CheckpointHook(_LedgerHook):
    """Saves when a checkpoint or an evaluation is due, and once more when the session ends.

    Args:
        save: takes whether the evaluator is to score the checkpoint.
    """

    def __init__(self, config: Config, save: Callable[[bool], None]) -> None:
        self._config, self._save = config, save
        self._last: Ledger | None = None

    def see(self, ledger: Ledger, run_context: train.SessionRunContext) -> None:
        # Only the chief's roll calls count: under cluster=single, others come in mid-update.
        if "roll" not in run_context.original_args.fetches["values"]:
            return
        last = self._last = self._last or ledger
        if run_context.stop_requested:
            return

        def crossed(every: int | None) -> bool:
            return bool(every and ledger.env_steps // every > last.env_steps // every)

        settings = self._config.checkpoint
        evaluate = crossed(self._config.eval.every_steps)
        overdue = settings.every_seconds and ledger.seconds - last.seconds >= settings.every_seconds
        if (
            evaluate
            or crossed(settings.every_steps)
            or (overdue and ledger.env_steps > last.env_steps)
        ):
            self._save(evaluate)
            self._last = ledger

    def end(self, session: Session) -> None:
        self._save(False)
