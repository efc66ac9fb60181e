"""A daily book's benchmark: the names that it may trade, held equally and at no cost.

It is held at the book's usual exposure, so the excess over it comes from the choice of names and
from timing, less costs. Nights and sessions are matched apart, since the book trades at the open
and most of the market's drift comes overnight.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from ..market.adjustments import UNEXPLAINED, Seen, explain_gap, is_jump
from ..market.bars import BPS, RUPEE, Floats
from ..market.day import Market
from ..market.history import MEMORY_DAYS, DaySummary, aligned
from ..market.listing import Listing
from .grading import prices_of
from .holdings import Held, Holdings
from .risk import deviation, standardised, volatility
from .timing import Timing


class Benchmark(Struct):
    values: dict[str, float] = {}
    """What a rupee in each name has become since the book last decided."""
    closes: dict[str, Seen] = {}
    moves: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """The names' latest returns, as [day, name]."""
    nights: Timing = field(default_factory=Timing)
    sessions: Timing = field(default_factory=Timing)
    jumps: dict[str, float] = {}
    """The ratio by which each name was carried across jumps that nothing explains."""
    unit: float = 0.0
    """The rupees that a weight of 1 stood for when the book last held something."""

    def rebalance(
        self, symbols: Sequence[str], moves: Floats, today: DaySummary, listing: Listing
    ) -> None:
        self.values, self.moves = dict.fromkeys(symbols, 1.0), moves
        self.closes = prices_of(symbols, "close", today, listing)

    def forget_timing(self) -> None:
        self.nights, self.sessions = Timing(), Timing()

    def mark(
        self, today: DaySummary | None, market: Market, held: Held, marked_paise: int
    ) -> dict[str, Any]:
        """Follow the day. Return the market's move, and the book's excess with the risk of each."""
        before = np.fromiter(self.values.values(), float)
        listing = market.listing
        by_night, by_day = self._growth(today, market)
        whole = by_night * by_day
        earlier = self.moves if self.moves.size else np.zeros((0, len(before)))
        scale, scores = volatility(earlier), standardised(earlier)
        by_night = np.where(np.isnan(by_night), 1, by_night)
        names = {listing.renamed.get(s, s): name for name, s in enumerate(self.values)}

        excess, risk, excess_risk = marked_paise / RUPEE, 0.0, 0.0
        for holdings, timing, since_close, growth in (
            (held.night, self.nights, 1, by_night),
            (held.session, self.sessions, by_night, by_day),
        ):
            rupees, sized, others = _by_name(holdings, names, listing, len(before))
            rupees *= since_close
            shares = _shares(before * since_close, rupees, sized)
            move = float(shares @ (growth - 1))
            outside = others.value.sum()
            if len(holdings):
                gross = np.abs(rupees).sum() + np.abs(others.value).sum()
                self.unit = float(gross / np.abs(holdings.weight).sum())
            lead, drift = timing.take(math.fsum(holdings.weight), move)
            usual = rupees.sum() + outside - lead * self.unit
            excess -= usual * move + lead * self.unit * drift
            active = rupees - usual * shares
            unlisted = others.risk
            risk = max(risk, deviation(rupees * scale, scores) + unlisted)
            excess_risk = max(excess_risk, deviation(active * scale, scores) + unlisted)
        if held.session.has_barriers.any():  # one may leave at any price
            excess_risk = max(excess_risk, risk)

        after = before * by_night * by_day
        self.values = dict(zip(self.values, after.tolist(), strict=True))
        self.moves = np.vstack([earlier, whole - 1])[-MEMORY_DAYS:]
        return {
            "market_bps": float(after.sum() / before.sum() - 1) * BPS if self.values else 0.0,
            "risk_paise": round(risk * RUPEE),
            "excess_paise": round(excess * RUPEE),
            "excess_risk_paise": round(excess_risk * RUPEE),
        }

    def _growth(self, today: DaySummary | None, market: Market) -> tuple[Floats, Floats]:
        """Return each name's growth from its last close to the open, or NaN, and from the open.

        It takes splits, jumps and dividends as a position does.
        """
        symbols, listing = tuple(self.values), market.listing
        if not (today and symbols):
            return np.full(len(symbols), np.nan), np.ones(len(symbols))
        quoted = tuple(listing.renamed.get(symbol, symbol) for symbol in symbols)
        opens, closes = map(
            aligned(today, quoted, listing.renamed).prices.__getitem__, ("open", "close")
        )
        last = [self.closes.get(symbol) for symbol in symbols]
        by_night = opens / [seen.price if seen else np.nan for seen in last]
        has_actions = [
            seen is not None and listing.may_change(symbol, seen.day, seen.adjusted_through)
            for symbol, seen in zip(quoted, last, strict=True)
        ]
        for name in np.flatnonzero(is_jump(by_night) | (has_actions & (by_night > 0))).tolist():
            open_ = Seen(opens.item(name), today.day, today.adjusted_through.get(quoted[name]))
            actions = listing.actions.get(quoted[name], ())
            gap = explain_gap(self.closes[symbols[name]], open_, actions)
            ratio, cause, dividend = market.night(quoted[name], gap)
            by_night[name] = by_night[name] * ratio + dividend / gap.close.price
            if cause == UNEXPLAINED:
                self.jumps[symbols[name]] = float(ratio) * self.jumps.get(symbols[name], 1)
        self.closes |= prices_of(symbols, "close", today, listing)
        by_day = np.where(opens > 0, closes / opens, 1)
        for name in np.flatnonzero(is_jump(by_day)).tolist():
            if not is_jump(by_day[name] / self.jumps.get(symbols[name], 1)):  # a bad print ended
                by_day[name], self.jumps[symbols[name]] = 1, 1
        return by_night, by_day


def _shares(worth: Floats, rupees: Floats, sized: Floats) -> Floats:
    """Return each name's share of the benchmark.

    Where the book keeps positions through a decision, they drift apart by no choice of its own. So
    the benchmark's parts in those names drift apart alike, and holding every name equals it.
    """
    if (is_long := sized > 0).any():
        rupees, sized, own = np.abs(rupees[is_long]), sized[is_long], worth[is_long]
        drifted = rupees / sized * (sized @ own) / rupees.sum()
        covered = np.minimum(1, len(worth) * sized / sized.sum())
        worth[is_long] = own + covered * (drifted - own)
    return np.asarray(worth / worth.sum())


def _by_name(
    holdings: Holdings, names: dict[str, int], listing: Listing, count: int
) -> tuple[Floats, Floats, Holdings]:
    """Return what each benchmark name is worth and was sized at, and the other holdings."""
    places = [names.get(listing.renamed.get(s, s), count) for s in holdings.symbol.tolist()]
    name = np.array(places, np.int64)
    rupees, sized = (
        np.bincount(name, values, count + 1)[:count].astype(float)
        for values in (holdings.value, holdings.weight * holdings.notional)
    )
    return rupees, sized, holdings[name == count]
