"""Which scores of a run still count. Those from before a change of `eval` do not."""

from contextlib import suppress
from typing import Any

from rl_suite.runs import checkpoints
from rl_suite.runs.archives import Damaged
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import append_rows, standing_rows
from rl_suite.runs.provenance import attempt_number
from rl_suite.schemas.run import Config, EvalSettings
from rl_suite.schemas.validation import validate_section

EVAL_CHANGED = "eval_changed"


def current_scores(run: Run) -> dict[int, float]:
    """The latest score of each step that has one."""
    scores: dict[int, float] = {}
    for row in standing_rows(run.metrics_file):
        if row.get("event") == EVAL_CHANGED:
            scores.clear()
        elif row.get("eval/return") is not None:
            scores[row["env_steps"]] = row["eval/return"]
    return scores


def standing_finish(run: Run, config: Config) -> dict[str, Any] | None:
    """The run's last finish, if it has not trained since and `config` asks for no more training."""
    if not (finishes := run.finishes) or not (checkpoint := Checkpoints(run).newest()):
        return None
    last, header = finishes[-1], checkpoint.header
    is_over = config.is_finished(header) or config.is_enough(last.get("reached", last["score"]))
    return last if is_over and last["env_steps"] == header.env_steps else None


def is_complete(run: Run, config: Config) -> bool:
    """Whether the run is finished, and `config` asks for neither training nor scoring."""
    if run.state != "finished" or not (finish := standing_finish(run, config)):
        return False
    return not _changed_eval_keys(run, config.eval) and finish["env_steps"] in current_scores(run)


def _changed_eval_keys(run: Run, settings: EvalSettings) -> set[str]:
    """Those in which `settings` differ from what the run has stored."""
    stored = validate_section(EvalSettings, run.read_config()["eval"], "eval")
    return {key for key, value in settings if getattr(stored, key) != value}


def retire_scores(run: Run, settings: EvalSettings) -> None:
    """Has the evaluator score again, if `settings` evaluate in another way than the stored ones.

    It comes before they are stored, so that a kill cannot leave old scores under new settings.
    """
    files = Checkpoints(run)
    if not (files.files() and _changed_eval_keys(run, settings) - {"every_steps", "at_start"}):
        return
    with suppress(Damaged):
        checkpoints.write(files.best_file, checkpoints.read(files.best_file).with_score(None))
    stamp = files.choose().header.stamp(attempt_number(run) + 1)
    append_rows(run.metrics_file, [stamp | {"event": EVAL_CHANGED}])
