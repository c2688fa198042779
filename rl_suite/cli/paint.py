"""`play` for a painter: one painting, saved as strokes, as a picture and as an animation."""

import argparse
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image
from tqdm import tqdm

from rl_suite.control.loading import StoredAgent
from rl_suite.envs.base import make_env
from rl_suite.envs.painting import tiles
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.base import Painting, pixel_error
from rl_suite.envs.painting.fitting import on_paper, read_picture, scaled_size
from rl_suite.envs.painting.marks import Mark
from rl_suite.envs.painting.pictures import animation_frames, grid_picture
from rl_suite.envs.painting.svg import to_svg
from rl_suite.errors import Refusal
from rl_suite.runs.media import save_picture
from rl_suite.schemas.painting import PaintingSettings
from rl_suite.specs import Arrays

SHOWN_SIDE, LARGEST_SIDE = 256, 1024
"""In pixels: of a canvas that is shown beside its target, and of a painting in tiles."""

USUAL_DETAIL, FRAMES = 4, 24

Act: TypeAlias = Callable[[Arrays, np.ndarray], np.ndarray]


class Work(NamedTuple):
    svg: str
    picture: np.ndarray
    frames: np.ndarray
    errors: tuple[float, float]
    """Of a blank canvas, and of the painting."""


def paint(agent: StoredAgent, options: argparse.Namespace) -> None:
    copies = getattr(agent.config.algo, "conditional", True)
    if options.target and not copies:
        raise Refusal(f"{agent.run} is unconditional, so it paints no --target. Leave that out.")
    if not options.target and (options.invert or options.detail is not None):
        raise Refusal(f"{'--invert' if options.invert else '--detail'} needs a --target.")
    stem, rng = _output_stem(options), np.random.default_rng(options.seed)
    with closing(make_env(agent.env, 1, rng)) as env:
        assert isinstance(env, Painting)
        if difference := agent.spec.mismatch(env.spec):
            raise Refusal(f"The environment does not fit the agent, {difference}.")
        if detail := _detail(options, env.settings):
            path = Path(os.path.expanduser(options.target))
            picture = read_picture(path, LARGEST_SIDE // 4, options.invert)
            work = _in_tiles(picture, detail, env.settings, _actor(agent, rng), rng)
        else:
            if options.target:
                env.fix_target(options.target, options.invert)
            work = _in_one_episode(env, _actor(agent, rng), copies)

    strokes = stem.with_name(f"{stem.name}.svg")
    try:
        strokes.write_text(work.svg, encoding="utf-8")
        still, animation = save_picture(stem, work.picture), save_picture(stem, work.frames)
    except OSError as error:
        raise Refusal(f"Cannot write {strokes}: {error.strerror}.") from None
    blank, left = work.errors
    if copies and blank:
        print(f"The painting has {left / blank:.1%} of a blank canvas's pixel error.")
    print(f"Saved {strokes}, {still} and {animation}")


def _detail(options: argparse.Namespace, settings: PaintingSettings) -> int | None:
    """None for one episode, as in training."""
    most = (LARGEST_SIDE // settings.size).bit_length()
    is_smooth = getattr(settings, "brush", "smooth") == "smooth"
    if options.detail is None:
        is_photographer = options.target and settings.eyedropper and is_smooth
        return min(USUAL_DETAIL, most) if is_photographer else None
    if not 1 <= options.detail <= most:
        raise Refusal(f"--detail should be from 1 to {most}, not {options.detail}.")
    if not is_smooth:
        raise Refusal("--detail paints only with the smooth brush. Add env.brush=smooth.")
    return options.detail


def _actor(agent: StoredAgent, rng: np.random.Generator) -> Act:
    algorithm, state = agent.algorithm(), None
    sampler = rng if agent.config.eval.policy == "sample" else None

    def act(observation: Arrays, first: np.ndarray) -> np.ndarray:
        nonlocal state
        state = algorithm.initial_state(len(first)) if state is None else state
        action, state = algorithm.act(observation, first, state, sampler)
        return action[ACTION]

    return act


def _in_one_episode(env: Painting, act: Act, shows_target: bool) -> Work:
    observation, first, settings = env.start(), np.ones(1, bool), env.settings
    targets, canvases, marks = observation[TARGET], [observation[CANVAS]], list[Mark]()
    for _ in range(settings.strokes):
        step = env.step({ACTION: act(observation, first)})
        observation, first = step.observation, step.first
        canvases.append(step.last_observation[CANVAS])
        marks += env.marks.values()
    shown, scale = targets if shows_target else None, max(SHOWN_SIDE // settings.size, 1)
    return Work(
        to_svg(marks, settings.shape[:2], settings.paper, 2 * scale),
        grid_picture(shown, canvases[-1], scale=scale),
        animation_frames(shown, canvases, scale=scale),
        (pixel_error(canvases[0], targets)[0], pixel_error(canvases[-1], targets)[0]),
    )


def _in_tiles(
    picture: Image.Image,
    detail: int,
    settings: PaintingSettings,
    act: Act,
    rng: np.random.Generator,
) -> Work:
    size = scaled_size(picture.size, LARGEST_SIDE)
    picture = on_paper(picture, settings).resize(size, Image.Resampling.BICUBIC)
    painted = tiles.paint_in_tiles(picture, detail, settings, act, rng)
    marks = list(tqdm(painted, "Painting", leave=False, disable=None, unit=" strokes"))
    target = np.atleast_3d(np.asarray(picture))
    canvas = tiles.blank_like(target, settings)
    blank_error, frames, drawn = pixel_error(canvas, target), [], 0
    # Early marks change the most, so the frames are ever further apart.
    for count in np.unique(np.geomspace(1, len(marks) + 1, FRAMES).round().astype(int) - 1):
        for mark in marks[drawn:count]:
            tiles.draw(canvas, mark)
        drawn, shown = count, Image.fromarray(np.broadcast_to(canvas, (*size[::-1], 3)).copy())
        frames.append(np.asarray(shown.reduce(2)))
    errors = float(blank_error), float(pixel_error(canvas, target))
    return Work(to_svg(marks, size, settings.paper), np.asarray(shown), np.stack(frames), errors)


def _output_stem(options: argparse.Namespace) -> Path:
    target = options.target and Path(os.path.expanduser(options.target))
    out = Path(
        os.path.expanduser(options.out or (f"{target.stem}-painted" if target else "painting"))
    )
    stem = out.with_suffix("") if out.suffix.lower() == ".svg" else out
    if stem.is_dir():
        raise Refusal(f"--out {out} is a directory. Give a file, such as {out / 'painting.svg'}.")
    if target and target.resolve() in (Path(f"{stem}.{end}").resolve() for end in ("png", "gif")):
        raise Refusal(f"--out {out} would overwrite the target with its picture. Choose another.")
    return stem
