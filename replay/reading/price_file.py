"""One file as pieces that yield rows, with the other files at hand for what it leaves open."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property, partial
from itertools import chain, repeat
from pathlib import PurePath
from typing import IO, NamedTuple

from .block import Block
from .convention import Convention, settle
from .description import describe
from .doubts import refuse_doubtful_symbol, refuse_other_tables, refuse_rivals, refuse_second_series
from .evidence import SAMPLE_FILES, Evidence
from .files import JSON, PARQUET, File, NotPrices, Unreadable, blame
from .json_text import json_as_csv
from .layout import find
from .moments import date_order, spelling
from .options import DateOrder, ReadOptions
from .parquet import Parquet
from .rows import Rows
from .text import read_text
from .timing import Hours
from .workbook import sheet_as_csv


class Part(NamedTuple):
    """Rows and the bytes that they took. The piece has none before `earliest` from here on."""

    rows: Rows
    size_bytes: float
    earliest: date


@dataclass
class Context:
    """What the files of one reading share."""

    options: ReadOptions
    hours: Hours
    files: list[PriceFile] = field(default_factory=list)
    borrowed: dict[object, object] = field(default_factory=dict)

    @cached_property
    def by_folder(self) -> dict[PurePath, list[PriceFile]]:
        folders: dict[PurePath, list[PriceFile]] = {}
        for file in self.files:
            folders.setdefault(file.path.parent, []).append(file)
        return folders


class Piece(NamedTuple):
    """A file or a row group, with bounds on its dates."""

    first: date
    last: date
    size_bytes: float
    read: Callable[[], Iterator[Part]]


class PriceFile:
    def __init__(self, file: File, context: Context) -> None:
        self._file, self._context, self.path = file, context, file.path
        self._date_order = context.options.date_order
        self._convention: Convention | None = None
        with blame(file.path):
            self._parquet = Parquet(file, context.options) if file.suffix in PARQUET else None

    def pieces(self) -> list[Piece]:
        if not self._parquet or not self._parquet.rows:
            return [Piece(date.min, date.max, self._file.size, self._read)]
        row_bytes = self._file.size / self._parquet.rows
        return [
            Piece(first, last, rows * row_bytes, partial(self._read, number))
            for number, (rows, first, last) in enumerate(self._parquet.groups)
        ]

    def headings(self, chosen: str) -> list[str]:
        """Return the headings of the columns that a `--column` picks here."""
        with blame(self.path):
            block = next(self._blocks(), None)
        header = block.layout.header if block else ()
        return [header[at] for at in find(header, chosen)]

    def _read(self, group: int | None = None) -> Iterator[Part]:
        with blame(self._file.path):
            bounds: Iterator[date] = repeat(date.min)
            if self._parquet and group is not None:
                bounds = self._parquet.earliest_from_each_batch(group)
            for block, earliest in zip(self._blocks(group), bounds, strict=False):
                if not self._convention:
                    refuse_other_tables(block)
                    refuse_doubtful_symbol(block)
                refuse_second_series(block)
                refuse_rivals(block)
                if not len(block.rows):
                    continue
                if not self._convention:
                    self._convention = self._settle(block)
                yield Part(self._convention.apply(block), block.size_bytes, earliest)
            if self._file.named and group is None and not self._convention:
                raise Unreadable("it has a header but no rows. Export it again with a wider range.")

    def _settle(self, first: Block) -> Convention:
        # Always from the file's first rows, however they are cut into groups.
        if self._parquet and len(self._parquet.groups) > 1:
            first = next(block for block in self._blocks() if len(block.rows))
        convention = settle(self._evidence(first))
        if on_reading := first.options.on_reading:
            on_reading(describe(first, convention))
        return convention

    def _blocks(self, group: int | None = None) -> Iterator[Block]:
        file, context = self._file, self._context
        if self._parquet:
            batches = self._parquet.read(group)
        else:
            batches = read_text(self._as_text, context.options.columns)
        try:
            for batch in batches:
                yield Block(file, *batch, context.options, context.hours, self._settle_date_order)
        except NotPrices as error:
            # Neither a list nor a sheet that opens can be a broken download.
            if file.named or not (error.is_list or file.sheet):
                raise
            reason = "it lists symbols, and no prices." if error.is_list else str(error)
            _note_passed_over(file.path, reason)

    def _as_text(self) -> AbstractContextManager[IO[bytes]]:
        file = self._file
        if file.suffix in JSON:
            return json_as_csv(file, bool(self._context.options.symbol))
        return sheet_as_csv(file) if file.sheet else file.open()

    def _settle_date_order(self, block: Block) -> DateOrder:
        if not self._date_order:
            form = spelling(block.dates)
            self._date_order = self._evidence(block).ask(
                ("dates", form),
                lambda b: date_order(b.dates) if spelling(b.dates) == form else None,
            )
        if not self._date_order:
            raise Unreadable(
                f"in dates such as {block.dates[0].as_py()!r}, day and month could be either way "
                "round. Pass --date-order dmy, mdy or ymd."
            )
        return self._date_order

    def _evidence(self, first: Block) -> Evidence:
        def similar(folder: PurePath | None) -> Iterator[Block]:
            files = self._context.by_folder[folder] if folder else self._context.files
            step = -(-len(files) // SAMPLE_FILES)
            for other in chain.from_iterable(files[start::step] for start in range(step)):
                with blame(other.path):
                    block = next(other._blocks(), None)
                if block and block.layout.header == first.layout.header:
                    yield block

        return Evidence(first, self._blocks, similar, self._context.borrowed)


@cache  # A file is opened more than once, and one line is enough.
def _note_passed_over(path: PurePath, reason: str) -> None:
    logging.getLogger(__name__).warning(f"Passing over {path}: {reason}")
