"""What a variant made on each day."""

from collections import Counter, defaultdict
from operator import add
from typing import NamedTuple

import numpy as np

from ...core.costs.wall import PLAUSIBLE_IMPACT_COEFFICIENTS, Numbers, value_paise
from ...core.market.bars import BPS, Floats, Ints
from ...core.records import ClosedTrade, Record
from ...core.table import rows_of
from ...core.trading.fills import WALKED
from ...core.trading.positions import COSTS, IMPACT, VALUE, Positions
from ...core.trading.targets import Targets
from ...evaluation.means import Mean, mean_of
from ...evaluation.series import DAY, DailySeries
from ..results import Cell

IMPACT_HEADING = "net, impact {} to {}".format(*PLAUSIBLE_IMPACT_COEFFICIENTS)


class Sums(NamedTuple):
    """Totals of picks, dated by their decision: numbers, or arrays by day. Money is in paise."""

    intended: Numbers = 0
    """The value that was ordered, whether or not it filled."""
    traded: Numbers = 0
    gross: Numbers = 0
    net: Numbers = 0
    modelled_impact: Numbers = 0
    trades: Numbers = 0
    ambiguous: Numbers = 0
    gain_if_target_first: Numbers = 0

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


class Tally:
    """Adds up each book's and variant's `Sums`, over the days on which any of them ordered."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[str, list[float]]] = defaultdict(dict)
        self._closed_paise: Counter[str] = Counter()
        self._equities: dict[str, Counter[str]] = {}

    def add_day(self, today: str, ordered: Targets, records: list[Record], held: Positions) -> None:
        """`held` is what every book and variant held after the close."""
        paise = value_paise(ordered.quantity, ordered.last_price)
        for book, date, intended in rows_of(ordered.terms.book, ordered.date, paise):
            self._add(book, date, Sums(intended))
        for trade in records:
            if type(trade) is ClosedTrade:
                modelled = 0 if trade.spread_source == WALKED else trade.impact_paise
                money = trade.entry_value_paise, trade.gross_paise, trade.net_paise, modelled
                self._add(trade.book, trade.date, Sums(0, *money, 1, trade.ambiguous))
                self._closed_paise[trade.book] += trade.net_paise
        self._equities[today] = equities = self._closed_paise.copy()
        for book, paise in rows_of(held.terms.book, _open_net_paise(held)):
            equities[book] += paise

    def add_open(self, held: Positions) -> None:
        """Count at its last price each position that was still held when the data ended."""
        net, totals = _open_net_paise(held), held.entries + held.exits
        modelled = totals[:, IMPACT] * (held.entry_source != WALKED)
        money = held.entries[:, VALUE], net + totals[:, COSTS].sum(axis=1), net, modelled
        for book, date, *paise in rows_of(held.terms.book, held.date, *money):
            self._add(book, date, Sums(0, *paise))

    def series(self, variant: str, like: DailySeries) -> DailySeries:
        """Mark a variant at each close, and give it the risk of a book that held its picks."""
        dates, sums = list(self._equities), self._sums[variant]
        days = np.zeros(len(dates), DAY)
        days["date"], days["risk"] = dates, like.on(dates, "risk")
        days["net"] = np.diff([each[variant] for each in self._equities.values()], prepend=0)
        picks = Sums(*np.array([sums.get(date, Sums()) for date in dates], float).T)
        days["costs"], days["size"] = picks.gross - picks.net, picks.traded
        is_carrying = (picks.traded == 0) & (days["net"] != 0)
        days["size"][is_carrying] = picks.traded.max()
        return DailySeries(days[days["size"] > 0], like.last_date, like.worst_day_bps)

    @property
    def dates(self) -> list[str]:
        return sorted({date for days in self._sums.values() for date in days})

    def __contains__(self, book: str) -> bool:
        return book in self._sums

    def __getitem__(self, book: str) -> Sums:
        days = self._sums.get(book, {})
        by_day = np.array([days.get(date, Sums()) for date in self.dates], float)
        return Sums(*by_day.reshape(-1, len(Sums())).T)

    def _add(self, book: str, date: str, more: Sums) -> None:
        days = self._sums[book]
        days[date] = list(map(add, days.get(date, Sums()), more, strict=True))


def _open_net_paise(held: Positions) -> Ints:
    return np.asarray(held.cash_paise + held.side * value_paise(held.held, held.mark))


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
