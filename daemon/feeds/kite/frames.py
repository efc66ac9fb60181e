"""Kite's binary frames as ticks. A packet's length tells its layout; numbers are big-endian."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ....core.market.ticks import BOOK_COLUMNS, DEPTH_LEVELS, Ticks
from ..messages import BadMessage

PAISE = 100  # NSE's stocks and indices; only currencies and commodities differ


def _layout(size: int, **offsets: int) -> dict[str, object]:
    """Describe a packet together with the two bytes of length in front of it."""
    level = np.dtype({"names": ["quantity", "price"], "formats": [">u4", ">u4"], "itemsize": 12})
    return {
        "names": list(offsets),
        "formats": [(level, (2, DEPTH_LEVELS)) if name == "book" else ">u4" for name in offsets],
        "offsets": [2 + offset for offset in offsets.values()],
        "itemsize": 2 + size,
    }


STOCK = np.dtype(_layout(184, token=0, price=4, volume=16, time=60, book=64))  # type: ignore[call-overload]
INDEX = np.dtype(_layout(32, token=0, price=4, time=28))  # type: ignore[call-overload]
_stock_run = re.compile(rb"(?:\x00\xb8.{184})++", re.DOTALL).match


class FrameParser:
    """Ticks are named by their token's position in `tokens`."""

    def __init__(self, tokens: Sequence[int]) -> None:
        self._tokens, self._names = np.unique(np.array(tokens, np.uint32), return_index=True)
        self.set_aside: Counter[str] = Counter()

    def parse(self, frame: bytes) -> Ticks | None:
        if len(frame) < 2:  # a heartbeat
            return None
        stocks, indices, untimed = _split(frame)
        self.set_aside["tick_no_time"] += untimed
        tokens, times, prices = (
            np.concatenate([stocks[field], indices[field]]) for field in ("token", "time", "price")
        )
        # An index has no volume and no book, which zeros stand for.
        volume, book = np.zeros(len(tokens)), np.zeros((DEPTH_LEVELS, 2, 2, len(tokens)))
        volume[: len(stocks)] = stocks["volume"]
        np.divide(stocks["book"]["price"].T, PAISE, out=book[:, 0, :, : len(stocks)])
        book[:, 1, :, : len(stocks)] = stocks["book"]["quantity"].T
        columns = dict(zip(BOOK_COLUMNS, book.reshape(len(BOOK_COLUMNS), -1), strict=True))
        columns |= {"price": prices / PAISE, "total_volume": volume}
        places = np.searchsorted(self._tokens[:-1], tokens)
        ticks = Ticks(self._names[places], times.astype(np.int64) * 1000, columns)
        if (known := self._tokens[places] == tokens).all():
            return ticks
        self.set_aside["tick_unknown_name"] += int((~known).sum())
        return ticks.take(np.flatnonzero(known))


def _split(frame: bytes) -> tuple[NDArray[np.void], NDArray[np.void], int]:
    """Return the full-mode packets, and a count of the others, which have no time and so no use."""
    stocks, indices, others, at = [], [], 0, 2
    while at < len(frame):
        if run := _stock_run(frame, at):
            stocks.append(run[0])
            at = run.end()
            continue
        size = 2 + int.from_bytes(frame[at : at + 2])
        if size == INDEX.itemsize:
            indices.append(frame[at : at + size])
        else:
            others += 1
        at += size
    if at > len(frame):
        raise BadMessage("unreadable", "a frame of ticks was cut short")
    packets = np.frombuffer(b"".join(stocks), STOCK), np.frombuffer(b"".join(indices), INDEX)
    if (held := others + sum(map(len, packets))) != (stated := int.from_bytes(frame[:2])):
        raise BadMessage("unreadable", f"a frame of {stated:,} packets held {held:,}")
    return *packets, others
