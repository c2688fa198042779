"""Pictures of a board game, from the text in which it draws itself."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rl_suite.games.base import Game
from rl_suite.games.chess import Chess

PLIES_PER_SECOND = 2
CELL = 48
SQUARES = ("#eadbc0", "#b9976f")
PIECES = dict(zip("kqrbnp", "♚♛♜♝♞♟", strict=True))


def game_frames(game: Game, moves: Sequence[int]) -> Iterator[np.ndarray]:
    for position in itertools.accumulate(moves, game.after, initial=game.start):
        yield diagram(game, position)


def diagram(game: Game, position: np.ndarray) -> np.ndarray:
    """A cell for each word. Where there are several rows, the left and the bottom are labels."""
    rows = [line.split() for line in game.draw(position, 0).splitlines()]
    width = max(map(len, rows))
    picture = Image.new("RGB", (CELL * width, CELL * len(rows)), "white")
    pen = ImageDraw.Draw(picture)
    for y, row in enumerate(rows):
        for x, word in enumerate(row, width - len(row)):
            centre = ((x + 0.5) * CELL, (y + 0.5) * CELL)
            if x == 0 or y == len(rows) - 1:
                pen.text(centre, word, "dimgrey", _font(18), "mm")
                continue
            pen.rectangle(
                (x * CELL, y * CELL, (x + 1) * CELL, (y + 1) * CELL), SQUARES[~(x + y) % 2]
            )
            is_piece = isinstance(game, Chess) and word.lower() in PIECES
            ink = "white" if is_piece and word.isupper() else "black"
            sign = PIECES[word.lower()] if is_piece else word.strip(".")
            pen.text(centre, sign, ink, _font(40), "mm", stroke_width=1, stroke_fill="black")
    return np.asarray(picture)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
