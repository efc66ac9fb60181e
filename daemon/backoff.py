"""How long to wait before trying again."""

import random
from dataclasses import dataclass

JITTER = 0.2  # so that clients which failed together do not all come back together


@dataclass
class Backoff:
    """Pauses that double with each failure in a row, up to a limit."""

    first_seconds: float = 0.25
    longest_seconds: float = 30
    _last_seconds: float = 0

    def next_seconds(self) -> float:
        self._last_seconds = min(2 * self._last_seconds or self.first_seconds, self.longest_seconds)
        return self._last_seconds * random.uniform(1 - JITTER, 1 + JITTER)

    def reset(self) -> None:
        self._last_seconds = 0
