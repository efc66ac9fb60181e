"""Coverage, gaps and suspect jumps in days of bars of one length."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import log, prod
from typing import Literal, NamedTuple

import numpy as np

from ..core.market.bars import DayBars, Flags, Ints
from ..core.market.listing import Action
from ..core.rules.market import Rules
from ..core.times import day_of, local
from .reading.rows import DAILY
from .reading.timing import usual_session

OVERNIGHT_JUMP = 0.205  # just past NSE's widest price band
INTRADAY_JUMP = 0.10
STALE_CLOSE_DAYS = 14
SHORTEST_SILENCE_SECONDS = 300
SMALLEST_VISIBLE_RATIO = 1.25
EXPLAINED = "explained by"

Kind = Literal["coverage", "missing_days", "missing_minutes", "jump", "no_jump"]


class Finding(NamedTuple):
    """`value` is a percentage of bars present, a count of days or minutes, or a move in percent."""

    bar_seconds: int
    finding: Kind
    symbol: str
    first: str
    last: str
    value: float
    note: str = ""

    @property
    def severity(self) -> float:
        """Rank findings of one kind. Zero is nothing to report."""
        if self.finding == "coverage":
            return 100 - self.value
        return (
            1 if self.finding == "no_jump" or self.note.startswith(EXPLAINED) else abs(self.value)
        )


@dataclass
class _Name:
    first: date
    bars_due_before: int
    last: date = date.min
    last_start: int = 0
    close: float = np.nan
    adjusted_through: date | None = None
    bars: int = 0
    bars_due: int = 0
    next_day: int = 0

    @property
    def percent(self) -> float:
        """Round down, so that only a complete name reads 100."""
        return 10_000 * self.bars // self.bars_due / 100 if self.bars_due else 100


class Check:
    """A finding with no symbol is about every name. A gap lies between a name's bars."""

    def __init__(self, seconds: int, rules: Rules, actions: Mapping[str, Sequence[Action]]) -> None:
        self.seconds, self._rules, self._actions = seconds, rules, actions
        self.days: list[date] = []
        self.set_aside: Counter[str] = Counter()
        self._names: dict[str, _Name] = {}
        self._open_days: list[date] = []
        self._recent_widths: deque[int] = deque(maxlen=5)
        self._bars_due = 0
        self._found: list[Finding] = []

    def add(self, day: DayBars) -> None:
        for entry in day.set_aside:
            self.set_aside[entry.reason] += entry.rows
        if day.symbols:
            self._take(day)

    def findings(self) -> list[Finding]:
        coverage = [
            Finding(self.seconds, "coverage", symbol, str(name.first), str(name.last), name.percent)
            for symbol, name in sorted(self._names.items())
        ]
        return coverage + self._found

    def _find(
        self, kind: Kind, symbol: str, first: object, last: object, value: float, note: str = ""
    ) -> None:
        span = str(first), str(last)
        self._found.append(Finding(self.seconds, kind, symbol, *span, round(value, 2), note))

    def _take(self, day: DayBars) -> None:
        is_open = self._is_open(day)
        has_bar, due = ~np.isnan(day.columns["close"]), self._due(day) & is_open
        if self.days and (absent := list(self._trading_days(self.days[-1], day.day))):
            self._find("missing_days", "", absent[0], absent[-1], len(absent))
        self._find_silences(day, due & ~has_bar.any(axis=1))
        for symbol in day.symbols:
            if symbol not in self._names:
                self._names[symbol] = _Name(day.day, self._bars_due, next_day=len(self._open_days))
        names = [self._names[symbol] for symbol in day.symbols]
        intervals = np.arange(len(has_bar))[:, None]
        latest = np.maximum.accumulate(np.where(has_bar, intervals, -1))
        self._find_jumps(day, names, latest)

        self._bars_due += int(due.sum())
        counts = has_bar[due].sum(axis=0).tolist()
        closes = day.columns["close"][latest[-1], np.arange(len(names))].tolist()
        for at, (symbol, name) in enumerate(zip(day.symbols, names, strict=True)):
            if absent := self._open_days[name.next_day :]:
                self._find("missing_days", symbol, absent[0], absent[-1], len(absent))
            name.last, name.close = day.day, closes[at]
            name.next_day = len(self._open_days) + is_open
            name.last_start = day.start + int(latest[-1, at]) * day.seconds
            name.adjusted_through = day.adjusted_through.get(symbol)
            name.bars += counts[at]
            name.bars_due = self._bars_due - name.bars_due_before
        self.days.append(day.day)
        if is_open:
            self._open_days.append(day.day)

    def _is_open(self, day: DayBars) -> bool:
        """Beyond the calendar, a day with few of the usual names is another market's."""
        self._recent_widths.append(len(day.symbols))
        if self._rules.knows(day.day):
            return self._rules.is_open(day.day)
        return 2 * len(day.symbols) >= max(self._recent_widths)

    def _trading_days(self, after: date, before: date) -> Iterator[date]:
        between = (after + timedelta(days) for days in range(1, (before - after).days))
        return (day for day in between if self._rules.knows(day) and self._rules.is_open(day))

    def _due(self, day: DayBars) -> Flags:
        """Say which intervals every stock trades in."""
        if day.seconds == DAILY:
            return np.ones(1, bool)
        rules = self._rules
        session = (rules.knows(day.day) and rules.session(day.day)) or usual_session(day.day)
        starts = day.start + np.arange(len(day.columns["close"])) * day.seconds
        spans = [(starts >= opens) & (starts < closes) for opens, closes in session.spans]
        return np.asarray(np.any(spans, axis=0) & (starts < session.derivative_stocks_close))

    def _find_silences(self, day: DayBars, silent: Flags) -> None:
        edges = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2)
        for start, end in (day.start + edges * day.seconds).tolist():
            if end - start >= SHORTEST_SILENCE_SECONDS:
                span = self._spell(start), self._spell(end - day.seconds)
                self._find("missing_minutes", "", *span, (end - start) / 60)

    def _find_jumps(self, day: DayBars, names: list[_Name], latest: Ints) -> None:
        """Compare each bar's high and low with the name's last close, given each's latest bar."""
        columns = day.columns
        previous = np.vstack([np.full(len(names), -1), latest[:-1]])
        overnight = previous < 0
        before = np.take_along_axis(columns["close"], previous, axis=0)
        recent = [n.close if (day.day - n.last).days <= STALE_CLOSE_DAYS else np.nan for n in names]
        before = np.where(overnight, recent, before)
        up, down = columns["high"] / before - 1, columns["low"] / before - 1
        moves = np.where(up > -down, up, down)
        jumped = np.abs(moves) > np.where(overnight, OVERNIGHT_JUMP, INTRADAY_JUMP)
        on_ex_date = [bool(self._actions_since(s, day.day)) for s in day.symbols]
        for row, at in np.argwhere(jumped | (overnight & on_ex_date & ~np.isnan(moves))).tolist():
            symbol, name, move = day.symbols[at], names[at], moves.item(row, at)
            if "VIX" in symbol:
                continue
            since = day.start + previous.item(row, at) * day.seconds
            note = "" if jumped[row, at] else None
            if overnight[row, at]:
                since, note = name.last_start, self._explain(symbol, day, move, jumped[row, at])
            if note is not None:
                span = self._spell(since), self._spell(day.start + row * day.seconds)
                self._find(
                    "jump" if jumped[row, at] else "no_jump", symbol, *span, 100 * move, note
                )

    def _actions_since(self, symbol: str, day: date) -> list[Action]:
        last = self._names[symbol].last
        return [action for action in self._actions.get(symbol, ()) if last < action.ex_date <= day]

    def _explain(self, symbol: str, day: DayBars, move: float, jumped: bool) -> str | None:
        """Say what is known of an overnight move, or None if it is as it should be."""
        actions, through = (
            self._actions_since(symbol, day.day),
            self._names[symbol].adjusted_through,
        )
        if not actions:
            same = through == day.adjusted_through.get(symbol)
            return "" if same else "the two days are adjusted differently"
        named = " and ".join(f"{action.kind} on {action.ex_date}" for action in actions)
        known = all(action.ratio for action in actions)
        ratio = prod(float(action.ratio or 1) for action in actions)
        marked = through is not None and through >= actions[-1].ex_date
        if not jumped:
            visible = abs(log(ratio)) > log(SMALLEST_VISIBLE_RATIO)
            return (
                f"no sign of the {named}: are these --adjusted?" if visible and not marked else None
            )
        if known and abs((1 + move) * ratio - 1) > OVERNIGHT_JUMP:
            return f"does not fit the {named}"
        return f"{named}, in prices marked as adjusted" if marked else f"{EXPLAINED} the {named}"

    def _spell(self, start: int) -> str:
        return (day_of(start) if self.seconds == DAILY else local(start)).isoformat()
