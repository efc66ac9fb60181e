"""Prices that make a possible bar, and that the prices around them show to be wrong."""

import numpy as np
from msgspec.structs import replace

from .adjustments import JUMP_RATIO, is_jump
from .bars import Bars, Floats, Ints, SetAside, describe_rows

QUOTE_REACH = 1.02  # how far a whole quote may lie beyond its bar's trades
QUOTE_COLUMNS = ("bid", "ask")


def without_wild_opens(bars: Bars, last_closes: Floats) -> tuple[Bars, list[SetAside]]:
    """Take a day's first bars. Drop any that jumps from the last close, and comes straight back."""
    opens, closes = (np.atleast_2d(bars.columns[column])[0] for column in ("open", "close"))
    is_wild = (
        is_jump(last_closes / opens) & is_jump(closes / opens) & ~is_jump(last_closes / closes)
    )
    names = np.flatnonzero(is_wild)
    return _without(bars, "wild_open", tuple(bars.columns), np.zeros_like(names), names)


def without_impossible_quotes(bars: Bars) -> tuple[Bars, list[SetAside]]:
    """Drop each quote that is far from its own bar's trades. The bar stays."""
    if not bars.columns.keys() >= set(QUOTE_COLUMNS):
        return bars, []
    bid, ask, high, low = (np.atleast_2d(bars.columns[c]) for c in (*QUOTE_COLUMNS, "high", "low"))
    is_away = (bid > high * QUOTE_REACH) | (ask < low / QUOTE_REACH)
    is_away |= (ask > high * JUMP_RATIO) | (bid < low / JUMP_RATIO) | np.isnan(low)
    # An empty side is no fault. Such a quote is never used.
    rows, names = np.nonzero(is_away & (bid > 0) & (ask > 0))
    return _without(bars, "impossible_quote", QUOTE_COLUMNS, rows, names)


def _without(
    bars: Bars, reason: str, columns: tuple[str, ...], rows: Ints, names: Ints
) -> tuple[Bars, list[SetAside]]:
    if not len(names):
        return bars, []
    kept = {column: bars.columns[column].copy() for column in columns}
    for values in kept.values():
        np.atleast_2d(values)[rows, names] = np.nan
    set_aside = describe_rows(reason, bars.symbols, names, bars.start + rows * bars.seconds)
    return replace(bars, columns=bars.columns | kept), set_aside
