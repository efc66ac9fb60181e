"""A daily book's benchmark: the names that it may trade, held equally and at no cost.

It is held at the book's usual exposure, so the excess over it comes from the choice of names and
from timing, less costs. Nights and sessions are matched apart, since the book trades at the open
and most of the market's drift comes overnight.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from ..adjustments import Seen
from ..bars import BPS, RUPEE, Floats
from ..history import MEMORY_DAYS, DaySummary, aligned
from ..listing import Listing
from ..risk import deviation, standardised, volatility
from .exposure import Held, Holding, risk_by_plan
from .marks import growths, prices_of
from .timing import Timing


class Benchmark(Struct):
    values: dict[str, float] = {}
    """What a rupee in each name has become since the book last decided."""
    closes: dict[str, Seen] = {}
    moves: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """The names' latest returns, as [day, name]."""
    nights: Timing = field(default_factory=Timing)
    sessions: Timing = field(default_factory=Timing)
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
        self, today: DaySummary | None, listing: Listing, held: Held, marked_paise: int
    ) -> dict[str, Any]:
        """Follow the day. Return the market's move, and the book's excess with the risk of each."""
        before = np.fromiter(self.values.values(), float)
        whole, by_day = self._growth(today, listing)
        earlier = self.moves if self.moves.size else np.zeros((0, len(before)))
        scale, scores = volatility(earlier), standardised(earlier)
        by_night = np.where(np.isnan(whole), 1, whole / by_day)
        names = {listing.renamed.get(s, s): name for name, s in enumerate(self.values)}

        excess, risk, excess_risk = marked_paise / RUPEE, 0.0, 0.0
        for holdings, timing, since_close, growth in (
            (held.night, self.nights, 1, by_night),
            (held.session, self.sessions, by_night, by_day),
        ):
            rupees, sized, others = _by_name(holdings, names, listing, len(before))
            rupees *= since_close
            # The benchmark lets a name grow for as long as the book does, so that holding every
            # name is no different from it.
            worth, is_long = before * since_close, sized > 0
            worth[is_long] = np.abs(rupees[is_long]) / sized[is_long]
            shares = worth / worth.sum()
            market = float(shares @ (growth - 1))
            outside = sum(each.value for each in others)
            if holdings:
                gross = np.abs(rupees).sum() + sum(abs(each.value) for each in others)
                self.unit = float(gross / sum(abs(each.weight) for each in holdings))
            lead, drift = timing.take(sum(each.weight for each in holdings), market)
            usual = rupees.sum() + outside - lead * self.unit
            excess -= usual * market + lead * self.unit * drift
            active = rupees - usual * shares
            unlisted = risk_by_plan(others)
            risk = max(risk, deviation(rupees * scale, scores) + unlisted)
            excess_risk = max(excess_risk, deviation(active * scale, scores) + unlisted)
        if any(each.trade.barriers for each in held.session):  # one may leave at any price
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

    def _growth(self, today: DaySummary | None, listing: Listing) -> tuple[Floats, Floats]:
        """Return growth since each name's last close, or NaN with no bar, and since the open."""
        symbols = tuple(self.values)
        if not (today and symbols):
            return np.full(len(symbols), np.nan), np.ones(len(symbols))
        closes = prices_of(symbols, "close", today, listing)
        whole = growths(symbols, self.closes, closes, listing)
        self.closes |= closes
        quoted = tuple(listing.renamed.get(symbol, symbol) for symbol in symbols)
        prices = aligned(today, quoted, listing.renamed).prices
        return whole, np.where(prices["open"] > 0, prices["close"] / prices["open"], 1)


def _by_name(
    holdings: list[Holding], names: dict[str, int], listing: Listing, count: int
) -> tuple[Floats, Floats, list[Holding]]:
    """Return what each benchmark name is worth and was sized at, and the other holdings."""
    rupees, sized, others = [0.0] * count, [0.0] * count, []
    for each in holdings:
        symbol = each.trade.plan.symbol
        if (name := names.get(listing.renamed.get(symbol, symbol))) is None:
            others.append(each)
        else:
            rupees[name] += each.value
            sized[name] += each.weight * each.trade.plan.settings.notional
    return np.array(rupees), np.array(sized), others
