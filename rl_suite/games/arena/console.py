"""A game between a person at the terminal and the agent."""

import numpy as np

from rl_suite.games.arena.players import SearchPlayer
from rl_suite.games.base import TURN
from rl_suite.games.tables import Tables

HELP = "Type a move, or: moves, undo, quit."


def play_person(agent: SearchPlayer, side: int, rng: np.random.Generator) -> None:
    """Plays one game, with the person on `side`. The end of the input is a `quit`."""
    game, table = agent.searcher.game, np.zeros(1, int)
    print(f"You are {game.sides[side]}, against a search of depth {agent.depth}. {HELP}")
    moves: list[int] = []
    while True:
        tables, ended, result = Tables(game, 1), np.zeros(1, bool), np.zeros(1)
        for move in moves:  # from the start, which is all that taking a move back needs
            ended, result = tables.play(table, np.array([move]))
        position = tables.positions[0]
        if position[TURN] != side and not ended[0]:
            moves.append(int(agent.choose(tables, table, [moves], rng)[0]))
            print(f"The agent plays {game.name_move(position, moves[-1])}.")
            continue
        print(f"\n{game.draw(position, side)}\n")
        if ended[0]:
            print({1: "You win.", 0: "A draw.", -1: "You lose."}[int(result[0]) * (1 - 2 * side)])
            return
        if not _take_turn(agent, position, moves):
            return


def _take_turn(agent: SearchPlayer, position: np.ndarray, moves: list[int]) -> bool:
    """Changes `moves` as the person asks. False if they quit."""
    game = agent.searcher.game
    while True:
        try:
            text = input("Your move: ").strip()
        except EOFError:
            print()
            return False
        if text.lower() in ("quit", "exit", "resign"):
            return False
        if text.lower() == "undo":
            if len(moves) >= 2:
                del moves[-2:]
                return True
            print("You have not moved yet.")
        elif text.lower() == "moves":
            print(*sorted(game.name_move(position, move) for move in game.legal(position)))
        elif (move := game.parse_move(position, text)) is not None:
            moves.append(move)
            return True
        else:
            print(f"{text!r} is not a legal move here. {HELP}")
