"""The baselines: what is run, and the published score that stands beside each."""

import re
from typing import NamedTuple

FIVE, THREE = (11, 12, 13, 14, 15), (11, 12, 13)
"""No hyperparameter is ever chosen on these seeds."""

ALONE = "cluster=single cluster.threads=1"
"""Such a run needs one core, and its seed fixes its score."""

SOURCES = {
    "Zoo": "RL Baselines3 Zoo's `benchmark.md`. Each figure is one seed with hyperparameters tuned "
    "for the task.",
    "Tianshou": "Tianshou's MuJoCo benchmark. Each figure is the best evaluation of a run, where "
    "ours is the last, on an older version of the task.",
    "CleanRL": "CleanRL's benchmark, on version 4 of the MuJoCo tasks. Ours are version 5.",
    "SimbaV2": "the SAC baseline of the SimbaV2 paper, on version 4 of the MuJoCo tasks.",
    "Dopamine": "Dopamine's baselines, which have sticky actions as ours do, and a larger network. "
    "Each figure is a mean of training games, which lags behind an evaluation while scores rise.",
    "SC2LE": "Vinyals et al. (2017), in the real game. Ours is a simulator.",
}


class Published(NamedTuple):
    score: float
    algorithm: str
    steps: str
    source: str


class Case(NamedTuple):
    task: str
    method: str
    """As the tables and a report name it. Its first word is the algorithm."""
    overrides: str
    seeds: tuple[int, ...]
    published: Published | None

    @property
    def algo(self) -> str:
        return self.method.split()[0].strip(",").lower().replace("-", "_")

    @property
    def cores(self) -> int:
        return 1 if ALONE in self.overrides else 2

    def name(self, seed: int) -> str:
        words = re.findall(r"\w+", f"{self.task} {self.method}".lower())
        return "-".join([*words, f"seed{seed}"])

    def words(self, seed: int) -> list[str]:
        once = "eval.every_steps=null" * (self.algo != "td_leaf")  # its curve is of matches
        return f"algo={self.algo} {self.overrides} {once} seed={seed} wandb.mode=disabled".split()


def _small(task: str, budget: str = "", **zoo: tuple[float, str, str]) -> list[Case]:
    """Where the Zoo lacks an algorithm, its A2C is the nearest."""
    overrides = f"env={task.lower()} eval.episodes=64 {ALONE} {budget}"
    return [Case(task, name, overrides, FIVE, Published(*row, "Zoo")) for name, row in zoo.items()]


def _reacher(method: str, score: float, more: str = ALONE) -> Case:
    published = Published(score, method.split(",")[0], "1M", "Tianshou")
    return Case("Reacher", method, f"env=reacher total_steps=2e4 {more}", THREE, published)


def _mujoco(task: str, env: str, ppo: float, sac: float) -> list[Case]:
    common = f"env={env} eval.episodes=20 {ALONE} total_steps="
    return [
        Case(task, "PPO", f"{common}1e6", THREE, Published(ppo, "PPO", "1M", "CleanRL")),
        Case(task, "SAC", f"{common}2e5", THREE, Published(sac, "SAC", "100k", "SimbaV2")),
    ]


def _pong(method: str, millions: float, cluster: str = "") -> Case:
    """Rainbow's figures are the means of its five runs over the 250k steps up to each mark."""
    rainbow = {1: -16.5, 1.5: -1.6, 2: 10.7}[millions]
    published = Published(rainbow, "Rainbow", f"{millions}M", "Dopamine")
    overrides = f"env=pong eval.episodes=30 total_steps={millions}e6 {cluster}"
    return Case("Pong", method, overrides, THREE, published)


def _beacon(method: str) -> Case:
    """Many short runs, since what varies is when a run first finds the beacon."""
    overrides = f"env=sc2_sim total_steps=5e4 eval.episodes=32 {ALONE} cluster.workers=2"
    published = Published(26, "A3C", "600M", "SC2LE")
    return Case("MoveToBeacon, simulated", method, overrides, tuple(range(21, 33)), published)


CASES = [
    *_small(
        "CartPole",
        **dict.fromkeys(("A3C", "IMPALA", "FeUdal"), (500, "A2C", "500k")),
        PPO=(500, "PPO", "100k"),
        DQN=(500, "DQN", "50k"),
    ),
    *_small(
        "Acrobot",
        **dict.fromkeys(("A3C", "IMPALA", "FeUdal"), (-83, "A2C", "500k")),
        PPO=(-74, "PPO", "1M"),
        DQN=(-77, "DQN", "100k"),
    ),
    *_small(
        "Pendulum",
        **dict.fromkeys(("A3C", "IMPALA"), (-163, "A2C", "1M")),
        PPO=(-172, "PPO", "100k"),
    ),
    *_small(
        "Pendulum",
        "total_steps=1e4",
        DDPG=(-152, "DDPG", "20k"),
        TD3=(-152, "TD3", "20k"),
        SAC=(-157, "SAC", "20k"),
    ),
    _reacher("DDPG", -3.3),
    _reacher("DDPG, asynchronous", -3.3, "algo.asynchronous=true cluster.workers=2"),
    _reacher("TD3", -2.7),
    _reacher("SAC", -2.6),
    *_mujoco("Hopper", "hopper", ppo=2383, sac=1103),
    *_mujoco("HalfCheetah", "half_cheetah", ppo=1443, sac=6156),
    _pong("A3C", 1.5, ALONE),
    _pong("PPO", 1),
    _pong("IMPALA", 2),
    _pong("DQN", 1.5),
    Case(
        "Ms. Pac-Man",
        "A3C",
        f"env=mspacman eval.episodes=30 total_steps=2.5e6 {ALONE}",
        THREE,
        Published(2347, "Rainbow", "2.5M", "Dopamine"),
    ),
    _beacon("A3C"),
    _beacon("FeUdal"),
    Case("Chess", "TD-Leaf", "env=chess max_seconds=1200", (1, 11, 12), None),
    Case("Digits", "SPIRAL", "env=paint_mnist max_seconds=540", (1, 11, 12), None),
]
