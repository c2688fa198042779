"""Scores painters on held-out targets, and draws the first of their paintings, unselected.

python benchmarks/paintings.py OUT.png RUN...

Each run gets a panel of OUT.png, and a row of OUT.gif, which shows the strokes. The error share
is the mean pixel error over a blank canvas's.

The energy distance, 2 E|x - y| - E|x - x'| - E|y - y'|, compares the paintings with
the targets as sets, in root mean square pixels. It is 0 for equal distributions, and it uses no
discriminator, so it also judges an unconditional painter.

A painting is "nearest" if its own target is nearer to it than nine others that differ from that.

Copies of digits are also read by a classifier.
"""

import argparse
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from digit_judge import DigitJudge
from matplotlib.figure import Figure

from rl_suite.envs.base import make_env
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.base import Painting, pixel_error
from rl_suite.envs.painting.pictures import animation_frames, grid_picture
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.media import save_picture
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.schemas.painting import DigitsSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import change_env, validate
from rl_suite.specs import Arrays

COUNT, SHOWN, ANIMATED = 500, 60, 10
"""Paintings that are scored, and the pictures that a panel and a row hold."""

FRAMES = 16
"""A longer painting is shown several strokes at a time."""


def open_env(config: Config) -> Painting:
    settings = change_env(config.env, config.eval.env, "env")
    env = make_env(settings, COUNT, np.random.default_rng(0))
    assert isinstance(env, Painting)
    return env


def paint(env: Painting, act: Callable[[Arrays, np.ndarray], Arrays]) -> tuple[np.ndarray, ...]:
    """The canvases before and after each stroke, and the targets."""
    observation, first = env.start(), np.ones(env.num_envs, bool)
    history, targets = [observation[CANVAS]], observation[TARGET]
    for _ in range(env.settings.strokes):
        step = env.step(act(observation, first))
        observation, first = step.observation, step.first
        history.append(step.last_observation[CANVAS])
    return np.stack(history), targets


def trained_painter(run: Run, config: Config, count: int) -> Callable[[Arrays, np.ndarray], Arrays]:
    from rl_suite.runtime.agents import build_algorithm

    agent, rng = build_algorithm(config, run.read_spec()), np.random.default_rng(0)
    agent.load(Checkpoints(run).choose().shared)
    state = agent.initial_state(count)

    def act(observation: Arrays, first: np.ndarray) -> Arrays:
        nonlocal state
        action, state = agent.act(observation, first, state, rng)
        return action

    return act


def energy_distance(xs: np.ndarray, ys: np.ndarray) -> float:
    def mean_distance(a: np.ndarray, b: np.ndarray) -> float:
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        pairs = len(a) * (len(b) - (a is b))
        return np.sqrt(squares.clip(0) / a.shape[1]).sum() / pairs

    x, y = (each.reshape(len(each), -1) / 255 for each in (xs, ys))
    return 2 * mean_distance(x, y) - mean_distance(x, x) - mean_distance(y, y)


def share_nearest(canvases: np.ndarray, targets: np.ndarray) -> float:
    rng, found = np.random.default_rng(0), []
    for canvas, target in zip(canvases, targets, strict=True):
        others = rng.choice(np.flatnonzero((targets != target).any(axis=(1, 2, 3))), 9, False)
        found.append(pixel_error(canvas, target) < pixel_error(canvas, targets[others]).min())
    return float(np.mean(found))


def scores(
    config: Config, history: np.ndarray, targets: np.ndarray, judge: DigitJudge | None
) -> list[str]:
    canvases, cells = history[-1], ["", "", ""]
    if config.algo.conditional:
        share = pixel_error(canvases, targets).mean() / pixel_error(history[0], targets).mean()
        read = f"{judge.share_read_as(canvases, targets):.1%}" if judge else ""
        cells = [f"{share:.3f}", f"{share_nearest(canvases, targets):.1%}", read]
    with closing(open_env(config)) as env:
        rng = np.random.default_rng(0)
        scribbles = paint(env, lambda *_: {ACTION: env.actions.uniform(rng, COUNT)})[0][-1]
    return [*cells, *(f"{energy_distance(each, targets):.3f}" for each in (canvases, scribbles))]


def save_animation(stem: Path, rows: list[np.ndarray]) -> None:
    """One above another. A painter that has finished waits for the others."""
    frames, width = max(map(len, rows)), max(row.shape[2] for row in rows)
    margins = [[(0, frames - len(row)), (0, 0), (0, width - row.shape[2]), (0, 0)] for row in rows]
    held = [np.pad(row, margin, "edge") for row, margin in zip(rows, margins, strict=True)]
    save_picture(stem, np.concatenate(held, axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", type=Run, metavar="RUN")
    options = parser.parse_args()
    import_tensorflow(convolutions=True)
    figure, animated = Figure((14, 4.7 * ((len(options.runs) + 1) // 2)), layout="constrained"), []
    columns = "Error share | Nearest | Read as their target | Energy distance | A random painter's"
    print(f"| Run | Time | Strokes | {columns} |\n" + "|---" * 8 + "|")
    for number, run in enumerate(options.runs, 1):
        config = validate(read_trusted_config(run, trust=False))
        copies, title = config.algo.conditional, run.path.name
        with closing(open_env(config)) as env:
            history, targets = paint(env, trained_painter(run, config, COUNT))
        judge = copies and isinstance(config.env, DigitsSettings) and DigitJudge(config.env)
        budget = f"{run.status()['seconds'] / 60:.0f} min", f"{run.env_steps / 1e6:.1f}M"
        cells = [title, *budget, *scores(config, history, targets, judge or None)]
        print(f"| {' | '.join(cells)} |", flush=True)

        shown, across = SHOWN // (1 + copies), ANIMATED // (1 + copies)
        axes = figure.add_subplot((len(options.runs) + 1) // 2, 2, number, title=title)
        axes.imshow(grid_picture(targets[:shown] if copies else None, history[-1, :shown], across))
        axes.axis("off")
        aims = targets[:across] if copies else None
        stages = history[:: max(len(history) // FRAMES, 1), :across]
        animated.append(animation_frames(aims, stages, across))
    figure.savefig(options.out, dpi=100)
    save_animation(options.out.with_suffix(""), animated)


if __name__ == "__main__":
    main()
