"""What a variant made on each day, and means whose intervals treat a day as one observation."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...core.bars import BPS, Floats
from ...core.costs.wall import PLAUSIBLE_IMPACT_COEFFICIENTS, value_paise
from ...core.records import ClosedTrade, PlacedOrder, RankedName, Record
from ...core.scalars import Number
from ...core.trading.orders import WALKED
from ...evaluation.ledger import Trial
from ...evaluation.sharpe import daily_sharpe
from ..results import Cell

IMPACT_HEADING = "net, impact {} to {}".format(*PLAUSIBLE_IMPACT_COEFFICIENTS)


class Mean(NamedTuple):
    """A mean and its 95% interval. What cannot be known is NaN."""

    value: float
    low: float
    high: float

    def cells(self) -> list[Cell]:
        return [cell(self.value), span(self.low, self.high)]

    def cells_unless_zero(self) -> list[Cell]:
        """Leave blank the difference between a thing and itself."""
        return self.cells() if np.nan_to_num(self).any() else [None, None]

    def __str__(self) -> str:
        interval = span(self.low, self.high)
        return f"{self.value:+.1f} bps" + (f" (95%: {interval})" if interval else "")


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
    def of(cls, trade: ClosedTrade) -> "Sums":
        modelled = 0 if trade.spread_source == WALKED else trade.impact_paise
        money = trade.entry_value_paise, trade.gross_paise, trade.net_paise, modelled
        return cls(0, *money, 1, trade.ambiguous)

    def on(self, days: slice) -> "Sums":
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

    def trial(self, version: str, kind: str, name: str) -> Trial:
        traded = self.traded > 0
        net_bps = BPS * self.net[traded] / self.traded[traded]
        return Trial(version, kind, name, daily_sharpe(net_bps), len(net_bps))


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

    def __getitem__(self, book: str) -> Sums:
        dates = sorted({date for _, date in self._sums})
        by_day = np.array([self._sums[book, date] for date in dates])
        return Sums(*by_day.reshape(-1, len(Sums())).T)


def mean_by_day(totals: Floats, weights: Floats, scale: float = BPS) -> Mean:
    """Return total over weight. A day's trades move together, so the days are the sample."""
    if not (days := int(np.count_nonzero(weights))):
        return Mean(np.nan, np.nan, np.nan)
    mean = totals.sum() / weights.sum()
    margin = np.nan
    if days > 1:
        squares = ((totals - mean * weights) ** 2).sum() * days / (days - 1)
        margin = stdtrit(days - 1, 0.975) * np.sqrt(squares) / weights.sum()
    return Mean(*(float(scale * value) for value in (mean, mean - margin, mean + margin)))


def cell(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 2)


def span(one: float, other: float) -> str | None:
    return None if np.isnan(one) else f"{one:+.1f} to {other:+.1f}"


def judgement(net: Mean) -> str:
    if net.low > 0:
        return "it pays"
    return "it loses" if net.high < 0 else "that is unproven either way"
