"""How long to think about a move, under the arguments of UCI's `go`."""

from collections.abc import Mapping
from typing import NamedTuple

OVERHEAD_MILLISECONDS = 10
"""Kept back from each move's time, for the GUI and the pipe, unless `Move Overhead` says more."""

MOVES_TO_GO = 25
"""How many moves a clock is assumed to have to last."""


class Allowance(NamedTuple):
    """In seconds."""

    enough: float
    """After this no deeper round is begun. One takes about as long as all those before it."""
    most: float


def allowance(
    limits: Mapping[str, int], turn: int, overhead: int = OVERHEAD_MILLISECONDS
) -> Allowance | None:
    """None if the arguments set no time."""
    spans: list[tuple[float, float]] = []
    if "movetime" in limits:
        spans.append((limits["movetime"] - overhead,) * 2)
    if (clock := limits.get(f"{'wb'[turn]}time")) is not None:
        moves = max(limits.get("movestogo") or MOVES_TO_GO, 1)
        gain = limits.get(f"{'wb'[turn]}inc", 0) - overhead  # an increment comes after its move
        share = (clock - overhead + (moves - 1) * gain) / min(moves, MOVES_TO_GO)
        # Increments to come are no help if the machine stalls now, so most of the clock is kept.
        in_hand = clock - overhead + (moves - 1) * min(gain, 0)
        most = min(2.5 * share, min(2.5 / min(moves, MOVES_TO_GO), 0.7) * in_hand)
        spans.append((min(0.7 * share, most), most))
    ends = zip(*spans, strict=True)
    return Allowance(*(max(min(each), 0) / 1000 for each in ends)) if spans else None
