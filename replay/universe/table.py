"""A list file as columns of text, each found by what its heading means."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa

from ...core.times import IST_OFFSET_SECONDS
from ..reading import moments
from ..reading.cells import numbers
from ..reading.files import File, Unreadable
from ..reading.options import DateOrder
from ..reading.rows import EPOCH
from ..reading.text import MAX_TITLE_LINES

MAX_BYTES = 100_000_000
SEPARATORS = ",;\t|"
HEADINGS = {
    "symbol": "symbol|nsesymbol|tradingsymbol|ticker",
    "old_symbol": "(old|previous|smkey)symbol|symbolold",
    "new_symbol": "(sm)?newsymbol|symbolnew",
    "changed": "date|(sm)?applicablefrom|effectivedate|dateofchange",
    "series": "series",
    "name": "name",
    "listed": "dateoflisting|listingdate",
    "underlying": "underlying(asset)?",
    "industry": "industry|sector",
    "band": "(price)?band",
    "remarks": "remarks?",
    "margin": "mismargin(percent)?",
    "tick_size": "ticksize",
    "segment": "segment",
    "ex_date": "exdate|exdt",
    "subject": "subject|purpose",
}
_DATE = re.compile(r"\w+[-/. ]\w+[-/., ]+\d\d")
_SYMBOL = re.compile(r"[A-Za-z0-9&*.:_-]{1,30}")


@dataclass(frozen=True)
class Table:
    title: str
    columns: dict[str, list[str]]
    date_order: DateOrder | None

    def has(self, *meanings: str) -> bool:
        return all(meaning in self.columns for meaning in meanings)

    def text(self, meaning: str) -> list[str]:
        """Return a column, which is empty text if the file lacks it."""
        return self.columns.get(meaning) or [""] * len(next(iter(self.columns.values())))

    def numbers(self, meaning: str, zero: str = "0") -> list[float]:
        """Read a column, in which the word `zero` is 0 and an empty cell is NaN."""
        cells = ["0" if c.lower() == zero else c.removesuffix("%") for c in self.columns[meaning]]
        decimal_comma = any(re.fullmatch(r"\d+,\d\d?\s*", cell) for cell in cells)
        values: list[float] = numbers(pa.array(cells), meaning, decimal_comma).tolist()
        return values

    def dates(self, meaning: str) -> list[date | None]:
        """Read a column, in which "-" and an empty cell are None."""
        cells = self.columns[meaning]
        if not (words := [word for word in dict.fromkeys(cells) if word.strip("-")]):
            return [None] * len(cells)
        days = dict(zip(words, read_dates(words, self.date_order), strict=True))
        if wrong := [word for word, day in days.items() if day is None]:
            raise Unreadable(f"{wrong[0][:40]!r} is not a date. Correct that cell.")
        return [days.get(cell) for cell in cells]


def read_dates(words: list[str], order: DateOrder | None) -> list[date | None]:
    array = moments.typed(pa.array(words))
    if pa.types.is_string(array.type) and not (order := order or moments.date_order(array)):
        raise Unreadable(
            f"dates such as {words[0][:40]!r} can be read in more than one order. "
            "Pass --date-order dmy, mdy or ymd."
        )
    instants = moments.read_moments(array, None, order or "dmy", None).tolist()
    return [
        None
        if ms == moments.MISSING
        else EPOCH + timedelta(seconds=ms // 1000 + IST_OFFSET_SECONDS)
        for ms in instants
    ]


def read_table(file: File, date_order: DateOrder | None) -> Table:
    with file.open() as stream:
        raw = stream.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES:,} bytes, which no list is. Check the path.")
    if b"\0" in raw[:1000]:
        raise Unreadable("it is not UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'.")
    text = raw.decode("utf-8-sig", "replace").rstrip("\x1a")
    is_json = text.lstrip().startswith(("[", "{"))
    title, header, rows = _from_json(text) if is_json else _from_delimited(text)
    places = _places(header)
    kept = [row for row in rows if _is_data(row, header, places)]
    if not kept:
        raise Unreadable("it has a header and no rows. Download it again.")
    return Table(
        title, {meaning: [row[at] for row in kept] for meaning, at in places.items()}, date_order
    )


def _places(header: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for at, heading in enumerate(header):
        word = re.sub("[^a-z]", "", heading.lower())
        for meaning, spellings in HEADINGS.items():
            if re.fullmatch(spellings, word):
                places.setdefault(meaning, at)
    return places


def _is_data(row: list[str], header: list[str], places: dict[str, int]) -> bool:
    """Pass over blank rows, notes and repeats of the header. Refuse a row that is broken."""
    key = places.get("symbol", places.get("old_symbol", 0))
    lone_symbol = key == 0 and _SYMBOL.fullmatch(row[0] if row else "")
    if len(header) > 1 and not any(row[1:]) and not lone_symbol:
        return False
    if len(row) <= max(places.values()) or any(row[len(header) :]):
        raise Unreadable(
            f"the row {','.join(row)[:100]!r} has {len(row)} cells, not {len(header)}. "
            "If the file was cut short, download it again; or correct that row."
        )
    return bool(row[key]) and row[key].lower() != header[key].lower()


def _from_json(text: str) -> tuple[str, list[str], list[list[str]]]:
    try:
        records: Any = msgspec.json.decode(text)
        if isinstance(records, dict):
            records = next((each for each in records.values() if isinstance(each, list)), None)
        objects = msgspec.convert(records, list[dict[str, Any]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"it is not a JSON array of rows ({error}). Download it again.") from None
    header = list(dict.fromkeys(key for each in objects for key in each))
    cells = ([each.get(key) for key in header] for each in objects)
    rows = [["" if cell is None else str(cell).strip() for cell in row] for row in cells]
    if rows and not _names_symbols(header):
        raise _not_a_list()
    return "", header, rows


def _from_delimited(text: str) -> tuple[str, list[str], list[list[str]]]:
    """Return the text above the header, the header, and the rows below it."""
    found = []
    for separator in SEPARATORS:
        rows = _rows(text, separator)
        above: list[str] = []
        for row in islice(rows, MAX_TITLE_LINES):
            if _names_symbols(row):
                found.append((" ".join(above), row, list(rows)))
                break
            if header := _symbol_changes_header(row):
                found.append((" ".join(above), header, [row, *rows]))
                break
            above += row
    if not found:
        raise _not_a_list()
    return max(found, key=lambda table: len(table[1]))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in reader)


def _names_symbols(header: list[str]) -> bool:
    return not _places(header).keys().isdisjoint(("symbol", "old_symbol"))


def _symbol_changes_header(row: list[str]) -> list[str]:
    """NSE publishes these with no header: two symbols and then a date, after the company's name."""
    symbols = [bool(_SYMBOL.fullmatch(cell) and re.search("[A-Za-z]", cell)) for cell in row]
    for at in range(len(row) - 1, 1, -1):
        if symbols[at - 2] and symbols[at - 1] and _DATE.match(row[at]):
            before, after = [""] * (at - 2), [""] * len(row[at + 1 :])
            return [*before, "old symbol", "new symbol", "date", *after]
    return []


def _not_a_list() -> Unreadable:
    return Unreadable("it has no Symbol column. docs/universe.md names the lists that are read.")
