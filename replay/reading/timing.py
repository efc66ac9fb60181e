"""What a sample of a file's times says about its bars: their length, and which end is stamped."""

from collections.abc import Callable
from datetime import date, time
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ...core.market.bars import Flags, Ints
from ...core.rules.market import Rules, Session
from ...core.times import FULL_SESSION_SECONDS, IST_OFFSET_SECONDS, SECONDS_PER_DAY, instant, local
from .continuity import misplaced_day
from .files import Unreadable
from .options import INDIA, Stamp
from .rows import date_of, day_numbers

Hours = Callable[[int], tuple[int, int]]

BAR_MINUTES = (240, 120, 75, 60, 45, 30, 25, 20, 15, 10, 5, 4, 3, 2, 1)
BAR_LENGTHS = (*(minutes * 60 for minutes in BAR_MINUTES), 30, 20, 15, 10, 5, 3, 2, 1)
PRE_OPEN_SECONDS = 900
POST_CLOSE_SECONDS = 1800
TIMES_TO_BE_SURE = 20
BARS_TO_OUTVOTE = 5
GAPS_TO_BE_STEADY = 4
JITTER_SECONDS = 3
LAST_MINUTE = SECONDS_PER_DAY - 60
MOST = 0.8
NEARLY_ALL = 0.98
_ZONE_REMEDY = {
    False: "Name their zone, as in --timezone UTC.",
    True: "They give a zone or count from the epoch, so no flag moves them. If India's clock was "
    "saved as UTC, as pandas' to_json does, save them as text with no zone.",
}


def usual_session(day: date) -> Session:
    opens = instant(day, time(9, 15))
    closes = opens + FULL_SESSION_SECONDS
    return Session(day, ((opens, closes),), closes)


def trading_hours(rules: Rules) -> Hours:
    """Give a day number's open and close: the usual ones where the calendar has none."""

    @cache
    def hours(day_number: int) -> tuple[int, int]:
        day = date_of(day_number)
        session = (rules.knows(day) and rules.session(day)) or usual_session(day)
        return session.open, session.close

    return hours


class Gap(NamedTuple):
    seconds: int
    times: int
    share: float


class Timing:
    """The different times in a sample, each with its count of rows and its day's hours."""

    def __init__(self, times: Ints, hours: Hours, rows: Ints | None = None) -> None:
        if rows is not None:
            times, places = np.unique(times, return_inverse=True)
            self.rows = np.bincount(places, rows).astype(np.int64)
        elif (times[1:] > times[:-1]).all():
            self.rows = np.ones(len(times), np.int64)
        else:
            times, self.rows = np.unique(times, return_counts=True)
        self._written, self._hours = times, hours
        # Some vendors stamp a bar with its last second: 09:15:59.
        self.last_second = bool(self.rows[times % 30 == 29].sum() > MOST * self.rows.sum())
        self.times = times + self.last_second
        days = day_numbers(self.times)
        new_day = np.diff(days, prepend=-1) > 0
        self.days, self.day = days[new_day], new_day.cumsum() - 1
        opens, closes = np.array([hours(day) for day in self.days.tolist()]).T
        self.since_open = self.times - opens[self.day]
        self.until_close = closes[self.day] - self.times

    def pooled(self, other: Timing) -> Timing:
        times = np.append(self._written, other._written)
        return Timing(times, self._hours, np.append(self.rows, other.rows))

    @property
    def in_hours(self) -> bool:
        return bool(((self.since_open >= 0) & (self.until_close >= 0)).all())

    @property
    def one_a_day(self) -> bool:
        return len(self.times) == len(self.days)

    @property
    def clocks(self) -> Ints:
        """Seconds since midnight in India."""
        return (self.times + IST_OFFSET_SECONDS) % SECONDS_PER_DAY

    @property
    def at_midnight(self) -> bool:
        return not self.clocks.any()

    @property
    def at_one_clock(self) -> bool:
        """Say whether nearly all days have their one time at one hour, summer time apart."""
        if not self.one_a_day:
            return False
        from_usual = np.abs(self.clocks - np.sort(self.clocks)[len(self.days) // 2])
        return bool(np.isin(from_usual, (0, 3600)).mean() > MOST)

    @cached_property
    def usual_gap(self) -> Gap:
        """The commonest step from a time to the next that day, apart from a short last bar."""
        within_a_day = (self.day[1:] == self.day[:-1]) & (self.until_close[1:] != 0)
        gaps = (self.times[1:] - self.times[:-1])[within_a_day]
        counts = np.bincount(gaps, minlength=1)
        seconds = int(counts.argmax())
        return Gap(seconds, int(counts[seconds]), counts[seconds] / max(len(gaps), 1))

    @property
    def steady_gap(self) -> int | None:
        """The gap that nearly all times keep, if they are too many to do so by chance."""
        gap = self.usual_gap
        return gap.seconds if gap.times >= GAPS_TO_BE_STEADY and gap.share > MOST else None

    @cached_property
    def sure_length(self) -> int | None:
        return self.length(sure=True)

    def fits(self, seconds: int) -> bool:
        inside = (self.since_open >= 0) & (self.until_close > 0)
        off_grid = self.rows[inside & (self.since_open % seconds != 0)].sum()
        return bool(off_grid <= (1 - MOST) * self.rows.sum()) and self.steady_gap in (None, seconds)

    def check_daily(self, is_india: bool, is_zoned: bool, zone_is_given: bool) -> None:
        """India's midnight falls on the day before in every zone to the west: 18:30 in UTC."""
        gaps = np.diff(self.days)
        if len(gaps) > 5 and np.median(gaps) >= 7 and gaps.min() > 3:
            raise Unreadable("its bars are weekly or longer. Export daily or intraday bars.")
        odd = (self.until_close < -POST_CLOSE_SECONDS) & (self.clocks < LAST_MINUTE)
        if not (is_zoned or zone_is_given):
            odd |= (self.since_open > 60) & (self.until_close > 60)
        # A rare odd stamp is an evening session, or the time of the download.
        if not is_india and (odd.all() or (odd.sum() > 1 and odd.mean() > 1 - NEARLY_ALL)):
            stamp = local(int(self.times[odd][0]))
            raise Unreadable(
                f"its daily bars are stamped at an hour such as {stamp:%Y-%m-%d %H:%M} in India, "
                "which suggests another zone, and so perhaps another date. "
                f"{_ZONE_REMEDY[is_zoned]} If those dates are right, pass --timezone {INDIA[0]}."
            )
        fridays, sundays = (np.count_nonzero(self.days % 7 == day) for day in (1, 3))
        if not is_india and sundays > 2 * fridays + 1:
            raise Unreadable(
                "it has Sundays in place of Fridays, as when India's midnights are cut to dates in "
                f"UTC. Add a day to each. If those dates are right, pass --timezone {INDIA[0]}."
            )

    def check_dates(self) -> None:
        if day := misplaced_day(self.days):
            raise Unreadable(
                f"its dates up to the 12th, such as {date_of(day)}, fall on weekends or far from "
                "the others, and fit with day and month swapped, as Excel and pandas can leave "
                "them. Read the file that it was made from. If they are right, pass --date-order "
                "with the order that they are written in."
            )

    def check_hours(self, is_india: bool, is_zoned: bool) -> None:
        """Refuse times that mostly miss the session, or overrun one end and miss the other."""
        far = (self.since_open < -PRE_OPEN_SECONDS) | (self.until_close < -POST_CLOSE_SECONDS)
        if not far.any():
            return
        hours = self.clocks // 3600
        if hours.max() == 12 and set(hours[far].tolist()) <= {1, 2, 3}:
            raise Unreadable(
                "its times after 12:59 start again at 01:00, as a clock with no AM or PM does. "
                "Save it with a 24-hour clock."
            )
        opening, closing = (
            np.bincount(self.day, np.abs(edge) <= PRE_OPEN_SECONDS) > 0
            for edge in (self.since_open, self.until_close)
        )
        strays_allowed = 0 if self.steady_gap else 1
        shifted = (np.bincount(self.day, far) > strays_allowed) & ~(opening & closing)
        is_missed = self.rows[far].sum() > self.rows.sum() / 2
        if is_missed or (shifted.mean() > 0.5 and not is_india):
            day = shifted.argmax()
            clocks = [local(at).time() for at in self.times[self.day == day][[0, -1]].tolist()]
            raise Unreadable(
                f"its times, {clocks[0]:%H:%M} to {clocks[1]:%H:%M} in India on "
                f"{date_of(int(self.days[day]))}, miss the trading day. {_ZONE_REMEDY[is_zoned]}"
                + ("" if is_missed else f" If they are right, pass --timezone {INDIA[0]}.")
            )

    def check_grid(self, given_seconds: int | None) -> None:
        """Refuse evenly spaced bars that are not counted from the open, but from the hour, say."""
        if not (gap := self.steady_gap) or given_seconds not in (None, gap):
            return
        past = self.since_open % gap
        if past.any() and np.mean((past > 0) & (past % 30 == 0)) > MOST:
            stamp = local(int(self.times[past > 0][0]))
            raise Unreadable(
                f"its {gap}-second bars are stamped at times such as {stamp:%H:%M}, so they are "
                "not counted from the open, and one would straddle it. Export bars that start at "
                "09:15, as 1, 5 and 15-minute ones do. If its times are not India's, pass "
                "--timezone. If they are a thin name's rare one-minute bars, pass --bar-seconds 60."
            )

    def length(self, sure: bool) -> int | None:
        """Return the longest grid from the open that the bars fit, strays apart.

        A thinly traded name's few bars can fit a long grid by chance, which `sure` rules out.
        """
        if self.at_one_clock:
            return None
        inside = (self.since_open >= 0) & (self.until_close >= 0)
        if np.count_nonzero(inside) < (TIMES_TO_BE_SURE if sure else 2):
            return None
        rows, times = self.rows[inside], self.times[inside]
        # The day's last bar may be cut short by the close.
        since_open = np.where(self.until_close == 0, 0, self.since_open)[inside]
        counts, total = np.bincount(since_open, rows), rows.sum()
        for seconds in BAR_LENGTHS:
            if (share := counts[::seconds].sum() / total) <= MOST:
                continue
            fitting = times[since_open % seconds == 0]
            if share < 1 and len(fitting) < BARS_TO_OUTVOTE * len(self.days):
                continue  # among a few bars a day, one off the grid is no stray
            if seconds <= JITTER_SECONDS and len(times) >= TIMES_TO_BE_SURE:
                _refuse_jitter(since_open, rows)
            gaps = np.diff(fitting)
            adjacent = gaps[gaps < FULL_SESSION_SECONDS] == seconds
            if share >= NEARLY_ALL:
                # Scattered minutes are a thin name's. Any other length needs more than one gap.
                enough = adjacent.sum() > 1 or (seconds == 60 and (adjacent.any() or not sure))
                usual = self.usual_gap
                is_stray = usual.seconds > seconds and usual.times > 1 and usual.share > 0.5
                return seconds if enough and not is_stray else None
            if adjacent.sum() > MOST * len(adjacent):
                return seconds
        return None

    def stamp(self, seconds: int, *, sure: bool) -> Stamp | None:
        """Let each day vote by its edges: 09:15 or 15:29 for starts, 09:16 and 15:30 for ends.

        A thin name's ends can stop at 15:29 by chance, which `sure` rules out.
        """
        at_open, at_close = self._days_with(self.since_open), self._days_with(self.until_close)
        second = self._days_with(self.since_open - seconds)
        before_close = self._days_with((self.until_close - 1) // seconds)
        starts = np.count_nonzero(at_open if sure else at_open | before_close & ~at_close & ~second)
        ends = np.count_nonzero(~at_open & second & at_close)
        if max(starts, ends) <= MOST * (starts + ends):
            return None
        return "start" if starts > ends else "end"

    @property
    def has_both_edges(self) -> bool:
        """Some vendors stamp starts, and add a row for the close."""
        return bool((self._days_with(self.since_open) & self._days_with(self.until_close)).any())

    def _days_with(self, zero: Ints) -> Flags:
        return np.bincount(self.day[zero == 0], minlength=len(self.days)) > 0


def _refuse_jitter(since_open: Ints, rows: Ints) -> None:
    near = (since_open + JITTER_SECONDS) % 30 <= 2 * JITTER_SECONDS
    if rows[near].sum() >= NEARLY_ALL * rows.sum():
        raise Unreadable(
            "many of its times are a moment off the minute or half minute, as arrival times are. "
            "Round each to its bar's start or end."
        )
