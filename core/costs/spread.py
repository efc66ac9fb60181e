"""The bid-ask spread, estimated from bars.

EDGE (Ardia, Guidotti and Kroencke, 2024) is the mean of two unbiased estimates of the squared
spread, weighted by their variances. Keeping their sums, not the result, lets days be pooled.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..market.bars import BPS, PRICES, Columns, Flags, Floats, Ints

Singles = NDArray[np.float32]

EDGE_SUMS = ("pairs", "first", "second", "first_squared", "second_squared")

# The prior: 3 bps at Rs 100 crore a day, falling with the cube root of turnover.
PRIOR_SPREAD_BPS = 3.0
PRIOR_TURNOVER = 1e9
# Any trend or reversal between bars reads as spread. This share of a bar's variance is counted
# as error that pooling cannot remove, which is what shrinks coarse bars to the prior.
BAR_VARIANCE_BIAS = 0.1


class Spreads(NamedTuple):
    bps: Floats
    edge_weight: Floats


def edge_sums(bars: Columns) -> Columns:
    """Sum, over each name's pairs of adjacent traded bars, what EDGE and volatility need."""
    traded = bars["volume"] > 0
    paired = traded[1:] & traded[:-1]
    pairs = _count(paired)
    # Logs of prices near 1 keep their precision in float32, at half the memory traffic.
    scale = 1 / np.fmax.reduce(bars["close"], axis=0)
    untraded = np.flatnonzero(~traded)
    open_, high, low, close = (_log_or_zero(bars[column], scale, untraded) for column in PRICES)
    last_close = close[:-1]
    moved = ((high[1:] != low[1:]) | (low[1:] != last_close)) & paired

    def share(*conditions: Flags) -> Floats:
        count = sum(_count(condition & moved) for condition in conditions)
        return np.asarray(count / np.maximum(pairs, 1))

    moves = _count(moved)
    open_inside = share(open_[1:] != high[1:], open_[1:] != low[1:])
    close_inside = share(last_close != high[:-1], last_close != low[:-1])
    defined = (moves >= 2) & (open_inside > 0) & (close_inside > 0)

    # Each array below overwrites one that is done with: a day of them then stays in the cache.
    mid = np.add(high, low, out=high)
    mid /= 2
    mid_to_close = np.subtract(last_close, mid[:-1], out=low[1:])
    open_to_mid = np.subtract(mid[1:], open_[1:], out=mid[1:])
    close_to_open = np.subtract(open_[1:], last_close, out=open_[1:])
    returns = close[1:] - last_close
    returns *= paired
    variance = _dot(returns, returns).astype(float) * BPS**2
    is_move = close[1:]
    is_move[:] = moved

    def centred(returns: Singles, out: Singles) -> Singles:
        mean = _dot(returns, is_move) / np.maximum(moves, 1).astype(np.float32)
        return np.multiply(np.subtract(returns, mean, out=out), is_move, out=out)

    open_weight, close_weight = (
        (-4 * BPS**2 * defined / np.where(defined, probability, 1)).astype(np.float32)
        for probability in (open_inside, close_inside)
    )
    open_to_mid = centred(open_to_mid, open_to_mid)
    second = centred(close_to_open, returns)
    second *= mid_to_close
    second *= close_weight
    close_to_open *= open_to_mid
    close_to_open *= open_weight
    second += close_to_open
    # The first estimate goes from mid to mid, which adds one product to the second.
    first = np.multiply(open_to_mid, mid_to_close, out=open_to_mid)
    first *= open_weight + close_weight
    first += second
    sums: tuple[NDArray[Any], ...] = (
        pairs * defined,
        first.sum(axis=0),
        second.sum(axis=0),
        _dot(first, first),
        _dot(second, second),
    )
    return {
        **{name: values.astype(float) for name, values in zip(EDGE_SUMS, sums, strict=True)},
        "variance": variance,
        "returns": pairs.astype(float),
    }


def squared_edge(sums: Columns) -> tuple[Floats, Floats]:
    """Return EDGE's squared spread in bps², and the variance of that estimate."""
    pairs = np.maximum(sums["pairs"], 1)
    first, second = sums["first"] / pairs, sums["second"] / pairs
    first_variance = np.maximum(sums["first_squared"] / pairs - first**2, 0)
    second_variance = np.maximum(sums["second_squared"] / pairs - second**2, 0)
    total = first_variance + second_variance
    weight = np.divide(second_variance, total, out=np.full_like(total, 0.5), where=total > 0)
    # The two estimates share their bars, so take the error of the better one alone.
    return weight * first + (1 - weight) * second, np.fmin(first_variance, second_variance) / pairs


def shrunk_spreads(sums: Columns, tick_bps: Floats, turnover: Floats) -> Spreads:
    """Blend pooled EDGE with what tick and turnover imply, each by its precision."""
    prior = tick_bps**2 + (PRIOR_SPREAD_BPS * np.cbrt(PRIOR_TURNOVER / turnover)) ** 2
    edge, sampling_error = squared_edge(sums)
    bar_variance = sums["variance"] / np.maximum(sums["returns"], 1)
    error = sampling_error + (BAR_VARIANCE_BIAS * bar_variance) ** 2
    # A name that is plainly wider than its prior is believed, not averaged away.
    prior_error = np.maximum(prior**2, np.maximum(edge - prior, 0) ** 2 - 9 * error)
    # No spread is zero: such a result means that the bars hide it, as stitched opens do.
    weight = np.where(edge > 0, prior_error / (prior_error + error), 0)
    return Spreads(np.sqrt(weight * edge + (1 - weight) * prior), weight)


def _log_or_zero(prices: Floats, scale: Floats, untraded: Ints) -> Singles:
    ratios = prices.astype(np.float32, order="C")
    ratios *= scale.astype(np.float32)
    ratios.put(untraded, 1)
    return np.log(ratios, out=ratios)


def _count(flags: Flags) -> Ints:
    """Sum in 16 bits where they are enough, which is several times faster."""
    width = np.uint16 if len(flags) < 2**16 else np.int64
    return np.asarray(np.add.reduce(flags.view(np.uint8), axis=0, dtype=width), np.int64)


def _dot(one: Singles, other: Singles) -> Singles:
    sums: Singles = np.einsum("ij,ij->j", one, other)
    return sums
