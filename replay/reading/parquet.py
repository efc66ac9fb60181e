"""Parquet, a row group at a time, with the dates that its statistics give."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.times import IST_OFFSET_SECONDS, SECONDS_PER_DAY
from .cells import SAMPLE_ROWS, Cells, FirstCells, view
from .files import File, Unreadable
from .layout import Layout, from_header, names_symbols, quoted
from .moments import UNIT_PER_SECOND
from .options import ReadOptions
from .rows import date_of

BATCH_ROWS = 1 << 17
UNSPLIT_ROWS = 1 << 19  # such a row group is often one day, which then needs no joining
MAX_DAY = 50_000
_READING = {"buffer_size": 1 << 18, "pre_buffer": False, "page_checksum_verification": True}
_WIDE_NAME = re.compile(r"\('(.*)', '(.*)'\)")


class Group(NamedTuple):
    """A row group. Its bars lie between `first` and `last`."""

    rows: int
    first: date = date.min
    last: date = date.max


class Parquet:
    def __init__(self, file: File, options: ReadOptions) -> None:
        self._file = file
        with self._open() as parquet:
            self._metadata, schema = parquet.metadata, parquet.schema_arrow
        self._names = schema.names
        self.rows: int = self._metadata.num_rows
        # pandas saves a two-row header as "('Close', 'INFY.NS')".
        pairs = [m.groups() if (m := _WIDE_NAME.fullmatch(n)) else (n, "") for n in schema.names]
        header, tickers = zip(*pairs, strict=True) if pairs else ((), ())
        if names_symbols(header, tickers):  # grouped by ticker
            header, tickers = zip(*(pair[::-1] if pair[1] else pair for pair in pairs), strict=True)
        self.layout: Layout = from_header(header, options.columns, tickers if any(tickers) else ())
        if len(set(self._names)) < len(self._names):
            doubled = quoted(max(self._names, key=self._names.count))
            raise Unreadable(f"it has two columns named {doubled}. Save it with only one of them.")
        self._time = schema.field(self.layout.keys["date"])
        zoned = getattr(self._time.type, "tz", None)
        # A wall clock in another zone, or one given in a second column, can be a day either way.
        self._slack_days = int(bool(options.timezone and not zoned) or "clock" in self.layout.keys)
        # A time that was chosen by hand need not be near the date beside it.
        self._is_bounded = self.layout.keys.get("clock") not in self.layout.chosen
        self.groups = [
            self._describe(self._metadata.row_group(number))
            for number in range(self._metadata.num_row_groups)
        ]

    def read(self, group: int | None) -> Iterator[tuple[Layout, Cells, FirstCells, float]]:
        """Yield batches of one row group or of all, each with the bytes that it took."""
        wanted = {at: self._names[at] for at in self.layout.positions}
        for batch in self._batches(group, list(wanted.values())):
            cells = {at: batch[name] for at, name in wanted.items()}
            yield self.layout, cells, self._first_cells, self._file.size * len(batch) / self.rows

    def _first_cells(self, at: int) -> list[str]:
        cells = self._sample[self._names[at]]
        with suppress(pa.ArrowException):  # a list, say, which could be no field
            words = cells.cast(pa.string()).drop_null().to_pylist()
            return list(filter(None, map(str.strip, words)))
        return []

    @cached_property
    def _sample(self) -> pa.RecordBatch:
        names = [self._names[at] for at in (*self.layout.unknown, *self.layout.keys.values())]
        with self._open(metadata=self._metadata) as parquet:
            return next(parquet.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False))

    def earliest_from_each_batch(self, group: int) -> Iterator[date]:
        """Bound the dates still to come, so that a long row group in time order streams."""
        rows, first, last = self.groups[group]
        if rows <= UNSPLIT_ROWS or first in (last, date.min):
            return repeat(first)
        times = (batch[0] for batch in self._batches(group, [self._time.name]))
        lowest = [view(each, np.int64, np.iinfo(np.int64).max).min() for each in times]
        still_to_come = np.minimum.accumulate(lowest[::-1])[::-1].tolist()
        return (date_of(min(self._day(at), MAX_DAY) - self._slack_days) for at in still_to_come)

    def _batches(self, group: int | None, columns: list[str]) -> Iterator[pa.RecordBatch]:
        # A batch of dictionaries ends with its group, which would make a poor sample of the file.
        keys = {} if group is None else self.layout.keys
        coded = [self._names[keys[k]] for k in ("symbol", "series") if k in keys]
        with self._open(metadata=self._metadata, read_dictionary=coded) as parquet:
            groups = None if group is None else [group]
            is_small = group is not None and self.groups[group].rows <= UNSPLIT_ROWS
            rows = UNSPLIT_ROWS if is_small else BATCH_ROWS
            # This already runs beside the replay, and more threads only crowd the cores.
            yield from filter(len, parquet.iter_batches(rows, groups, columns, use_threads=False))

    @contextmanager
    def _open(self, **known: object) -> Iterator[pq.ParquetFile]:
        file = self._file
        is_on_disk = file.path == file.plain_path and Path(file.path).is_file()
        with pa.OSFile(str(file.path)) if is_on_disk else file.open() as stream:
            source = stream if is_on_disk else pa.BufferReader(stream.read())
            yield pq.ParquetFile(source, **known, **_READING)

    def _describe(self, group: pq.RowGroupMetaData) -> Group:
        columns = (group.column(at) for at in range(group.num_columns))
        found = next((c.statistics for c in columns if c.path_in_schema == self._time.name), None)
        is_timed = self._is_bounded and pa.types.is_timestamp(self._time.type)
        if is_timed and found and found.has_min_max:
            first = self._day(found.min_raw) - self._slack_days
            last = self._day(found.max_raw) + self._slack_days
            if 0 < first <= last < MAX_DAY:
                return Group(group.num_rows, date_of(first), date_of(last))
        return Group(group.num_rows)

    def _day(self, count: int) -> int:
        kind = self._time.type
        seconds: int = count // UNIT_PER_SECOND[kind.unit] + (IST_OFFSET_SECONDS if kind.tz else 0)
        return seconds // SECONDS_PER_DAY
