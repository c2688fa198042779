"""Scores of the random and the scripted player on each simulated map, and the simulator's speed.

    python benchmarks/sc2_sim.py [--episodes N] [--map NAME] [--game] [env.key=value ...]

Speed is per second of one core's time, preprocessing included and the player's own time left out.
`--game` gives the same players the real game, with a process for each episode, and times nothing.
"""

import argparse
import sys
import time
from contextlib import closing

import numpy as np
from sc2_players import SCRIPTS, RandomPlayer, first_scores

from rl_suite.config.compose import Composer
from rl_suite.envs.base import make_env
from rl_suite.errors import Refusal
from rl_suite.schemas.starcraft import StarCraftSettings
from rl_suite.schemas.validation import validate

TIMED_ENVS, TIMED_STEPS = 16, 480


def scores(settings: StarCraftSettings, episodes: int) -> list[str]:
    rng, cells = np.random.default_rng(0), []
    for player in (RandomPlayer(settings, rng), SCRIPTS[settings.map](settings)):
        with closing(make_env(settings, episodes, rng)) as env:
            points = first_scores(env, player)
        cells.append(f"{points.mean():.1f} ± {points.std():.1f}")
    return cells


def steps_per_second(settings: StarCraftSettings) -> float:
    """Under the script, which keeps the units busier than random play does."""
    env = make_env(settings, TIMED_ENVS, np.random.default_rng(0))
    player, observation, seconds = SCRIPTS[settings.map](settings), env.start(), 0.0
    for _ in range(TIMED_STEPS):
        action = player.act(observation)
        began = time.process_time()
        observation = env.step(action).observation
        seconds += time.process_time() - began
    return TIMED_ENVS * TIMED_STEPS / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--episodes", type=int, help="100, or 2 with --game")
    parser.add_argument("--map", choices=SCRIPTS)
    parser.add_argument("--game", action="store_true")
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()
    option, heading, episodes = (
        ("sc2", "Map", 2) if arguments.game else ("sc2_sim", "Simulated map", 100)
    )

    print(f"| {heading} | Random | Scripted | Steps/s |\n|---|---|---|---|")
    for name in [arguments.map] if arguments.map else SCRIPTS:
        overrides = [f"env={option}", f"env.map={name}", "cluster=single", *arguments.overrides]
        settings = validate(Composer().compose(overrides)).env
        speed = "" if arguments.game else f"{steps_per_second(settings):,.0f}"
        print(
            "|", " | ".join([name, *scores(settings, arguments.episodes or episodes), speed]), "|"
        )


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))
