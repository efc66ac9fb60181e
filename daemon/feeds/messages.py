"""The JSON of a bar message: one interval for many names, or one bar."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from ...core.events import Event, Sequenced
from ...core.market.bars import MAX_NAMES, REQUIRED_COLUMNS, Bars
from ...core.market.ticks import BOOK_COLUMNS
from ...core.times import IST, SECONDS_PER_DAY, local

MAX_MESSAGE_BYTES = 8_000_000
OPTIONAL_COLUMNS = ("n_ticks", *BOOK_COLUMNS)
LONGEST_INTRADAY_SECONDS = 3600
YEARS = range(1990, 2200)
MAX_COPIES = 10  # of one bar in one batch; any more are dropped uncounted

Symbol = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
Values = list[float | None] | float | None
_fields: list[Any] = [
    ("start", datetime),
    ("seconds", Annotated[int, msgspec.Meta(ge=5, le=SECONDS_PER_DAY)]),
    ("symbol", msgspec.Raw),
    *((column, Values) for column in REQUIRED_COLUMNS),
    *((column, Values, None) for column in OPTIONAL_COLUMNS),
    ("seq", Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None, None),
]
_Message = msgspec.defstruct("Message", _fields, gc=False)
_decode = msgspec.json.Decoder(_Message, strict=False).decode
_Symbols = Annotated[tuple[Symbol, ...], msgspec.Meta(max_length=MAX_NAMES)] | Symbol
# Most intervals name the same symbols as the last one did.
_decode_symbols = lru_cache(maxsize=1)(msgspec.json.Decoder(_Symbols).decode)


class BadMessage(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Parsed(NamedTuple):
    start: int
    seconds: int
    seq: int | None
    whole: bool
    symbols: tuple[str, ...]
    columns: dict[str, list[float | None]]


def parse(payload: bytes) -> Parsed:
    if len(payload) > MAX_MESSAGE_BYTES:
        raise BadMessage("oversized", f"it is over {MAX_MESSAGE_BYTES:,} bytes")
    try:
        message = _decode_leniently(payload)
        named = _decode_symbols(bytes(message.symbol))
    except (ValueError, RecursionError) as error:
        raise BadMessage("unreadable", str(error)[:200]) from None
    if message.start.year not in YEARS:
        raise BadMessage("unreadable", f"its start is in the year {message.start.year}")
    if LONGEST_INTRADAY_SECONDS < message.seconds < SECONDS_PER_DAY:
        limits = f"up to {LONGEST_INTRADAY_SECONDS}, or {SECONDS_PER_DAY} for a daily bar"
        raise BadMessage("unreadable", f"`seconds` is {message.seconds}, and may be {limits}")
    whole, symbols = (False, (named,)) if isinstance(named, str) else (True, named)
    columns = {}
    for column in (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS):
        values = getattr(message, column)
        if values is None and column not in REQUIRED_COLUMNS:
            continue
        columns[column] = values if isinstance(values, list) else [values]
        if len(columns[column]) != len(symbols):
            counts = f"{len(columns[column])} for {len(symbols)} symbols"
            raise BadMessage("unreadable", f"`{column}` has {counts}")
    start = message.start if message.start.tzinfo else message.start.replace(tzinfo=IST)
    return Parsed(int(start.timestamp()), message.seconds, message.seq, whole, symbols, columns)


def _decode_leniently(payload: bytes) -> Any:
    try:
        return _decode(payload)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # Python's own encoder writes NaN, which is not JSON. That is one bad bar, not a thousand.
        return _decode(msgspec.json.encode(json.loads(payload)))


def as_events(messages: Sequence[Parsed]) -> Iterator[Event]:
    """Join messages for one interval into as few `Bars` as will each name a symbol only once."""
    first = messages[0]
    symbols = tuple(chain.from_iterable(message.symbols for message in messages))
    columns = {
        column: np.fromiter(
            first.columns[column]
            if len(messages) == 1
            else [message.columns.get(column, [None])[0] for message in messages],
            np.float64,
            len(symbols),
        )
        for column in dict.fromkeys(column for message in messages for column in message.columns)
    }
    if len(set(symbols)) == len(symbols):
        yield Bars(first.start, first.seconds, symbols, columns)
    else:
        # The fullest copy of each bar goes first and stands. The others are then counted.
        order = np.argsort(-columns["volume"], kind="stable").tolist()
        copies: dict[str, list[int]] = {}
        for row in order:
            copies.setdefault(symbols[row], []).append(row)
        for turn in range(min(max(map(len, copies.values())), MAX_COPIES)):
            rows = [rows[turn] for rows in copies.values() if len(rows) > turn]
            some = {column: values[rows] for column, values in columns.items()}
            yield Bars(first.start, first.seconds, tuple(symbols[row] for row in rows), some)
    if numbers := [message.seq for message in messages if message.seq is not None]:
        yield Sequenced(first.start, list(dict.fromkeys(numbers)))


def compose(bars: Bars, seq: int, *, per_symbol: bool) -> Iterator[tuple[str, bytes]]:
    """Yield each message for an interval, with the symbol that it is for or else ""."""
    present = np.flatnonzero(~np.isnan(bars.columns["close"]))
    head = {"start": local(bars.start).isoformat(), "seconds": bars.seconds, "seq": seq}
    columns: dict[str, list[Any]] = {"symbol": [bars.symbols[name] for name in present.tolist()]}
    columns |= {column: values[present].tolist() for column, values in bars.columns.items()}
    if not per_symbol:
        yield "", msgspec.json.encode(head | columns)
        return
    for row in zip(*columns.values(), strict=True):
        yield row[0], msgspec.json.encode(head | dict(zip(columns, row, strict=True)))
