"""Scores painters on held-out targets, and draws the first of their paintings, unselected.

python benchmarks/paintings.py OUT.png RUN...

Each run gets a row beside a random painter's. The error share is the mean pixel error over a blank
canvas's. The energy distance, 2 E|x - y| - E|x - x'| - E|y - y'|, compares the paintings with
the targets as sets, in root mean square pixels. It is 0 for equal distributions, and it uses no
discriminator, so it also judges an unconditional painter.

Digits are also read by a classifier, whose accuracy on the held-out targets themselves is the
"targets" row. It names a digit for any scribble, so look at the pictures too.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

import numpy as np
from digit_judge import DigitJudge
from matplotlib.figure import Figure

from rl_suite.envs.base import make_env
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.base import Painting, pixel_error
from rl_suite.envs.painting.pictures import grid_picture
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.schemas.painting import DigitsSettings
from rl_suite.schemas.run import Config
from rl_suite.schemas.validation import change_env, validate
from rl_suite.specs import Arrays

COUNT, SHOWN = 512, 16


def open_env(config: Config, held_out: bool) -> Painting:
    settings = change_env(config.env, config.eval.env | {"held_out": held_out}, "env")
    env = make_env(settings, COUNT, np.random.default_rng(0))
    assert isinstance(env, Painting)
    return env


def paint(env: Painting, act: Callable[[Arrays, np.ndarray], Arrays]) -> Arrays:
    observation, first = env.start(), np.ones(COUNT, bool)
    for _ in range(env.settings.strokes):
        step = env.step(act(observation, first))
        observation, first = step.observation, step.first
    return step.last_observation


def paintings(run: Run, config: Config) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each painter's name, canvases and targets. A random one is what training starts from."""
    from rl_suite.runtime.agents import build_algorithm

    agent, rng = build_algorithm(config, run.read_spec()), np.random.default_rng(0)
    agent.load(Checkpoints(run).choose().shared)
    state = agent.initial_state(COUNT)

    def trained(observation: Arrays, first: np.ndarray) -> Arrays:
        nonlocal state
        action, state = agent.act(observation, first, state, rng)
        return action

    with closing(open_env(config, True)) as env:
        ending = paint(env, trained)
    yield "trained", ending[CANVAS], ending[TARGET]
    with closing(open_env(config, True)) as env:
        ending = paint(env, lambda *_: {ACTION: env.actions.uniform(rng, COUNT)})
    yield "random", ending[CANVAS], ending[TARGET]
    yield "targets", ending[TARGET], ending[TARGET]
    yield "blank", np.repeat(env.blank[None], COUNT, axis=0), ending[TARGET]
    with closing(open_env(config, False)) as env:
        yield "other targets", np.stack(list(islice(env.targets(rng), COUNT))), ending[TARGET]


def energy_distance(xs: np.ndarray, ys: np.ndarray) -> float:
    def mean_distance(a: np.ndarray, b: np.ndarray) -> float:
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        pairs = len(a) * (len(b) - (a is b))
        return np.sqrt(squares.clip(0) / a.shape[1]).sum() / pairs

    x, y = (each.reshape(len(each), -1) / 255 for each in (xs, ys))
    return 2 * mean_distance(x, y) - mean_distance(x, x) - mean_distance(y, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("runs", nargs="+", type=Run, metavar="RUN")
    options = parser.parse_args()
    import_tensorflow(convolutions=True)
    figure = Figure((11, 2.9 * len(options.runs)), layout="constrained")
    rows = figure.subplots(len(options.runs), 2, squeeze=False)
    print("| Run | Painter | Error share | Energy distance | Read as target | Read as 0-9, % |")
    print("|---" * 6 + "|")
    for run, row in zip(options.runs, rows, strict=True):
        config = validate(read_trusted_config(run, trust=False))
        copies = config.algo.conditional
        title = f"{config.env.name}, {'' if copies else 'unconditional '}{config.algo.reward}"
        found = {name: pair for name, *pair in paintings(run, config)}
        judge = DigitJudge(config.env) if isinstance(config.env, DigitsSettings) else None
        for name, (canvases, targets) in found.items():
            share = pixel_error(canvases, targets).mean() / pixel_error(*found["blank"]).mean()
            cells = [
                title,
                name,
                f"{share:.3f}",
                f"{energy_distance(canvases, targets):.4f}",
                "",
                "",
            ]
            if judge:
                classes = np.bincount(judge.read(canvases), minlength=10) / COUNT
                cells[-2] = f"{judge.share_read_as(canvases, targets):.1%}"
                cells[-1] = " ".join(f"{100 * each:.0f}" for each in classes)
            print(f"| {' | '.join(cells)} |")
        for axes, name in zip(row, ("trained", "random"), strict=True):
            canvases, targets = found[name]
            shown = (targets[:SHOWN], canvases[:SHOWN], 4) if copies else (None, canvases[:32], 8)
            axes.imshow(grid_picture(*shown))
            axes.set_title(f"{title}: {name}")
            axes.axis("off")
    figure.savefig(options.out, dpi=100)


if __name__ == "__main__":
    main()
