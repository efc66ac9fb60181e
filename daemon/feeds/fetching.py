"""Bring a broker's history into the bar store. A repeat asks only for what is still missing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np

from ...core.errors import InputError, Unavailable
from ...core.rules.market import Rules, Session
from ...core.times import day_of
from ...replay.reading.basis import with_basis
from ...replay.reading.options import ReadOptions
from ...replay.reading.rows import Rows, date_of, day_numbers, join
from ...replay.store.bar_store import BarStore
from ...replay.store.merging import Added
from .candles import Archive
from .coverage import EARLIEST, Coverage
from .history import History, session_on
from .intake import FeedDown, LoginNeeded
from .link import Refused
from .refusals import printable

FINAL_AFTER_SECONDS = 3600  # the official close is settled some time after trading ends
FAILURES_IN_A_ROW = 3  # fewer may be one name's fault, which must not hold up the rest
SAVE_ROWS = 1_000_000
SAVE_SECONDS = 60
RESUME = "What had come is stored, and the same command carries on from there."


@dataclass
class Fetched:
    requests: int = 0
    added: Added = field(default_factory=Added)
    refused: dict[str, str] = field(default_factory=dict)
    missing: dict[str, list[date]] = field(default_factory=dict)
    """Each name's trading days that were asked for, and did not come or came cut short."""


class Fetcher:
    """One run of `data fetch`. Its `result` holds what was done, even if the run fails."""

    def __init__(
        self,
        archive: Archive,
        home: Path,
        rules: Rules,
        seconds: int,
        symbols: Sequence[str],
        sessions: Sequence[Session],
    ) -> None:
        self.result = Fetched()
        self._archive, self._rules, self._seconds = archive, rules, seconds
        self._symbols, self._days = symbols, [session.day for session in sessions]
        self._history, self._store = History(archive, rules, seconds), BarStore(home)
        self._coverage = Coverage(
            self._store.folder, archive.source, seconds, symbols, sessions, rules
        )
        self._to_add: list[Rows] = []
        self._to_replace: list[Rows] = []
        self._failure: FeedDown | None = None
        self._failures_in_a_row = 0
        self._saved_at = time.monotonic()

    async def fetch(self, now: float, progress: Callable[[float], None]) -> Fetched:
        result, spans = self.result, self._spans()
        try:
            async with self._archive.link.opened():
                # Every name for one span, then the next span: the store's files are by day.
                for number, span in enumerate(spans):
                    for name in range(len(self._symbols)):
                        await self._fetch_one(name, span, now)
                        progress((number + (name + 1) / len(self._symbols)) / len(spans))
            if self._failure:
                raise self._failure
        except LoginNeeded as refusal:
            raise InputError(f"{refusal} {RESUME if result.requests else ''}".strip()) from None
        except FeedDown as failure:
            raise Unavailable(f"{self._archive.source} failed {failure}. {RESUME}") from None
        finally:
            self._save()
        for name, symbol in enumerate(self._symbols):
            if symbol not in result.refused and len(days := self._coverage.missing(name)):
                result.missing[symbol] = [self._days[day] for day in days.tolist()]
        return result

    def _spans(self) -> list[slice]:
        """Cut the days into the ranges that one request may ask for."""
        days, longest = self._days, self._archive.days_per_request[self._seconds]
        groups = groupby(range(len(days)), lambda day: (days[day] - days[0]).days // longest)
        spans = (list(group) for _, group in groups)
        return [slice(span[0], span[-1] + 1) for span in spans]

    async def _fetch_one(self, name: int, span: slice, now: float) -> None:
        symbol = self._symbols[name]
        if not len(missing := self._coverage.missing(name, span)):
            return
        first, last = int(missing[0]), int(missing[-1])
        try:
            candles, set_aside = await self._history.bars(
                symbol, self._days[first], self._days[last], now
            )
        except Refused as refusal:
            self.result.refused[symbol] = str(refusal)
            return
        except FeedDown as failure:
            self._failure = FeedDown(f"for {printable(symbol)}: {failure}")
            self._failures_in_a_row += 1
            if self._failures_in_a_row == FAILURES_IN_A_ROW:
                raise self._failure from None
            return
        self._failures_in_a_row = 0
        self.result.requests += 1
        self.result.added.count_screened(set_aside)
        names = np.full(len(candles.starts), name, np.int32)
        rows = Rows(self._archive.source, self._seconds, self._symbols, names, *candles)
        if (replaces := self._coverage.replaces(name, candles.starts)).any():
            self._to_replace.append(rows.take(replaces))
        self._to_add.append(rows.take(~replaces))
        self._coverage.add(name, slice(first, last + 1), candles.starts)
        overdue = time.monotonic() - self._saved_at > SAVE_SECONDS
        if overdue or sum(map(len, self._to_add + self._to_replace)) >= SAVE_ROWS:
            self._save()

    def _save(self) -> None:
        """Bars first: a kill between the two then costs a repeat, and never leaves a hole."""
        added, adjusted = self.result.added, self._archive.adjusted
        if self._to_replace:
            rows = with_basis(join(self._to_replace), ReadOptions(adjusted=adjusted))
            numbers = day_numbers(rows.times)
            days = ((date_of(n), [rows.take(numbers == n)]) for n in np.unique(numbers).tolist())
            added.include(self._store.add_sorted(days, self._rules, overwrite=True))
        if self._to_add:
            added.include(self._store.add(join(self._to_add), self._rules, adjusted=adjusted))
            self._coverage.save()
        self._to_add, self._to_replace, self._saved_at = [], [], time.monotonic()


def first_day_offered(
    archive: Archive, seconds: int, interval: str, first: date, last: date | None
) -> date:
    """Return `first`, or the later day on which the broker's history of this interval begins."""
    begins = archive.first_days.get(seconds, first)
    if first < begins and last and last < begins:
        raise InputError(
            f"{archive.source} has no {interval} bars before {begins}. Choose later dates, or "
            "another --interval or --source."
        )
    return max(first, begins)


def finished_sessions(rules: Rules, first: date, last: date | None, now: float) -> list[Session]:
    if first < EARLIEST:
        raise InputError(f"--from is before {EARLIEST}, and no history is that old. Check it.")
    until = min(last or date.max, day_of(now))
    days = (first + timedelta(days=count) for count in range((until - first).days + 1))
    sessions = (session_on(rules, day) for day in days)
    if not (finished := [s for s in sessions if s and s.close + FINAL_AFTER_SECONDS <= now]):
        raise InputError(
            f"There is no finished trading day from {first} to {last or 'today'}. Check --from "
            "and --to. A day can be fetched an hour after its close."
        )
    return finished
