"""Circuit locks: bars that sit at a price band, where one side cannot trade."""

import numpy as np

from .bars import Flags, Floats, Ints
from .day import Market, TradableBars
from .history import aligned
from .tape import Tape

USUAL_BAND_PERCENTS = (5, 10, 20)  # the 2% band is rare, and a flat bar 2% away is not
BAND_TOLERANCE = 0.001  # bars only approximate the official close that bands are set from


def locked_sides(market: Market, bars: TradableBars, asked: Flags) -> Ints:
    """Return the side that cannot trade: +1 at the upper band, -1 at the lower, else 0."""
    assert market.tape
    sides, row = np.zeros(len(asked), np.int64), market.tape.rows_ended_by(bars.start)
    for place in (asked & (bars.high == bars.low)).nonzero()[0].tolist():
        symbol = market.tape.symbols[bars.name[place]]
        sides[place] = _locked_side(market, market.tape, symbol, row, bars.close.item(place))
    return sides


def _locked_side(market: Market, tape: Tape, symbol: str, row: int, price: float) -> int:
    """A flat bar is locked if it sits at a band and nothing has traded beyond it today."""
    if symbol not in market.circuit_limits:
        market.circuit_limits[symbol] = _possible_limits(market, tape, symbol)
    tick = market.rules.tick_sizes(market.session.day, np.array([price])).item()
    lower, upper = market.circuit_limits[symbol]
    for side, column, limits in ((1, "high", upper), (-1, "low", lower)):
        prices = tape.columns[column][: row + 1, tape.positions[symbol]]
        at_band = (np.abs(limits - price) <= max(tick, price * BAND_TOLERANCE)).any()
        if at_band and not (side * prices > side * price).any():
            return side
    return 0


def _possible_limits(market: Market, tape: Tape, symbol: str) -> tuple[Floats, Floats]:
    """Return every price at which the name's lower band, and its upper, may lie."""
    listing, closes = market.listing, np.zeros(0)
    known = np.array(listing.circuit_limits.get(symbol, (np.nan, np.nan)))
    if symbol in listing.circuit_limits and not market.has_derivatives(symbol):
        return known[:1], known[1:]  # only the bands of stocks with derivatives move in a day
    if market.last_day:
        last = aligned(market.last_day, (symbol,), listing.renamed)
        if (close := last.prices["close"].item()) > 0:
            name = tape.positions[symbol]
            open_ = tape.columns["open"][tape.columns["volume"][:, name] > 0, name].item(0)
            gap = market.gap_since(symbol, close, last.day, open_)
            closes = np.append(last.prices.get("closing_average", []), close) / gap.divisor
    stated = listing.band_percents.get(symbol)
    reach = closes[:, None] * np.array([stated] if stated else USUAL_BAND_PERCENTS) / 100
    return np.append(closes[:, None] - reach, known[0]), np.append(
        closes[:, None] + reach, known[1]
    )
