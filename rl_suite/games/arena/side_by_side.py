"""Deals games or positions out among threads, each with players of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import TypeVar

from rl_suite.games.arena.players import Player

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def side_by_side(
    work: Callable[[Item, Sequence[Player]], Outcome],
    items: Sequence[Item],
    players: Sequence[Player],
    cores: int,
) -> list[Outcome]:
    """`work` on each item, in order. The players take turns, so together they need one's cores."""
    threads = min(cores // max(player.cores for player in players), len(items))
    if threads <= 1:
        return [work(item, players) for item in items]
    idle = SimpleQueue[Sequence[Player]]()

    def take(item: Item) -> Outcome:
        own = idle.get()
        try:
            return work(item, own)
        finally:
            idle.put(own)

    # After an error or Ctrl-C, closing the twins ends their work before the pool waits for it.
    with ThreadPoolExecutor(threads) as pool, ExitStack() as twins:
        for _ in range(threads):
            idle.put([twins.enter_context(closing(player.twin())) for player in players])
        return list(pool.map(take, items))
