"""An interval for a mean that stays valid however often it is read.

To test "the mean is at most m", bet each day on the day's rupees less m. If the claim is true the
game is at best fair, so by Ville's inequality the chance that one rupee ever grows to twenty is at
most 5%. The one assumption is that no day loses more than a limit that was known beforehand.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..core.market.bars import BPS, Floats
from .means import Mean, mean_of
from .series import DailySeries

PROOF = 20.0
"""What one rupee must grow to, for a 5% chance of error."""
# The first rupee is split among gamblers who each risk a fixed share on a day at the limit. The
# boldest finds a clear edge soonest. The others find faint ones, and outlive a broken limit.
STAKES = np.array([0.9, 0.3, 0.1, 0.03])
SHARES = np.array([0.8, 0.1, 0.06, 0.04])
DEVIATIONS = 10
LIMIT_MEMORY_DAYS = 60
# A gambler with one stake for all days needs about so many standard errors to reach the proof.
PLAIN_ERRORS = math.sqrt(2 * math.log(PROOF))
FEWEST_DAYS = 5  # the default limit needs more anyway, and a tiny stated one must not need fewer
HALVINGS = 24

Hurdle = Callable[[float], float]
"""Gives the wealth that it takes to rule out a mean of so many bps."""


def alone(mean_bps: float) -> float:
    return PROOF


class Bet:
    """A bet that the days' mean is high. Money is in any one unit, and means are bps of size."""

    def __init__(self, values: Floats, sizes: Floats, worst: Floats, best: Floats) -> None:
        """`worst` and `best` are the largest loss and gain allowed for, as positive numbers."""
        self.values, self.sizes, self.worst, self.best = values, sizes, worst, best
        # It gives up winnings past the opposite bet's limit, so that no one freak day is proof.
        self._won = np.minimum(values, best)

    @classmethod
    def on(cls, values: Floats, sizes: Floats, worst: Floats, best: Floats) -> Bet:
        """Bet with the limits in force, given each day's own."""
        return cls(values, sizes, in_force(worst, sizes, -values), in_force(best, sizes, values))

    @cached_property
    def mean(self) -> Mean:
        return mean_of(BPS * self.values, self.sizes)

    def opposite(self) -> Bet:
        return Bet(-self.values, self.sizes, self.best, self.worst)

    def wealth(self, mean_bps: float = 0) -> float:
        return float(_wealth(self._gains(mean_bps, self.worst).sum(axis=1)))

    def wealth_by_day(self) -> Floats:
        return _wealth(self._gains(0, self.worst).cumsum(axis=1))

    def rules_out(self, mean_bps: float, hurdle: Hurdle = alone) -> bool:
        wealth = self.wealth(mean_bps) if len(self.values) >= FEWEST_DAYS else 0
        return wealth >= PROOF and mean_bps < self._plain_bound and wealth >= hurdle(mean_bps)

    def lower_bound(self, hurdle: Hurdle = alone) -> float:
        """Return the highest mean that the days rule out, or else the limit itself."""
        possible = self._plain_bound
        ruled_out = min(-BPS * self.worst.max() / self.sizes.mean(), possible)
        if self.rules_out(0, hurdle):
            ruled_out = 0
        for _ in range(HALVINGS):
            middle = (ruled_out + possible) / 2
            if self.rules_out(middle, hurdle):
                ruled_out = middle
            else:
                possible = middle
        return float(ruled_out)

    def days_to_win(self, hurdle: float = PROOF) -> int | None:
        """Return how many more days like these would rule out zero, if any number would."""
        if self.rules_out(0, lambda _: hurdle):
            return 0
        wealth = self._gains(0, self.worst).sum(axis=1) + np.log(SHARES)
        growth = self._gains(0, np.maximum(self.worst, self.worst[-1])).mean(axis=1)
        if self.mean.value <= 0 or not (growing := (growth > 0) & np.isfinite(wealth)).any():
            return None
        by_wealth = ((math.log(hurdle) - wealth[growing]) / growth[growing]).min()
        by_errors = len(self.values) * ((1 - self._plain_bound / self.mean.value) ** 2 - 1)
        return max(1, FEWEST_DAYS - len(self.values), math.ceil(max(by_wealth, by_errors)))

    @property
    def _plain_bound(self) -> float:
        """As limits change, the bet counts a calm day's rupee for more than a wild day's. So a mean
        is ruled out only if the rupees, all counted alike, rule it out too."""
        return self.mean.value - PLAIN_ERRORS * float(np.nan_to_num(self.mean.error))

    def _gains(self, mean_bps: float, limits: Floats) -> Floats:
        """Return the change in log wealth, as [gambler, day]."""
        scaled = (self._won - mean_bps / BPS * self.sizes) / limits
        with np.errstate(divide="ignore"):
            return np.asarray(np.log1p(np.maximum(np.multiply.outer(STAKES, scaled), -1)))


def bet_on_profit(series: DailySeries) -> Bet:
    default = DEVIATIONS * series["risk"] + series["costs"]
    worst = series["size"] * series.worst_day_bps / BPS if series.worst_day_bps else default
    # A stop limits losses and leaves gains alone, so a small stated limit does not bound both.
    return Bet.on(series["net"], series["size"], worst, np.maximum(worst, default))


def bet_on_skill(series: DailySeries) -> Bet:
    # Even a book that holds just its benchmark strays from it a little, by its fills and lots.
    limits = np.maximum(DEVIATIONS * series["excess_risk"], series["risk"]) + series["costs"]
    return Bet.on(series["excess"], series["size"], limits, limits)


def in_force(limits: Floats, sizes: Floats, losses: Floats) -> Floats:
    """Return the limit that each day's stake is set by.

    It is the largest of the last 60 days, so that large and small days are bet on one scale. Old
    volatility fades from it, but an old size does not. After a loss breaks it, it grows by as much
    as would have covered twice that loss.
    """
    recent_size = _recent_highest(sizes)
    shrunk = np.maximum.accumulate(sizes) / np.where(recent_size > 0, recent_size, np.inf)
    limits = _recent_highest(limits) * np.maximum(shrunk, 1)
    limits = np.where(limits > 0, limits, np.maximum(np.maximum.accumulate(limits), 1))
    for day in np.flatnonzero(losses > limits):
        if losses[day] > limits[day]:
            limits[day + 1 :] *= 2 * losses[day] / limits[day]
    return limits


def _recent_highest(values: Floats) -> Floats:
    """Return the highest of each day's last 60, by doubling the window that is covered."""
    highest, covered = values.astype(float), 1
    while step := min(covered, LIMIT_MEMORY_DAYS - covered):
        highest[step:] = np.maximum(highest[step:], highest[:-step])
        covered += step
    return highest


def _wealth(log_growth: Floats) -> Floats:
    return np.asarray(SHARES @ np.exp(np.minimum(log_growth, 700)))  # short of overflow
