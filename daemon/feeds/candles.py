"""What every source of history offers: one name's candles, just as they came."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, NamedTuple, Protocol

import httpx
import msgspec
import numpy as np

from ...core.market.bars import REQUIRED_COLUMNS, Columns, Flags, Ints
from .link import Link, Refused


class NoSuchLength(Refused):
    """The broker has no history in bars of this length."""


class Candles(NamedTuple):
    """One name's bars, in the order of their starts."""

    starts: Ints
    columns: Columns

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float | None]]) -> Candles:
        """Each row is a start, then open, high, low, close and volume."""
        table = np.array(rows, float).reshape(-1, 6)
        starts, *values = table[np.argsort(table[:, 0], kind="stable")].T
        return cls(starts.astype(np.int64), dict(zip(REQUIRED_COLUMNS, values, strict=True)))

    def take(self, kept: Flags | Ints) -> Candles:
        return Candles(self.starts[kept], {c: values[kept] for c, values in self.columns.items()})


class Archive(Protocol):
    source: str
    link: Link
    adjusted: bool | None
    """Whether its prices reflect later splits and bonuses, if that is known."""
    days_per_request: dict[int, int]
    """The bar lengths on offer, in seconds, each with the longest range of one request."""
    first_days: dict[int, date]
    """The day on which each length's history begins, where the broker documents one."""
    clock_symbol: str | None
    """A name with a bar in every interval, if this broker's stamps can be hours late."""

    async def candles(self, symbol: str, seconds: int, first: date, last: date) -> Candles:
        """Raise `Refused`, `FeedDown` or `LoginNeeded` if there is no answer to be had."""


class _ListedCandle(msgspec.Struct, array_like=True):
    start: Annotated[datetime, msgspec.Meta(tz=True)]
    open: float | None
    high: float | None
    low: float | None
    close: float | None
    volume: float | None


class _ListedCandles(msgspec.Struct):
    candles: list[_ListedCandle] | None


def listed_rows(link: Link, reply: httpx.Response) -> list[Sequence[float | None]]:
    """Read the reply that Kite and Upstox share: a list for each candle, its time first."""
    rows = map(msgspec.structs.astuple, link.data(reply, _ListedCandles).candles or [])
    return [(start.timestamp(), *values) for start, *values in rows]
