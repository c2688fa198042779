"""`python -m rl_suite upload DIR...`: sends runs to W&B after the fact."""

import argparse
import os
import sys

from rl_suite.errors import Refusal
from rl_suite.runs.finding import find_runs
from rl_suite.runs.status import is_abandoned


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite upload",
        description="Sends W&B what it lacks of each run. A resumed run is one run there.",
    )
    parser.add_argument("folders", nargs="+", metavar="DIR")
    parser.add_argument(
        "--anew",
        action="store_true",
        help="send each whole record to a new W&B run, as a run that was deleted there needs",
    )
    options = parser.parse_args(arguments)
    runs = find_runs(options.folders)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    from rl_suite.tracking.wandb_feed import is_logged_in, upload
    from rl_suite.tracking.wandb_identity import renew

    if not is_logged_in():
        raise Refusal("You are not logged in to W&B. Run `wandb login`, or set WANDB_API_KEY.")
    failures = 0
    for run in runs:
        try:
            if run.state == "running" and not is_abandoned(run):
                outcome = "is still running, so it is left for later"
            elif run.read_config()["wandb"]["mode"] == "disabled":
                outcome = "has wandb.mode=disabled, so it is left out"
            else:
                if options.anew:
                    renew(run)
                url = upload(run)
                outcome = f"is at {url}" if url else "is there already"
            print(f"{run} {outcome}.")
        except Exception as error:  # W&B's kinds are many, and the other runs may still go
            failures += 1
            print(f"error: {run} was not uploaded: {error}", file=sys.stderr)
    return 1 if failures else 0
