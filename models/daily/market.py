"""The daily closes and volumes that a model reads, the same from files and from a book's past."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...core.market.bars import Flags, Floats, Ints


class Source(NamedTuple):
    spellings: tuple[str, ...]
    fresh_days: int | None
    """How many trading days old its latest bar may be. None is never stale."""
    closes_later: bool = False


SOURCES = {
    "index": Source(("NIFTY", "NIFTY 50", "NIFTY50", "^NSEI"), 0),
    "vix": Source(("INDIAVIX", "INDIA VIX", "^INDIAVIX"), 0),
    "spx": Source(("GSPC", "^GSPC", "SPX"), 3, closes_later=True),
    "usdinr": Source(("USDINR", "USDINR=X", "INR=X"), 3, closes_later=True),
    "crude": Source(("CRUDE", "CL=F"), 3, closes_later=True),
    "sentiment": Source(("SENTIMENT",), None, closes_later=True),
}
UNIVERSE = "most of the stocks"
FEWEST_STOCKS = 5
USUAL_STOCKS_DAYS = 250


class Inputs(Struct, frozen=True):
    symbols: dict[str, str]
    """The symbol of each of `SOURCES` that is read."""
    sectors: dict[str, str]
    """The universe: each stock's sector."""

    @property
    def stocks(self) -> tuple[str, ...]:
        return tuple(sorted(self.sectors))

    @property
    def series(self) -> tuple[str, ...]:
        return (*self.stocks, *(self.symbols[source] for source in sorted(self.symbols)))


@dataclass(frozen=True)
class DailyMarket:
    """Arrays are [day, series], in the order of `inputs.series`, and NaN where there is no bar."""

    inputs: Inputs
    days: tuple[date, ...]
    close: Floats
    volume: Floats

    @classmethod
    def of(cls, inputs: Inputs, days: Sequence[date], close: Floats, volume: Floats) -> DailyMarket:
        """Keep the days on which the index closed, and hide what closes after the last one."""
        rows = np.flatnonzero(np.isfinite(close[:, inputs.series.index(inputs.symbols["index"])]))
        market = cls(inputs, tuple(days[row] for row in rows.tolist()), close[rows], volume[rows])
        for source in inputs.symbols:
            if SOURCES[source].closes_later:
                market.closes(source)[-1:] = np.nan
        return market

    def through(self, row: int) -> DailyMarket:
        rows = slice(row + 1)
        return DailyMarket.of(self.inputs, self.days[rows], self.close[rows], self.volume[rows])

    def closes(self, source: str) -> Floats:
        return self.close[:, self.inputs.series.index(self.inputs.symbols[source])]

    @property
    def stock_close(self) -> Floats:
        return self.close[:, : len(self.inputs.sectors)]

    @property
    def stock_volume(self) -> Floats:
        return self.volume[:, : len(self.inputs.sectors)]

    def staleness(self) -> dict[str, Flags]:
        """Return, for each input, the days on which it is too old to act on."""
        stale = {}
        for source, symbol in self.inputs.symbols.items():
            _, fresh_days, closes_later = SOURCES[source]
            if fresh_days is not None:
                known = lagged(self.closes(source), closes_later)
                stale[symbol] = ages(known) + closes_later > fresh_days
        # One delisted stock must not stop a book for good, so the universe is judged as a whole.
        counts = np.isfinite(self.stock_close).sum(axis=1)
        earlier = np.pad(counts, (USUAL_STOCKS_DAYS, 0))
        usual = np.lib.stride_tricks.sliding_window_view(earlier, USUAL_STOCKS_DAYS + 1).max(axis=1)
        return stale | {UNIVERSE: counts < np.maximum(usual / 2, FEWEST_STOCKS)}

    def fresh(self) -> Flags:
        return np.asarray(~np.any(list(self.staleness().values()), axis=0))


def lagged(values: Floats, days: int) -> Floats:
    """Move values `days` rows later, or earlier if negative."""
    moved = np.roll(values, days, axis=0)
    moved[slice(days) if days >= 0 else slice(days, None)] = np.nan
    return moved


def ages(values: Floats) -> Ints:
    """Count the rows since each column was last known. It is huge before the first value."""
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    latest = np.maximum.accumulate(np.where(np.isfinite(values), rows, -(10**6)), axis=0)
    return np.asarray(rows - latest)
