"""Says where a user's own code failed or hangs, when it runs before there is a run to log that."""

import faulthandler
import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from rl_suite.errors import Refusal, RunError

log = logging.getLogger(__name__)

NOTICE_SECONDS = 20.0
MOST_FRAMES = 12
_GO_BETWEENS = {"rl_suite", "gymnasium", "pydantic", *sys.stdlib_module_names}


@contextmanager
def attempt(what: str, advice: Callable[[Exception], str] = lambda _: "") -> Iterator[None]:
    """A hang in the block gives a notice, and an exception a `Refusal` with its file and line.

    Args:
        what: goes after "Cannot", such as "start the environment 'Arm-v0'".
        advice: a sentence on an error that it knows, or nothing.
    """
    try:
        with noticing_hangs(what):
            yield
    except Refusal:
        raise
    except RunError as error:
        raise Refusal(f"Cannot {what}. {error}") from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise Refusal(f"Cannot {what}. {cause}{advice(error)}{origin(error)}") from error


@contextmanager
def noticing_hangs(what: str) -> Iterator[None]:
    """It only tells, since a simulator may rightly take minutes to start."""
    thread = threading.get_ident()

    def tell() -> None:
        faulthandler.cancel_dump_traceback_later()
        frames = [*traceback.walk_stack(sys._current_frames()[thread])][::-1]
        place = _lines(_of_users(frames) or frames)
        log.warning("After %g s, still waiting to %s. It is here:%s", NOTICE_SECONDS, what, place)

    timer = threading.Timer(NOTICE_SECONDS, tell)
    # Native code that hangs may hold the interpreter's lock, which the timer needs.
    faulthandler.dump_traceback_later(NOTICE_SECONDS + 5, file=2)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        faulthandler.cancel_dump_traceback_later()


def origin(error: BaseException | None) -> str:
    """Lines to end a message with: the user's part of the traceback, if there is any."""
    if error is None:
        return ""
    if isinstance(error, SyntaxError) and error.filename:
        return f'\n  File "{error.filename}", line {error.lineno}'
    # Gymnasium raises some errors anew, and then only the first has the user's frames.
    frames = _of_users(traceback.walk_tb(error.__traceback__))
    return _lines(frames) or origin(error.__cause__ or error.__context__)


def _of_users(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
    return [
        (frame, line)
        for frame, line in frames
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _GO_BETWEENS
    ]


def _lines(frames: list[tuple[FrameType, int]]) -> str:
    if len(frames) > MOST_FRAMES:  # the user's line may be at either end of a library's calls
        frames = frames[: MOST_FRAMES // 2] + frames[-MOST_FRAMES // 2 :]
    return "".join(["\n", *traceback.StackSummary.extract(frames).format()]).rstrip()
