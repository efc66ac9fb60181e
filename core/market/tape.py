"""Today's bars so far, as one [interval, name] array for each column."""

import sys
from itertools import count, filterfalse

import numpy as np

from ..costs.wall import Depth
from ..rules.market import Session
from .adjustments import is_jump
from .bars import (
    MAX_PRICE,
    MAX_VOLUME,
    REQUIRED_COLUMNS,
    Bars,
    Columns,
    Flags,
    Floats,
    Ints,
    SetAside,
    describe_rows,
)
from .ticks import DEPTH_LEVELS

QUOTE_LIFE_SECONDS = 300
QUOTE_DRIFT = 0.005


class Tape:
    def __init__(self, session: Session, seconds: int) -> None:
        self.session = session
        self.seconds = seconds
        self.symbols: list[str] = []
        self.positions: dict[str, int] = {}
        self.row_count = self.row_at_or_after(session.close)
        self.columns: Columns = {name: np.empty((self.row_count, 0)) for name in REQUIRED_COLUMNS}
        self.rows_seen = 0
        self._rows_used: Ints = np.zeros(0, np.int64)
        self._latest_symbols: tuple[str, ...] = ()
        self._latest_names: Ints | slice = slice(0)

    @property
    def is_daily(self) -> bool:
        return self.row_count == 1

    def rows_ended_by(self, time: int) -> int:
        return (time - self.session.open) // self.seconds

    def row_at_or_after[T: (int, Ints)](self, time: T) -> T:
        return -((self.session.open - time) // self.seconds)

    def add(self, bars: Bars) -> list[SetAside]:
        """Take in one interval's bars, or some of them, and report those not used."""
        if reason := self.misfit(bars):
            return describe_present(reason, bars)
        row = self.rows_ended_by(bars.start)
        names = self._locate(bars.symbols)
        for column in bars.columns.keys() - self.columns.keys():
            self.columns[column] = np.full_like(self.columns["close"], np.nan)
        if row < self.rows_seen:
            return self._merge(bars, row, np.arange(len(self.symbols))[names])
        self.rows_seen = row + bars.count
        for column, values in bars.columns.items():
            self.columns[column][row : self.rows_seen, names] = values
        return []

    def has_every_name(self, start: int) -> bool:
        closes = self.columns["close"][self.rows_ended_by(start), : len(self.symbols)]
        return not np.isnan(closes).any()

    def mark_used(self, rows: int, names: Ints | slice = slice(None)) -> None:
        """Fix the first `rows` bars, so that a revision cannot rewrite what was acted on."""
        self._rows_used[names] = np.maximum(self._rows_used[names], rows)
        self.rows_seen = max(self.rows_seen, min(rows, self.row_count))

    def sorted_view(self, rows: int) -> tuple[tuple[str, ...], Columns]:
        """Return the first `rows` intervals of the names that have a bar in them, by symbol."""
        present = ~np.isnan(self.columns["close"][:rows, : len(self.symbols)]).all(axis=0)
        order = sorted(np.flatnonzero(present).tolist(), key=self.symbols.__getitem__)
        names = _as_slice_if_leading(np.array(order, np.int64))
        columns = {column: values[:rows, names] for column, values in self.columns.items()}
        return tuple(map(self.symbols.__getitem__, order)), columns

    def locate(self, symbols: tuple[str, ...]) -> Ints:
        return np.fromiter(map(self.positions.__getitem__, symbols), np.int64, len(symbols))

    def quote_rows(self, rows: Ints, names: Ints) -> Ints:
        """Find the bar that holds the last usable quote before each row begins, or -1."""
        found = np.full(len(names), -1)
        if "bid" not in self.columns or "ask" not in self.columns:
            return found
        for back in range(1, QUOTE_LIFE_SECONDS // self.seconds + 2):
            earlier = np.clip(rows - back, 0, self.row_count - 1)
            bid, ask = self.columns["bid"][earlier, names], self.columns["ask"][earlier, names]
            usable = (found < 0) & (rows >= back) & (bid > 0) & (ask >= bid) & np.isfinite(ask)
            if back > 1:  # the market may have left it behind in the gap
                opens = self.columns["open"][np.minimum(rows, self.row_count - 1), names]
                usable &= ~(np.abs((bid + ask) / 2 - opens) > QUOTE_DRIFT * opens)
            found[usable] = earlier[usable]
            if (found >= 0).all():
                break
        return found

    def quotes(self, rows: Ints, names: Ints) -> tuple[Floats, Floats]:
        """Return the mid and the spread as each row begins, or NaN with no recent quote."""
        found = self.quote_rows(rows, names)
        if (found < 0).all():
            return np.full(len(names), np.nan), np.full(len(names), np.nan)
        bid = np.where(found < 0, np.nan, self.columns["bid"][found, names])
        ask = self.columns["ask"][found, names]
        return (bid + ask) / 2, ask - bid

    def depth(self, rows: Ints, names: Ints, side: int) -> Depth | None:
        """Return the levels that an order on `side` would take, from the quote `quotes` uses."""
        quote = "ask" if side > 0 else "bid"
        levels = [
            (self.columns[quote + level], self.columns[f"{quote}_qty{level}"])
            for level in ("", *map(str, range(2, DEPTH_LEVELS + 1)))
            if quote + level in self.columns and f"{quote}_qty{level}" in self.columns
        ]
        if not levels or f"{quote}_qty" not in self.columns:
            return None
        found = self.quote_rows(rows, names)
        prices = np.array([price[found, names] for price, _ in levels])
        shares = np.array([size[found, names] for _, size in levels])
        usable = (found >= 0) & (prices > 0) & (prices <= MAX_PRICE)
        usable &= ~is_jump(prices / np.where(usable[0], prices[0], 1))
        usable &= (shares > 0) & (shares <= MAX_VOLUME)
        prices = side * np.where(usable, prices, 0)
        # The book ends at its first level that is empty or out of order.
        usable[1:] &= prices[1:] >= prices[:-1]
        usable = np.logical_and.accumulate(usable)
        return Depth(np.where(usable, prices - prices[0], 0), np.where(usable, shares, 0))

    def first_traded(self, names: Ints, start: Ints | int, end: Ints | int) -> tuple[Ints, Flags]:
        """Return the row of each name's first traded bar in [start, end), and if there is one."""
        rows = np.broadcast_to(np.maximum(self.row_at_or_after(np.asarray(start)), 0), len(names))
        last = np.minimum(self.row_at_or_after(np.asarray(end)), self.row_count) - 1
        last, volume = np.broadcast_to(last, len(names)), self.columns["volume"]
        is_found, rows = rows <= last, np.minimum(rows, self.row_count - 1)
        # Most names trade in the first bar, and searching down a column is slow.
        later = np.flatnonzero(is_found & ~(volume[rows, names] > 0))
        every = np.arange(self.row_count)[:, None]
        traded = (volume[:, names[later]] > 0) & (every >= rows[later]) & (every <= last[later])
        rows[later], is_found[later] = traded.argmax(axis=0), traded.any(axis=0)
        return rows, is_found

    def first_references(self, names: Ints, start: Ints | int, end: Ints | int) -> Floats:
        """Return the reference price of each name's first traded bar in [start, end), or NaN."""
        rows, is_found = self.first_traded(names, start, end)
        mids, _ = self.quotes(rows, names)
        references = np.where(np.isnan(mids), self.columns["open"][rows, names], mids)
        return np.where(is_found, references, np.nan)

    def misfit(self, bars: Bars) -> str | None:
        if bars.seconds != self.seconds:
            return "wrong_length"
        return misfit(bars, self.session)

    def _locate(self, symbols: tuple[str, ...]) -> Ints | slice:
        if symbols is not self._latest_symbols and symbols != self._latest_symbols:
            # Interned, so that one day's list compares with another's at once.
            new = [
                *map(sys.intern, filterfalse(self.positions.__contains__, dict.fromkeys(symbols)))
            ]
            self.positions.update(zip(new, count(len(self.symbols))))
            self.symbols += new
            self._make_room()
            self._latest_names = _as_slice_if_leading(self.locate(symbols))
        self._latest_symbols = symbols
        return self._latest_names

    def _make_room(self) -> None:
        width = len(self._rows_used)
        if len(self.symbols) <= width:
            return
        wider = max(len(self.symbols), width * 3 // 2)
        self._rows_used = np.pad(self._rows_used, (0, wider - width))
        for column, values in self.columns.items():
            self.columns[column] = np.full((self.row_count, wider), np.nan)
            self.columns[column][:, :width] = values

    def _merge(self, bars: Bars, row: int, names: Ints) -> list[SetAside]:
        offered = ~np.isnan(bars.columns["close"])
        held = ~np.isnan(self.columns["close"][row, names])
        used = row < self._rows_used[names]
        same = np.logical_and.reduce(
            [self.columns[c][row, names] == bars.columns[c] for c in REQUIRED_COLUMNS]
        )
        fuller = bars.columns["volume"] > self.columns["volume"][row, names]
        # A late bar is kept as history, but nothing that was decided without it changes.
        keep = offered & (~held | (fuller & ~used))
        for column, values in bars.columns.items():
            self.columns[column][row, names[keep]] = values[keep]
        reasons = {
            "duplicate": same,
            "conflict": offered & held & ~same,
            "late": offered & ~held & used,
        }
        return [
            entry
            for reason, rows in reasons.items()
            for entry in describe_rows(reason, bars.symbols, np.flatnonzero(rows), bars.start)
        ]


def misfit(bars: Bars, session: Session) -> str | None:
    """Say why bars have no place in a session, if they have none."""
    if not any(opens < bars.end and bars.start < closes for opens, closes in session.spans):
        return "outside_hours"
    if (bars.start - session.open) % bars.seconds:
        return "off_grid"
    return None


def describe_present(reason: str, bars: Bars) -> list[SetAside]:
    present = np.flatnonzero(~np.isnan(bars.columns["close"]))
    return describe_rows(reason, bars.symbols, present, bars.start)


def _as_slice_if_leading(names: Ints) -> Ints | slice:
    """Index with a slice where that is the same, because it copies nothing."""
    return slice(len(names)) if np.array_equal(names, np.arange(len(names))) else names
