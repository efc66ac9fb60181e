"""Answers from the rule tables: is the market open, until when, on what tick, at what charge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ..errors import InputError
from ..market.bars import Floats
from ..times import instant
from ..validation import nearest
from .charges import Tariff
from .tables import (
    Dated,
    Levy,
    Product,
    Segment,
    SquareOff,
    Stock,
    Tables,
    parse_spans,
    shipped_tables,
)

ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Session:
    """One day's continuous trading in stocks."""

    day: date
    spans: tuple[tuple[int, int], ...]
    derivative_stocks_close: int

    @property
    def open(self) -> int:
        return self.spans[0][0]

    @property
    def close(self) -> int:
        return self.spans[-1][1]

    def close_for(self, has_derivatives: bool) -> int:
        return self.derivative_stocks_close if has_derivatives else self.close

    def covers(self, start: int, end: int) -> bool:
        """Say whether trading runs without a break from `start` through `end`."""
        return any(opens <= start <= end < closes for opens, closes in self.spans)


class Rules:
    def __init__(self, tables: Tables | None = None, *, early_days: bool = False) -> None:
        """With `early_days`, any day before the calendar may open: the data says which did."""
        self.tables = tables or shipped_tables()
        self._early_days = early_days
        self._holidays = {row.year: frozenset(row.holidays) for row in self.tables.years}
        self._special_hours = {row.date: row.hours for row in self.tables.days}
        self._first_year = min(self._holidays, default=0)

    @property
    def last_day(self) -> date:
        return date(max(self._holidays), 12, 31)

    @property
    def brokers(self) -> list[str]:
        return sorted({row.broker for row in self.tables.brokerage})

    def knows(self, day: date) -> bool:
        return day.year in self._holidays

    def is_early(self, day: date) -> bool:
        return self._early_days and day.year < self._first_year

    def is_open(self, day: date) -> bool:
        if self.is_early(day):
            return True
        if not self.knows(day):
            raise InputError(
                f"{day} is outside the trading calendar, which has no holidays for {day.year}. "
                "Add them as a [[years]] row in a rules file (docs/rules.md)."
            )
        if hours := self._special_hours.get(day):
            return hours != "closed"
        return day.weekday() < 5 and day not in self._holidays[day.year]

    def session(self, day: date) -> Session | None:
        if not self.is_open(day):
            return None
        hours = self._special_hours.get(day, "normal")
        usual = in_force(self.tables.hours, day)
        spans = [(usual.open, usual.other_stocks)] if hours == "normal" else parse_spans(hours)
        last_open, close = spans[-1]
        # A day that ends at the usual time, after a halt say, keeps its closing auction.
        if close == usual.other_stocks:
            close = max(last_open, usual.derivative_stocks)
        instants = tuple((instant(day, start), instant(day, end)) for start, end in spans)
        return Session(day, instants, instant(day, close))

    def next_session(self, earliest: date) -> Session:
        """Return the first session on or after `earliest`."""
        while not (session := self.session(earliest)):
            earliest += ONE_DAY
        return session

    def trading_days_before(self, day: date, count: int) -> date:
        """Step back `count` trading days, as far as the calendar goes. Early weekdays count."""
        while count and (self.knows(earlier := day - ONE_DAY) or self.is_early(earlier)):
            day = earlier
            count -= day.weekday() < 5 if self.is_early(day) else self.is_open(day)
        return day

    def tick_sizes(self, day: date, prices: Floats, segment: Segment = "stocks") -> Floats:
        row = in_force([row for row in self.tables.ticks if row.segment == segment], day)
        lowest_prices, ticks = np.array(row.slabs).T
        sizes: Floats = ticks[np.searchsorted(lowest_prices, prices, side="right") - 1]
        return sizes

    def stocks(self, day: date) -> dict[str, Stock]:
        return {row.symbol: row for row in self.tables.stocks if row.since <= day}

    def tariff(self, broker: str, product: Product, day: date) -> Tariff:
        broker = broker.lower()
        if broker not in self.brokers:
            raise InputError(f"Unknown broker '{broker}'. {nearest(broker, self.brokers)}")
        plans = [r for r in self.tables.brokerage if (r.broker, r.product) == (broker, product)]
        if not plans:
            raise InputError(
                f"Broker '{broker}' has no {product} plan. Add a [[brokerage]] row for it."
            )
        levies = [row for row in self.tables.levies if row.product == product]
        return Tariff.from_rows(
            in_force(plans, day),
            [in_force(rows, day) for rows in _by_line(levies)],
            in_force(self.tables.gst, day),
        )

    def square_off(self, broker: str, day: date) -> SquareOff | None:
        """Return the broker's cut-off. An evening or extended session has no known one."""
        rows = [row for row in self.tables.square_offs if row.broker == broker.lower()]
        session, usual = self.session(day), in_force(self.tables.hours, day)
        if not rows or (session and session.close > instant(day, usual.other_stocks)):
            return None
        return in_force(rows, day)


def in_force[DatedRow: Dated](rows: Sequence[DatedRow], day: date) -> DatedRow:
    """Return the latest row dated `day` or earlier; before the table begins, its first row."""
    return next((row for row in reversed(rows) if row.since <= day), rows[0])


def _by_line(levies: list[Levy]) -> Iterable[list[Levy]]:
    return ([row for row in levies if row.line == line] for line in {row.line for row in levies})
