"""Bars as NumPy columns, and the test that sets impossible ones aside.

Every set of columns has `PRICES` and `volume`, as float64. It may have more, such as `bid` and
`ask` (the bar's last quote) or `n_ticks`. NaN in `close` means that the name has no bar.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Columns = dict[str, Floats]

BPS = 10_000
RUPEE = 100  # in paise
PRICES = ("open", "high", "low", "close")
REQUIRED_COLUMNS = (*PRICES, "volume")
MAX_PRICE = 1e7
MAX_VOLUME = 1e13
MAX_NAMES = 20_000
NAMED_PER_REASON = 100
SYNTHETIC_PREFIX = "SYNTH"  # symbols that start with it mark a result as synthetic
VENDOR_MARKS = re.compile(r"^NSE(_EQ|_INDEX)?[:|]|(\.NSE?|\.NSE_IDX|-EQ|-INDEX)$")


class SetAside(NamedTuple):
    """Rows that were not used. Past `NAMED_PER_REASON`, one entry counts the rest unnamed."""

    reason: str
    symbol: str | None = None
    start: int | None = None
    rows: int = 1


class Bars(Struct, frozen=True, tag=True):
    """One interval's screened bars: each column holds one value for each of `symbols`.

    Where no job falls between intervals, a replay joins them: columns are [interval, name].
    """

    start: int
    seconds: int
    symbols: tuple[str, ...]
    columns: Columns

    @property
    def count(self) -> int:
        closes = self.columns["close"]
        return len(closes) if closes.ndim == 2 else 1

    @property
    def end(self) -> int:
        return self.start + self.seconds * self.count


class DayBars(Struct, frozen=True):
    """One day's screened bars. Columns are [interval, name]; row 0 begins at `start`."""

    day: date
    start: int
    seconds: int
    symbols: tuple[str, ...]
    columns: Columns
    set_aside: tuple[SetAside, ...] = ()
    adjusted_through: dict[str, date] = {}
    """Names whose prices reflect every split and bonus up to a date. Others are raw, or unknown."""

    @property
    def end(self) -> int:
        return self.start + self.seconds * len(self.columns["close"])

    def intervals(self, idle_rows: Callable[[int], int] = lambda start: 0) -> Iterator[Bars]:
        """Yield, in order, the intervals in which any name has a bar, joining any idle ones."""
        occupied, done = ~np.isnan(self.columns["close"]).all(axis=1), 0
        for row in np.flatnonzero(occupied).tolist():
            if row >= done:
                start = self.start + row * self.seconds
                done = row + idle_rows(start)
                rows = slice(row, done) if done > row else row
                columns = {name: values[rows] for name, values in self.columns.items()}
                yield Bars(start, self.seconds, self.symbols, columns)


def find_impossible(columns: Columns) -> dict[str, Ints]:
    """Return the positions of the rows that cannot be real bars, each under one reason."""
    open_, high, low, close, volume = (columns[name] for name in REQUIRED_COLUMNS)
    # Every comparison with NaN is false, so this one test also catches missing values.
    possible = (low > 0) & (low <= open_) & (low <= close) & (high >= open_) & (high >= close)
    possible &= (high <= MAX_PRICE) & (volume >= 0) & (volume <= MAX_VOLUME)
    if possible.all():
        return {}
    rows = np.flatnonzero(~possible)
    values = np.stack([columns[name][rows] for name in REQUIRED_COLUMNS])
    faults = {
        "missing_value": ~np.isfinite(values).all(axis=0),
        "price_not_positive": (values[:4] <= 0).any(axis=0),
        "negative_volume": values[4] < 0,
        "too_large": (values[:4] > MAX_PRICE).any(axis=0) | (values[4] > MAX_VOLUME),
    }
    reasons = np.select(list(faults.values()), list(faults), "outside_high_low")
    return {str(reason): rows[reasons == reason] for reason in np.unique(reasons)}


def describe_rows(
    reason: str, symbols: Sequence[str], names: Ints, starts: Ints | int
) -> list[SetAside]:
    """List set-aside rows, given each row's position in `symbols` and its start."""
    named = names[:NAMED_PER_REASON].tolist()
    times = np.broadcast_to(starts, names.shape)[:NAMED_PER_REASON].tolist()
    rows = [SetAside(reason, symbols[name], at) for name, at in zip(named, times, strict=True)]
    if unnamed := len(names) - len(named):
        rows.append(SetAside(reason, rows=unnamed))
    return rows
