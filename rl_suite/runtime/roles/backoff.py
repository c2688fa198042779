"""How long a role that is waiting for others sleeps before it asks again."""

from collections import deque
from statistics import median_low

SHORTEST_SECONDS = 0.001


class Backoff:
    """Asking costs both it and a server a call, and a role's waits are mostly alike. So it sleeps
    through most of its shortest recent wait, and then in short steps that grow once it is late."""

    def __init__(self, longest: float) -> None:
        self._longest = longest
        self._recent = deque([0.0], maxlen=4)
        self._waited = 0.0

    def pause(self) -> float:
        """The seconds to sleep, after a turn with nothing to do."""
        expected = 0.9 * min(self._recent) - self._waited
        usual = median_low(self._recent)
        step = max(usual / 32, (self._waited - usual) / 8)
        seconds = min(max(expected, step, SHORTEST_SECONDS), self._longest)
        self._waited += seconds
        return seconds

    def worked(self) -> None:
        if self._waited:
            self._recent.append(self._waited)
        self._waited = 0.0
