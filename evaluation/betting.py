"""An interval for a mean that stays valid however often it is read.

To test "the mean is at most m", bet each day on the day's value less m. If the claim is true the
game is at best fair, so by Ville's inequality the chance that one rupee ever grows to 1/alpha is at
most alpha. Nothing is assumed of the days but that none loses more than a limit set beforehand.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.bars import Flags, Floats

ALPHA = 0.05
# The first rupee is split among gamblers who each risk a fixed share on a day at the limit. The
# boldest finds a clear edge soonest. The others find faint ones, and outlive a broken limit.
STAKES = np.array([0.9, 0.3, 0.1, 0.03])
SHARES = np.array([0.8, 0.1, 0.06, 0.04])
HALVINGS = 24


def log_wealth(scaled: Floats, stakes: Floats = STAKES) -> Floats:
    """Return each gambler's log wealth after each day, for days scaled so that the limit is -1."""
    with np.errstate(divide="ignore"):
        return np.log1p(np.maximum(np.multiply.outer(stakes, scaled), -1)).cumsum(axis=-1)


def widened(limits: Floats, losses: Floats) -> Floats:
    """Return each day's limit, raised to twice any earlier loss that broke the one in force."""
    in_force = limits.copy()
    for day in np.flatnonzero(losses > limits):
        if losses[day] > in_force[day]:
            in_force[day + 1 :] = np.maximum(in_force[day + 1 :], 2 * losses[day])
    return in_force


class Bet(NamedTuple):
    """A bet that the mean of `values` is high. Negate the values to bet that it is low."""

    values: Floats
    limits: Floats
    """The largest loss allowed for on each day, as it stood before that day."""
    alpha: float

    def rules_out(self, mean: float, days: slice = slice(None)) -> Flags:
        """Say whether the wealth after each of `days` rules out so low a mean."""
        wealth = log_wealth((self.values - mean) / self.limits)[:, days] + np.log(SHARES)[:, None]
        return np.asarray(np.logaddexp.reduce(wealth) > -math.log(self.alpha))

    def lower_bound(self) -> float:
        """Return the highest mean that the days rule out, or else the limit itself."""
        ruled_out = min(-self.limits.max(), self.values.min())
        possible = self.values.mean()
        for _ in range(HALVINGS):
            middle = (ruled_out + possible) / 2
            if self.rules_out(middle, days=slice(-1, None)).item():
                ruled_out = middle
            else:
                possible = middle
        return float(ruled_out)

    def days_to_win(self) -> int | None:
        """Return how many more days like these would rule out zero, if any number would."""
        wealth = log_wealth(self.values / self.limits)[:, -1] + np.log(SHARES)
        growth = log_wealth(self.values / self.limits[-1])[:, -1] / len(self.values)
        if not (growing := (growth > 0) & np.isfinite(wealth)).any():
            return None
        days = (-math.log(self.alpha) - wealth[growing]) / growth[growing]
        return max(1, math.ceil(days.min()))


class Bets(NamedTuple):
    rise: Bet
    fall: Bet

    def interval(self) -> tuple[float, float]:
        return self.rise.lower_bound(), -self.fall.lower_bound()


def place_bets(values: Floats, worst: Floats, best: Floats, trials: int = 1) -> Bets:
    """Bet both ways, given each day's largest loss and gain as positive numbers.

    The best of several `trials` is what gets believed, so they share the chance of a false rise.
    """
    worst, best = widened(worst, -values), widened(best, values)
    # Each bet gives up winnings past the other's limit, so that no one freak day is proof.
    return Bets(
        Bet(np.minimum(values, best), worst, ALPHA / trials),
        Bet(np.minimum(-values, worst), best, ALPHA),
    )
