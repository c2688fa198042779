"""The five MuJoCo tasks of docs/algorithms/continuous.md. It takes the options of `matrix.py`.

python benchmarks/control.py [--only 'humanoid-*']
"""

import sys

import matrix
from cases import ALONE, Case, Published
from record import RESULTS

FOLDER, SEED = RESULTS / "control", 11

TASKS = {
    "HalfCheetah": ("half_cheetah", 11321),
    "Hopper": ("hopper", 2787),
    "Walker2d": ("walker2d", 4536),
    "Ant": ("ant", 5734),
    "Humanoid": ("humanoid", 4826),
}
"""Each with SAC's score after a million steps, from the SimbaV2 paper."""

METHODS = {
    "SAC": "max_seconds=900",
    "SAC, frugal": "experiment=sac_frugal",
    "PPO": "max_seconds=300",
}

CASES = [
    Case(
        task,
        method,
        f"env={env} {words} eval.episodes=20 {ALONE}",
        (SEED,),
        Published(score, "SAC", "1M", "SimbaV2"),
    )
    for method, words in METHODS.items()
    for task, (env, score) in TASKS.items()
]

if __name__ == "__main__":
    sys.exit(matrix.main(cases=CASES, folder=FOLDER))
