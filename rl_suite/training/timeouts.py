"""How long a process waits for the other workers' parts of a round."""

import time

LONG_SECONDS, SHORT_SECONDS = 2.0, 0.05


class StragglerTimeout:
    """Long, so that a slow worker changes nothing that is learned. Once it has run out, and until
    all are on time again, it is short, so that a dead worker costs little."""

    def __init__(self) -> None:
        self.ran_out = False
        """Set it after each wait."""

    def deadline(self, took: float) -> float:
        """On the monotonic clock, given the seconds that one worker's part took."""
        wait = max(took, SHORT_SECONDS) if self.ran_out else max(10 * took, LONG_SECONDS)
        return time.monotonic() + wait
