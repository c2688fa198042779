"""Ends a run with the checkpoint that reached `stop_at_score`.

Training goes on while a checkpoint is scored, and the later weights might score less. So the run
goes back to the one that was scored. That score was picked for being high, so the run's own comes
from fresh episodes.
"""

from rl_suite.runs import checkpoints
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Header
from rl_suite.runs.directory import Run
from rl_suite.runs.files import exists
from rl_suite.runs.metrics import append_rows
from rl_suite.runs.provenance import attempt_number


def fresh_seed(seed: int) -> int:
    """That of those episodes. It is far from the seeds of the other runs of a sweep."""
    return (seed + 2**31) % 2**32


def announce_goal(run: Run, checkpoint: Checkpoint, score: float) -> None:
    """Keeps it out of the way of pruning, and asks the run to stop."""
    if not exists(run.goal_file):
        checkpoints.write(run.goal_file, checkpoint.with_score(score))
    run.stop_file.touch(0o600)


def return_to_goal(run: Run) -> Header | None:
    """Once every role has ended: makes that checkpoint the newest, if there is one."""
    if not exists(run.goal_file):
        return None
    goal, files = checkpoints.read(run.goal_file), Checkpoints(run)
    header = goal.header
    checkpoints.write(files.path_of(header.env_steps), goal.with_score(None))
    if later := [path for step, path in files.files().items() if step > header.env_steps]:
        for path in later:
            path.unlink()
        append_rows(run.metrics_file, [header.stamp(attempt_number(run)) | {"event": "rollback"}])
    return header
