"""The flags of the commands that open a stored run."""

import argparse
from typing import Any

from rl_suite.config.overrides import as_dict, normalize, parse
from rl_suite.control.loading import StoredAgent
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run


def run_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m rl_suite {command}", description=description)
    add = parser.add_argument
    add("run", metavar="RUN", help="a run directory, or pretrained:NAME")
    add("overrides", nargs="*", metavar="env.key=value", help="changes to the environment")
    add("--policy", choices=["greedy", "sample"], help="how to choose actions")
    add("--seed", type=int, metavar="S", help="of the episodes and of sampling")
    add("--depth", type=int, metavar="D", help="in a board game: the plies of search")
    add("--trust", action="store_true", help="let another's run import outside code")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--best", action="store_true", help="use the best-scoring checkpoint")
    which.add_argument("--step", type=int, metavar="N", help="use the checkpoint of this step")
    return parser


def open_agent(
    options: argparse.Namespace, game_flags: tuple[str, ...] = (), **choices: Any
) -> StoredAgent:
    """Only a board game takes the `game_flags`. `choices` go to `StoredAgent.load`."""
    run = Run(options.run)
    run.read_config()
    spec = run.read_spec()
    for flag in () if spec.is_game else ("depth", *game_flags):
        if getattr(options, flag) is not None and not (
            spec.agents and flag in ("opponent", "side")
        ):
            name = flag.replace("_", "-")
            raise Refusal(f"--{name} is for board games, and {run} does not play one.")
    overrides = as_dict(parse(map(normalize, options.overrides)))
    if overrides.keys() - {"env"} or not isinstance(overrides.get("env", {}), dict):
        given = " ".join(options.overrides)
        raise Refusal(f"This command takes only env.key=value overrides, not {given}.")
    names = ("policy", "seed", "depth", "step", "best", "trust")
    choices |= {name: getattr(options, name) for name in names}
    return StoredAgent.load(run, env_changes=overrides.get("env"), **choices)
