"""Ticks in, finished bars out: the one builder behind files of ticks and live feeds."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .bars import MAX_VOLUME, PRICES, Bars, Columns, Flags, Floats, Ints, find_impossible

DEPTH_LEVELS = 5
BOOK_COLUMNS = tuple(
    f"{column}{level if level > 1 else ''}"
    for level in range(1, DEPTH_LEVELS + 1)
    for column in ("bid", "ask", "bid_qty", "ask_qty")
)
OPENING_SECONDS = 60


class Ticks(NamedTuple):
    """Ticks of any names, in any order. `names` are positions in the caller's list of symbols.

    `columns` has `price`, any of `BOOK_COLUMNS`, and for each tick either `total_volume`, the
    day's running total (0 for an index), or `quantity`, the size of that one trade.
    """

    names: Ints
    milliseconds: Ints
    columns: Columns

    def as_flat_bars(self) -> Columns:
        total, quantity = (_column(self, name) for name in ("total_volume", "quantity"))
        volume = np.where(np.isnan(total), quantity, total)
        return dict.fromkeys(PRICES, self.columns["price"]) | {"volume": volume}

    def take(self, rows: Ints) -> Ticks:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Ticks(self.names[rows], self.milliseconds[rows], columns)


class TickBars(NamedTuple):
    """A row for each name and interval that had a tick, ordered by start and then name."""

    seconds: int
    names: Ints
    starts: Ints
    columns: Columns

    def intervals(self, symbols: Sequence[str]) -> Iterator[Bars]:
        starts, edges = np.unique(self.starts, return_index=True)
        for start, (a, b) in zip(starts.tolist(), pairwise([*edges, None]), strict=True):
            present = tuple(symbols[name] for name in self.names[a:b].tolist())
            columns = {name: values[a:b] for name, values in self.columns.items()}
            yield Bars(start, self.seconds, present, columns)


class BarBuilder:
    """Builds one trading day's bars, on a grid that runs through the instant `opens`.

    A bar's volume is the rise in the name's running total. A name first seen after the opening
    minute only sets its baseline, since what traded before belongs to bars that were missed.

    A live feed repeats the last price whenever the order book moves. With `trades_only`, a bar
    that traded takes its prices from its first trade on, and not from such repeats before it.
    """

    def __init__(
        self, name_count: int, seconds: int, opens: int, *, trades_only: bool = False
    ) -> None:
        self._seconds, self._opens, self._trades_only = seconds, opens, trades_only
        self._totals = np.full(name_count, np.nan)
        self._finished_until = -(2**40)
        self._waiting = [Ticks(np.empty(0, int), np.empty(0, int), {"price": np.empty(0)})]

    def add(self, ticks: Ticks) -> dict[str, Ints]:
        """Take ticks, and return the positions of those that cannot be used, by reason."""
        refused = find_impossible(ticks.as_flat_bars())
        late = np.flatnonzero(ticks.milliseconds < self._finished_until * 1000)
        if refused:
            late = np.setdiff1d(late, np.concatenate(list(refused.values())))
        if len(late):
            refused["late"] = late
        if refused:
            unusable = np.concatenate(list(refused.values()))
            ticks = ticks.take(np.delete(np.arange(len(ticks.names)), unusable))
        self._waiting.append(ticks)
        return refused

    def forget_totals(self) -> None:
        """Start new baselines after an outage, so that its volume lands in no bar.

        Call it once the bars from before the outage are finished.
        """
        self._totals[:] = np.nan

    def finish(self, until: int) -> TickBars:
        """Return the bars that end by `until`. From now on a tick for one of them is late."""
        boundary = until - (until - self._opens) % self._seconds
        self._finished_until = max(self._finished_until, boundary)
        ticks = _joined(self._waiting)
        due = ticks.milliseconds < self._finished_until * 1000
        self._waiting = [ticks.take(np.flatnonzero(~due))]
        rows = np.flatnonzero(due)
        # Within one timestamp, the running total gives the true order.
        keys = _column(ticks, "total_volume"), ticks.milliseconds, ticks.names
        return self._reduce(ticks, rows[np.lexsort([key[rows] for key in keys])])

    def _reduce(self, ticks: Ticks, rows: Ints) -> TickBars:
        names, seconds = ticks.names[rows], ticks.milliseconds[rows] // 1000
        starts = seconds - (seconds - self._opens) % self._seconds
        firsts = np.flatnonzero(_changes(names) | _changes(starts))
        counts = np.diff(firsts, append=len(rows))
        lasts = firsts + counts - 1
        price, totals = ticks.columns["price"][rows], _column(ticks, "total_volume")[rows]
        names, starts = names[firsts], starts[firsts]
        at_open = seconds[firsts] < self._opens + OPENING_SECONDS
        baselines = np.where(at_open, 0, totals[firsts])
        highest = np.fmax.reduceat(totals, firsts)
        volume = self._rises(names, starts, baselines, highest)
        if self._trades_only:
            traded = totals > np.repeat(np.where(volume > 0, highest - volume, -1), counts)
            places = np.arange(len(rows))
            first_trades = np.minimum.reduceat(np.where(traded, places, len(rows)), firsts)
            price = price[np.maximum(places, np.repeat(np.minimum(first_trades, lasts), counts))]
        volume += np.add.reduceat(np.nan_to_num(_column(ticks, "quantity")[rows]), firsts)
        columns = {
            "open": price[firsts],
            "high": np.maximum.reduceat(price, firsts),
            "low": np.minimum.reduceat(price, firsts),
            "close": price[lasts],
            "volume": volume,
            "n_ticks": counts.astype(float),
        } | quoted({name: values[rows[lasts]] for name, values in ticks.columns.items()})
        order = np.lexsort((names, starts))
        columns = {name: values[order] for name, values in columns.items()}
        return TickBars(self._seconds, names[order], starts[order], columns)

    def _rises(self, names: Ints, starts: Ints, baselines: Floats, totals: Floats) -> Floats:
        """Return each bar's rise in its name's highest total so far. Bars go by name and time."""
        rises = np.zeros(len(names))
        # A total seen before the open may still be yesterday's.
        counted = (starts >= self._opens) & ~np.isnan(totals)
        names, totals, first = names[counted], totals[counted], _changes(names[counted])
        known = self._totals[names]
        # Lifting each name above the one before lets one running maximum serve them all.
        lift = names.astype(np.int64) * int(MAX_VOLUME + 1)
        highest = np.maximum.accumulate(np.fmax(totals, known).astype(np.int64) + lift) - lift
        before = np.where(np.isnan(known), baselines[counted], known)
        rises[counted] = highest - np.where(first, before, np.roll(highest, 1))
        np.fmax.at(self._totals, names, highest.astype(float))
        return rises


def quoted(columns: Columns) -> Columns:
    """Return the order book's columns, with NaN for the zeros that stand for an empty level."""
    return {c: np.where(columns[c] > 0, columns[c], np.nan) for c in BOOK_COLUMNS if c in columns}


def _column(ticks: Ticks, name: str) -> Floats:
    return ticks.columns[name] if name in ticks.columns else np.full(len(ticks.names), np.nan)


def _changes(values: Ints) -> Flags:
    changed: Flags = np.diff(values, prepend=-1) != 0
    return changed


def _joined(batches: list[Ticks]) -> Ticks:
    names = dict.fromkeys(name for batch in batches for name in batch.columns)
    return Ticks(
        np.concatenate([batch.names for batch in batches]),
        np.concatenate([batch.milliseconds for batch in batches]),
        {name: np.concatenate([_column(batch, name) for batch in batches]) for name in names},
    )
