"""`python -m rl_suite [key=value ...]`: trains one run."""

import argparse
import re
import sys

import yaml

from rl_suite.config.compose import Composer
from rl_suite.config.hydra_settings import check_single_run
from rl_suite.config.overrides import GROUPS, from_flag
from rl_suite.config.plan import plan
from rl_suite.control.starting import start
from rl_suite.errors import Refusal

EXAMPLES = """\
commands:
  eval RUN              score a run's checkpoint, or film it
  play RUN              watch it live, play a board game against it, or have it paint
  export RUN --out DIR  save its policy as a SavedModel
  report DIR --out FILE compare runs in a web page, with tables and figures
  status DIR            list the runs in a folder
  upload DIR            send offline runs to W&B
  pretrained            list the agents that come trained
  doctor                check what this machine can run
Each has a --help of its own.

examples:
  python -m rl_suite env=cartpole
  python -m rl_suite env=mspacman algo=a3c network=nature cluster=small total_steps=1e7
  python -m rl_suite env=gym env.id=Acrobot-v1 algo.lr=1e-3 run_dir=outputs/acrobot
  python -m rl_suite run_dir=outputs/acrobot total_steps=2e6      # resume it
  python -m rl_suite -m env=pong,breakout seed=0,1,2              # sweep
  python -m rl_suite -m seed=0,1,2 cluster=medium hydra/launcher=slurm
"""

_OVERRIDE_AS_FLAG = re.compile(r"--(?!(help|multirun|cfg|resolve|trust)=)[+~]*[\w./@]+=")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite",
        description="Trains an agent on parameter servers and workers.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value", help="a group's option, or any config key")
    add("-h", "--help", action="store_true", help="show this, and exit")
    add("-m", "--multirun", action="store_true", help="sweep over comma-separated values")
    add("-cd", "--config-dir", metavar="DIR", help="a folder of your own options and overlays")
    add("-c", "--cfg", choices=["job"], help="print the config that would run, and exit")
    add("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's; always in effect
    add("--trust", action="store_true", help="resume another's run that imports outside code")
    arguments = [
        override
        for word in arguments
        for override in (from_flag(word) if _OVERRIDE_AS_FLAG.match(word) else [word])
    ]
    options = parser.parse_intermixed_args(arguments)
    composer = Composer(options.config_dir, options.overrides)

    if options.help:
        groups = "".join(f"  {g:<12}{', '.join(composer.options(g))}\n" for g in GROUPS)
        parser.epilog = f"groups:\n{groups}\n{EXAMPLES}"
        parser.print_help()
        return 0
    if options.multirun:
        if options.cfg:
            raise Refusal("--cfg prints one job's config. For a sweep's jobs, use dry_run=true.")
        from rl_suite.sweeps.multirun import sweep

        return sweep(options.overrides, options.config_dir, options.trust)
    check_single_run(options.overrides, composer)
    job = plan(options.overrides, composer, options.trust)
    if options.cfg:
        # Where the terminal lacks a letter, YAML's own escape keeps the output a valid config.
        is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
        values = job.config.model_dump()
        print(yaml.safe_dump(values, sort_keys=False, allow_unicode=is_unicode), end="")
        return 0
    return start(job, arguments).exit_status
