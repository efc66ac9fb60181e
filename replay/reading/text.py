"""Delimited text, a block of whole lines at a time."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.csv as arrow_csv

from . import layout as layouts
from .cells import SAMPLE_ROWS, Cells, FirstCells, as_arrow, numbers
from .files import Unreadable
from .headings import is_clearly, meaning_of
from .layout import Layout
from .options import Choices

BLOCK_BYTES = 8 << 20
HEAD_BYTES = 1 << 14
MAX_TITLE_LINES = 50
SEPARATORS = ",;\t| "
_DECIMAL_COMMA = re.compile(r"\d,(\d{1,2}|\d{4,})\s*$|\d\.\d{3},\d")
_DECIMAL_POINT = re.compile(r"\d\.(\d{1,2}|\d{4,})\s*$|\d,\d{3}\.\d")


class Dialect(NamedTuple):
    layout: Layout
    separator: str
    header_bytes: int
    width: int
    decimal_comma: bool
    sample: list[list[str]]

    def first_cells(self, at: int) -> list[str]:
        rows = (row for row in self.sample if at < len(row) and not _is_note(row))
        return [cell for row in rows if (cell := row[at].strip())]


def read_text(
    open_: Callable[[], AbstractContextManager[IO[bytes]]], choices: Choices
) -> Iterator[tuple[Layout, Cells, FirstCells, float]]:
    """Yield each block's columns, with the count of bytes that it took."""
    with open_() as stream:
        block = stream.read(BLOCK_BYTES)
        dialect = _sniff(block[: _head_length(block)], choices)
        start = dialect.header_bytes
        while block:
            more = stream.read(BLOCK_BYTES) if len(block) >= BLOCK_BYTES else b""
            stop = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1 if more else len(block)
            if not stop:
                raise Unreadable(f"it has a line of over {BLOCK_BYTES:,} bytes. Export it again.")
            if cells := _parse(pa.py_buffer(block)[start:stop], dialect):
                yield dialect.layout, cells, dialect.first_cells, stop
            block, start = block[stop:] + more, 0


def _head_length(block: bytes) -> int:
    """Take enough for the header and some rows, even when the file is a thousand names wide."""
    return max(HEAD_BYTES, 20 * block.find(b"\n"))


def _sniff(head: bytes, choices: Choices) -> Dialect:
    if b"\0" in head[:1000]:
        raise Unreadable(
            "it is not UTF-8 text, Parquet, JSON or .xlsx. From a spreadsheet, save it as "
            "'CSV UTF-8'."
        )
    raw_lines = head.splitlines(keepends=True)[: MAX_TITLE_LINES + SAMPLE_ROWS]
    lines = [line.decode("utf-8", "replace").lstrip("\ufeff") for line in raw_lines]
    if not any(map(str.strip, lines)):
        raise Unreadable("the file is empty. Export it again, or remove it.")
    if lines[0].startswith("version https://git-lfs"):
        raise Unreadable("it is a Git LFS pointer. Fetch the file itself with `git lfs pull`.")
    refusal = None
    for at, line in enumerate(lines[:MAX_TITLE_LINES]):
        runs_on = line.count('"') % 2  # NSE breaks the line inside its headings
        for separator in (separator for separator in SEPARATORS if runs_on or separator in line):
            try:
                found = _table_at(lines, at, separator, choices, may_lack_header=not refusal)
            except Unreadable as error:
                # A title can look like a header, so later lines still get their chance.
                if separator != " " or not any(map(line.__contains__, SEPARATORS.strip(" "))):
                    refusal = refusal or error
                continue
            if found:
                layout, body = found
                return _dialect(layout, separator, sum(map(len, raw_lines[:body])), lines[body:])
    header, *rows = _split(list(filter(str.strip, lines)), ",")
    unknown = layouts.not_prices(header, *rows[:1])
    unknown.is_list = layouts.is_list_of_names(header, rows)
    raise unknown if unknown.is_list else refusal or unknown


def _split(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _table_at(
    lines: list[str], at: int, separator: str, choices: Choices, may_lack_header: bool
) -> tuple[Layout, int] | None:
    """Return the layout and the first line of data, if the table begins at line `at`."""
    reader = _split(lines[at:], separator)
    first: list[str] = next(reader, [])
    after_first = at + reader.line_num
    second: list[str] = next(reader, [])
    rows = _unmerged(first, second), _unmerged(second, first)
    for fields, symbols in (rows, rows[::-1]):
        if layouts.names_symbols(symbols, fields):
            # The first cells label the two rows, and the column below them holds the times.
            header = ("" if is_clearly(fields[0], "symbol") else fields[0], *fields[1:])
            return layouts.from_header(header, choices, ("", *symbols[1:])), at + reader.line_num
    if layouts.is_header(first) or layouts.heads(
        first, second if any(second) else next(reader, [])
    ):
        return layouts.from_header(tuple(first), choices), after_first
    if may_lack_header and (layout := layouts.from_shape(first, choices)):
        # Under a header that is not understood, the usual order of columns would be a guess.
        above = (sum(map(bool, row)) for row in _split(lines[:at], separator))
        if max(above, default=0) < len(layout.positions):
            return layout, at
    return None


def _unmerged(row: list[str], other: list[str]) -> tuple[str, ...]:
    """A spreadsheet writes a heading that spans several columns only in the first of them."""
    cells = list(row)
    for at in range(2, min(len(row), len(other))):
        if other[at].strip() and not row[at].strip():
            cells[at] = cells[at - 1]
    return tuple(cells)


def _dialect(layout: Layout, separator: str, header_bytes: int, body: list[str]) -> Dialect:
    positions = layout.value_positions
    needed = layout.positions[-1] + 1
    rows = [row for row in _split(body[:SAMPLE_ROWS], separator) if len(row) >= needed]
    # Rows may have more cells than the header, or fewer, when only one ends in a separator.
    widths = [len(row) for row in rows if layout.headerless or not any(row[len(layout.header) :])]
    width = max(widths, key=widths.count, default=len(layout.header))
    values = [row[at] for row in rows for at in positions]
    comma = any(_DECIMAL_COMMA.search(value) for value in values if "," in value)
    comma = comma and not any(map(_DECIMAL_POINT.search, values))
    # Skip the row under a wide file's header, which names only the date column.
    if layout.two_rows and body and not re.search(r"\d", body[0]):
        header_bytes += len(body[0].encode())
    # The last line may have been cut where the head ends.
    sample = rows[:-1] if len(rows) > 5 else rows
    return Dialect(layout, separator, header_bytes, width, comma, sample)


def _parse(block: pa.Buffer, dialect: Dialect) -> Cells:
    """Try the fast reading first, then the slower ones that forgive more."""
    if not dialect.decimal_comma:
        with suppress(pa.ArrowInvalid):
            return _columns(block, dialect, pa.float64())
    with suppress(pa.ArrowInvalid, Unreadable):
        return _spelled_numbers(block, dialect)
    return _spelled_numbers(_tidied(block, dialect), dialect)


def _spelled_numbers(block: pa.Buffer, dialect: Dialect) -> Cells:
    cells = _columns(block, dialect, pa.string())
    for at in dialect.layout.value_positions if cells else ():
        cells[at] = as_arrow(numbers(cells[at], dialect.layout.header[at], dialect.decimal_comma))
    return cells


def _columns(block: pa.Buffer, dialect: Dialect, number_type: pa.DataType) -> Cells:
    if not block.size:
        return {}
    layout = dialect.layout
    types = {str(at): pa.string() for at in layout.positions}
    types |= {str(at): number_type for at in layout.value_positions}
    types |= {str(at): pa.string() for at in layout.keys.values()}
    table = arrow_csv.read_csv(
        block,
        arrow_csv.ReadOptions(
            column_names=[str(at) for at in range(dialect.width)], use_threads=block.size > 2 << 20
        ),
        arrow_csv.ParseOptions(delimiter=dialect.separator),
        arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],  # Arrow's own list would take the ticker NA.
            strings_can_be_null=True,
        ),
    )
    if not len(table):
        return {}
    (batch,) = table.combine_chunks().to_batches()
    return dict(zip(map(int, types), batch.columns, strict=True))


def _tidied(block: pa.Buffer, dialect: Dialect) -> pa.Buffer:
    """Rewrite lines at one width, without notes, blank rows and repeats of the header."""
    layout, width = dialect.layout, dialect.width
    needed = layout.positions[-1] + 1
    text = block.to_pybytes().decode("utf-8-sig", "replace").rstrip("\x1a")
    tidy = io.StringIO()
    writer = csv.writer(tidy, delimiter=dialect.separator)
    for row in _split(text.splitlines(keepends=True), dialect.separator):
        if len(row) != width or not row[layout.value_positions[0]][-1:].isdigit():
            if len(row) >= needed and layouts.is_header(row) and _moves_columns(row, layout):
                raise Unreadable(
                    f"a later header, {dialect.separator.join(row).strip()[:100]!r}, has its "
                    "columns in another order. Save the rows under it as a file of their own."
                )
            if _is_note(row):
                continue
            if len(row) < needed or any(cell.strip() for cell in row[width:]):
                raise Unreadable(
                    f"the row {dialect.separator.join(row)[:100]!r} has {len(row)} cells, not "
                    f"{width}. If the file was cut short, export it again; or correct that row."
                )
            row = (row + [""] * width)[:width]
        writer.writerow(row)
    return pa.py_buffer(tidy.getvalue().encode())


def _moves_columns(header: list[str], layout: Layout) -> bool:
    pairs = (map(meaning_of, (header[at], layout.header[at])) for at in layout.value_positions)
    return any(new and old and new[0] != old[0] for new, old in pairs)


def _is_note(row: list[str]) -> bool:
    return layouts.is_header(row) or not any(cell.strip()[:1].isdigit() for cell in row)
