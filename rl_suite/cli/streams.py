"""Lets a command print any text, whatever the locale can encode."""

import codecs
import io
import sys


def tolerate_any_text() -> None:
    codecs.register_error("rl_suite", _as_given_or_escaped)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="rl_suite")


def _as_given_or_escaped(error: UnicodeError) -> tuple[str | bytes, int]:
    """A path goes out as the bytes that it came in as, so that a printed command still works."""
    assert isinstance(error, UnicodeEncodeError)
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)
