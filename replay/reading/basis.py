"""Whether a row's prices were already adjusted for splits and bonuses.

The `BASIS` column holds a code below, or else the day number up to which they were adjusted.
"""

from datetime import date, datetime

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from ...core.market.bars import DayBars, Floats
from ...core.times import IST
from .cells import distinct
from .files import Unreadable
from .options import ReadOptions
from .rows import EPOCH, Rows, date_of

BASIS = "price_basis"
UNKNOWN = 0
RAW = -1
LIVE = -2  # raw, and already traded on by the daemon
SPLIT_MOVE = 0.04  # a smaller gap between sources is no split: a 1:20 bonus moves prices 5%
_WORDS = {UNKNOWN: "unknown", RAW: "raw", LIVE: "live"}
_CODES = {"": UNKNOWN} | {word: code for code, word in _WORDS.items()}


def with_basis(rows: Rows, options: ReadOptions, adjusted: bool | None = None) -> Rows:
    """Fill in what the rows do not say: by the flags, or else by what their source is known for."""
    if options.adjusted is not None or options.as_of:
        adjusted = options.adjusted is not False
    if adjusted is None:
        return rows
    code = float(((options.as_of or datetime.now(IST).date()) - EPOCH).days if adjusted else RAW)
    own = rows.columns.get(BASIS)
    basis = np.full(len(rows), code) if own is None else np.where(own == UNKNOWN, code, own)
    return replace(rows, columns=rows.columns | {BASIS: basis})


def adjusted_through(day: DayBars) -> DayBars:
    """Turn a screened day's `BASIS` column into the field that the engine reads."""
    if BASIS not in day.columns:
        return day
    columns = dict(day.columns)
    codes = np.nan_to_num(np.fmin.reduce(columns.pop(BASIS))).astype(int).tolist()
    dates = {code: date_of(code) for code in set(codes) if code > UNKNOWN}
    through = {s: dates[code] for s, code in zip(day.symbols, codes, strict=True) if code in dates}
    return replace(day, columns=columns, adjusted_through=through)


def bases_in(rows: Rows) -> list[int]:
    codes = rows.columns.get(BASIS, np.full(1, UNKNOWN))
    firsts = np.concatenate([codes[:1], codes[1:][codes[1:] != codes[:-1]]])
    return list(map(int, set(firsts.tolist())))


def spell_basis(code: int) -> str:
    return _WORDS.get(code) or date_of(code).isoformat()


def read_basis(cells: pa.Array) -> Floats:
    words, positions = distinct(cells)
    return np.asarray(np.take([_code(word.lower()) for word in words], positions), float)


def _code(word: str) -> int:
    try:
        return _CODES[word] if word in _CODES else (date.fromisoformat(word) - EPOCH).days
    except ValueError:
        raise Unreadable(
            f"{word[:40]!r} in column {BASIS!r} is not raw, live, unknown or a date such as "
            "2024-01-31. Correct that column, or delete it."
        ) from None
