"""`paint_shapes`: targets stamped with the painter's own actions, so each has a perfect copy."""

from collections.abc import Iterator

import numpy as np

from rl_suite.envs.painting.base import FAINTEST, Painting, pixel_error
from rl_suite.envs.painting.split import empty_side, split_hash
from rl_suite.errors import Refusal
from rl_suite.schemas.painting import ShapesSettings

ATTEMPTS = 10_000
"""Of finding one target, before the settings are taken to have none."""


class PaintShapes(Painting):
    settings: ShapesSettings

    def targets(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            yield self.puzzle(rng)[0]

    def puzzle(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A target on the settings' side of the split, and the actions that stamp it."""
        settings, any_visible = self.settings, False
        for _ in range(ATTEMPTS):
            solution = self.actions.uniform(rng, int(rng.integers(settings.max_shapes)) + 1)
            solution[:, 0] = rng.integers(1, len(self.actions.functions), len(solution))  # no skips
            target = self.blank.copy()
            for mark in self.actions.marks(solution):
                self.brush.paint(target, mark)
            if pixel_error(self.blank, target) >= FAINTEST:
                any_visible = True
                if (split_hash(target) < settings.held_out_share) == settings.held_out:
                    return target, solution
        if any_visible:
            raise empty_side("the generated targets", settings)
        raise Refusal("These shapes are too faint to see. Raise env.brush_sizes or env.greys.")
