"""What the store holds, and a copy of it as one long file."""

from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ...core.errors import InputError
from ...core.times import local
from ..long_file import write_tables
from ..reading.basis import BASIS, bases_in, spell_basis
from ..reading.cells import as_words
from ..reading.rows import DAILY, Rows, date_of, day_numbers
from .folder import StoreFolder
from .tables import as_table, read_file, value_columns

FORMULA_STARTS = ("=", "+", "-", "@")


class Holding(NamedTuple):
    """The stored bars of one length."""

    bar_seconds: int
    first: str
    last: str
    days: int
    names: int
    bars: int
    megabytes: float
    prices: str


def describe(folder: StoreFolder, seconds: int) -> Holding:
    days: set[int] = set()
    symbols: set[str] = set()
    bases: set[int] = set()
    bars = size_bytes = 0
    for path in folder.files(seconds):
        rows = read_file(path, seconds, prices=False)
        numbers = day_numbers(rows.times)
        days.update(numbers[np.diff(numbers, prepend=-1) > 0].tolist())
        symbols.update(rows.symbols)
        bases.update(bases_in(rows))
        bars, size_bytes = bars + len(rows), size_bytes + path.stat().st_size
    kinds = sorted({"adjusted" if basis > 0 else spell_basis(basis) for basis in bases})
    span = str(date_of(min(days))), str(date_of(max(days)))
    megabytes = round(size_bytes / 1e6, 3)
    return Holding(seconds, *span, len(days), len(symbols), bars, megabytes, ", ".join(kinds))


def export(
    folder: StoreFolder, seconds: int, out: Path, symbols: Collection[str], first: date, last: date
) -> int:
    """Write the bars in date order, a file at a time, and return their count."""
    if out.resolve().is_relative_to(folder.path.resolve()):
        raise InputError(f"{out} is inside the bar store. Choose a file elsewhere.")
    files = folder.files(seconds, first, last)
    columns = {name for path in files for name in value_columns(path)}

    def chosen() -> Iterator[Rows]:
        unseen = set(symbols)
        for path in files:
            rows = read_file(path, seconds).between(first, last)
            if symbols:
                rows = rows.take(np.array([s in symbols for s in rows.symbols])[rows.names])
                unseen -= {rows.symbols[name] for name in np.unique(rows.names).tolist()}
            if len(rows):
                absent = {name: np.full(len(rows), np.nan) for name in columns - {*rows.columns}}
                yield replace(rows, columns=rows.columns | absent)
        if unseen:
            raise InputError(
                f"The store has no such bars of {', '.join(sorted(unseen))}. "
                "'costwall data check --format csv' lists each name's dates."
            )

    tables = (_plain(rows, as_text=out.suffix.lower() == ".csv") for rows in chosen())
    if not (count := write_tables(tables, out)):
        raise InputError("The store has no such bars on those dates. Widen --from and --to.")
    return count


def _plain(rows: Rows, as_text: bool) -> pa.Table:
    """Use plain text and nulls, which every program reads, for dictionaries and NaN."""
    if as_text:
        safe = [f"'{s}" if s.startswith(FORMULA_STARTS) else s for s in rows.symbols]
        rows = replace(rows, symbols=safe)
    table = as_table(rows)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if as_text:
        times, positions = np.unique(rows.times, return_inverse=True)
        moments = map(local, times.tolist())
        words = [(at.date() if rows.seconds == DAILY else at).isoformat() for at in moments]
        columns["ts"] = as_words(words, positions.astype(np.int32)).cast(pa.string())
    for name in ("symbol", BASIS):
        columns[name] = columns[name].cast(pa.string())
    for name in rows.columns.keys() - {BASIS}:
        nothing = pa.nulls(len(rows), pa.float64())
        columns[name] = pc.if_else(pc.is_nan(columns[name]), nothing, columns[name])
    return pa.Table.from_arrays(list(columns.values()), list(columns))
