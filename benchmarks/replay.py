"""The memory, the time to save and the cost of sampling of a full replay of Atari frames.

python benchmarks/replay.py [--folder ON_THE_DISK_OF_YOUR_RUNS]

Frames are noise. Lives last 32 steps and games 160, as in random play of Breakout.
"""

import argparse
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import psutil

from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.selectors import Prioritized
from rl_suite.runs.archives import write_archive

SIDE, STACK, LIFE, GAME, BATCH = 42, 4, 32, 160, 256
RNG = np.random.default_rng(0)


def game() -> Transitions:
    frames = RNG.integers(256, size=(GAME + STACK, SIDE, SIDE), dtype=np.uint8)
    stacks = np.lib.stride_tricks.sliding_window_view(frames, STACK, axis=0)
    ends, zeros = np.arange(1, GAME + 1) % LIFE == 0, np.zeros(GAME, np.float32)
    return Transitions({"image": stacks[:-1]}, zeros, zeros, ends, {"image": stacks[1:]})


def measure(capacity: int, folder: Path | None) -> str:
    before, steps = psutil.Process().memory_info().rss, game()
    replay = Replay(capacity, steps, Prioritized(capacity), frames=True)
    for _ in range(int(1.1 * capacity) // GAME):
        replay.add(steps, env=np.zeros(GAME, int))
    memory = psutil.Process().memory_info().rss - before

    def draw(with_pixels: bool) -> None:
        drawn = replay.sample_sequences((BATCH,), 1, RNG)
        replay.update(drawn.keys, 0.1 + RNG.random(BATCH))
        if with_pixels:
            replay.pixels(drawn.steps)

    costs = [min(timeit.repeat(lambda p=p: draw(p), number=50, repeat=9)) / 50 for p in (0, 1)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        began = time.monotonic()
        write_archive(Path(scratch, "replay.npz"), {}, replay.state())
        saving = time.monotonic() - began
    cells = " | ".join(f"{1e3 * cost:.2f} ms" for cost in costs)
    return f"| {capacity:,} | {memory / 1e9:.2f} GB | {saving:.1f} s | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    folder = parser.parse_args().folder
    print(f"| Steps | Memory | Saving | Drawing {BATCH} and updating them | With their pixels |")
    print("|---" * 5 + "|")
    for capacity in (100_000, 1_000_000):
        print(measure(capacity, folder), flush=True)


if __name__ == "__main__":
    main()
