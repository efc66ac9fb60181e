"""Follow names that a daily book may not hold from one day to another, through any split."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from ..market.adjustments import Seen, explain_gap
from ..market.bars import BPS, Floats
from ..market.history import DaySummary, aligned
from ..market.listing import Listing


class Ungraded(Struct):
    """A forecast that waits for its hold to end. It is graded from open to open, as it trades."""

    date: str
    symbols: tuple[str, ...]
    scores: Floats
    picks: dict[int, int]
    days_left: int
    entries: dict[str, Seen] | None = None

    def follow(self, today: DaySummary, listing: Listing) -> Floats | None:
        """Take in a day. Return each name's move in bps if the hold ended at its open."""
        if self.entries is None:
            self.entries = prices_of(self.symbols, "open", today, listing)
            return None
        self.days_left -= 1
        if self.days_left:
            return None
        exits = prices_of(self.symbols, "open", today, listing)
        return (_growths(self.symbols, self.entries, exits, listing) - 1) * BPS


def prices_of(
    symbols: Sequence[str], column: str, today: DaySummary, listing: Listing
) -> dict[str, Seen]:
    """Return today's price of each name that has one."""
    if not symbols:
        return {}
    quoted = tuple(listing.renamed.get(symbol, symbol) for symbol in symbols)
    prices = aligned(today, quoted, listing.renamed).prices[column].tolist()
    return {
        symbol: Seen(price, today.day, today.adjusted_through.get(name))
        for symbol, name, price in zip(symbols, quoted, prices, strict=True)
        if price > 0
    }


def _growth(before: Seen, after: Seen, symbol: str, listing: Listing) -> float:
    """Return what a rupee in the name became, through any split or bonus."""
    actions = listing.actions.get(listing.renamed.get(symbol, symbol))
    ratio = float(explain_gap(before, after, actions).ratio) if actions else 1
    return after.price * ratio / before.price


def _growths(
    symbols: Sequence[str], before: Mapping[str, Seen], after: Mapping[str, Seen], listing: Listing
) -> Floats:
    known = before.keys() & after.keys()
    return np.array(
        [_growth(before[s], after[s], s, listing) if s in known else np.nan for s in symbols]
    )
