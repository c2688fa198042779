"""`play` for a turn-based PettingZoo game: a person has one seat, and the agent all the others."""

from collections import defaultdict
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image, ImageOps

from rl_suite.config.checks import require_same_spaces
from rl_suite.control.loading import StoredAgent
from rl_suite.deploy.team_policy import TeamPolicy
from rl_suite.envs.agents.making import make_game
from rl_suite.envs.agents.turns import Game
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.envs import PettingZooSettings
from rl_suite.specs import MASK

PICTURE = (56, 48)
"""At most so many characters wide, and half-lines high."""


def take_turns(agent: StoredAgent, side: str | None) -> None:
    """Plays one game. The end of the input is a `quit`."""
    settings = agent.env
    assert isinstance(settings, PettingZooSettings)
    require_same_spaces(settings, agent.spec)
    game = _with_a_display(settings)
    with closing(game.env):
        names = {str(name): name for name in game.env.possible_agents}
        if (side := side or next(iter(names))) not in names:
            raise Refusal(f"There is no side {side!r}. {suggest(side, names)}")
        if not isinstance(space := game.env.action_space(person := names[side]), spaces.Discrete):
            raise Refusal(f"A person can only choose among numbered moves, not from {space}.")
        policy, state = TeamPolicy(agent.algorithm(), settings, agent.config), None
        print(f"You are {side}. Type a move's number, or quit.")
        turn, seen, returns = game.reset(agent.config.seed), None, defaultdict[Any, float](float)
        while turn.due:
            (name,) = turn.due
            observation, mask = turn.observations[name], turn.infos[name].get(MASK)
            if name == person:
                _show(game, seen := observation)
                if (move := _asked(space, seen, mask)) is None:
                    return
            else:
                moves, state = policy.act({name: observation}, state, {name: mask})
                print(f"{name} plays {(move := moves[name])}.")
            turn = game.step({name: move})
            for each, reward in turn.rewards.items():
                returns[each] += reward
        _show(game, seen)
        print("The returns:", ", ".join(f"{name} {returns[names[name]]:g}" for name in names))


def _with_a_display(settings: PettingZooSettings) -> Game:
    game = make_game(settings)
    offered = getattr(game.env, "metadata", {}).get("render_modes", ())
    if mode := next((each for each in ("ansi", "rgb_array") if each in offered), None):
        game.env.close()
        kwargs = settings.kwargs | {"render_mode": mode}
        game = make_game(settings.model_copy(update={"kwargs": kwargs}))
        game.is_filmed = True
    return game


def _show(game: Game, observation: Any) -> None:
    if not game.is_filmed:
        print(observation)
    elif not game.picture.ndim:
        print(game.picture)
    else:
        pixels = np.asarray(ImageOps.contain(Image.fromarray(game.picture).convert("RGB"), PICTURE))
        for rows in zip(pixels[::2], pixels[1::2], strict=False):
            cell = "\x1b[38;2;{};{};{};48;2;{};{};{}m▀"
            print(*(cell.format(*pair) for pair in np.hstack(rows)), "\x1b[0m", sep="")


def _asked(space: spaces.Discrete, observation: Any, mask: Any) -> int | None:
    mask = observation.get(MASK, mask) if isinstance(observation, dict) else mask
    legal = space.start + (np.arange(space.n) if mask is None else np.flatnonzero(mask))
    while True:
        try:
            text = input(f"Your move ({' '.join(map(str, legal))}): ").strip().lower()
        except EOFError:
            return None
        if text in ("quit", "exit", "resign"):
            return None
        if text in map(str, legal):
            return int(text)
        print(f"{text!r} is not a legal move here.")
