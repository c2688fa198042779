"""Draws the learning curves of docs/results.md: a panel for each title, a line for each run.

python benchmarks/curves.py docs/images/pong.png --panel Pong outputs/pong-*
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

BINS = 50


def draw(axes: Axes, run: Run, metric: str | None) -> None:
    """Training scores as means over equal spans of steps and evaluations as dots, or one metric."""
    rows, config = read_rows(run.metrics_file), run.read_config()
    minutes = run.status()["seconds"] / 60
    label = f"seed {config['seed']}, {config['cluster']['workers']} workers, {minutes:.1f} min"
    if metric:
        points = [(row["env_steps"], row[metric]) for row in rows if metric in row]
        axes.plot(*zip(*points, strict=True), "o-", label=label)
        axes.set_ylabel(metric)
        return
    episodes, evaluations = (
        np.array([(row["env_steps"], row[key]) for row in rows if row.get(key) is not None])
        for key in ("episode/return", "eval/return")
    )
    spans = episodes[:, 0] * BINS // (run.env_steps + 1)
    means = np.array([episodes[spans == span].mean(axis=0) for span in np.unique(spans)])
    (line,) = axes.plot(*means.T, label=label)
    axes.plot(*evaluations.reshape(-1, 2).T, "o", color=line.get_color(), markeredgecolor="black")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--panel", nargs="+", action="append", metavar="TITLE RUN", required=True)
    parser.add_argument("--metric", nargs="+", help="a key of metrics.jsonl for each panel")
    options = parser.parse_args()
    figure = Figure((4 * len(options.panel), 3.3), layout="constrained")
    for index, (title, *runs) in enumerate(options.panel, 1):
        axes = figure.add_subplot(1, len(options.panel), index, title=title, xlabel="agent steps")
        for run in runs:
            draw(axes, Run(run), options.metric and options.metric[index - 1])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="x-small")
    if not options.metric:
        simulated = any(
            Run(r).status().get("simulated") for _, *runs in options.panel for r in runs
        )
        words = f"{'simulated ' * simulated}score (line: training, dot: evaluation)"
        figure.supylabel(words, fontsize="small")
    figure.savefig(options.out, dpi=100)


if __name__ == "__main__":
    main()
