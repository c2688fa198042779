"""Quick matches for choosing between designs: between chess runs, or between searches.

python benchmarks/chess_duels.py RUN --against OTHER [MORE]   each of the others against RUN
python benchmarks/chess_duels.py RUN --without [ONE+OTHER]    the search against itself without each

Both sides get the same number of nodes, so other work on the machine does not matter. Each opening
is played with both colours, and a game ends once both sides think that it is won. Rounds of games
are added until the 95% interval leaves out 0 or `--games` is reached. Looking more than once makes
the interval a little too narrow.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rl_suite.games.arena.matches import Z_95, elo
from rl_suite.games.arena.players import SearchPlayer
from rl_suite.games.base import TURN
from rl_suite.games.search.alpha_beta import Technique
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.tables import Tables, random_opening
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.schemas.algos import MAX_DEPTH
from rl_suite.schemas.validation import validate

ROUND, QUIESCENCE, LONGEST = 200, 6, 260
EVEN, WON, AGREED_PLIES = 0.3, 0.75, 4
"""The values within which an opening is even, and past which a game is won if they last."""


def searcher_of(name: str) -> Searcher:
    """Of RUN, or of RUN@STEP."""
    path, _, step = name.partition("@")
    shared = Checkpoints(run := Run(path)).choose(int(step) if step else None).shared
    player = SearchPlayer.trained(name, validate(run.read_config()), run.read_spec(), shared)
    return player.searcher.twin(selective=True, table_bytes=1 << 20)


def play_round(own: Searcher, other: Searcher, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """`own`'s share of the points of each pair of games."""
    tables = Tables(own.game, ROUND)
    openings = np.array([random_opening(own.game, 6, rng)[1] for _ in range(5 * ROUND)])
    other.allow()
    even = openings[abs(other.search(openings, 2, QUIESCENCE).value) < EVEN]
    tables.positions[:] = even[np.arange(ROUND) // 2]
    sides, results, verdicts = np.arange(ROUND) % 2, np.full(ROUND, np.nan), np.zeros(ROUND)
    for ply in range(LONGEST):
        searcher = (own, other)[ply % 2]
        which = np.flatnonzero(np.isnan(results) & (tables.positions[:, TURN] == sides ^ ply % 2))
        searcher.allow(nodes, each=True)
        positions, histories = tables.positions[which], tables.histories[which]
        found = searcher.search(positions, MAX_DEPTH, QUIESCENCE, histories)
        verdict = np.sign(found.value) * (abs(found.value) > WON)
        verdicts[which] = verdict + verdicts[which] * (verdicts[which] * verdict > 0)
        ended, result = tables.play(which, found.move)
        is_decided = ended | (abs(verdicts[which]) >= AGREED_PLIES)
        results[which[is_decided]] = np.where(ended, result, verdict)[is_decided]
    return (1 + (np.nan_to_num(results) * (1 - 2 * sides)).reshape(-1, 2).mean(axis=1)) / 2


def duel(name: str, own: Searcher, other: Searcher, options: argparse.Namespace) -> None:
    rng, shares = np.random.default_rng(options.seed), np.empty(0)
    while 2 * len(shares) < options.games:
        shares = np.append(shares, play_round(own, other, options.nodes, rng))
        mean, reach = shares.mean(), Z_95 * shares.std(ddof=1) / len(shares) ** 0.5
        if abs(mean - 0.5) > reach:
            break
    gain, low, high = (round(elo(share), 0) for share in (mean, mean - reach, mean + reach))
    figures = {"nodes": options.nodes, "games": 2 * len(shares), "elo": gain, "95%": [low, high]}
    print(json.dumps({"name": name, **figures}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("--against", nargs="+", default=[], metavar="OTHER")
    parser.add_argument("--without", nargs="*")
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    whole = searcher_of(options.run)
    duels = [(name, searcher_of(name), whole.twin()) for name in options.against]
    for name in Technique.__members__ if options.without == [] else options.without or ():
        duels.append((name, whole.twin(), lesser := whole.twin()))
        lesser.leave_out(sum(Technique[each] for each in name.split("+")))
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda each: duel(*each, options), duels))


if __name__ == "__main__":
    main()
