"""What is checked every few moments: the feed, the clock, positions, the disk and the calendar."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.rules.market import Rules
from ...core.times import day_of, local
from ..alerts.alerter import Alerter
from ..feeds.intake import Intake
from ..feeds.settings import LONGEST_BAR_SECONDS, FeedTiming

CALENDAR_WARNING_DAYS = 30
CLOCK_JUMP_SECONDS = 2
LATE_BARS = 3
STUCK_SECONDS = 600
DAILY_BARS_LATE_HOURS = 5


def disk_problem(folder: Path, min_free_megabytes: int) -> str | None:
    if (free := shutil.disk_usage(folder).free // 1_000_000) >= min_free_megabytes:
        return None
    return (
        f"Only {free:,} MB is free for the journal, and trading stops if it cannot be written. "
        "Free some space, or lower live.retention_days."
    )


def calendar_problem(rules: Rules, now: float) -> str | None:
    if (rules.last_day - day_of(now)).days > CALENDAR_WARNING_DAYS:
        return None
    return (
        f"The trading calendar ends on {rules.last_day}, and no later day is traded. Upgrade "
        "costwall, or add the next year's holidays to the rules file."
    )


class WallHealth:
    """The checks that mean something only on the wall clock."""

    def __init__(
        self,
        intake: Intake,
        alerter: Alerter,
        timing: FeedTiming,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.stale = False
        self._intake, self._alerter, self._timing = intake, alerter, timing
        self._engine, self._now, self._monotonic = intake.engine, intake.now, monotonic
        self._started = self._last_reconnect = self._now()
        self._offset = self._now() - monotonic()
        self._late_since: float | None = None

    def check(self) -> None:
        self._check_clock()
        if self._expects_intraday_bars():
            self._check_delay()
            self._check_silence()
            self._check_positions()
        self._check_daily_bars()
        self._alerter.set("calendar", calendar_problem(self._engine.rules, self._now()))

    def _expects_intraday_bars(self) -> bool:
        """Daily books can do with either kind of feed, so with only those, the bars tell."""
        engine, tape = self._engine, self._engine.tape
        were_intraday = any(np.any(day.sums.get("returns", 0)) for day in engine.history[-1:])
        expects = bool(engine.setup.intraday_books) or (
            not tape.is_daily if tape else were_intraday
        )
        self.stale &= expects
        return expects

    def _check_daily_bars(self) -> None:
        """A day stays open for its daily bars until the next one is about to begin."""
        session, problem = self._engine.session, None
        if session and self._now() >= session.close + DAILY_BARS_LATE_HOURS * 3600:
            problem = (
                f"No bar of {session.day} has come, {DAILY_BARS_LATE_HOURS} hours after the close. "
                "Unless it comes before the next open, daily books keep what they hold."
            )
        self._alerter.set("no_daily_bars", None if self._engine.tape else problem)

    def _check_silence(self) -> None:
        now, intake, rules = self._now(), self._intake, self._engine.rules
        bar_seconds = intake.bar_seconds or LONGEST_BAR_SECONDS
        limit = self._timing.stale_seconds or bar_seconds + 60
        silent_seconds = now - max(intake.last_bar_end or 0, self._started)
        session = rules.session(day_of(now)) if rules.knows(day_of(now)) else None
        expected = session and any(
            opens + limit <= now < min(closes, session.derivative_stocks_close)
            for opens, closes in session.spans
        )
        self.stale = bool(expected) and silent_seconds >= limit
        if self.stale:
            self._alerter.begin(
                "stale_feed",
                f"No bar has come for {limit:,.0f} s while the market is open. Entries are stopped "
                "and the feed is reconnecting; exits will fill at the first price that comes.",
            )
            if now - self._last_reconnect >= limit:
                self._last_reconnect = now
                intake.reconnect()
        elif now - (intake.last_bar_end or 0) < limit:
            self._alerter.end("stale_feed")

    def _check_clock(self) -> None:
        now = self._now()
        offset, self._offset = self._offset, now - self._monotonic()
        if abs(jump := self._offset - offset) > CLOCK_JUMP_SECONDS:
            message = f"This host's clock jumped by {jump:+,.0f} s. Check its time service."
            self._alerter.happened("clock", message)
        if (last_day := self._engine.last_day) and last_day > day_of(now):
            message = (
                f"This host's date is before {last_day}, which the journal has already opened."
            )
            self._alerter.happened("clock", message)

    def _check_delay(self) -> None:
        intake = self._intake
        if not (intake.last_arrival and intake.last_bar_end and intake.bar_seconds):
            return
        # A backlog is late too, but it arrives at once; a wrong clock stays wrong.
        delay = intake.last_arrival - intake.last_bar_end
        if delay <= self._timing.lateness_seconds:
            self._late_since = None
            self._alerter.end("late_feed")
        elif self._late_since is None:
            self._late_since = intake.last_arrival
        elif intake.last_arrival - self._late_since >= LATE_BARS * intake.bar_seconds:
            self._alerter.begin(
                "late_feed",
                f"Bars arrive {delay:,.0f} s after they end, which is too late for a decision. "
                "Either this host's clock is ahead or the feed is slow: fix it, or raise "
                "feed.lateness_seconds.",
            )

    def _check_positions(self) -> None:
        held = set()
        for position in self._engine.open_positions():
            name, symbol, since = position.book, position.symbol, position.exiting_since
            held.add((name, symbol))
            if since and self._now() - since >= STUCK_SECONDS:
                message = (
                    f"Book {name} has tried to exit {abs(position.held)} shares of {symbol} since "
                    f"{local(since):%H:%M} ({position.obstacle.replace('_', ' ')})."
                )
                self._alerter.begin("stuck_position", message, name, symbol)
        for fault in self._alerter.faults.values():
            if fault.kind == "stuck_position" and (fault.book, fault.subject) not in held:
                self._alerter.end(fault.kind, fault.book, fault.subject)
