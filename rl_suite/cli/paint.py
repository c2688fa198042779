"""`play` for a painter: one painting, saved as strokes, as a picture and as an animation."""

import argparse
import os
from contextlib import closing
from pathlib import Path

import numpy as np

from rl_suite.control.loading import StoredAgent
from rl_suite.envs.base import make_env
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.base import Painting, pixel_error
from rl_suite.envs.painting.pictures import animation_frames, grid_picture
from rl_suite.envs.painting.svg import to_svg
from rl_suite.errors import Refusal
from rl_suite.runs.media import save_picture

SHOWN_SIDE = 256


def paint(agent: StoredAgent, options: argparse.Namespace) -> None:
    copies = getattr(agent.config.algo, "conditional", True)
    if options.target and not copies:
        raise Refusal(f"{agent.run} is unconditional, so it paints no --target. Leave that out.")
    if options.invert and not options.target:
        raise Refusal("--invert needs a --target.")
    stem = _output_stem(options)
    rng = np.random.default_rng(options.seed)
    with closing(make_env(agent.env, 1, rng)) as env:
        assert isinstance(env, Painting)
        if difference := agent.spec.mismatch(env.spec):
            raise Refusal(f"The environment does not fit the agent, {difference}.")
        if options.target:
            env.fix_target(options.target, options.invert)
        observation, first = env.start(), np.ones(1, bool)
        targets, canvases, actions = observation[TARGET], [observation[CANVAS]], []
        algorithm = agent.algorithm()
        state = algorithm.initial_state(1)
        sampler = rng if agent.config.eval.policy == "sample" else None
        for _ in range(env.settings.strokes):
            action, state = algorithm.act(observation, first, state, sampler)
            step = env.step(action)
            observation, first = step.observation, step.first
            canvases.append(step.last_observation[CANVAS])
            actions.append(action[ACTION][0])

    shown, strokes = targets if copies else None, stem.with_name(f"{stem.name}.svg")
    scale = max(SHOWN_SIDE // env.settings.size, 1)
    try:
        strokes.write_text(to_svg(np.array(actions), env.settings), encoding="utf-8")
        picture = save_picture(stem, grid_picture(shown, canvases[-1], scale=scale))
        animation = save_picture(stem, animation_frames(shown, canvases, scale=scale))
    except OSError as error:
        raise Refusal(f"Cannot write {strokes}: {error.strerror}.") from None
    blank, left = (pixel_error(canvases[at], targets)[0] for at in (0, -1))
    if copies and blank:
        print(f"The painting has {left / blank:.0%} of a blank canvas's pixel error.")
    print(f"Saved {strokes}, {picture} and {animation}")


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
