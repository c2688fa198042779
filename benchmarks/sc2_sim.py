"""Scores of the random and the scripted player on each simulated map, and the simulator's speed.

    python benchmarks/sc2_sim.py [--episodes N] [env.key=value ...]

Speed is per second of one core's time, preprocessing included and the player's own time left out.
"""

import argparse
import time

import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.envs.base import make_env
from rl_suite.envs.starcraft.baselines import SCRIPTS, RandomPlayer, first_scores
from rl_suite.schemas.starcraft import SimulatorSettings

TIMED_ENVS, TIMED_STEPS = 16, 480


def steps_per_second(settings: SimulatorSettings) -> float:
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
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()

    print("| Simulated map | Random | Scripted | Steps/s |\n|---|---|---|---|")
    for name, script in SCRIPTS.items():
        section = Composer().section("env", "sc2_sim", [*arguments.overrides, f"env.map={name}"])
        settings = SimulatorSettings.model_validate(section)
        rng = np.random.default_rng(0)
        cells = [name]
        for player in (RandomPlayer(settings, rng), script(settings)):
            scores = first_scores(make_env(settings, arguments.episodes, rng), player)
            cells.append(f"{scores.mean():.1f} ± {scores.std():.1f}")
        print("|", " | ".join(cells), f"| {steps_per_second(settings):,.0f} |")


if __name__ == "__main__":
    main()
