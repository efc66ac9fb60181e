"""The clocks that a runner can follow: the bars' own times, or the wall's."""

import math
import time
from collections.abc import Callable
from datetime import date, timedelta
from typing import Protocol

from msgspec.structs import replace

from ..core.engine import Engine
from ..core.events import Job
from ..core.market.bars import Bars
from ..core.rules.market import Session
from ..core.times import FULL_SESSION_SECONDS, day_of

OPEN_EARLY_SECONDS = 900
WAKE_EARLY_SECONDS = 0.05  # so that a job fires within the allowance, not just after it
BACKLOG_PAUSE_SECONDS = 1
LONGEST_CATCH_UP_SECONDS = 120
LONGEST_CLOSE_SECONDS = 60  # for all daily forecasts together; the watchdog waits 90


class Clock(Protocol):
    def now(self, engine: Engine) -> float: ...

    def saw(self, bars: Bars) -> None: ...

    def day_to_open(self, engine: Engine, time: int) -> date | None:
        """Return the trading day to open next, if one has begun by `time`."""

    def stamp(self, job: Job, engine: Engine) -> Job:
        """Add to a job when it really fired, and whether that was too late."""

    def forecast_seconds(self, due: int, engine: Engine) -> float | None:
        """Return how long a forecast may still take. With None, everything waits for it."""

    def next_wake(self, engine: Engine) -> tuple[int, float] | None:
        """Return the next time at which work is due, and the seconds left to wait for bars."""


class DataClock:
    """Nothing is ever late, and a day with no bars does not exist."""

    def now(self, engine: Engine) -> float:
        return engine.time

    def saw(self, bars: Bars) -> None:
        pass

    def day_to_open(self, engine: Engine, time: int) -> date | None:
        day, last_day = day_of(time), engine.last_day
        return day if (not last_day or day > last_day) and engine.rules.is_open(day) else None

    def stamp(self, job: Job, engine: Engine) -> Job:
        return job

    def forecast_seconds(self, due: int, engine: Engine) -> None:
        return None

    def next_wake(self, engine: Engine) -> None:
        return None


class WallClock:
    def __init__(
        self, lateness_seconds: float, forecast_seconds: float, now: Callable[[], float] = time.time
    ) -> None:
        self._lateness_seconds = lateness_seconds
        self._forecast_seconds = forecast_seconds
        self._now = now
        self._started = now()
        # Bars that queued while the daemon was down may hold fills. Jobs wait until they are in.
        self._catching_up_since = self._started
        self._catching_up_until = self._started + lateness_seconds
        self._closing: dict[int, float] = {}
        """When the first daily forecast began, by the close that it follows."""

    def now(self, engine: Engine) -> float:
        return self._now()

    def saw(self, bars: Bars) -> None:
        now = self._now()
        if bars.seconds >= FULL_SESSION_SECONDS:  # daily bars come late, and maybe a name at a time
            self._catching_up_until = now + self._lateness_seconds
        elif now - bars.end > bars.seconds:
            if now > self._catching_up_until:
                self._catching_up_since = now
            longest = self._catching_up_since + LONGEST_CATCH_UP_SECONDS
            self._catching_up_until = min(now + BACKLOG_PAUSE_SECONDS, longest)
        else:
            self._catching_up_until = 0

    def day_to_open(self, engine: Engine, time: int) -> date | None:
        session = self._next_session(engine)
        return session.day if session and time >= session.open - OPEN_EARLY_SECONDS else None

    def stamp(self, job: Job, engine: Engine) -> Job:
        now = self._now()
        return replace(job, fired_at=now, late=now > self._last_chance(job.due, engine))

    def forecast_seconds(self, due: int, engine: Engine) -> float:
        now, deadline = self._now(), self._last_chance(due, engine)
        if _follows_the_close(due, engine):
            self._closing = {due: self._closing.get(due, now)}
            deadline = min(deadline, self._closing[due] + LONGEST_CLOSE_SECONDS)
        return min(self._forecast_seconds, deadline - now)

    def next_wake(self, engine: Engine) -> tuple[int, float] | None:
        if job := engine.next_job:
            due = job.due
            wake = _bar_end(due, engine) + self._allowance(engine) - WAKE_EARLY_SECONDS
            if _follows_the_close(due, engine) and not engine.tape:
                wake = self._next_open(engine) - OPEN_EARLY_SECONDS  # daily bars may yet come
        elif session := self._next_session(engine):
            wake = due = session.open - OPEN_EARLY_SECONDS
            return due, wake - self._now()
        else:
            return None
        return due, max(wake, self._catching_up_until) - self._now()

    def _allowance(self, engine: Engine) -> float:
        return min(self._lateness_seconds, _bar_seconds(engine) / 2)

    def _last_chance(self, due: int, engine: Engine) -> float:
        """An order fills at its bar's open, so it must be out before that bar has ended.

        A daily book's orders are for the opening price, so they must be out before the open.
        """
        if _follows_the_close(due, engine):
            return self._next_open(engine)
        budget = min(self._lateness_seconds + self._forecast_seconds, _bar_seconds(engine) * 0.9)
        return _bar_end(due, engine) + budget

    def _next_open(self, engine: Engine) -> float:
        session = self._next_session(engine)
        return session.open if session else self._now() + OPEN_EARLY_SECONDS

    def _next_session(self, engine: Engine) -> Session | None:
        last_day = engine.last_day
        day = last_day + timedelta(days=1) if last_day else day_of(self._started)
        while engine.rules.knows(day):
            session = engine.rules.session(day)
            if session and (last_day or session.close > self._started):
                return session
            day += timedelta(days=1)
        return None


def _follows_the_close(due: int, engine: Engine) -> bool:
    return bool(engine.session and due >= engine.session.close and engine.decides_after_close)


def _bar_seconds(engine: Engine) -> float:
    return engine.tape.seconds if engine.tape else math.inf


def _bar_end(time: int, engine: Engine) -> int:
    """A job due inside a bar waits for that bar, as it does in a replay."""
    if not (tape := engine.tape):
        return time
    return tape.session.open + tape.row_at_or_after(time) * tape.seconds
