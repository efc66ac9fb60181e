"""An Excel workbook's sheets, each rewritten as CSV so that one reader serves both."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from .continuity import MONTHS
from .files import WORKBOOK, File, Unreadable, blame
from .layout import quoted

MAX_WORKBOOK_BYTES = 256 << 20
MAX_CELLS = 10_000_000
_DAY_AND_MONTH = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d")


def sheets(file: File) -> list[File]:
    """Take a workbook with several sheets in use as a folder of them. Leave other files whole."""
    if file.suffix != WORKBOOK:
        return [file]
    with blame(file.path), _opened(file) as book:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
        if len(names) > 1:
            names = [n for n in names if book.get_sheet_by_name(n, load_merged_cells=False).height]
    if len(names) == 1:
        return [replace(file, sheet=names[0])]
    size = file.size // max(len(names), 1)
    return [File(file.path / f"{name}{WORKBOOK}", size, False, file.open, name) for name in names]


def sheet_as_csv(file: File) -> IO[bytes]:
    with _opened(file) as book:
        sheet = book.get_sheet_by_name(file.sheet, load_merged_cells=False)
    if sheet.height * sheet.width > MAX_CELLS:
        raise Unreadable(
            f"its sheet spans over {MAX_CELLS:,} cells, the limit for a workbook. Delete any "
            "stray cells far from the table, or save it as 'CSV UTF-8'."
        )
    rows, text = sheet.to_python(), io.StringIO()
    _refuse_half_converted(rows)
    csv.writer(text).writerows(map(_written, row) for row in rows)
    return io.BytesIO(text.getvalue().encode())


@contextmanager
def _opened(file: File) -> Iterator[CalamineWorkbook]:
    with file.open() as stream:
        packed = io.BytesIO(stream.read(MAX_WORKBOOK_BYTES + 1))
    if packed.getbuffer().nbytes > MAX_WORKBOOK_BYTES or _unpacked(packed) > MAX_WORKBOOK_BYTES:
        raise Unreadable(
            f"unpacked, it is over {MAX_WORKBOOK_BYTES >> 20} MB, the limit for a workbook. "
            "Save it as 'CSV UTF-8'."
        )
    packed.seek(0)
    try:
        yield CalamineWorkbook.from_filelike(packed)
    except CalamineError as error:
        raise Unreadable(
            f"it cannot be opened as a workbook ({error}). Save it as 'CSV UTF-8'."
        ) from None


def _refuse_half_converted(rows: Sequence[Sequence[object]]) -> None:
    """Excel set to month first turns 01-07-2024 into January 7, and leaves 15-07-2024 as text."""
    for column in zip(*rows, strict=True):
        days = [cell.day for cell in column if isinstance(cell, date)]
        texts = (cell for cell in column if isinstance(cell, str) and _DAY_AND_MONTH.match(cell))
        if days and max(days) <= MONTHS and (text := next(texts, None)):
            raise Unreadable(
                f"some of its dates are text, such as {quoted(text)}, and the others have no day "
                "past the 12th, so Excel may have swapped their day and month. Read the file that "
                "the sheet was made from, or correct those dates."
            )


def _unpacked(packed: IO[bytes]) -> int:
    with zipfile.ZipFile(packed) as archive:
        return sum(member.file_size for member in archive.infolist())


def _written(cell: object) -> object:
    """A sheet holds every number as a float, and a time as an inexact fraction of a day."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, time):
        return _rounded(datetime.combine(date.min, cell)).time()
    return _rounded(cell) if isinstance(cell, datetime) else cell


def _rounded(moment: datetime) -> datetime:
    return (moment + timedelta(seconds=0.5)).replace(microsecond=0)
