"""Which days of which names have been fetched whole, so that a repeat asks only for the rest."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import msgspec
import numpy as np

from ...core.atomic import replacing
from ...core.market.bars import Flags, Ints
from ...core.rules.market import Rules, Session
from ...core.times import IST_OFFSET_SECONDS, SECONDS_PER_DAY
from ...replay.reading.rows import EPOCH, day_numbers, midnights
from ...replay.store.folder import StoreFolder
from ...replay.store.tables import read_file

EARLIEST = date(1990, 1, 1)
CUT_SHORT_SECONDS = 1800
BUSY_SHARE = 0.95  # of a day's intervals; a closing auction takes 4% of them
LONGEST_HOLIDAY_WEEKDAYS = 3


class Coverage:
    """Marks are [name, day]. A mark counts only while the store has bars to show for it.

    The file lies inside the store, so that the two are moved and deleted together. It has a number
    for each name, whose bits are the days since `EARLIEST`.
    """

    def __init__(
        self,
        folder: StoreFolder,
        source: str,
        seconds: int,
        symbols: Sequence[str],
        sessions: Sequence[Session],
        rules: Rules,
    ) -> None:
        broker = source.split()[0].lower()
        self._path = folder.path / ".fetched" / f"{broker}-{seconds}s.json"
        self._seconds, self._symbols = seconds, symbols
        self._days = np.array([(session.day - EPOCH).days for session in sessions])
        self._bit_places = self._days - (EARLIEST - EPOCH).days
        self._opens, self._closes = np.array([(each.open, each.close) for each in sessions]).T
        trading_seconds = [sum(end - start for start, end in each.spans) for each in sessions]
        self._break_seconds = self._closes - self._opens - np.array(trading_seconds)
        self._off_calendar = np.array([not rules.knows(session.day) for session in sessions])
        self._saved = _read(self._path)
        self._marks = self._marks_in(self._saved)
        self._misplaced = self._marks_in(_read(self._path.with_stem(f"openalgo-{seconds}s")))
        if self._marks.any() or self._misplaced.any():
            held, held_early = self._stored(folder, sessions[0].day, sessions[-1].day)
            self._marks &= [self._with_holidays(days) for days in held]
            # All that a store can hold of a day that OpenAlgo stamped 5.5 hours late is its tail.
            self._misplaced &= held & ~held_early

    def missing(self, name: int, days: slice = slice(None)) -> Ints:
        """Return the positions, among all the days, of those still to be fetched."""
        lacking = ~self._marks[name, days] | self._misplaced[name, days]
        return np.flatnonzero(lacking) + (days.start or 0)

    def replaces(self, name: int, starts: Ints) -> Flags:
        """Say which bars are of days whose stored bars they show to be at the wrong times."""
        return np.isin(day_numbers(starts), self._days[self._shown_misplaced(name, starts)])

    def add(self, name: int, asked: slice, starts: Ints) -> None:
        """Mark the days that came whole. A thin name's may stop short, unless next to a gap."""
        marks, replaced = self._marks[name], self._shown_misplaced(name, starts)
        marks[replaced] = self._misplaced[name, replaced] = False
        begins = midnights(self._days[asked])
        firsts, afters = np.searchsorted(starts, [begins, begins + SECONDS_PER_DAY])
        came = afters > firsts
        holed = self._holed(starts)[asked]
        starts = np.append(starts, 0)  # so that a day with no bar indexes something
        from_open = starts[firsts] <= self._opens[asked] + CUT_SHORT_SECONDS
        to_close = starts[afters - 1] + self._seconds >= self._closes[asked] - CUT_SHORT_SECONDS
        filled = (afters - firsts) * self._seconds / (self._closes - self._opens)[asked]
        is_thin = (filled >= BUSY_SHARE).sum() <= came.sum() / 2
        beside = np.pad(came & is_thin, 1)
        whole = came & (from_open | beside[:-2]) & (to_close | beside[2:]) & (is_thin | ~holed)
        marks[asked] |= whole
        marks[asked] |= self._with_holidays(marks)[asked] & ~came
        self._misplaced[name, asked] &= ~whole

    def save(self) -> None:
        others = ~self._packed(np.ones(len(self._days), bool))
        for symbol, marks in zip(self._symbols, self._marks, strict=True):
            self._saved[symbol] = self._saved.get(symbol, 0) & others | self._packed(marks)
        with replacing(self._path) as draft:
            draft.write_bytes(msgspec.json.encode({s: f"{b:x}" for s, b in self._saved.items()}))

    def _holed(self, starts: Ints) -> Flags:
        """Say which days have a long gap between two bars, beyond any break in their session."""
        numbers = day_numbers(starts)
        days = np.searchsorted(self._days[:-1], numbers[1:])
        gaps = np.diff(starts) - self._seconds - self._break_seconds[days]
        is_hole = (numbers[1:] == numbers[:-1]) & (gaps > CUT_SHORT_SECONDS)
        return np.isin(self._days, numbers[1:][is_hole])

    def _shown_misplaced(self, name: int, starts: Ints) -> Flags:
        """A day that was stored late had a morning. Without one, its afternoon may be honest."""
        afternoons = self._opens + IST_OFFSET_SECONDS
        firsts, afters = np.searchsorted(starts, [self._opens, afternoons])
        flags: Flags = self._misplaced[name] & (afters > firsts)
        return flags

    def _with_holidays(self, present: Flags) -> Flags:
        """Where there is no calendar, a short gap between two days with bars is a holiday."""
        places = np.flatnonzero(present)
        gap_days = np.concatenate([[np.inf], np.diff(places) - 1, [np.inf]])[present.cumsum()]
        flags: Flags = present | (self._off_calendar & (gap_days <= LONGEST_HOLIDAY_WEEKDAYS))
        return flags

    def _stored(self, folder: StoreFolder, first: date, last: date) -> tuple[Flags, Flags]:
        """Return which names and days have any bar, and which have one in the first 5.5 hours."""
        held, held_early = np.zeros_like(self._marks), np.zeros_like(self._marks)
        places = {symbol: name for name, symbol in enumerate(self._symbols)}
        for path in folder.files(self._seconds, first, last):
            rows = read_file(path, self._seconds, prices=False)
            names = np.array([places.get(symbol, -1) for symbol in rows.symbols])[rows.names]
            numbers = day_numbers(rows.times)
            days = np.searchsorted(self._days[:-1], numbers)
            ours = (names >= 0) & (self._days[days] == numbers)
            early = ours & (rows.times < self._opens[days] + IST_OFFSET_SECONDS)
            held[names[ours], days[ours]] = held_early[names[early], days[early]] = True
        return held, held_early

    def _marks_in(self, saved: dict[str, int]) -> Flags:
        return np.array([self._unpacked(saved.get(symbol, 0)) for symbol in self._symbols])

    def _unpacked(self, bits: int) -> Flags:
        size_bytes = int(self._bit_places[-1]) // 8 + 1
        packed = (bits & (1 << 8 * size_bytes) - 1).to_bytes(size_bytes, "little")
        line = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        marks: Flags = line[self._bit_places] == 1
        return marks

    def _packed(self, marks: Flags) -> int:
        line = np.zeros(self._bit_places[-1] + 1, bool)
        line[self._bit_places] = marks
        return int.from_bytes(np.packbits(line, bitorder="little").tobytes(), "little")


def _read(path: Path) -> dict[str, int]:
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
        return {symbol: int(bits, 16) for symbol, bits in saved.items()}
    except FileNotFoundError, ValueError, msgspec.DecodeError:
        return {}  # fetching a bar twice costs only time
