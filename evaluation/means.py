"""A mean over days with its interval, for one look. Only the verdict may be read again and again.

A day's trades move together, so the days are the sample.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import (
    stdtr,
    stdtrit,  # slow to import, and the verdict needs only the error
)

FEWEST_DAYS_FOR_PERSISTENCE = 20


class Mean(NamedTuple):
    """What cannot be known is NaN."""

    value: float
    error: float
    days: float
    """How many independent days it rests on."""
    level: float = 0.95

    @property
    def reach(self) -> float:
        """Half the width of Student's interval."""
        return float(stdtrit(self.days - 1, (1 + self.level) / 2)) * self.error

    @property
    def low(self) -> float:
        return self.value - self.reach

    @property
    def high(self) -> float:
        return self.value + self.reach

    @property
    def p_value(self) -> float:
        """The chance of so high a mean if the true one is zero."""
        return float(stdtr(self.days - 1, -self.value / self.error)) if self.error else math.nan

    @property
    def side_of_zero(self) -> str:
        if self.low > 0 or self.high < 0:
            return f"{'above' if self.low > 0 else 'below'} zero beyond chance"
        return "within chance of zero"

    def text(self, form: str = "+.1f", unit: str = " bps") -> str:
        if math.isnan(self.error):
            return f"{self.value:{form}}{unit}"
        interval = f"{self.level:.0%}: {self.low:{form}} to {self.high:{form}}"
        return f"{self.value:{form}}{unit} ({interval})"


def mean_of(
    totals: ArrayLike, weights: ArrayLike = 1, *, overlap: int = 1, level: float = 0.95
) -> Mean:
    """Return the sum of the days' totals over the sum of their weights, so it has the sum's sign.

    Days that are NaN or empty are left out. If each figure looks `overlap` days ahead, that many
    count as one.
    """
    totals, weights = np.broadcast_arrays(np.asarray(totals, float), np.asarray(weights, float))
    known = np.isfinite(totals) & ((weights != 0) | (totals != 0))
    totals, weights = totals[known], weights[known]
    days = len(totals) / overlap
    if not (weight := weights.sum()):
        return Mean(math.nan, math.nan, days, level)
    value = float(totals.sum() / weight)
    if days < 2:
        return Mean(value, math.nan, days, level)
    misses = totals - value * weights
    squares = misses @ misses
    repeats: float = overlap
    if squares and overlap == 1 and days >= FEWEST_DAYS_FOR_PERSISTENCE:
        # Days that clearly take after the day before say less than independent ones.
        persistence = misses[1:] @ misses[:-1] / squares
        if persistence > 2 / math.sqrt(days):
            repeats = (1 + persistence) / (1 - persistence)
    error = math.sqrt(squares * repeats * len(totals) / (len(totals) - 1)) / weight
    return Mean(value, float(error), max(2, len(totals) / repeats), level)
