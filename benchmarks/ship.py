"""Makes a finished run one of the package's trained agents: `ship.py RUN NAME`.

It keeps the last weights and the running statistics. The optimiser's state, the targets, the
replay, the metrics and anything that names this machine stay behind. A run that carries on from
the agent that it replaces, by `init_from`, keeps that agent's commands before its own.
"""

import argparse
import shutil
from dataclasses import replace

from record import portable

from rl_suite.runs import checkpoints, pretrained
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json

TOTALS = ("env_steps", "episodes", "seconds")
STATUS = ("format", "state", *TOTALS, "score", "simulated")
ATTEMPT = ("versions", "hardware", "git_commit")


def ship(source: Run, copy: Run) -> None:
    if source.state != "finished":
        raise SystemExit(f"{source} is not finished.")
    last = checkpoints.Checkpoints(source).choose()
    networks = last.header.weights
    with_networks = {key.partition("/")[0] for key in networks}
    shared = {
        name: {
            k: a for k, a in part.items() if name not in with_networks or f"{name}/{k}" in networks
        }
        for name, part in last.shared.items()
    }
    config, status = source.read_config(), {key: source.status()[key] for key in STATUS}
    attempts = read_json(source.provenance_file)["attempts"]
    if config["init_from"] == pretrained.PREFIX + copy.path.name:
        attempts[:0] = read_json(copy.provenance_file)["attempts"]
        status |= {key: status[key] + copy.status()[key] for key in TOTALS}
    shutil.rmtree(copy, ignore_errors=True)
    copy.path.mkdir(parents=True)
    header = replace(last.header, **{key: status[key] for key in TOTALS})
    path = checkpoints.Checkpoints(copy).path_of(header.env_steps)
    checkpoints.write(path, replace(last, header=header, shared=shared))
    copy.write_config(config | {"run_dir": None, "init_from": None}, source.read_spec())
    write_json(copy.status_file, status)
    attempts = [
        {"command": [*map(portable, each["command"])]} | {key: each[key] for key in ATTEMPT}
        for each in attempts
    ]
    write_json(copy.provenance_file, {"attempts": attempts})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Run)
    parser.add_argument("name")
    options = parser.parse_args()
    ship(options.run, Run(pretrained.FOLDER / options.name))
