"""OpenAlgo's market data as ticks. What a message holds varies with the broker behind it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from ....core.market.ticks import BOOK_COLUMNS, DEPTH_LEVELS, Ticks
from ....core.times import IST_OFFSET_SECONDS, SECONDS_PER_DAY
from .api import INDEX_EXCHANGE, instrument

QUOTE_MODE, DEPTH_MODE = 2, 3
FIRST_MILLISECOND_STAMP = 1e11  # as seconds it is the year 5138, and as milliseconds 1973
LAST_STAMP = 1e14


class _Level(msgspec.Struct):
    price: float | None = None
    quantity: float | None = None


class _Book(msgspec.Struct):
    buy: list[_Level] = []
    sell: list[_Level] = []

    def as_row(self) -> tuple[float, ...]:
        padding = [_Level()] * DEPTH_LEVELS
        levels = zip((self.buy + padding)[:DEPTH_LEVELS], self.sell + padding, strict=False)
        return tuple(
            value or 0
            for bid, ask in levels
            for value in (bid.price, ask.price, bid.quantity, ask.quantity)
        )


class _Data(msgspec.Struct):
    ltp: float | None = None
    volume: float | None = None
    timestamp: float | str | None = None
    depth: _Book | None = None


class Message(msgspec.Struct):
    type: str | None = None
    status: str | None = None
    code: Any = None
    message: Any = None
    subscriptions: list[dict[str, Any]] = []
    symbol: str = ""
    exchange: str = ""
    mode: int | str = 0
    data: _Data | None = None


decode = msgspec.json.Decoder(Message, strict=False).decode


def _milliseconds(stamp: float | str | None, now: float) -> float:
    """Return a message's own time, or else that of its arrival."""
    if not (isinstance(stamp, float) and 0 < stamp < LAST_STAMP):
        return now * 1000
    milliseconds = stamp if stamp >= FIRST_MILLISECOND_STAMP else stamp * 1000
    # With Upstox a quote bears its daily candle's time, midnight. That dates it and no more: an
    # earlier day's must keep its stamp, because its volume is that day's.
    midnight = now - (now + IST_OFFSET_SECONDS) % SECONDS_PER_DAY
    return now * 1000 if abs(milliseconds / 1000 - midnight) < 1 else milliseconds


class Updates:
    """Joins each name's trades to its book. Ticks are named by position in `symbols`."""

    def __init__(self, symbols: Sequence[str], opens: int) -> None:
        self._names: dict[tuple[str, ...], int] = {}
        for name, symbol in enumerate(symbols):
            self._names.setdefault(tuple(instrument(symbol).values()), name)
        self._opens_milliseconds = opens * 1000
        self._trades: dict[int, tuple[float, float]] = {}
        self._books: dict[int, tuple[float, ...]] = {}
        self._last_rows: dict[int, tuple[float, ...]] = {}
        self._rows: list[tuple[float, ...]] = []
        self.set_aside: Counter[str] = Counter()
        self.no_volume: set[int] = set()

    def add(self, message: Message, now: float) -> None:
        if message.data is None and message.type != "market_data":  # a pong, or the like
            return
        if (name := self._names.get((message.symbol, message.exchange))) is None:
            self.set_aside["tick_unknown_name"] += 1
            return
        data = message.data or _Data()
        milliseconds = _milliseconds(data.timestamp, now)
        if data.depth:
            self._books[name] = data.depth.as_row()
        # A depth message with no volume may give the midpoint as its price. With some brokers,
        # depth messages are all that comes, so the mode alone cannot tell which is a trade.
        if data.ltp and (data.volume or message.exchange == INDEX_EXCHANGE):
            self._trades[name] = data.ltp, data.volume or 0
            self.no_volume.discard(name)
        if name not in self._trades:
            self.set_aside["tick_no_trade"] += 1
            if data.ltp:
                self.no_volume.add(name)
            return
        book = self._books.get(name) or _Book().as_row()
        row = name, milliseconds, *self._trades[name], *book
        if row != self._last_rows.get(name):  # one tick may come in both modes
            self._rows.append(row)
            self._last_rows[name] = row
        if milliseconds < self._opens_milliseconds:  # its volume may be yesterday's
            del self._trades[name]

    def take(self) -> Ticks | None:
        if not self._rows:
            return None
        names, milliseconds, *values = np.array(self._rows).T
        self._rows = []
        columns = dict(zip(("price", "total_volume", *BOOK_COLUMNS), values, strict=True))
        return Ticks(names.astype(np.int64), milliseconds.astype(np.int64), columns)
