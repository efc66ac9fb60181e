"""History as minutes, and the origins that fit, stop and judge a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from torch import Tensor
from xxhash import xxh3_64_intdigest

from ...core.errors import InputError
from ...core.market.bars import SYNTHETIC_PREFIX, DayBars, Flags, Ints
from ...models.paths.windows import HORIZON, Minutes, Window, bar_ends
from ..training.splits import Split, split_days

VALIDATION_SHARE, TEST_SHARE = 0.15, 0.3
FEWEST_DAYS_A_PART = 2
NAMES_PER_HELD_OUT = 4
MOST_NAME_MINUTES = 200_000_000


class Origins(NamedTuple):
    names: Ints
    minutes: Ints

    def part(self, which: Ints | Flags | slice) -> Origins:
        return Origins(self.names[which], self.minutes[which])

    def batches(self, size: int) -> Iterable[Origins]:
        return (self.part(slice(at, at + size)) for at in range(0, len(self.names), size))

    def examples(self, minutes: Minutes) -> tuple[Window, Tensor]:
        """Return the windows, and what followed in each window's own unit."""
        window = minutes.window(*self)
        return window, minutes.ahead(*self) / window.unit_bps[:, None]


@dataclass(frozen=True)
class Sample:
    minutes: Minutes
    symbols: list[str]
    dates: list[date]
    days: Ints
    """Each minute's position in `dates`."""
    held_out: Flags
    """The names that nothing is fitted to. With fewer than four names there are none."""
    split: Split

    @property
    def description(self) -> str:
        synthetic = any(symbol.startswith(SYNTHETIC_PREFIX) for symbol in self.symbols)
        count = len(self.symbols)
        names = f"{count:,} names" if count > 1 else self.symbols[0]
        return f"{self.span(range(len(self.dates)))}, {names}{', synthetic' if synthetic else ''}"

    def span(self, days: range) -> str:
        return f"{len(days):,} days, {self.dates[days[0]]} to {self.dates[days[-1]]}"

    def origins(self, days: range, most: int, *, whole_hours: bool = True) -> Origins:
        """Choose evenly and at random. Test days use the held-out names, and others the rest."""
        minutes = self.minutes
        judged = days == self.split.test and self.held_out.any()
        names = self.held_out if judged else ~self.held_out
        usable = minutes.can_forecast() & names[:, None] & np.isin(self.days, days)
        stops = np.cumsum(minutes.breaks | np.isnan(minutes.returns), axis=1, dtype=np.int32)
        needed = HORIZON if whole_hours else 1
        usable[:, :-needed] &= stops[:, needed:] == stops[:, :-needed]
        usable[:, -needed:] = False
        if not len(cells := np.flatnonzero(usable.T)):
            raise InputError(
                f"No name moves through a whole hour without a break on {self.span(days)}. "
                "Give full sessions of one-minute bars."
            )
        cells = np.random.default_rng(0).choice(cells, min(most, len(cells)), replace=False)
        at, name = np.divmod(np.sort(cells), len(names))
        return Origins(name, at)


class _Day(NamedTuple):
    date: date
    symbols: tuple[str, ...]
    minutes: Minutes


def collect(days: Iterable[DayBars]) -> Sample:
    """Names that never trade, such as indices, are left out unless there are no others."""
    parts: list[_Day] = []
    last_close: dict[str, float] = {}
    traded: set[str] = set()
    length = 0
    for day in days:
        if not day.symbols:
            continue
        closes = day.columns["close"]
        # Yesterday's close goes first, dated 0 so that the return from it counts as a gap.
        ends = np.append(0, bar_ends(day.start, day.seconds, len(closes)))
        closes = np.vstack([[last_close.get(symbol, np.nan) for symbol in day.symbols], closes])
        parts.append(_Day(day.day, day.symbols, Minutes.of(ends, closes)))
        latest = closes[-1 - (closes[::-1] > 0).argmax(axis=0), range(len(day.symbols))]
        last_close.update(zip(day.symbols, latest.tolist(), strict=True))
        traded.update(np.compress((day.columns["volume"] > 0).any(axis=0), day.symbols).tolist())
        length += len(parts[-1].minutes.ends)
        if length * len(last_close) > MOST_NAME_MINUTES:
            raise InputError(
                f"By {day.day} there are over {MOST_NAME_MINUTES:,} minutes of all names together, "
                "far more than this model can use. Give fewer names or days."
            )
    split = split_days(len(parts), VALIDATION_SHARE, TEST_SHARE, least=FEWEST_DAYS_A_PART)
    symbols = sorted(traded or last_close)
    minutes, positions = _joined(parts, symbols)
    shuffled = np.argsort([xxh3_64_intdigest(symbol.encode()) >> 1 for symbol in symbols])
    held_out = np.isin(range(len(symbols)), shuffled[: len(symbols) // NAMES_PER_HELD_OUT])
    return Sample(minutes, symbols, [day.date for day in parts], positions, held_out, split)


def _joined(parts: list[_Day], symbols: list[str]) -> tuple[Minutes, Ints]:
    ends = [minutes.ends[minutes.ends > 0] for _, _, minutes in parts]
    positions = np.repeat(np.arange(len(parts)), list(map(len, ends)))
    returns = np.full((len(symbols), len(positions)), np.nan, np.float32)
    breaks = np.zeros(returns.shape, np.bool_)
    for position, (_, present, minutes) in enumerate(parts):
        _, ours, theirs = np.intersect1d(symbols, present, return_indices=True)
        today = slice(*np.searchsorted(positions, [position, position + 1]))
        source = theirs[:, None], np.flatnonzero(minutes.ends)
        returns[ours, today], breaks[ours, today] = minutes.returns[source], minutes.breaks[source]
    return Minutes(np.concatenate(ends), returns, breaks), positions
