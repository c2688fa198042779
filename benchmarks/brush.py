"""The speed of the painting brushes on one core, and the score of a random painter.

python benchmarks/brush.py
"""

import argparse
import time
from contextlib import closing
from statistics import fmean, median

import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.envs.base import make_env
from rl_suite.envs.painting.actions import ACTION
from rl_suite.envs.painting.base import Painting
from rl_suite.errors import Refusal
from rl_suite.schemas.validation import validate

CASES = (
    "env=paint_shapes",
    "env=paint_mnist",
    "env=paint_mnist env.colour=true",
    "env=paint_mnist env.brush=mypaint",
)
NUM_ENVS = 32
REPEATS = 5


def open_env(overrides: str) -> Painting:
    settings = validate(Composer().compose(["cluster=single", *overrides.split()])).env
    env = make_env(settings, NUM_ENVS, np.random.default_rng(0))
    assert isinstance(env, Painting)
    return env


def strokes_per_second(env: Painting, rng: np.random.Generator, count: int) -> float:
    """The brush alone, on random marks."""
    marks, canvas = env.actions.marks(env.actions.uniform(rng, count)), env.blank.copy()
    began = time.process_time()
    for mark in marks:
        env.brush.paint(canvas, mark)
    return len(marks) / (time.process_time() - began)


def steps_per_second(env: Painting, rng: np.random.Generator, count: int) -> float:
    """Whole steps that all leave a mark, with their rewards, observations and new targets."""
    batches = [env.actions.uniform(rng, NUM_ENVS) for _ in range(count // NUM_ENVS)]
    for batch in batches:
        batch[:, 0] = len(env.actions.functions) - 1
    began = time.process_time()
    for batch in batches:
        env.step({ACTION: batch})
    return len(batches) * NUM_ENVS / (time.process_time() - began)


def random_error_share(env: Painting, rng: np.random.Generator, episodes: int) -> float:
    """A uniformly random painter's mean pixel error, over a blank canvas's."""
    env.start()
    infos: list[dict[str, float]] = []
    while len(infos) < episodes:
        step = env.step({ACTION: env.actions.uniform(rng, NUM_ENVS)})
        infos += [episode.info for episode in step.episodes]
    return fmean(i["pixel_error"] for i in infos) / fmean(i["blank_pixel_error"] for i in infos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="overrides, quoted case by case")
    parser.add_argument("--strokes", type=int, default=3200, help="in each timing")
    parser.add_argument("--episodes", type=int, default=1024, help="of the random painter")
    options = parser.parse_args()
    print("| Overrides | Strokes/s | Steps/s | Random painter's error share |\n|---|---|---|---|")
    for case in options.cases:
        rng = np.random.default_rng(0)
        try:
            with closing(open_env(f"{case} env.held_out=true")) as env:
                share = random_error_share(env, rng, options.episodes)
            with closing(open_env(case)) as env:
                env.start()
                strokes, steps = (
                    median(measure(env, rng, options.strokes) for _ in range(REPEATS))
                    for measure in (strokes_per_second, steps_per_second)
                )
        except Refusal as refusal:
            print(f"| `{case}` | {refusal} | | |")
        else:
            print(f"| `{case}` | {strokes:,.0f} | {steps:,.0f} | {share:.2f} |")


if __name__ == "__main__":
    main()
