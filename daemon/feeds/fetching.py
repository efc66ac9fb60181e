"""Bring a broker's history into the bar store. A repeat asks only for what is still missing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

import msgspec
import numpy as np

from ...core.atomic import replacing
from ...core.errors import InputError, Unavailable
from ...core.rules.market import Rules, Session
from ...core.times import day_of
from ...replay.reading.rows import EPOCH, Rows, day_numbers, join
from ...replay.reading.timing import usual_session
from ...replay.store.bar_store import BarStore
from ...replay.store.merging import Added
from .candles import Archive, Candles
from .intake import FeedDown, LoginNeeded
from .link import Refused

EARLIEST = date(1990, 1, 1)
FINAL_AFTER_SECONDS = 3600  # the official close is settled some time after trading ends
CUT_SHORT_SECONDS = 1800
FAILURES_IN_A_ROW = 3  # fewer may be one name's fault, which must not hold up the rest
SAVE_ROWS = 1_000_000
SAVE_SECONDS = 60
RESUME = "What had come is stored, and the same command carries on from there."


@dataclass
class Fetched:
    last: date
    requests: int = 0
    added: Added = field(default_factory=Added)
    refused: dict[str, str] = field(default_factory=dict)
    incomplete: list[str] = field(default_factory=list)
    """Names for which the broker's history begins late or ends early."""


class Coverage:
    """The days that each name has been fetched for, as the bits of a number.

    It lies inside the store, so that the two are moved and deleted together.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
            self._days = {symbol: int(bits, 16) for symbol, bits in saved.items()}
        except (FileNotFoundError, ValueError, msgspec.DecodeError):
            self._days = {}  # fetching a bar twice costs only time

    def missing(self, symbol: str, days: Sequence[date]) -> list[date]:
        bits = self._days.get(symbol, 0)
        return [day for day in days if not bits >> (day - EARLIEST).days & 1]

    def add(self, symbol: str, first: date, last: date) -> None:
        bits = (1 << (last - first).days + 1) - 1 << (first - EARLIEST).days
        self._days[symbol] = self._days.get(symbol, 0) | bits

    def save(self) -> None:
        with replacing(self._path) as draft:
            draft.write_bytes(msgspec.json.encode({s: f"{b:x}" for s, b in self._days.items()}))


class Fetcher:
    def __init__(self, archive: Archive, home: Path, rules: Rules, seconds: int) -> None:
        self._archive, self._rules, self._seconds = archive, rules, seconds
        self._store = BarStore(home)
        name = f"{archive.source.split()[0].lower()}-{seconds}s.json"
        self._coverage = Coverage(self._store.folder.path / ".fetched" / name)
        self._waiting: list[Rows] = []
        self._failure: FeedDown | None = None
        self._failures_in_a_row = 0
        self._saved_at = time.monotonic()

    async def fetch(
        self,
        symbols: Sequence[str],
        first: date,
        last: date | None,
        now: float,
        progress: Callable[[float], None],
    ) -> Fetched:
        days = self._finished_days(first, last, now)
        result, longest = Fetched(days[-1]), self._archive.days_per_request[self._seconds]
        # Every name for one span, then the next span: the store's files are by day.
        spans: dict[int, list[date]] = {}
        for day in days:
            spans.setdefault((day - days[0]).days // longest, []).append(day)
        try:
            async with self._archive.link.opened():
                for number, span in enumerate(spans.values()):
                    for name in range(len(symbols)):
                        await self._fetch_one(symbols, name, span, result)
                        progress((number + (name + 1) / len(symbols)) / len(spans))
            if self._failure:
                raise self._failure
        except LoginNeeded as refusal:
            raise InputError(f"{refusal} {RESUME if result.requests else ''}".strip()) from None
        except FeedDown as failure:
            raise Unavailable(f"{self._archive.source} failed: {failure}. {RESUME}") from None
        finally:
            self._save(result)
        answered = [symbol for symbol in symbols if symbol not in result.refused]
        result.incomplete = [each for each in answered if self._coverage.missing(each, days)]
        return result

    async def _fetch_one(
        self, symbols: Sequence[str], name: int, span: list[date], result: Fetched
    ) -> None:
        symbol = symbols[name]
        if not (days := self._coverage.missing(symbol, span)):
            return
        try:
            candles = await self._archive.candles(symbol, self._seconds, days[0], days[-1])
        except Refused as refusal:
            result.refused[symbol] = str(refusal)
            return
        except FeedDown as failure:
            self._failure = FeedDown(f"{failure} (for {symbol})")
            self._failures_in_a_row += 1
            if self._failures_in_a_row == FAILURES_IN_A_ROW:
                raise
            return
        self._failures_in_a_row = 0
        result.requests += 1
        numbers = day_numbers(candles.starts)
        candles = candles.take(
            (numbers >= (days[0] - EPOCH).days) & (numbers <= (days[-1] - EPOCH).days)
        )
        if not len(candles.starts):
            return
        names = np.full(len(candles.starts), name, np.int32)
        self._waiting.append(Rows(self._archive.source, self._seconds, symbols, names, *candles))
        self._coverage.add(symbol, day_of(candles.starts[0]), self._last_whole_day(candles))
        overdue = time.monotonic() - self._saved_at > SAVE_SECONDS
        if overdue or sum(map(len, self._waiting)) >= SAVE_ROWS:
            self._save(result)

    def _last_whole_day(self, candles: Candles) -> date:
        day = day_of(candles.starts[-1])
        session = self._session(day) or usual_session(day)
        ends = candles.starts[-1] + self._seconds
        return day - timedelta(days=int(ends < session.close - CUT_SHORT_SECONDS))

    def _save(self, result: Fetched) -> None:
        """Bars first: a kill between the two then costs a repeat, and never leaves a hole."""
        if self._waiting:
            rows, adjusted = join(self._waiting), self._archive.adjusted
            result.added.include(self._store.add(rows, self._rules, adjusted=adjusted))
            self._coverage.save()
        self._waiting, self._saved_at = [], time.monotonic()

    def _finished_days(self, first: date, last: date | None, now: float) -> list[date]:
        if first < EARLIEST:
            raise InputError(f"--from is before {EARLIEST}, and no history is that old. Check it.")
        until = min(last or date.max, day_of(now))
        days = (first + timedelta(days=count) for count in range((until - first).days + 1))
        finished = [
            day
            for day in days
            if (session := self._session(day)) and session.close + FINAL_AFTER_SECONDS <= now
        ]
        if not finished:
            raise InputError(
                f"There is no finished trading day from {first} to {last or 'today'}. Check --from "
                "and --to. A day can be fetched an hour after its close."
            )
        return finished

    def _session(self, day: date) -> Session | None:
        if self._rules.knows(day):
            return self._rules.session(day)
        return usual_session(day) if day.weekday() < 5 else None
