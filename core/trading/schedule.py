"""When a book decides and exits: APScheduler triggers, cut by the trading calendar."""

from datetime import time
from functools import lru_cache

from apscheduler.triggers.cron import CronTrigger

from ..rules.market import Session
from ..times import IST, day_of, instant, local
from .settings import BookSettings


@lru_cache(maxsize=256)
def _trigger(clock: time, weekdays: str) -> CronTrigger:
    return CronTrigger(
        day_of_week=weekdays,
        hour=clock.hour,
        minute=clock.minute,
        second=clock.second,
        timezone=IST,
    )


@lru_cache(maxsize=256)
def _next_firing(trigger: CronTrigger, earliest: int) -> int:
    return int(trigger.get_next_fire_time(None, local(earliest)).timestamp())


def decision_time(settings: BookSettings, session: Session) -> int | None:
    """Return when the book's trigger fires on the session's day, if it does."""
    trigger = _trigger(settings.decide_at, settings.weekdays)
    due = _next_firing(trigger, instant(session.day, time.min))
    if day_of(due) != session.day:
        return None
    return session.close if settings.decides_after_close else due


def exit_time(settings: BookSettings, session: Session, decided: int, close: int) -> int | None:
    """Return when to exit a stock that stops trading at `close`, if the whole hold can trade."""
    if settings.exit_before_close_minutes is None:
        due = _next_firing(_trigger(settings.exit_at, "*"), decided)
    else:
        due = close - 60 * settings.exit_before_close_minutes
    return due if decided < due < close and session.covers(decided, due) else None
