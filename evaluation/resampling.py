"""Block bootstraps over days, which keep the way that one day follows another.

Several books' returns are [day, book], and are resampled together. Each test is for one look.
"""

import math
import warnings

import numpy as np
from arch.bootstrap import MCS, SPA, StationaryBootstrap, optimal_block_length
from scipy.stats import norm, t

from ..core.market.bars import Floats, Ints

SEED = 0
DRAWS = 2000
FEWEST_DAYS = 20


def sharpe_interval(returns: Floats) -> tuple[float, float] | None:
    """Return a 95% interval for the daily Sharpe, if there are enough days that differ."""
    if len(returns) < FEWEST_DAYS:
        return None
    draws = returns[_resampled_days(returns[:, None])]
    if not len(draws := draws[np.ptp(draws, axis=1) > 0]):
        return None
    low, high = np.quantile(draws.mean(axis=1) / draws.std(axis=1, ddof=1), [0.025, 0.975])
    return float(low), float(high)


def chance_of_highest_mean(returns: Floats) -> Floats:
    """Return the share of resamples that each book wins. Ties share the win."""
    sums = np.array([returns[days].sum(axis=0) for days in _resampled_days(returns)])
    wins = sums == sums.max(axis=1, keepdims=True)
    return np.asarray((wins / wins.sum(axis=1, keepdims=True)).mean(axis=0))


def confidence_set_p_values(returns: Floats) -> Floats:
    """Return each book's p-value for being the best: at 5% or more it is in the 95% set."""
    # The test divides by the spread of differences, which between copies of a book is zero.
    distinct, copy_of = np.unique(returns, axis=1, return_inverse=True)
    if distinct.shape[1] == 1:
        return np.ones(returns.shape[1])
    # The default, pairwise method told twice as many equal books apart on a month of days.
    test = MCS(-distinct, 0.05, DRAWS, _block_days(distinct), method="max", seed=SEED)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test.compute()  # it warns of books that differ by a constant, and ranks them rightly
    p_values = test.pvalues["Pvalue"].sort_index().to_numpy()
    return _allow_for_few_days(p_values, *distinct.shape)[copy_of]


def nothing_pays_p_value(returns: Floats) -> float | None:
    """Test that no book beats not trading, by Hansen's superior predictive ability."""
    varying = returns[:, np.ptp(returns, axis=0) > 0]
    if len(returns) < FEWEST_DAYS or not varying.size:
        return None
    # Unscaled, the wildest book would drown the rest.
    losses = -varying / varying.std(axis=0)
    test = SPA(np.zeros(len(losses)), losses, _block_days(losses), DRAWS, seed=SEED)
    test.compute()
    p_value = test.pvalues["consistent"] if losses.mean(axis=0).min() < 0 else 1.0
    return float(_allow_for_few_days(p_value, *losses.shape))


def _allow_for_few_days(p_values: Floats | float, days: int, books: int) -> Floats:
    """Move each book's share of a p-value from the normal's tail to Student's.

    The bootstrap takes the deviations of these few days for the truth, and so is too sure.
    """
    scores = norm.isf(p_values / (2 * books)) * math.sqrt((days - 1) / days)
    return np.asarray(np.minimum(1, 2 * books * t.sf(scores, days - 1)))


def _block_days(returns: Floats) -> int:
    """Return the mean block length that suits the typical book, by Politis and White's rule."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a book's days may all be the same
        lengths = optimal_block_length(returns)["stationary"].fillna(1)
    return max(1, round(float(lengths.median())))


def _resampled_days(returns: Floats) -> Ints:
    bootstrap = StationaryBootstrap(_block_days(returns), np.arange(len(returns)), seed=SEED)
    return np.array([data[0] for data, _ in bootstrap.bootstrap(DRAWS)])
