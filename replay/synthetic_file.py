"""Synthetic days as a long file, with the faults of a real download if they are wanted."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from ..core.market.bars import PRICES, Columns, DayBars, Ints
from .long_file import write_tables

FAULT_RATE = 0.001  # of each kind
IMPOSSIBLE_VALUES = (("close", np.nan), ("low", 0), ("high", 0.001), ("volume", -1))


def write_days(days: Iterator[DayBars], path: Path, dirt: Generator | None) -> None:
    """Write a day at a time, in time order. `path` changes only once the file is complete."""
    write_tables((_long_table(day, dirt) for day in days), path)


def _long_table(day: DayBars, dirt: Generator | None) -> pa.Table:
    columns = {name: values.ravel() for name, values in day.columns.items()}
    cells = np.arange(len(columns["close"]))
    if dirt:
        cells, columns = _soil(dirt, columns)
    intervals, names = np.divmod(cells, len(day.symbols))
    keys = {
        "symbol": pa.array(day.symbols).take(names),
        "ts": pa.array(day.start + intervals * day.seconds, pa.timestamp("s", "Asia/Kolkata")),
    }
    return pa.table(keys | columns | {"volume": columns["volume"].astype(np.int64)})


def _soil(rng: Generator, clean: Columns) -> tuple[Ints, Columns]:
    """Return the rows with faults among them, and the clean row that each came from."""
    count = len(clean["close"])
    faulty = rng.choice(count, (5, rng.binomial(count, FAULT_RATE)), replace=False)
    missing, untraded, repeated, unfinished, impossible = faulty
    copies = np.ones(count, np.int64)
    copies[missing] = 0
    copies[np.concatenate([repeated, unfinished, impossible])] = 2
    cells = np.repeat(np.arange(count), copies)
    columns = {name: values[cells] for name, values in clean.items()}

    # Where a bar has two rows, the first is spoilt and the second stays true.
    untraded, unfinished, impossible = np.searchsorted(cells, [untraded, unfinished, impossible])
    flat = np.concatenate([untraded, unfinished])
    for name in PRICES:
        columns[name][flat] = columns["open"][flat]
    columns["volume"][untraded] = 0
    columns["volume"][unfinished] //= 2
    kinds = rng.integers(len(IMPOSSIBLE_VALUES), size=len(impossible))
    for kind, (name, value) in enumerate(IMPOSSIBLE_VALUES):
        columns[name][impossible[kinds == kind]] = value
    return cells, columns
