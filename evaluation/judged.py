"""The daily series that every verdict, comparison and trial is judged on."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from ..core.bars import BPS, Floats, Ints
from ..core.records import BookDay


class Judged(NamedTuple):
    """The days on which a book closed a trade, or for a daily book all since it first held one."""

    dates: list[str]
    net_bps: Floats
    trades: Ints


def judged(days: Iterable[BookDay]) -> Judged:
    days = list(days)
    if any(day.marked_paise is not None for day in days):
        return _excess(list(dropwhile(lambda day: not day.held_paise, days)))
    traded = [day for day in days if day.entry_value_paise]
    return Judged(
        [day.date for day in traded],
        np.array([BPS * day.net_paise / day.entry_value_paise for day in traded]),
        np.array([day.trades for day in traded], np.int64),
    )


def _excess(days: Sequence[BookDay]) -> Judged:
    """Take from each day's marked net what buy-and-hold made at the book's mean exposure so far.

    A rising market pays any long book, with or without skill. No scale here depends on a later
    day, so a day's value never changes and the verdict may be read daily.
    """
    values, unit_paise, long_so_far, fullest = [], 0.0, 0.0, 0.0
    for count, day in enumerate(days, start=1):
        long, short = day.long_weight or 0, day.short_weight or 0
        if day.held_paise:
            # What one notional has come to be worth. The day's exits were of yesterday's size.
            unit_paise = max(day.held_paise / (long + short), unit_paise / 2)
        long_so_far, fullest = long_so_far + long - short, max(fullest, long + short)
        benchmark_bps = max(0, long_so_far / count) * (day.market_bps or 0)
        values.append((BPS * (day.marked_paise or 0) / unit_paise - benchmark_bps) / fullest)
    names = np.maximum.accumulate([max(day.open_positions, 1) for day in days], dtype=np.int64)
    return Judged([day.date for day in days], np.array(values), names)


def profit_paise(day: BookDay) -> int:
    """Return the net of the trades that closed or, for a daily book, the change in its mark."""
    return day.net_paise if day.marked_paise is None else day.marked_paise


def profit_before_costs_paise(day: BookDay) -> int:
    return profit_paise(day) + day.gross_paise - day.net_paise


def side_by_side(books: Sequence[Judged], dates: Sequence[str]) -> Floats:
    """Return net as [date, book]. A book that stayed out of the market on a date made zero."""
    by_date = [dict(zip(book.dates, book.net_bps.tolist(), strict=True)) for book in books]
    return np.array([[book.get(date, 0.0) for date in dates] for book in by_date]).T
