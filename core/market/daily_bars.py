"""A daily bar enters the engine as one interval, as long as its session.

Files and messages mark it by a length of a whole day. Once it is fitted, the tape, the runner and
the fills treat it as they do any bar.
"""

from datetime import date, timedelta

import numpy as np
from msgspec.structs import replace

from ..rules.market import Rules
from ..times import SECONDS_PER_DAY, day_of
from .bars import Bars, DayBars


def is_daily(bars: Bars | DayBars) -> bool:
    return bars.seconds == SECONDS_PER_DAY


def fitted(bars: Bars, rules: Rules) -> Bars | None:
    """Return daily bars on their day's session, or None if the calendar has none."""
    if not (session := rules.session(day_of(bars.start))):
        return None
    return replace(bars, start=session.open, seconds=session.close - session.open)


def read_since(day: date, rows: int) -> date:
    """Return a date well over `rows` trading days before `day`, whatever the holidays were."""
    return day - timedelta(days=2 * rows + 10)


def shows_trading(day: DayBars) -> bool:
    """Say whether any bar has volume or a range. A foreign close alone makes no trading day."""
    columns = day.columns
    return bool(np.any((columns["volume"] > 0) | (columns["high"] > columns["low"])))
