"""`python -m rl_suite eval RUN`: scores a checkpoint. It changes nothing in the run."""

import argparse
import contextlib
import json
import sys
from typing import Any

from rl_suite.config.checks import require_same_spaces
from rl_suite.config.overrides import as_dict, parse
from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import strict_json
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.backend import import_tensorflow, limit_threads
from rl_suite.runtime.resources import usable_cores
from rl_suite.schemas.validation import change_env, merge, validate


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite eval",
        description="Scores a run's newest checkpoint. Defaults are the run's own eval settings.",
    )
    add = parser.add_argument
    add("run", metavar="RUN", help="a run directory")
    add("overrides", nargs="*", metavar="env.key=value", help="changes to the environment")
    add("--episodes", type=int, metavar="N", help="how many episodes to play")
    add("--policy", choices=["greedy", "sample"], help="how to choose actions")
    add("--seed", type=int, metavar="S", help="of the episodes and of sampling")
    add("--json", action="store_true", help="print one JSON object")
    add("--trust", action="store_true", help="let another's run import outside code")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--best", action="store_true", help="use the best-scoring checkpoint")
    which.add_argument("--step", type=int, metavar="N", help="use the checkpoint of this step")
    options = parser.parse_intermixed_args(arguments)

    # A user's environment may print, and stdout is for the result.
    with contextlib.redirect_stdout(sys.stderr):
        result = _evaluate(options)
    if options.json:
        print(json.dumps(strict_json(result)))
    else:
        returns = result["returns"]
        print(
            f"Step {result['env_steps']:,}: mean return {result['mean_return']:,.2f} "
            f"+- {result['std_return']:,.2f} (min {min(returns):g}, max {max(returns):g}) over "
            f"{len(returns)} episodes, {result['policy']} policy"
        )
        for key, mean in result["info"].items():
            print(f"  {key}: {mean:g}")
    return 0


def _evaluate(options: argparse.Namespace) -> dict[str, Any]:
    run = Run(options.run)
    flags = {key: getattr(options, key) for key in ("episodes", "policy")}
    changes: dict[str, Any] = {"eval": {k: v for k, v in flags.items() if v is not None}}
    if options.seed is not None:
        changes["seed"] = options.seed
    config = validate(merge(read_trusted_config(run, options.trust), changes))

    overrides = as_dict(parse(options.overrides))
    if overrides.keys() - {"env"} or not isinstance(overrides.get("env", {}), dict):
        raise Refusal(
            f"eval takes only env.key=value overrides, not {' '.join(options.overrides)}."
        )
    env = change_env(config.env, merge(config.eval.env, overrides.get("env", {})), "env")
    spec = run.read_spec()
    require_same_spaces(env, spec)
    checkpoint = Checkpoints(run).choose(options.step, options.best)

    import_tensorflow(convolutions=bool(spec.images))
    from rl_suite.runtime.agents import build_algorithm
    from rl_suite.runtime.devices import choose_device
    from rl_suite.runtime.evaluation import play_episodes, summarize

    limit_threads(1)
    choose_device("cpu", 0)
    algorithm = build_algorithm(config, spec)
    algorithm.load(checkpoint.shared)
    episodes = play_episodes(algorithm, env, config.eval, config.seed, usable_cores())
    figures = summarize(episodes)
    return {
        "env_steps": checkpoint.header.env_steps,
        "mean_return": figures["return"],
        "std_return": figures["return_std"],
        "returns": [episode.score for episode in episodes],
        "lengths": [episode.length for episode in episodes],
        "policy": config.eval.policy,
        "info": {key: figures[key] for key in env.log_info if key in figures},
    }
