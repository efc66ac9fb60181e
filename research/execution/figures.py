"""What a variant made on each day."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.costs.wall import PLAUSIBLE_IMPACT_COEFFICIENTS, value_paise
from ...core.market.bars import BPS, Floats
from ...core.records import ClosedTrade, PlacedOrder, RankedName, Record
from ...core.scalars import Number
from ...core.trading.orders import WALKED
from ...core.trading.trade import Trade
from ...evaluation.means import Mean, mean_of
from ...evaluation.series import DAY, DailySeries
from ..results import Cell

IMPACT_HEADING = "net, impact {} to {}".format(*PLAUSIBLE_IMPACT_COEFFICIENTS)


class Sums(NamedTuple):
    """Totals of picks, dated by their decision: numbers, or arrays by day. Money is in paise."""

    intended: Number = 0
    """The value that was ordered, whether or not it filled."""
    traded: Number = 0
    gross: Number = 0
    net: Number = 0
    modelled_impact: Number = 0
    trades: Number = 0
    ambiguous: Number = 0
    gain_if_target_first: Number = 0

    @classmethod
    def of(cls, trade: ClosedTrade) -> Sums:
        modelled = 0 if trade.spread_source == WALKED else trade.impact_paise
        money = trade.entry_value_paise, trade.gross_paise, trade.net_paise, modelled
        return cls(0, *money, 1, trade.ambiguous)

    @classmethod
    def of_open(cls, trade: Trade) -> Sums:
        """Mark a position that was still held when the data ended."""
        assert trade.position
        legs = trade.position.entries, trade.position.exits
        net = trade.cash_paise + trade.plan.side * value_paise(trade.held, trade.mark)
        impact = sum(leg.impact_paise for leg in legs)
        costs = impact + sum(leg.spread_paise + sum(leg.charges) for leg in legs)
        modelled = 0 if trade.position.spread_source == WALKED else impact
        return cls(0, legs[0].value_paise, net + costs, net, modelled)

    def on(self, days: slice) -> Sums:
        return Sums(*(values[days] for values in self))

    def net_range_bps(self, coefficient: float, per: Floats) -> list[float]:
        """Return net at each plausible impact coefficient, given the one that was charged."""
        if not coefficient or not per.sum():
            return [np.nan] * len(PLAUSIBLE_IMPACT_COEFFICIENTS)
        return [
            float((self.net + self.modelled_impact * (1 - other / coefficient)).sum() / per.sum())
            * BPS
            for other in PLAUSIBLE_IMPACT_COEFFICIENTS
        ]

    def series(self, dates: Sequence[str], like: DailySeries) -> DailySeries:
        """Give a variant that was no book of the engine the risk of one that held its picks."""
        days = np.zeros(len(dates), DAY)
        days["date"], days["net"], days["costs"] = dates, self.net, self.gross - self.net
        days["size"], days["risk"] = self.traded, like.on(dates, "risk")
        return DailySeries(days[self.traded > 0], like.last_date, like.worst_day_bps)


class Tally:
    """Adds up records into each book's `Sums`, over the days on which any book ordered."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(len(Sums())))

    def add(self, records: Iterable[Record]) -> None:
        quantities: dict[tuple[str, str], int] = {}
        for record in records:
            if type(record) is PlacedOrder and record.reason == "entry":
                quantities.setdefault((record.book, record.symbol), record.quantity)
            elif type(record) is RankedName and record.action == "ordered":
                ordered = value_paise(quantities[record.book, record.symbol], record.last_price)
                self._sums[record.book, record.date] += Sums(intended=ordered)
            elif type(record) is ClosedTrade:
                self._sums[record.book, record.date] += Sums.of(record)

    def add_open(self, trades: Iterable[Trade]) -> None:
        for trade in trades:
            self._sums[trade.plan.book, trade.plan.date] += Sums.of_open(trade)

    @property
    def dates(self) -> list[str]:
        return sorted({date for _, date in self._sums})

    def __getitem__(self, book: str) -> Sums:
        by_day = np.array([self._sums[book, date] for date in self.dates])
        return Sums(*by_day.reshape(-1, len(Sums())).T)


def in_bps(totals: Floats, values: Floats) -> Mean:
    return mean_of(BPS * totals, values)


def cells(mean: Mean) -> list[Cell]:
    return [cell(mean.value), span(mean.low, mean.high)]


def cells_unless_zero(mean: Mean) -> list[Cell]:
    """Leave blank the difference between a thing and itself."""
    return cells(mean) if np.nan_to_num([mean.value, mean.error]).any() else [None, None]


def cell(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 2)


def span(one: float, other: float) -> str | None:
    return None if np.isnan(one) else f"{one:+.1f} to {other:+.1f}"


def described(net: Mean) -> str:
    return f"{net.text()}, which is {net.side_of_zero}"
