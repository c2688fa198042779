"""Judges a run of rl_suite/games/connect_four.py against a solver, and against a PettingZoo run.

python benchmarks/connect_four.py RUN [--against PPO_RUN]

It needs `pip install bitbully`. The positions come from the solver's games, in which three moves of
ten are random. Those count in which some move keeps the game's value and some other does not.
"""

import argparse
from collections.abc import Iterator

import bitbully
import numpy as np
import pettingzoo

import rl_suite
from rl_suite.games.arena.players import Limits, Player, open_opponent
from rl_suite.games.self_play import game_of
from rl_suite.games.tables import Tables
from rl_suite.runs.directory import Run

ONLY = np.zeros(1, int)
LIMITS = {"1 ply": Limits(1), "4 plies": Limits(4), "0.1 s": Limits(movetime=0.1)}


def labelled(count: int, rng: np.random.Generator) -> Iterator[tuple[list[int], set[int]]]:
    """Distinct positions, as the moves that lead to each, with the moves that keep its value."""
    solver, seen = bitbully.BitBully(), set[str]()
    while True:
        board, moves = bitbully.Board(), list[int]()
        while not board.is_game_over():
            scores = solver.score_all_moves(board)
            best = max(scores.values())
            right = {move for move, score in scores.items() if np.sign(score) == np.sign(best)}
            if len(right) < len(scores) and str(board) not in seen and rng.random() < 0.25:
                seen.add(str(board))
                yield moves[:], right
                if len(seen) == count:
                    return
            choices = [move for move in scores if scores[move] == best]
            moves.append(int(rng.choice([*scores] if rng.random() < 0.3 else choices)))
            board.play(moves[-1])


def choice(player: Player, run: Run, moves: list[int]) -> int:
    tables = Tables(game_of(run.read_spec()), 1)
    for move in moves:
        tables.play(ONLY, np.array([move]))
    return int(player.choose(tables, ONLY, None, None)[0])


def result(player: Player, run: Run, other: rl_suite.Policy, number: int) -> float:
    """Of one game. A pair of games has the same two random moves, with the sides swapped."""
    env, moves = pettingzoo.make("aec", "classic/connect_four"), list[int]()
    env.reset()
    own, opening = env.possible_agents[number % 2], divmod(number // 2 % 49, 7)
    while not any(env.terminations.values()):
        if len(moves) < 2:
            moves.append(opening[len(moves)])
        elif (name := env.agent_selection) == own:
            moves.append(choice(player, run, moves))
        else:
            moves.append(int(other.act({name: env.observe(name)})[0][name]))
        env.step(moves[-1])
    return env.rewards[own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Run, metavar="RUN")
    parser.add_argument("--against", metavar="PPO_RUN")
    parser.add_argument("--positions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    run, other = options.run, options.against and rl_suite.load_policy(options.against)
    positions = [*labelled(options.positions, np.random.default_rng(options.seed))]
    print("| Search | Moves that keep the value | Games won against PPO |\n|---|---|---|")
    for name, limits in LIMITS.items():
        player = open_opponent(str(run), run.read_spec(), limits, 0)
        kept = np.mean([choice(player, run, moves) in right for moves, right in positions])
        won = other and sum(result(player, run, other, number) > 0 for number in range(98))
        print(f"| {name} | {kept:.1%} of {len(positions)} | {f'{won} of 98' if other else ''} |")


if __name__ == "__main__":
    main()
