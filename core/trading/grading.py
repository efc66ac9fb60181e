"""Grade a forecast once its hold has ended, on every name that it scored."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ..market.adjustments import Seen, explain_gap
from ..market.bars import BPS, Floats
from ..market.history import DaySummary, aligned
from ..market.listing import Listing
from ..market.tape import Tape
from ..records import Outcome, OutrankedMoves, Record
from .candidates import Candidates
from .orders import ENTRY_LIFE_SECONDS
from .ranking import as_json, in_parts


class Grade(NamedTuple):
    signal: float | None = None
    ic: float | None = None
    top_move_bps: float | None = None


class Ungraded(Struct):
    """A forecast that waits for its hold to end."""

    date: str
    symbols: tuple[str, ...]
    scores: Floats
    picks: dict[int, int]
    days_left: int
    entries: dict[str, Seen] | None = None
    decision: int = 1
    order: list[int] = []
    """The names by rank. Where it is empty, the journal has a row of its own for every name."""

    def follow(self, today: DaySummary, listing: Listing) -> Floats | None:
        """Take in a day. Return each name's move in bps, open to open, if the hold has ended."""
        if self.entries is None:
            self.entries = prices_of(self.symbols, "open", today, listing)
            return None
        self.days_left -= 1
        if self.days_left:
            return None
        exits = prices_of(self.symbols, "open", today, listing)
        return (_growths(self.symbols, self.entries, exits, listing) - 1) * BPS

    def outcomes(self, book: str, moves_bps: Floats) -> Iterator[Record]:
        key = self.date, book, self.decision
        for name in self.picks if self.order else np.isfinite(self.scores).nonzero()[0].tolist():
            if np.isfinite(move_bps := moves_bps.item(name)):
                yield Outcome(*key, self.symbols[name], move_bps)
        for part, names in in_parts(self.order, self.picks):
            yield OutrankedMoves(*key, part, as_json(moves_bps[names].tolist()))


def moves_to_the_clock(tape: Tape, candidates: Candidates) -> Floats:
    """Return each name's move in bps, from where an entry would fill to where its exit would."""
    names, decided = tape.locate(candidates.past.symbols), candidates.decided
    entry_ends = np.minimum(decided + ENTRY_LIFE_SECONDS, candidates.exits_due)
    entries = tape.first_references(names, decided, entry_ends)
    exits = tape.first_references(names, candidates.exits_due, candidates.closes)
    return (exits / entries - 1) * BPS


def grade(scores: Floats, picks: dict[int, int], moves_bps: Floats) -> Grade:
    if not picks:
        return Grade()
    names, sides = list(picks), np.array(list(picks.values()))
    top_moves = (sides * moves_bps[names])[np.isfinite(moves_bps[names])]
    return Grade(
        signal=float(np.mean(sides * scores[names])),
        ic=rank_correlation(scores, moves_bps),
        top_move_bps=float(top_moves.mean()) if len(top_moves) else None,
    )


def calibration(low: Floats, high: Floats, moves_bps: Floats) -> dict[str, float]:
    """Grade 90% intervals. A count of a few misses says little, so their error is measured too."""
    known = np.isfinite(low) & np.isfinite(high) & np.isfinite(moves_bps) & (low < high)
    errors = np.abs(2 * moves_bps[known] - low[known] - high[known]) / (high[known] - low[known])
    if not len(errors):
        return {}
    return {"fan_covered": float((errors <= 1).mean()), "fan_error": float(errors.mean())}


def rank_correlation(first: Floats, second: Floats) -> float | None:
    """Spearman's correlation over the pairs that are known. SciPy's takes 0.5 s to import."""
    known = np.isfinite(first) & np.isfinite(second)
    ranks = [_average_ranks(values[known]) for values in (first, second)]
    if known.sum() < 3 or min(np.ptp(values) for values in ranks) == 0:
        return None
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


def _average_ranks(values: Floats) -> Floats:
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[groups]
    return ranks


def prices_of(
    symbols: Sequence[str], column: str, today: DaySummary, listing: Listing
) -> dict[str, Seen]:
    """Return today's price of each name that has one."""
    if not symbols:
        return {}
    quoted = tuple(listing.renamed.get(symbol, symbol) for symbol in symbols)
    prices = aligned(today, quoted, listing.renamed).prices
    rows = zip(symbols, quoted, prices[column].tolist(), prices["open"].tolist(), strict=True)
    return {
        symbol: Seen(price, today.day, today.adjusted_through.get(name), opened)
        for symbol, name, price, opened in rows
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
