"""A broker's history, checked and screened, for `data fetch` and for the filling of an outage."""

from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.market.bars import (
    REQUIRED_COLUMNS,
    Flags,
    Ints,
    SetAside,
    describe_rows,
    find_impossible,
)
from ...core.rules.market import Rules, Session
from ...core.times import IST_OFFSET_SECONDS
from ...replay.reading.continuity import RISES_TO_BE_SURE, on_weekend, rises_as_total
from ...replay.reading.rows import DAILY, EPOCH, Rows, date_of, day_numbers, long_rows, midnights
from ...replay.reading.screen import screen_any_day
from ...replay.reading.symbols import is_index
from ...replay.reading.timing import (
    NEARLY_ALL,
    TIMES_TO_BE_SURE,
    Timing,
    trading_hours,
    usual_session,
)
from .candles import Archive, Candles, NoSuchLength
from .intake import FeedDown
from .link import Refused

MINUTE = 60
AUCTION_SECONDS = 1800  # some brokers add bars for the auctions before and after the session
STRAY_SHARE = 0.1
# How late a server in another time zone can stamp its bars. UTC is the likeliest, and wins a tie.
ZONE_ERRORS_SECONDS = (IST_OFFSET_SECONDS, *range(-9 * 3600, 18 * 3600, 1800))
ZONE_ADVICE = "Set the server's time zone to India's (TZ=Asia/Kolkata), and restart it"


class Screened(NamedTuple):
    candles: Candles
    """A daily bar starts at midnight."""
    set_aside: list[SetAside]


class History:
    def __init__(self, archive: Archive, rules: Rules, seconds: int) -> None:
        self._archive, self._rules, self._seconds = archive, rules, seconds
        self._asked_seconds, self._hours = seconds, trading_hours(rules)

    async def bars(self, symbol: str, first: date, last: date, now: float) -> Screened:
        """Raise `Refused`, `FeedDown` or `LoginNeeded` if there is no answer to be trusted."""
        candles = await self._ask(symbol, first, last)
        days = day_numbers(candles.starts)
        if self._seconds == DAILY:
            self._check_daily(days)
        asked = (days >= (first - EPOCH).days) & (days <= (last - EPOCH).days)
        unasked = int((~asked).sum())
        set_aside = [SetAside("outside_dates", symbol, rows=unasked)] if unasked else []
        candles, days = candles.take(asked), days[asked]
        if not len(days):
            return Screened(candles, set_aside)
        _check_has_volume(symbol, candles)
        if self._seconds == DAILY:  # brokers stamp a day at midnight here, or in Greenwich
            return _possible(symbol, candles._replace(starts=midnights(days)), set_aside)
        dates = (first + timedelta(days=count) for count in range((last - first).days + 1))
        sessions = [session_on(self._rules, day) or usual_session(day) for day in dates]
        _check_hours(candles.starts, sessions, now)
        # A thin share's morning, stamped late, passes for its afternoon. A busy name can tell.
        opens = np.array([session.open for session in sessions])[days - (first - EPOCH).days]
        may_be_late = (candles.starts >= opens + IST_OFFSET_SECONDS).all()
        if may_be_late and (busy := self._archive.clock_symbol) and busy != symbol:
            with suppress(Refused):
                await self.bars(busy, first, last, now)
        self._check_intraday(candles, days)
        parts, misfits = [], []
        for day in np.unique(days).tolist():
            part = candles.take(days == day)
            try:
                parts.append(self._screen_day(symbol, date_of(day), part, set_aside))
            except InputError:  # one odd day must not cost the others
                misfits.append(date_of(day))
                set_aside.append(SetAside("other_length", symbol, rows=len(part.starts)))
        if len(misfits) >= len(parts):
            raise Refused(
                f"its bars of {misfits[0]} are not one set of {self._asked_seconds}-second bars "
                "from the open"
            )
        columns = {c: np.concatenate([part.columns[c] for part in parts]) for c in REQUIRED_COLUMNS}
        return Screened(Candles(np.concatenate([p.starts for p in parts]), columns), set_aside)

    async def _ask(self, symbol: str, first: date, last: date) -> Candles:
        try:
            return await self._archive.candles(symbol, self._asked_seconds, first, last)
        except NoSuchLength:
            if self._asked_seconds in (MINUTE, DAILY):  # minutes lack the official close
                raise
        self._asked_seconds = MINUTE
        return await self._ask(symbol, first, last)

    def _check_daily(self, days: Ints) -> None:
        """A midnight that was cut to its date in another zone moves every bar by a day."""

        def strays(days: Ints) -> int:
            weekends = days[on_weekend(days)].tolist()
            return sum(not session_on(self._rules, date_of(day)) for day in weekends)

        if len(days) > 2 * len(dates := np.unique(days)):
            raise Refused("it sent several bars a day where daily ones were asked for")
        if (count := strays(dates)) <= STRAY_SHARE * len(dates):
            return
        for error, word in ((-1, "early"), (1, "late")):
            if strays(dates - error) <= STRAY_SHARE * count:
                raise FeedDown(
                    f"its daily bars fall on weekends, dated a day {word}, so none was used. "
                    f"{ZONE_ADVICE}"
                )

    def _check_intraday(self, candles: Candles, days: Ints) -> None:
        timing, seconds = Timing(candles.starts, self._hours), self._asked_seconds
        # Starts look like ends where the first bar is missed and the close has a row of its own.
        # That can happen to a thin name, or on one day.
        is_busy = timing.steady_gap == seconds and timing.usual_gap.share >= NEARLY_ALL
        if is_busy and len(timing.days) > 1 and timing.stamp(seconds, sure=True) == "end":
            raise Refused("its bars are stamped with their ends, and not their starts")
        volumes, follows = candles.columns["volume"], days[1:] == days[:-1]
        levels, steps = volumes[:-1][follows], np.diff(volumes)[follows]
        if rises_as_total(levels, steps, seconds) >= RISES_TO_BE_SURE:
            raise Refused("its volume only rises through the day, like a running total")

    def _screen_day(
        self, symbol: str, day: date, candles: Candles, set_aside: list[SetAside]
    ) -> Candles:
        names = np.zeros(len(candles.starts), np.int32)
        rows = Rows("its reply", self._asked_seconds, [symbol], names, *candles)
        bars = screen_any_day(day, self._rules, rows)
        set_aside += bars.set_aside
        rows = long_rows(bars)
        candles = Candles(rows.times, rows.columns)
        if self._asked_seconds == self._seconds or not len(rows):
            return candles
        return _lengthened(candles, self._seconds, bars.start)


def session_on(rules: Rules, day: date) -> Session | None:
    """Beyond the calendar, any weekday may have been a trading day."""
    if rules.knows(day):
        return rules.session(day)
    return usual_session(day) if day.weekday() < 5 else None


def _possible(symbol: str, candles: Candles, set_aside: list[SetAside]) -> Screened:
    kept = np.ones(len(candles.starts), bool)
    for reason, rows in find_impossible(candles.columns).items():
        set_aside += describe_rows(reason, [symbol], np.zeros_like(rows), candles.starts[rows])
        kept[rows] = False
    return Screened(candles.take(kept), set_aside)


def _check_has_volume(symbol: str, candles: Candles) -> None:
    columns = candles.columns
    if columns["volume"].any() or is_index(symbol) or "_INDEX:" in symbol:
        return
    if np.count_nonzero(columns["high"] > columns["low"]) >= TIMES_TO_BE_SURE:
        raise Refused("its prices move, but no bar has any volume")


def _check_hours(starts: Ints, sessions: list[Session], now: float) -> None:
    """Refuse the whole of a reply on another clock: the part inside the session is wrong too."""
    opens = np.array([session.open for session in sessions])
    closes = np.minimum([session.close for session in sessions], now)

    def outside(late_seconds: int, margin_seconds: int) -> Flags:
        times = starts - late_seconds
        day = np.searchsorted(opens - margin_seconds, times, "right") - 1
        flags: Flags = (day < 0) | (times >= closes[day] + margin_seconds)
        return flags

    if (share := outside(0, AUCTION_SECONDS).mean()) <= STRAY_SHARE:
        return
    late_seconds = min(ZONE_ERRORS_SECONDS, key=lambda error: outside(error, 0).sum())
    if not outside(late_seconds, AUCTION_SECONDS).any():
        raise FeedDown(
            f"its bars lie outside the session, stamped {abs(late_seconds) / 3600:g} hours "
            f"{'late' if late_seconds > 0 else 'early'}, so none was used. {ZONE_ADVICE}"
        )
    if share > 0.5:
        raise FeedDown(
            f"{share:.0%} of its bars lie outside the session, so none was used. Check the "
            "server's clock and time zone, and that its broker has bars of this length"
        )


def _lengthened(minutes: Candles, seconds: int, opens: int) -> Candles:
    """Join one day's minutes into longer bars, on the grid that starts at the open."""
    starts, firsts = np.unique(
        minutes.starts - (minutes.starts - opens) % seconds, return_index=True
    )
    lasts = np.append(firsts[1:], len(minutes.starts)) - 1
    columns = {
        "open": minutes.columns["open"][firsts],
        "high": np.maximum.reduceat(minutes.columns["high"], firsts),
        "low": np.minimum.reduceat(minutes.columns["low"], firsts),
        "close": minutes.columns["close"][lasts],
        "volume": np.add.reduceat(minutes.columns["volume"], firsts),
    }
    return Candles(starts, columns)
