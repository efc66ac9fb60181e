"""How long to wait before trying again."""

import random
from dataclasses import dataclass


@dataclass
class Backoff:
    """Pauses that double with each failure in a row, up to a limit."""

    first_seconds: float = 0.25
    longest_seconds: float = 30
    jitter: float = 0
    """The share by which a pause may vary, so that clients do not all come back together."""
    _last_seconds: float = 0

    def next_seconds(self) -> float:
        self._last_seconds = min(2 * self._last_seconds or self.first_seconds, self.longest_seconds)
        return self._last_seconds * random.uniform(1 - self.jitter, 1 + self.jitter)

    def reset(self) -> None:
        self._last_seconds = 0
