"""The errors that reach users as a message instead of a traceback."""

import difflib
from collections.abc import Iterable


class Refusal(Exception):
    """The request cannot work. Raised before anything starts; the exit status is 2."""


class RunError(Exception):
    """A run cannot go on, and restarting the process that found out would not help."""


def suggest(given: str, choices: Iterable[str]) -> str:
    """A sentence naming the choices nearest to `given`, or all of them if none is near."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(given, choices, n=3, cutoff=0.7)
    if nearest:
        return f"Did you mean {' or '.join(nearest)}?"
    if len(choices) > 25:
        nearest = difflib.get_close_matches(given, choices, n=8, cutoff=0)
        return f"The nearest of {len(choices)} choices: {', '.join(nearest)}."
    return f"Choose from: {', '.join(choices)}."
