"""Long batches of rows: what files are read into."""

from collections.abc import Sequence
from datetime import date, time, timedelta

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from ...core.market.bars import Columns, DayBars, Flags, Ints
from ...core.times import IST_OFFSET_SECONDS, SECONDS_PER_DAY, instant

TICKS = 0
DAILY = SECONDS_PER_DAY
EPOCH = date(1970, 1, 1)

Names = NDArray[np.int32]


class Rows(Struct, frozen=True):
    """Unscreened rows of one bar length, in any order.

    `names` are positions in `symbols`. `times` are the bars' starts: midnight for `DAILY` bars.
    `file` says where the rows came from, for messages.
    """

    file: str
    seconds: int
    symbols: Sequence[str]
    names: Names
    times: Ints
    columns: Columns

    def __len__(self) -> int:
        return len(self.times)

    @property
    def nbytes(self) -> int:
        return len(self) * (12 + 8 * len(self.columns))

    def take(self, which: slice | Ints | Flags) -> Rows:
        columns = {name: values[which] for name, values in self.columns.items()}
        return replace(self, names=self.names[which], times=self.times[which], columns=columns)

    def between(self, first: date, last: date) -> Rows:
        if (first, last) == (date.min, date.max):
            return self
        days = day_numbers(self.times)
        wanted = (days >= (first - EPOCH).days) & (days <= (last - EPOCH).days)
        return self if wanted.all() else self.take(wanted)


def renumbered(names: Names, places: Names) -> Names:
    """Move each name to its new place. Files in symbol order are spared the copy."""
    return names if np.array_equal(places, np.arange(len(places))) else places.take(names)


def join(parts: Sequence[Rows]) -> Rows:
    """Make one batch of rows that share `symbols`. A column that a part lacks is NaN there."""
    if len(parts) == 1:
        return parts[0]
    columns = {
        name: np.concatenate(
            [p.columns[name] if name in p.columns else np.full(len(p), np.nan) for p in parts]
        )
        for name in dict.fromkeys(name for part in parts for name in part.columns)
    }
    names = np.concatenate([part.names for part in parts])
    times = np.concatenate([part.times for part in parts])
    return replace(parts[0], names=names, times=times, columns=columns)


def unite(parts: Sequence[Rows]) -> Rows:
    """Join rows that have symbols of their own. The result's symbols are sorted."""
    symbols = sorted({symbol for part in parts for symbol in part.symbols})
    if len(parts) == 1 and symbols == list(parts[0].symbols):
        return parts[0]
    places = {symbol: place for place, symbol in enumerate(symbols)}

    def renamed(part: Rows) -> Rows:
        names = np.array([places[symbol] for symbol in part.symbols], np.int32)
        return replace(part, symbols=symbols, names=renumbered(part.names, names))

    return join([renamed(part) for part in parts])


def long_rows(day: DayBars) -> Rows:
    """List a day's bars by time, and then in the order of its symbols."""
    intervals, names = day.columns["close"].shape
    start = instant(day.day, time()) if day.seconds == DAILY else day.start
    rows = Rows(
        str(day.day),
        day.seconds,
        day.symbols,
        np.tile(np.arange(names, dtype=np.int32), intervals),
        np.repeat(start + np.arange(intervals) * day.seconds, names),
        {name: values.reshape(-1) for name, values in day.columns.items()},
    )
    missing = np.isnan(rows.columns["close"])
    return rows.take(~missing) if missing.any() else rows


def day_numbers(times: Ints) -> Ints:
    """Return each instant's date at the exchange, in days since `EPOCH`."""
    return (times + IST_OFFSET_SECONDS) // SECONDS_PER_DAY


def midnights(days: Ints) -> Ints:
    return days * SECONDS_PER_DAY - IST_OFFSET_SECONDS


def date_of(day_number: int) -> date:
    return EPOCH + timedelta(days=day_number)
