"""The Sharpe ratio, and what is left of it after allowing for the trials that were run.

Ratios are per day unless named otherwise. The deflation is Bailey and López de Prado's (2014).
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

DAYS_A_YEAR = 250
ANNUAL = math.sqrt(DAYS_A_YEAR)
NORMAL = NormalDist()


def daily_sharpe(returns: ArrayLike) -> float | None:
    """Return mean over sample deviation, or None if the returns do not vary."""
    values = np.asarray(returns, np.float64)
    if len(values) < 2 or not np.ptp(values):
        return None
    return float(values.mean() / values.std(ddof=1))


def annual_sharpe(returns: ArrayLike, days_run: int) -> float | None:
    """Return the Sharpe a year of a book that had these returns on some of so many days."""
    sharpe = daily_sharpe(returns)
    return sharpe and sharpe * math.sqrt(DAYS_A_YEAR * np.size(returns) / days_run)


def luckiest_sharpe(trials: int, variance: float) -> float:
    """Return the best Sharpe to expect of so many worthless trials, given how Sharpes vary."""
    if trials < 2:
        return 0.0
    low, high = (NORMAL.inv_cdf(1 - 1 / count) for count in (trials, trials * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * low + np.euler_gamma * high)


def probabilistic_sharpe(
    sharpe: float, benchmark: float, days: int, skew: float, kurtosis: float
) -> float:
    """Return the confidence that the true Sharpe is above `benchmark`. Normal kurtosis is 3."""
    spread = 1 - skew * sharpe + (kurtosis - 1) * sharpe**2 / 4
    return NORMAL.cdf((sharpe - benchmark) * math.sqrt((days - 1) / max(spread, 1e-12)))


def deflated_sharpe(returns: ArrayLike, trials: int) -> float | None:
    """Return the confidence that the true Sharpe beats the luckiest of `trials` worthless ones."""
    values = np.asarray(returns, np.float64)
    if (sharpe := daily_sharpe(values)) is None:
        return None
    scores = (values - values.mean()) / values.std()
    skew, kurtosis = (float(np.mean(scores**power)) for power in (3, 4))
    # Worthless trials differ by sampling error alone. The trials' own Sharpes would differ more for
    # reasons that are not luck: one two-day replay, or a few books that surely lose to their costs.
    benchmark = luckiest_sharpe(trials, variance=1 / (len(values) - 1))
    return probabilistic_sharpe(sharpe, benchmark, len(values), skew, kurtosis)
