"""Recognise NSE's and Zerodha's lists by their columns, and read them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePath
from typing import NamedTuple

from ...core.errors import InputError
from ...core.market.listing import index_key
from ..reading.files import File, Unreadable, blame, find_files
from ..reading.options import DateOrder
from ..reading.symbols import ticker
from . import lists
from .instruments import from_instruments
from .lists import DatedList, Name
from .subjects import actions_in, dividends_in
from .table import Table, read_dates, read_table

Names = dict[str, Name]

_DATE = r"(?<![\d])(\d{4}-\d\d-\d\d|\d{8}|\d\d?[-/ ](?:\d\d?|[a-z]{3,9})[-/ ,]+\d{4})(?!\d)"


@dataclass(frozen=True)
class ImportOptions:
    as_of: date
    """For a file that does not give its own date."""
    index: str | None = None
    date_order: DateOrder | None = None


class Imported(NamedTuple):
    path: PurePath
    dated: DatedList
    unread: list[str]
    """The dividends whose wording gives no amount in rupees."""


def read_lists(paths: Sequence[Path], options: ImportOptions) -> list[Imported]:
    """Read every file, so that one bad file stops an import before anything is saved."""
    imported: list[Imported] = []
    with ExitStack() as archives:
        for file in find_files(paths, archives):
            with blame(file.path):
                imported += _read_file(file, options)
    firsts: dict[tuple[str, date], Imported] = {}
    for each in imported:
        first = firsts.setdefault((each.dated.kind, each.dated.as_of), each)
        if first.dated != each.dated and each.dated.kind not in lists.CUMULATIVE:
            raise InputError(
                f"{first.path} and {each.path} are both the {each.dated.kind} list of "
                f"{each.dated.as_of}. Import them one at a time, with --as-of or --index."
            )
    return imported


def _read_file(file: File, options: ImportOptions) -> list[Imported]:
    unread: list[str] = []
    table = read_table(file, options.date_order)
    as_of = _own_date(file.plain_path, table.title) or options.as_of
    if table.has("old_symbol", "new_symbol", "changed"):
        found = {lists.SYMBOL_CHANGES: _symbol_changes(table)}
    elif table.has("symbol", "ex_date", "subject"):
        found = {lists.ACTIONS: _corporate_actions(table, unread)}
    elif table.has("symbol", "tick_size", "segment"):
        found = _instruments(table)
    elif table.has("symbol", "margin"):
        found = {lists.MIS: _margins(table)}
    elif table.has("symbol", "series", "band"):
        found = {lists.BANDS: _bands(table)}
    elif table.has("symbol", "underlying"):
        found = {lists.ETFS: dict.fromkeys(_symbols(table), Name())}
    elif table.has("symbol", "series", "listed"):
        found = {lists.EQUITIES: _equities(table, as_of)}
    elif table.has("symbol") and (table.has("industry") or options.index):
        # While a demerger is under way, an index holds a stand-in that cannot be traded.
        members = [symbol for symbol in _symbols(table) if not symbol.startswith("DUMMY")]
        found = {_index_kind(file.plain_path, options.index): dict.fromkeys(members, Name())}
    else:
        raise Unreadable(
            "its columns are not those of any list in docs/universe.md. If it names the members "
            "of an index or a watchlist, pass --index NAME."
        )
    return [
        Imported(file.path, DatedList(kind, as_of, names), unread) for kind, names in found.items()
    ]


def _own_date(path: PurePath, title: str) -> date | None:
    """Take an "as on" above the header, or the last date in the name. NSE's are day first."""
    stated = re.findall(rf"\bas (?:on|of|at)\W*{_DATE}", title.lower())
    words = [*re.findall(_DATE, path.stem.lower()), *stated]
    return read_dates(words[-1:], "dmy")[0] if words else None


def _index_kind(path: PurePath, index: str | None) -> str:
    in_name = re.search(r"ind_(.+?)_?list", path.stem.lower())
    if not (key := index_key(index or (in_name[1] if in_name else ""))[:100]):
        raise Unreadable(
            'its name does not say which index it is. Pass --index, as in "NIFTY 100".'
        )
    return lists.INDEX_PREFIX + key


def _symbols(table: Table) -> list[str]:
    symbols, series = table.text("symbol"), table.text("series")
    if wrong := [code for code in series if not re.fullmatch("[A-Za-z0-9]{2}|-?", code)]:
        raise Unreadable(f"{wrong[0][:40]!r} is not a series, such as EQ. Correct that cell.")
    return list(map(ticker, symbols, series, strict=True))


def _series(table: Table) -> list[str]:
    if blank := [
        s for s, code in zip(_symbols(table), table.text("series"), strict=True) if not code
    ]:
        raise Unreadable(f"{blank[0]} has no series. Correct that row, or download the list again.")
    return [code.upper() for code in table.text("series")]


def _equities(table: Table, as_of: date) -> Names:
    if "EQ" not in (series := _series(table)):
        raise Unreadable(
            "it has no share in series EQ. Import the main board's list, EQUITY_L.csv."
        )
    # An early date would hide the survivorship note.
    if (newest := max(filter(None, table.dates("listed")), default=as_of)) > as_of:
        raise Unreadable(
            f"it has a share listed on {newest}, so it is not the list of {as_of}. "
            "Give the date on which it was downloaded."
        )
    return {symbol: Name(series=code) for symbol, code in zip(_symbols(table), series, strict=True)}


def _bands(table: Table) -> Names:
    names = {}
    bands = table.numbers("band", "no band")
    columns = _symbols(table), _series(table), bands, table.text("remarks")
    for symbol, series, band, remark in zip(*columns, strict=True):
        if not (band == 0 or 1 <= band < 100):
            raise Unreadable(
                f"{symbol}'s band is not a percentage or 'No Band'. Correct that cell."
            )
        watched = re.search(r"\b[AEG]SM\b", remark.upper())
        names[symbol] = Name(series, band, surveillance=watched[0] if watched else None)
    return names


def _margins(table: Table) -> Names:
    rows = zip(_symbols(table), table.numbers("margin"), strict=True)
    return {symbol: Name(margin_percent=margin) for symbol, margin in rows if math.isfinite(margin)}


def _instruments(table: Table) -> dict[str, Names]:
    def rows() -> Iterator[dict[str, str]]:
        columns = *map(table.text, ("symbol", "name", "segment")), table.numbers("tick_size")
        for symbol, name, segment, tick in zip(*columns, strict=True):
            if not 0 <= tick < math.inf:
                raise Unreadable(f"{symbol} has no tick size. Correct that row.")
            yield {
                "tradingsymbol": ticker(symbol),
                "name": ticker(name) if segment.upper() == "NFO-FUT" else "",
                "segment": segment.upper(),
                "tick_size": str(tick),
            }

    if not (found := from_instruments(rows())):
        raise Unreadable("it has no NSE share and no NFO future. Download NSE's instruments.")
    return found


def _corporate_actions(table: Table, unread: list[str]) -> Names:
    names: Names = {}
    paid: dict[tuple[str, date], Counter[tuple[float, bool]]] = defaultdict(Counter)
    columns = _symbols(table), table.dates("ex_date"), table.text("subject")
    for symbol, ex_date, subject in zip(*columns, strict=True):
        if not ex_date:
            continue
        if (amounts := dividends_in(subject)) is None:
            unread.append(f"{symbol} on {ex_date}: {subject[:200]}")
        elif amounts:
            # NSE repeats a row when it is revised, but an interim dividend may equal a final one.
            is_interim = "interim" in subject.lower()
            paid[symbol, ex_date] |= Counter((rupees, is_interim) for rupees in amounts)
        if actions := actions_in(subject, ex_date):
            names[symbol] = Name(actions=actions).added_to(names.get(symbol, Name()))
    for (symbol, ex_date), counted in paid.items():
        each = tuple(sorted(rupees for rupees, _ in counted.elements()))
        name = Name(dividends=((ex_date, each),))
        names[symbol] = name.added_to(names.get(symbol, Name()))
    return names


def _symbol_changes(table: Table) -> Names:
    names: Names = {}
    columns = table.text("old_symbol"), table.text("new_symbol"), table.dates("changed")
    for written, new, day in zip(*columns, strict=True):
        if not (new and day):
            raise Unreadable(f"{written}'s change has no new symbol or no date. Correct that row.")
        old = ticker(written)
        names[old] = Name(changes=((day, ticker(new)),)).added_to(names.get(old, Name()))
    return names
