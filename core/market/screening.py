"""Prices that make a possible bar, and that the prices around them show to be wrong."""

import numpy as np
from msgspec.structs import replace

from .adjustments import is_jump
from .bars import PRICES, Bars, Floats, Ints, SetAside, describe_rows

QUOTE_REACH = 1.02  # how far a whole quote may lie beyond its bar's trades
SIDE_REACH = 1.05  # and one side of it
QUOTE_COLUMNS = ("bid", "ask")


def without_wild_opens(
    bars: Bars, last_closes: Floats, split_ratios: list[float]
) -> tuple[Bars, list[SetAside]]:
    """Take a day's first bars. One that opens with a jump and comes straight back is its close."""
    opens, closes = (np.atleast_2d(bars.columns[column])[0] for column in ("open", "close"))
    is_back = ~is_jump(last_closes / closes) | ~is_jump(last_closes / split_ratios / closes)
    names = np.flatnonzero(is_jump(closes / opens) & is_back & (last_closes > 0))
    return _replaced(bars, "wild_open", PRICES, np.zeros_like(names), names, closes[names])


def without_impossible_quotes(bars: Bars) -> tuple[Bars, list[SetAside]]:
    """Drop each quote that is far from its own bar's trades. The bar stays."""
    if not bars.columns.keys() >= set(QUOTE_COLUMNS):
        return bars, []
    bid, ask, high, low = (np.atleast_2d(bars.columns[c]) for c in (*QUOTE_COLUMNS, "high", "low"))
    is_away = (bid > high * QUOTE_REACH) | (ask < low / QUOTE_REACH)
    is_away |= (ask > high * SIDE_REACH) | (bid < low / SIDE_REACH) | np.isnan(low)
    # An empty side is no fault. Such a quote is never used.
    rows, names = np.nonzero(is_away & (bid > 0) & (ask > 0))
    return _replaced(bars, "impossible_quote", QUOTE_COLUMNS, rows, names, np.nan)


def _replaced(
    bars: Bars,
    reason: str,
    columns: tuple[str, ...],
    rows: Ints,
    names: Ints,
    price: Floats | float,
) -> tuple[Bars, list[SetAside]]:
    if not len(names):
        return bars, []
    kept = {column: bars.columns[column].copy() for column in columns}
    for values in kept.values():
        np.atleast_2d(values)[rows, names] = price
    set_aside = describe_rows(reason, bars.symbols, names, bars.start + rows * bars.seconds)
    return replace(bars, columns=bars.columns | kept), set_aside
