"""Times `report` on many made-up runs, which have a real run's config.

python benchmarks/report.py RUN [--runs 1000] [--rows 2000] [--out report.html]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import append_rows
from rl_suite.schemas.validation import merge

GAMES = "pong breakout ms_pacman seaquest qbert alien amidar assault boxing enduro".split()  # noqa: SIM905
RATES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Run)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--out", default="report.html")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    config, status = options.run.read_config(), options.run.status()
    with tempfile.TemporaryDirectory() as folder:
        for index in range(options.runs):
            run, method = Run(Path(folder, str(index))), index // len(GAMES) % len(RATES)
            run.path.mkdir()
            env = {"name": "atari", "game": GAMES[index % len(GAMES)]}
            own = merge(config, {"env": env, "algo": {"lr": RATES[method]}, "seed": index})
            run.config_file.write_text(yaml.dump(own, Dumper=yaml.CSafeDumper))
            scores = rng.normal(0.01 * method, 1, options.rows).cumsum().tolist()
            run.status_file.write_text(json.dumps(status | {"score": scores[-1]}))
            rows = (
                {"env_steps": 500 * t, "seconds": t / 2, "attempt": 0, "episode/return": score}
                for t, score in enumerate(scores)
            )
            append_rows(run.metrics_file, rows)
        began = time.monotonic()
        command = [sys.executable, "-m", "rl_suite", "report", folder, "--out", options.out]
        subprocess.run(command, check=True)
        print(f"{options.runs} runs of {options.rows} rows: {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
