"""A batch of one file's cells, read as far as it can be without knowing the file's convention."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from ...core.market.bars import PRICES, Columns, Flags, Floats, Ints
from .basis import BASIS, read_basis
from .cells import Cells, FirstCells, distinct, is_text, numbers
from .files import File, Unreadable
from .headings import is_clearly
from .layout import Layout
from .moments import MISSING, as_written, has_dates, in_zone, typed
from .options import IGNORE, DateOrder, ReadOptions
from .rows import TICKS, Names, Rows, day_numbers, join
from .symbols import could_be_symbol, is_index, share, ticker, ticker_in_name
from .timing import Hours, Timing

# Kite's candles as its API sends them, and as pandas saves its client's reply.
KITE_HEADERS = [
    (*index, "date", *PRICES, "volume", *interest)
    for index in ((), ("",))
    for interest in ((), ("oi",))
]
KITE_TIME = re.compile(r"[\d-]{10}(T[\d:]{8}\+0530| [\d:]{8}\+05:30)")
ROWS_SAMPLED = 10_000
_KINDS = {"EQ", "EQUITY", "STK", "STOCK", "CASH", "INDEX", "FUTSTK", "FUTIDX"}
_MONTH = re.compile(r"[A-Za-z]{3,9}\W*\d{4}|(19|20)\d\d\W?(0\d|1[0-2])(\.0)?")
_UTC_HEADING = re.compile(r"(utc|gmt)\W*$", re.IGNORECASE)  # not "GMT+5:30"


@dataclass
class Block:
    """`date_order` is asked only when the dates are text that is not ISO 8601."""

    file: File
    layout: Layout
    cells: Cells
    first_cells: FirstCells
    size_bytes: float
    options: ReadOptions
    hours: Hours
    date_order: Callable[[Block], DateOrder]

    @cached_property
    def dates(self) -> pa.Array:
        keys = self.layout.keys
        is_whole = "clock" in keys and self._clocks is None
        return typed(self.cells[keys["clock" if is_whole else "date"]])

    @cached_property
    def _clocks(self) -> pa.Array | None:
        clocks = self.cells.get(self.layout.keys.get("clock", -1))
        return None if clocks is None or has_dates(clocks) else clocks

    @cached_property
    def _stamps_and_zoned(self) -> tuple[Ints, bool]:
        order = self.date_order(self) if is_text(self.dates) else "dmy"
        moments, zoned = as_written(self.dates, self._clocks, order)
        heading = self.layout.header[self.layout.keys.get("clock", self.layout.keys["date"])]
        if not self.options.timezone and _UTC_HEADING.search(heading):
            zoned = True
        return in_zone(moments, zoned, self.options.timezone), bool(np.any(zoned))

    @property
    def stamps(self) -> Ints:
        """One for each row of cells, in milliseconds."""
        return self._stamps_and_zoned[0]

    @property
    def is_zoned(self) -> bool:
        return self._stamps_and_zoned[1]

    @cached_property
    def file_symbol(self) -> str:
        """The one that `--symbol` or the file's name gives, or else empty."""
        return share(self.options.symbol or ticker_in_name(self.file.plain_path))

    @cached_property
    def symbol_column(self) -> int | None:
        """A vague one that repeats a token, a company's name or EQ gives way to `file_symbol`."""
        at = self.layout.keys.get("symbol")
        if at is None or at in self.layout.chosen or is_clearly(self.layout.header[at], "symbol"):
            return at
        cells = set(map(str.upper, self.first_cells(at)))
        if cells and cells <= _KINDS:
            return None
        is_code = len(cells) == 1 and not could_be_symbol(*cells)
        # A name in small letters, such as watchlist.csv, says less than the column does.
        is_named = self.options.symbol or (self.file_symbol or "/") in self.file.path.name
        return None if is_code and is_named else at

    @cached_property
    def rows(self) -> Rows:
        """Return the rows that are not empty, with their stamps as written, in milliseconds."""
        stamps = self.stamps
        if not self.layout.is_wide:
            return self._long(None, *self._symbols(len(stamps)), stamps)
        symbols = [symbol or "" for symbol in self.layout.values]
        parts = [
            self._long(symbol, symbols, np.full(len(stamps), name, np.int32), stamps)
            for name, symbol in enumerate(self.layout.values)
        ]
        return join([part.take(_has_price(part.columns)) for part in parts])

    @cached_property
    def timing(self) -> Timing:
        """Of the rows with a price: pandas' resample fills the nights with others."""
        rows = self.rows
        prices = rows.columns["close" if "close" in rows.columns else "price"]
        if np.isnan(prices).any() and _has_price(rows.columns).any():
            rows = rows.take(_has_price(rows.columns))
        return Timing(rows.times // 1000, self.hours)

    @property
    def of_indices(self) -> Flags:
        """Say for each row whether it is an index's, which needs no volume."""
        return np.array(list(map(is_index, self.rows.symbols)))[self.rows.names]

    @property
    def adjusted(self) -> bool | None:
        """Say whether the source adjusts for splits, if the file shows which source it is."""
        if self.layout.is_nse_report:
            return False
        header = self.layout.header
        header = tuple(filter(None, header)) if self.layout.headerless else header
        from_kite = header in KITE_HEADERS and KITE_TIME.fullmatch(self._text(0, "date"))
        return True if from_kite or self.layout.is_yahoo else None

    @cached_property
    def some_names(self) -> Rows:
        """Enough rows to judge a column by, and few enough to sort."""
        rows = self.rows
        if len(rows) <= ROWS_SAMPLED or len(rows.symbols) == 1:
            return rows
        names = len(rows.symbols) * ROWS_SAMPLED // len(rows)
        return rows.take(rows.names <= rows.names.min() + names)

    @cached_property
    def in_order(self) -> tuple[Rows, Flags]:
        """Some names' rows by name and time, and whether the next row is a later one of each's."""
        rows = self.some_names
        if len(rows.symbols) > 1 or (rows.times[1:] < rows.times[:-1]).any():
            rows = rows.take(np.lexsort((rows.times, rows.names)))
        return rows, (rows.names[1:] == rows.names[:-1]) & (rows.times[1:] > rows.times[:-1])

    def steps(self, column: str) -> tuple[Floats, Floats]:
        """Return a column's values, and their changes to the name's next moment in that day."""
        rows, follows = self.in_order
        days, values = day_numbers(rows.times // 1000), rows.columns[column]
        follows = follows & (days[1:] == days[:-1])
        return values[:-1][follows], np.diff(values)[follows]

    def _long(self, group: str | None, symbols: list[str], names: Names, stamps: Ints) -> Rows:
        columns = {
            meaning: numbers(self.cells[at], self.layout.header[at])
            for meaning, at in self.layout.values[group].items()
        }
        if "basis" in self.layout.keys:
            columns[BASIS] = read_basis(self.cells[self.layout.keys["basis"]])
        rows = Rows(str(self.file.path), TICKS, symbols, names, stamps, columns)
        if stamps.min() != MISSING and "" not in symbols:
            return rows
        untimed, unnamed = stamps == MISSING, np.array([not s for s in symbols])[names]
        priced = _has_price(columns)
        for row in np.flatnonzero(priced & (untimed | unnamed)).tolist():
            time, symbol = self._text(row, "date", "clock"), self._text(row, "symbol")
            if untimed[row] and "total" in f"{time}{symbol}".lower():
                continue
            prices = ", ".join(f"{name} {values[row]:.10g}" for name, values in columns.items())
            if not untimed[row]:
                raise Unreadable(f"the row at {time} has no symbol. Fill it in, or delete the row.")
            if untimed.all() and _MONTH.fullmatch(time):
                raise Unreadable(f"{time!r} is a month, not a day. Export daily or intraday bars.")
            raise Unreadable(
                f"{time[:40]!r} is not a time with its date, in the row with {prices[:80]}. "
                "Write it like 2024-01-02 09:15:00, or delete the row. If the column is the wrong "
                "one, pass --column time=HEADING."
            )
        return rows.take(~(untimed | unnamed))

    def _text(self, row: int, *meanings: str) -> str:
        keys = self.layout.keys
        cells = (self.cells[keys[m]][row : row + 1] for m in meanings if m in keys)
        return " ".join((cell.cast(pa.string())[0].as_py() or "").strip() for cell in cells)

    def _symbols(self, count: int) -> tuple[list[str], Names]:
        keys = self.layout.keys
        if "expiry" in keys and set(distinct(self.cells[keys["expiry"]])[0]) - {"", "-"}:
            raise Unreadable(
                "it holds futures or options by expiry date. Export one contract or one "
                "continuous series for each symbol, without the expiry column."
            )
        if self.symbol_column is not None:
            words, names = distinct(self.cells[self.symbol_column])
        elif self.file_symbol:
            words, names = [self.file_symbol], np.zeros(count, np.int32)
        else:
            raise Unreadable(
                "it has no symbol column, and its name does not give one. Name the file after its "
                "symbol, like INFY.csv, or for a single stock pass --symbol. If a column does hold "
                "it, pass --column symbol=HEADING."
            )
        if "series" not in keys:
            # An export keeps the names that the store had.
            return list(map(ticker if "basis" in keys else share, words)), names
        series, which = distinct(self.cells[keys["series"]])
        if groups := [each for each in series if len(each) == 1 and each.isalpha()]:
            raise Unreadable(
                f"its series {groups[0]!r} is one of BSE's groups, since NSE's have two letters. "
                "Use NSE's file, or to read these prices under the plain symbols pass "
                f"{self.layout.flag(IGNORE, keys['series'])}."
            )
        pairs, positions = np.unique(names * len(series) + which, return_inverse=True)
        symbols = [share(words[p // len(series)], series[p % len(series)]) for p in pairs.tolist()]
        return symbols, positions.astype(np.int32)


def _has_price(columns: Columns) -> Flags:
    prices = [columns[name] for name in (*PRICES, "price") if name in columns]
    return ~reduce(np.logical_and, map(np.isnan, prices))
