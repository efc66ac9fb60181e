"""Refuse a file where a column that is not read casts doubt on those that are."""

import re
from contextlib import suppress
from itertools import product
from typing import get_args

import numpy as np
import pyarrow as pa

from ...core.market.bars import PRICES, Floats, Ints
from ...core.times import IST_OFFSET_SECONDS
from .block import Block
from .cells import distinct, is_text, numbers
from .continuity import on_weekend, swap_score
from .files import Unreadable
from .headings import KEYS, bar_fields_in, word
from .layout import DATE, listed, quoted
from .moments import MISSING, read_moments
from .options import IGNORE, INDIA, DateOrder, field_of
from .rows import day_numbers, midnights
from .symbols import could_be_symbol, is_marked, is_same_name, share

TIMES_COMPARED = 1000
SWAP_ROWS = 250
FILLED_SHARE = 0.1  # of dates on weekends: special sessions are far fewer
LARGE_MOVE = 0.1  # in a day: rare for a price, and usual for a volume or a return
# In standard errors. Real bars score about 2 at most, and with no header the order is a guess.
SWAP_SCORE, HEADERLESS_SWAP_SCORE = 2.5, 2
_ROUNDED_COUNT = re.compile(r"\d\.\d{1,5}E\+\d\d")
_SIDES = {"b", "s", "buy", "sell", "bought", "sold"}
_SUGGESTS_VOLUME = re.compile(r"vol(?!at)|qty|qnty|quantity|shares")
_NOT_VOLUME = re.compile(
    r"^(oi|intoi|s[lr]?no|id|year|month|week|weekday|hour|minute)$|^unnamed|^index|token|code"
    r"|int(e?re?st)|close|price|value|turnover|trades|deliv|dividend|split|(?<!ex)change|avg|average"
)
_SCALED = re.compile(
    r"[(\[].*(₹|\b(la(kh|c)s?|cr(ores?)?|000s?|thousands?|[klm]|mn|millions?|rs|inr)\b)", re.I
)
_NOT_RUPEES = re.compile(r"[(\[].*(pais[ae]|usd|\$)", re.IGNORECASE)
_OTHER_FIGURES = re.compile(r"(?<![a-z])(m(?:arket|kt)?.?caps?|[es]ma|rsi|vwap|pe|eps)(?![a-z])")
# Not INFY_prices, whose columns could be one share's open and close under other headings.
_NAMED_AS_CLOSES = re.compile(r"clos|^((all|daily|nse|share|stock|nifty.?\d+).?)*prices")
_COUNT = re.compile(r"\d[\d, ]*(\.0*)?|[\d.]+[KMB]")


def refuse_rivals(block: Block) -> None:
    """Columns with an equal claim must agree in every block: adjusted prices part only at times."""
    layout = block.layout
    differing = {
        meaning: (holder, at)
        for at, (meaning, holder) in layout.rivals.items()
        if not (meaning == "price" and layout.has(*PRICES)) and _differ(block, meaning, holder, at)
    }
    if not differing:
        return
    pairs = (f"{field_of(m)} ({' and '.join(map(layout.name, p))})" for m, p in differing.items())
    flags = " ".join(layout.flag(meaning, holder) for meaning, (holder, _) in differing.items())
    if layout.is_wide:
        flags = layout.flag(IGNORE, next(iter(differing.values()))[1])
    raise Unreadable(
        f"two columns that differ could each be its {listed(pairs)}. Say which to read, by "
        f"heading or number, as in {flags}."
    )


def _differ(block: Block, meaning: str, holder: int, rival: int) -> bool:
    """A rival that holds another kind of thing, such as a chart's labels, makes no claim."""
    ours, theirs = block.cells[holder], block.cells[rival]
    if pa.types.is_nested(theirs.type):
        return False
    if holder == block.layout.keys["date"]:
        return _times_differ(block, theirs[:TIMES_COMPARED])
    if meaning in KEYS:
        one, other = (np.array(list(map(share, w)))[at] for w, at in map(distinct, (ours, theirs)))
        return bool(((one != other) & (other != "")).any())
    read = numbers(ours, block.layout.header[holder])
    for decimal_comma in (False, True):
        with suppress(Unreadable):
            values = numbers(theirs, "", decimal_comma)
            if ((values == read) | np.isnan(values)).all():
                return False
    return any(re.match(r"\W*\d", cell) for cell in distinct(theirs)[0])


def _times_differ(block: Block, cells: pa.Array) -> bool:
    """They differ if they can be read as times, and no way of reading them gives the block's."""
    ours, are_times = block.stamps[: len(cells)], False
    for order, zone in product(get_args(DateOrder), {None, block.options.timezone}):
        with suppress(Unreadable):
            theirs = read_moments(cells, None, order, zone)
            if (both := (ours != MISSING) & (theirs != MISSING)).any():
                if _same_times(ours[both] // 1000, theirs[both] // 1000):
                    return False
                are_times = True
    return are_times


def _same_times(ours: Ints, theirs: Ints) -> bool:
    """Allow for a date beside a time, and for one time written both for India and for UTC."""
    same_days = theirs == midnights(day_numbers(ours))
    return bool(same_days.all() or np.isin(np.abs(ours - theirs), (0, IST_OFFSET_SECONDS)).all())


def refuse_other_tables(block: Block) -> None:
    """Recognise dates and prices that are not what their headings suggest."""
    layout = block.layout
    times = block.cells[layout.keys["date"]]
    if is_text(times) and _ROUNDED_COUNT.fullmatch(time := str(times[0])):
        raise Unreadable(
            f"its times, such as {quoted(time)}, have lost their last digits, as when Excel "
            "saves a long number. Read the file that it was made from."
        )
    if layout.has("price") and not layout.has("close"):
        for at in layout.unknown:
            if (cells := block.first_cells(at)) and set(map(str.lower, cells)) <= _SIDES:
                raise Unreadable(
                    f"{layout.name(at)} says who bought or sold, so this is a tradebook and not "
                    "the market's prices. Leave it out. If it does list every trade in the "
                    f"market, pass {layout.flag(IGNORE, at)}."
                )
    if not layout.is_wide or layout.two_rows:
        return
    table = np.array([numbers(block.cells[at], layout.header[at]) for at in layout.value_positions])
    if not _are_prices(table[:, np.argsort(block.stamps)]):
        raise Unreadable(
            "its columns are headed like symbols, but their numbers are negative, tiny or erratic, "
            "as returns, weights or volumes are. Leave it out, or export closing prices."
        )
    name = block.file.plain_path.stem.lower()
    fields = bar_fields_in(name) | set(_OTHER_FIGURES.findall(name))
    if fields and "close" not in fields:
        raise Unreadable(
            f"its name says that it holds each symbol's {min(fields)}, and such a table is read "
            "only as closes. Leave it out, or rename it if they are closes."
        )
    if not any(map(is_marked, layout.header)) and not _NAMED_AS_CLOSES.search(name):
        raise Unreadable(
            "its headings could be symbols, or other figures such as PE and PB. If they are "
            "symbols, put 'closes' in the file's name or add .NS to one. If they are one symbol's "
            "prices, name each, as in --column open=HEADING. Otherwise leave it out."
        )


def _are_prices(table: Floats) -> bool:
    table = np.where(np.isfinite(table) & (table != 0), table, np.nan)
    moves, allowed = np.abs(np.diff(table)), LARGE_MOVE * table[:, :-1]
    is_steady = np.count_nonzero(moves > allowed) <= np.count_nonzero(moves <= allowed)
    return bool(is_steady and ((table > 1).any() or np.isnan(table).all()))


def refuse_swapped_prices(block: Block) -> None:
    """yfinance writes close, high, low, open, and its header is often dropped or written over."""
    layout = block.layout
    if not layout.has("open", "close") or "basis" in layout.keys:
        return
    group = next(iter(layout.values.values()))
    first, last = group["open"], group["close"]
    if layout.chosen >= {first, last}:
        return
    rows, follows = block.in_order
    opens, closes = (rows.columns[name][: SWAP_ROWS + 1] for name in ("open", "close"))
    least = HEADERLESS_SWAP_SCORE if layout.headerless else SWAP_SCORE
    if swap_score(opens, closes, follows[:SWAP_ROWS]) > least:
        raise Unreadable(
            f"its open ({layout.name(first)}) and close ({layout.name(last)}) look swapped: a bar "
            "should open near the close before it, and these close near the open before. Pass "
            f"{layout.flag('open', last)} {layout.flag('close', first)} if so, and "
            f"{layout.flag('open', first)} {layout.flag('close', last)} if not."
        )


def refuse_filled_weekends(block: Block, volume: str) -> None:
    """Filling a daily table forward makes up days, and their volume with them."""
    if np.count_nonzero(on_weekend(dates := block.timing.days)) < FILLED_SHARE * len(dates):
        return
    rows, follows = block.in_order
    volumes, days = rows.columns[volume], day_numbers(rows.times // 1000)
    weekends = follows & on_weekend(days[1:])
    repeats = weekends & (volumes[1:] == volumes[:-1]) & (volumes[1:] > 0)
    if repeats.sum() > max(weekends.sum() / 2, 2) and np.diff(volumes)[follows].any():
        raise Unreadable(
            "its weekends repeat the day before, volume and all, as when a table is filled "
            "forward. Keep only trading days. If those dates are right, pass --timezone "
            f"{INDIA[0]}."
        )


def refuse_doubtful_symbol(block: Block) -> None:
    layout = block.layout
    for at in layout.possible_symbols:
        cells = {cell for cell in block.first_cells(at) if not DATE.match(cell)}
        symbols = sorted(set(map(share, filter(could_be_symbol, cells))))
        is_own = symbols and (block.options.symbol or is_same_name(symbols[0], block.file_symbol))
        if len(symbols) > bool(is_own):
            raise Unreadable(
                f"it has no known column for the symbol, but {layout.name(at)} could be it, with "
                f"cells such as {listed(map(quoted, symbols[:2]))}. Pass "
                f"{layout.flag('symbol', at)} if so, and {layout.flag(IGNORE, at)} if not."
            )


def refuse_second_series(block: Block) -> None:
    """A company, exchange or bar length that is not read must be the same in every row."""
    layout, unnamed = block.layout, block.symbol_column is None
    passed_over = [layout.keys["symbol"]] if unnamed and "symbol" in layout.keys else []
    for at in layout.watched + passed_over:
        if pa.types.is_nested(block.cells[at].type):
            continue
        cells = {*block.first_cells(at), *distinct(block.cells[at])[0]}
        if len(kinds := sorted({word(cell): cell for cell in cells if word(cell)}.values())) > 1:
            as_symbol = f"If that is the symbol, pass {layout.flag('symbol', at)}. " * unnamed
            raise Unreadable(
                f"{layout.name(at)} is not read, but its rows differ, as in "
                f"{listed(map(quoted, kinds[:2]))}. {as_symbol}If a symbol has rows of both kinds, "
                f"keep only one. If not, pass {layout.flag(IGNORE, at)}."
            )


def refuse_unread_volume(block: Block) -> None:
    """For a file with no known volume. An index needs none, so only a heading raises a doubt."""
    layout = block.layout
    suspects: list[int] = []
    for at in () if layout.is_wide else layout.unknown:
        heading = word(layout.header[at])
        cells = [cell for cell in block.first_cells(at) if re.search(r"\d", cell)]
        is_other = _NOT_VOLUME.search(heading) or not (heading or layout.headerless)
        if is_other or not re.search("[1-9]", "".join(cells)):
            continue
        if _SUGGESTS_VOLUME.search(heading):
            suspects.insert(0, at)
        elif all(map(_COUNT.fullmatch, cells)) and not block.of_indices.all():
            suspects.append(at)
    if suspects:
        ignoring = " ".join(layout.flag(IGNORE, at) for at in suspects[:5])
        raise Unreadable(
            "it has no column for volume that is known and filled in, but it could be "
            f"{listed(map(layout.name, suspects))}. Pass {layout.flag('volume', suspects[0])} if "
            f"so, and {ignoring} if not."
        )


def refuse_other_units(block: Block, volume: str | None) -> None:
    layout = block.layout
    for meaning, at in next(iter(layout.values.values())).items():
        unit, other = ("single shares", _SCALED) if meaning == volume else ("rupees", _NOT_RUPEES)
        is_other = other.search(layout.header[at]) and at not in layout.chosen
        if is_other and not block.of_indices.all():
            raise Unreadable(
                f"{layout.name(at)} is not headed as {unit}. Convert it and drop the unit. If it "
                f"is in {unit}, pass {layout.flag(meaning, at)}."
            )
