"""Chooses the command, and turns its outcome into an exit status."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence

from rl_suite.cli.streams import tolerate_any_text
from rl_suite.errors import Refusal, RunError, suggest
from rl_suite.plugins.quiet_import import silence_tensorflow
from rl_suite.runtime.host.helpers import likely_preparation, prepare

COMMANDS = {"eval": "evaluate"} | {
    name: name for name in ("play", "export", "report", "status", "upload", "pretrained", "doctor")
}
"""The module of each."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    tolerate_any_text()
    silence_tensorflow()
    # Under the console script too, `env.id=module:Id-v0` must find a module next to the user.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return _dispatch(arguments)
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return 2
    except RunError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _dispatch(arguments: list[str]) -> int:
    # Imported as needed, so that no command waits for another's dependencies.
    first = arguments[0] if arguments else ""
    if first in COMMANDS:
        return importlib.import_module(f"rl_suite.cli.{COMMANDS[first]}").main(arguments[1:])
    if first.isalpha():
        raise Refusal(
            f"There is no command {first!r}. {suggest(first, COMMANDS)} "
            "To train, give only key=value overrides, such as env=cartpole."
        )
    if not {"-h", "--help", "-c", "--cfg", "dry_run=true"} & {*arguments}:
        prepare(likely_preparation(arguments))  # beside this process's own imports
    from rl_suite.cli import train

    return train.main(arguments)
