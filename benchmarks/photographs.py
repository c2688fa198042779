"""A colour painter on five photographs that it has never seen, beside a greedy search over strokes.

python benchmarks/photographs.py [RUN]

A cell is the pixel error at 64x64 over that of the photograph as 8x8 blocks of mean colour, so
below 1 is better than the blocks. The search shows what the actions allow.
"""

import argparse
import importlib.util
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from paintings import paint, trained_painter
from PIL import Image, ImageOps
from tabulate import tabulate

from rl_suite.envs.painting.actions import ACTION
from rl_suite.envs.painting.base import Painting, pixel_error
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.schemas.painting import PaintingSettings
from rl_suite.schemas.validation import change_env, validate

PHOTOS = {
    "Astronaut": ("skimage", "data/astronaut.png"),
    "Motorcycle": ("skimage", "data/motorcycle_left.png"),
    "Portrait": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "Temple": ("sklearn", "datasets/images/china.jpg"),
    "Flower": ("sklearn", "datasets/images/flower.jpg"),
}
DRAWS, CHANGES = 100, 200
"""For each stroke, the search tries so many random ones, and so many changes to the best."""


class Photographs(Painting):
    def __init__(self, settings: PaintingSettings) -> None:
        super().__init__(settings, np.arange(len(PHOTOS)), 1, None)

    def targets(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        for package, file in cycle(PHOTOS.values()):
            with Image.open(Path(importlib.util.find_spec(package).origin).parent / file) as photo:
                yield np.asarray(ImageOps.fit(photo.convert("RGB"), self.settings.shape[:2]))


def in_blocks(pictures: np.ndarray) -> np.ndarray:
    count, side, _, channels = pictures.shape
    means = pictures.reshape(count, 8, side // 8, 8, side // 8, channels).mean(axis=(2, 4))
    return means.round().astype(np.uint8).repeat(side // 8, axis=1).repeat(side // 8, axis=2)


def best_stroke(
    env: Painting, canvas: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    actions = env.actions

    def error(action: np.ndarray) -> float:
        painted, (mark, _) = canvas.copy(), actions.decode(action.tolist(), actions.home)
        if mark:
            env.brush.paint(
                painted, env.eyedropper.dipped(mark, target) if env.eyedropper else mark
            )
        return pixel_error(painted, target)

    tried, last = actions.uniform(rng, DRAWS), np.array(actions.call.sizes) - 1
    tried[1:, 0] = last[0]  # they draw
    least = error(best := min(tried, key=error))
    for index in rng.integers(1, len(last), size=CHANGES):
        is_point, changed = actions.call.arguments[index - 1].image, best.copy()
        step = rng.choice([1, env.settings.grid]) * rng.choice([1, 3]) if is_point else 1
        changed[index] += rng.choice([-step, step])
        if (found := error(changed := changed.clip(0, last))) < least:
            best, least = changed, found
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Run, default="pretrained:colour")
    run, rng = parser.parse_args().run, np.random.default_rng(0)
    import_tensorflow(convolutions=True)
    config = validate(read_trusted_config(run, trust=False))
    env = Photographs(config.env)
    plain = Photographs(change_env(config.env, {"eyedropper": False, "colour_levels": 4}, "env"))

    def searching(env: Painting) -> tuple:
        def act(seen: dict, _: np.ndarray) -> dict:
            pairs = zip(seen["canvas"], seen["target"], strict=True)
            return {ACTION: np.stack([best_stroke(env, *pair, rng) for pair in pairs])}

        return env, act

    painters = {
        "The trained painter": (env, trained_painter(run, config, env.num_envs)),
        "Random strokes": (env, lambda *_: {ACTION: env.actions.uniform(rng, env.num_envs)}),
        "The search": searching(env),
        "The search, choosing among 64 inks": searching(plain),
    }
    rows = []
    for name, painter in painters.items():
        history, targets = paint(*painter)
        ratios = pixel_error(history[-1], targets) / pixel_error(in_blocks(targets), targets)
        rows.append([name, *(f"{ratio:.2f}" for ratio in ratios)])
    print(tabulate(rows, ["Painter", *PHOTOS], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
