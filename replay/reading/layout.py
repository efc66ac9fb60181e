"""What each column of a file means: by `--column`, its header, or the shape of its first row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from ...core.market.bars import PRICES
from .files import NotPrices, Unreadable
from .headings import KEYS, bar_fields_in, is_clearly, meaning_of, word
from .options import FIELDS, IGNORE, Choices, field_of
from .symbols import could_be_symbol, is_marked, looks_like_ticker, share

NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
DATE = re.compile(r"\d{8,19}([. T]\d+)?$|\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}")
CLOCK = re.compile(r"\d{1,2}:\d\d")
_PACKED = re.compile(r"\[\W?\d[^,]{7,}(, ?[\d.]+){4}")  # [time, open, high, low, close
_SUGGESTS_SYMBOL = re.compile(
    r"sym|ticker|(?<!de)scrip|secur|compan|name|instrument|^(stock|share|counter|sc)(id|code)?$"
)
_SUGGESTS_SERIES = re.compile(r"exch(ange)?(code|name)?|interval|timeframe|resolution|strike.*")
_SUGGESTS_LABEL = re.compile(
    r"(?!.*(sym|ticker|scrip)).*(signal|sector|industr|trend|side|action|position|direction|label"
    r"|target|pattern|regime|status|type|segment|categor|exch|source|interval|currency|day|month"
    r"|remark|comment)"
)
CHOSEN, PLAIN = 0, 1  # how vague a claim is: by `--column`, and by the clearest of headings
TIMES = frozenset({"moment", "date", "clock"})
VOLUMES = frozenset({"volume", "total_volume", "quantity", "last_quantity"})
HEADINGS_LISTED = 16


class Claim(NamedTuple):
    vagueness: int
    at: int
    meaning: str


@dataclass(frozen=True, eq=False)
class Layout:
    """Column positions by meaning.

    `values` has one entry for each symbol of a wide file, and otherwise one under None.
    """

    header: tuple[str, ...]
    keys: dict[str, int]
    values: dict[str | None, dict[str, int]]
    rivals: dict[int, tuple[str, int]]
    """Unread columns with as good a claim to a meaning, and the column that has it."""
    chosen: frozenset[int]
    """The columns that `--column` speaks of."""
    two_rows: bool = False
    headerless: bool = False

    @cached_property
    def value_positions(self) -> list[int]:
        return [position for group in self.values.values() for position in group.values()]

    @cached_property
    def positions(self) -> list[int]:
        """The columns to load."""
        return sorted({*self.keys.values(), *self.value_positions, *self.rivals, *self.watched})

    @cached_property
    def unknown(self) -> list[int]:
        """The columns that nothing has given a meaning."""
        known = {*self.keys.values(), *self.value_positions, *self.rivals, *self.chosen}
        return [at for at, h in enumerate(self.header) if at not in known and not meaning_of(h)]

    @cached_property
    def possible_symbols(self) -> list[int]:
        """Where no column is the symbol, the unknown ones that are not headed as something else."""
        if "symbol" in self.keys or self.is_wide:
            return []
        return [at for at in self.unknown if not _SUGGESTS_LABEL.match(word(self.header[at]))]

    @cached_property
    def watched(self) -> list[int]:
        """Those that could tell one series from another. A file may be sorted by them."""
        words = {at: word(self.header[at]) for at in self.unknown}
        named = [at for at in self.possible_symbols if _SUGGESTS_SYMBOL.search(words[at])]
        return named + [at for at in words if _SUGGESTS_SERIES.fullmatch(words[at])]

    @property
    def is_wide(self) -> bool:
        return None not in self.values

    @cached_property
    def is_nse_report(self) -> bool:
        """Recognise a bhavcopy, or NSE's quote page or API, which give prices as they traded."""
        previous_close = {"prevclose", "prvsclsgpric", "previousclsprice"}
        return "series" in self.keys and not previous_close.isdisjoint(map(word, self.header))

    @property
    def is_yahoo(self) -> bool:
        two_rows = self.two_rows and self.header[0] in ("Price", "Date", "Datetime")
        return two_rows or bool({"Adj Close", "Stock Splits"} & set(self.header))

    def has(self, *meanings: str) -> bool:
        return all(meaning in group for group in self.values.values() for meaning in meanings)

    def name(self, at: int) -> str:
        """Show a column by its heading, or by its number where that would not single it out."""
        return quoted(self.header[at]) if self._has_own_heading(at) else f"column {at + 1}"

    def flag(self, meaning: str, at: int) -> str:
        """Spell the flag that gives a column a meaning, so that it can be pasted into a shell."""
        heading = self.header[at].strip()
        if not (self._has_own_heading(at) and re.fullmatch(r"[\w .()/%&<>-]{1,30}", heading)):
            heading = str(at + 1)
        choice = f"{field_of(meaning)}={heading}"
        return f"--column {choice if re.fullmatch(r'[A-Za-z0-9_.=-]+', choice) else repr(choice)}"

    def missing(self, *meanings: str) -> Unreadable:
        absent = [field_of(meaning) for meaning in meanings if not self.has(meaning)]
        return Unreadable(
            f"no column for {', '.join(absent)} was recognised. Its columns are "
            f"{listed(map(self.name, range(len(self.header))))}. Name the right one, as in "
            f"--column {absent[0]}=HEADING, or add what is missing."
        )

    def _has_own_heading(self, at: int) -> bool:
        heading = self.header[at].strip()
        return bool(heading) and not self.headerless and self._heading_counts[heading] == 1

    @cached_property
    def _heading_counts(self) -> Counter[str]:
        return Counter(map(str.strip, self.header))


def find(header: Sequence[str], heading: str) -> list[int]:
    """Return the columns with a heading: as typed, else in any spelling, else as a number."""
    found = [at for at, cell in enumerate(header) if cell.strip() == heading]
    if not found and (plain := re.sub(r"[\W_]", "", heading.lower())):
        found = [at for at, h in enumerate(header) if re.sub(r"[\W_]", "", h.lower()) == plain]
    return found or [at for at in range(len(header)) if str(at + 1) == heading]


def is_header(cells: Sequence[str]) -> bool:
    known = _meanings(cells)
    is_known = len(known) >= 2 or (known & TIMES and any(map(is_marked, cells)))
    return bool(is_known) and not any(DATE.match(cell.strip()) for cell in cells)


def heads(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Recognise a header by its place, whatever its words: names above a time and numbers."""
    cells, below = ([cell.strip() for cell in row] for row in (cells, below))
    fits = len(cells) > 1 and abs(len(cells) - len(below)) <= 1 and all(cells[1:-1] or cells[1:])
    if not fits or any(map(DATE.match, cells)) or not any(map(NUMBER.fullmatch, below)):
        return False
    return any(map(DATE.match, below)) or bool(_meanings(cells) & TIMES)


def names_symbols(cells: Sequence[str], fields: Sequence[str]) -> bool:
    """Say whether this row of a two-row header gives a symbol for each close in the other."""
    if any(DATE.match(cell.strip()) for cell in cells) or is_header(cells):
        return False
    closes = [c for c, field in zip(cells, fields, strict=False) if is_clearly(field, "close")]
    are_symbols = all(map(could_be_symbol, closes)) and "symbol" not in _meanings(fields[1:])
    return bool(closes) and (are_symbols or word(cells[0]) in ("ticker", "symbols"))


def _claims(header: Sequence[str], choices: Choices) -> list[Claim]:
    """List what each column could be, the clearest claims first."""
    claims = [
        Claim(CHOSEN, at, FIELDS[field])
        for field, heading in choices
        for at in find(header, heading)
    ]
    chosen, settled = {claim.at for claim in claims}, {claim.meaning for claim in claims}
    if settled & {"date", "clock"}:
        settled.add("moment")
    if settled & VOLUMES:
        settled |= VOLUMES
    for at, known in enumerate(map(meaning_of, header)):
        if known and at not in chosen and known[0] not in settled:
            claims.append(Claim(known[1], at, known[0]))
    return sorted(claims)


@lru_cache(maxsize=64)
def from_header(header: tuple[str, ...], choices: Choices, tickers: tuple[str, ...] = ()) -> Layout:
    claims = _claims(header, choices)
    chosen = frozenset(claim.at for claim in claims if claim.vagueness == CHOSEN)
    claims = [claim for claim in claims if claim.meaning != IGNORE]
    two_rows = bool(tickers)
    if not two_rows and (closes := _closes_by_symbol(header, claims, chosen)):
        tickers, claims = header, claims + [Claim(PLAIN, at, "close") for at in closes]

    keys: dict[str, int] = {}
    values: dict[str | None, dict[str, int]] = {}
    rivals: dict[int, tuple[str, int]] = {}
    vagueness_of = {at: vagueness for vagueness, at, _ in claims}
    for vagueness, at, meaning in claims:
        if meaning in KEYS:
            group = keys
        elif not tickers:
            group = values.setdefault(None, {})
        elif at < len(tickers) and tickers[at].strip():
            group = values.setdefault(share(tickers[at]), {})
        else:
            continue
        if (holder := group.setdefault(meaning, at)) != at and vagueness == vagueness_of[holder]:
            rivals[at] = meaning, holder
    if "moment" in keys:
        beside = [keys[meaning] for meaning in ("date", "clock") if meaning in keys]
        rivals |= {at: ("moment", keys["moment"]) for at in beside if vagueness_of[at] == PLAIN}
        keys.pop("clock", None)
        keys["date"] = keys.pop("moment")
    elif "date" not in keys and "clock" in keys:
        keys["date"] = keys.pop("clock")
    elif "date" not in keys and (index := 0 if two_rows else _pandas_index(header)) is not None:
        keys["date"] = index
    for group in values.values():
        if "close" not in group and "open" in group and "price" in group:
            group["close"] = group.pop("price")  # Investing.com calls the close "Price".
            # But beside "Last", a lone adjusted close may be the real close under a new heading.
            for at, heading in enumerate(() if tickers else header):
                if word(heading) in ("adjclose", "adjustedclose") and at not in chosen:
                    rivals[at] = "close", group["close"]
    read = {*keys.values(), *(at for group in values.values() for at in group.values())}
    rivals = {at: rival for at, rival in rivals.items() if rival[1] in read}
    return _checked(Layout(header, keys, values, rivals, chosen, two_rows))


def _checked(layout: Layout) -> Layout:
    prices = {meaning for group in layout.values.values() for meaning in group} & {*PRICES, "price"}
    is_timed = "date" in layout.keys
    if not prices and is_timed and layout.values and layout.has("bid", "ask"):
        raise layout.missing("price")
    if not prices or (not is_timed and prices == {"price"}):
        raise not_prices(layout.header)
    if not is_timed:
        raise layout.missing("clock")
    if not layout.has(*PRICES) and prices - {"close", "price"}:
        raise layout.missing(*PRICES)
    return layout


def _pandas_index(header: tuple[str, ...]) -> int | None:
    """pandas saves its index first, or in Parquet under a name of its own."""
    if "__index_level_0__" in header:
        return header.index("__index_level_0__")
    return 0 if header and word(header[0]) in ("", "index", "unnamed0") else None


def _closes_by_symbol(
    header: tuple[str, ...], claims: list[Claim], chosen: frozenset[int]
) -> list[int]:
    """Find the columns of a table that has only its times, and closes headed by their symbols."""
    if any(meaning not in TIMES for *_, meaning in claims):
        return []
    taken = {*(at for _, at, _ in claims), *chosen, _pandas_index(header)}
    others = {
        at: cell.strip() for at, cell in enumerate(header) if at not in taken and cell.strip()
    }
    symbols = [at for at, text in others.items() if is_marked(text) or looks_like_ticker(text)]
    # Capitals alone could be any heading, so without a vendor's mark all must have them.
    is_sure = any(map(is_marked, others.values())) or len(symbols) == len(others) > 1
    return symbols if is_sure and not any(bar_fields_in(others[at]) for at in symbols) else []


def from_shape(cells: Sequence[str], choices: Choices) -> Layout | None:
    """Recognise a headerless row: [symbol,] date, [time,] open, high, low, close[, volume]."""
    cells = [cell.strip() for cell in cells]
    keys = ["date"] if not cells or DATE.match(cells[0]) else ["symbol", "date"]
    if len(cells) < len(keys) + len(PRICES) or not DATE.match(cells[len(keys) - 1]):
        return _from_numbers(cells, choices)
    if CLOCK.match(cells[len(keys)]):
        keys.append("time")
    numbers = cells[len(keys) : len(keys) + 5]
    count = sum(bool(NUMBER.fullmatch(cell)) for cell in numbers)
    if count < len(PRICES) or could_be_symbol(numbers[0]):
        return _from_numbers(cells, choices)
    fifth = len(keys) + len(PRICES)
    is_chosen = any(field == "volume" for field, _ in choices)
    if len(cells) > fifth + 1 and re.search(r"\.\d*[1-9]\d*$", cells[fifth]) and not is_chosen:
        raise Unreadable(
            f"it has no header, and column {fifth + 1} holds fractions where the volume should "
            f"be. Add a header, or for an adjusted close there pass --column volume={fifth + 2}."
        )
    header = (*keys, *PRICES, "volume", *[""] * len(cells))[: len(cells)]
    return replace(from_header(header, choices), headerless=True)


def _from_numbers(cells: Sequence[str], choices: Choices) -> Layout | None:
    """In any other order, a headerless row has only the fields that `--column` numbers."""
    blank = ("",) * len(cells)
    given = {meaning: cells[at] for _, at, meaning in _claims(blank, choices)}
    is_timed = any(DATE.match(given.get(meaning, "")) for meaning in TIMES)
    if is_timed and given.keys() & {"close", "price"}:
        return replace(from_header(blank, choices), headerless=True)
    return None


def is_list_of_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Recognise a table of symbols that cannot be prices under other headings: it has no dates."""
    known = _meanings(header)
    cells = (cell.strip() for row in rows for cell in row)
    dated = any(DATE.match(cell) or CLOCK.search(cell) or _PACKED.match(cell) for cell in cells)
    timed_or_priced = known & {*TIMES, *PRICES}
    return bool(rows) and "symbol" in known and not timed_or_priced and not dated


def not_prices(cells: Sequence[str], below: Sequence[str] = ()) -> NotPrices:
    if any(DATE.match(cell.strip()) for cell in cells) and any(map(NUMBER.fullmatch, cells)):
        return NotPrices(
            "it has no header, and its columns are not in the order [symbol,] date, [time,] open, "
            f"high, low, close: {listed(map(quoted, cells))}. Add a header, or give every field "
            "its column's number, as in --column time=3 --column close=7."
        )
    if any(map(_PACKED.match, below)):
        return NotPrices(
            "each of its candles is a list in one cell. Save the broker's reply as a .json file, "
            "or give the time and each price a column of its own."
        )
    return NotPrices(
        "this is not a price file, or its headings are not known: no times and prices were found "
        f"among {listed(map(quoted, cells))}. Leave out lists of instruments, corporate actions "
        "and the like. If it does hold prices, name their columns, as in --column time=HEADING "
        "--column close=HEADING, or give it a header such as symbol,time,open,high,low,close,"
        "volume. A table of closes needs each symbol in capitals, with no other word."
    )


def quoted(cell: str) -> str:
    """Show a file's own text so that a terminal takes none of it for a command."""
    return repr(cell.strip()[:40])


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - HEADINGS_LISTED:,} more" if len(names) > HEADINGS_LISTED else ""
    return ", ".join(names[:HEADINGS_LISTED]) + more


def _meanings(cells: Sequence[str]) -> set[str]:
    return {known[0] for known in map(meaning_of, cells) if known}
