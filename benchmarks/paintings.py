"""Scores painters on held-out targets, and draws the first of their paintings, unselected.

python benchmarks/paintings.py OUT.png RUN...

Each run gets a panel of OUT.png, and a row of OUT.gif, which shows the strokes. The error share
is the mean pixel error over a blank canvas's.

The energy distance, 2 E|x - y| - E|x - x'| - E|y - y'|, compares the paintings with
the targets as sets, in root mean square pixels. It is 0 for equal distributions, and it uses no
discriminator, so it also judges an unconditional painter.

Digits are also read by a classifier, whose accuracy on the held-out targets themselves is the
"targets" row. It names a digit for any scribble, so look at the pictures too.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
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


def open_env(config: Config, held_out: bool) -> Painting:
    settings = change_env(config.env, config.eval.env | {"held_out": held_out}, "env")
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


def references(config: Config) -> Iterator[tuple[str, np.ndarray]]:
    """What else could stand beside the held-out targets."""
    rng = np.random.default_rng(0)
    with closing(open_env(config, True)) as env:
        history, targets = paint(env, lambda *_: {ACTION: env.actions.uniform(rng, COUNT)})
    yield from (("random", history[-1]), ("targets", targets), ("blank", history[0]))
    with closing(open_env(config, False)) as env:
        yield "other targets", np.stack(list(islice(env.targets(rng), COUNT)))


def energy_distance(xs: np.ndarray, ys: np.ndarray) -> float:
    def mean_distance(a: np.ndarray, b: np.ndarray) -> float:
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        pairs = len(a) * (len(b) - (a is b))
        return np.sqrt(squares.clip(0) / a.shape[1]).sum() / pairs

    x, y = (each.reshape(len(each), -1) / 255 for each in (xs, ys))
    return 2 * mean_distance(x, y) - mean_distance(x, x) - mean_distance(y, y)


def scores(
    canvases: np.ndarray, targets: np.ndarray, blank: np.ndarray, judge: DigitJudge | None
) -> list[str]:
    share = pixel_error(canvases, targets).mean() / pixel_error(blank, targets).mean()
    cells = [f"{share:.3f}", f"{energy_distance(canvases, targets):.4f}"]
    if not judge:
        return [*cells, "", ""]
    classes = np.bincount(judge.read(canvases), minlength=10) / COUNT
    read = judge.share_read_as(canvases, targets)
    return [*cells, f"{read:.1%}", " ".join(f"{100 * each:.1f}" for each in classes)]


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
    figure, animated = Figure((14, 4.5 * ((len(options.runs) + 1) // 2)), layout="constrained"), []
    print("| Run | Painter | Error share | Energy distance | Read as target | Read as 0-9, % |")
    print("|---" * 6 + "|")
    for number, run in enumerate(options.runs, 1):
        config = validate(read_trusted_config(run, trust=False))
        copies = config.algo.conditional
        title = f"{config.env.name}, {'' if copies else 'unconditional '}{config.algo.reward}"
        with closing(open_env(config, True)) as env:
            history, targets = paint(env, trained_painter(run, config, COUNT))
        judge = DigitJudge(config.env) if isinstance(config.env, DigitsSettings) else None
        for name, canvases in (("trained", history[-1]), *references(config)):
            cells = [title, name, *scores(canvases, targets, history[0], judge)]
            print(f"| {' | '.join(cells)} |", flush=True)

        shown, across = SHOWN // (1 + copies), ANIMATED // (1 + copies)
        axes = figure.add_subplot((len(options.runs) + 1) // 2, 2, number, title=title)
        axes.imshow(grid_picture(targets[:shown] if copies else None, history[-1, :shown], across))
        axes.axis("off")
        aims = targets[:across] if copies else None
        animated.append(animation_frames(aims, history[:, :across], across))
    figure.savefig(options.out, dpi=100)
    save_animation(options.out.with_suffix(""), animated)


if __name__ == "__main__":
    main()
