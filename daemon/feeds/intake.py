"""What every feed hands its bars to. It screens them, and keeps the feed connected."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from datetime import date
from typing import Protocol

import numpy as np
import structlog

from ...core.events import Discard, Event
from ...core.market.bars import MAX_NAMES, Bars, SetAside, describe_rows, find_impossible
from ...core.market.daily_bars import fitted, is_daily
from ...core.market.tape import describe_present
from ...core.rules.market import Session
from ...core.times import day_of, local
from ...runner.loop import Delivery
from ..alerts.alerter import Alerter
from ..backoff import Backoff
from ..live.loop import LiveLoop
from ..tasks import stop
from .settings import FeedTiming

LOGIN_RETRY_SECONDS = 300
BRIEF_OUTAGE_SECONDS = 30

log = structlog.get_logger()


class FeedDown(Exception):
    """The connection failed, and may work again soon. The message holds no secret."""


class LoginNeeded(Exception):
    """The other side refused the credentials. The message says what to do, and holds no secret."""


class CheckWarning(Exception):
    """A check found a fault that need not stop the daemon. The message holds no secret."""


class Feed(Protocol):
    source: str
    """Its name, safe to print."""

    async def run(self, intake: Intake) -> None:
        """Hold one connection for as long as it lasts."""

    async def new_login(self) -> None:
        """Return once there are other credentials to try."""

    async def check(self, today: Session | None = None) -> str:
        """Connect once and record nothing, for `doctor`. Return what was found."""


class Intake:
    def __init__(
        self, runner: LiveLoop, alerter: Alerter, timing: FeedTiming, now: Callable[[], float]
    ) -> None:
        self.engine = runner.engine
        self.alerter = alerter
        self.now = now
        self.connected = self.resting = False
        self.last_bar_end: int | None = None
        self.last_arrival: float | None = None
        self.bar_seconds: int | None = None
        self.tried = asyncio.Event()
        """The first attempt to connect has come to something, good or bad."""
        self.before_first_bars: Callable[[date], Awaitable[None]] | None = None
        self._latest_day: date | None = None
        """The last trading day whose bars were let in, which the engine may not have reached."""
        self._runner = runner
        self._timing = timing
        self._connection: asyncio.Task[None] | None = None
        self._backoff = Backoff(jitter=0.2)
        self._down_since: float | None = now()
        self._first_bar_due = 0.0

    def on_connected(self) -> None:
        self.connected, self._down_since = True, None
        self.alerter.end("feed_down")
        self.alerter.end("login_needed")
        self.tried.set()
        log.info("the feed is connected")

    def on_resting(self) -> None:
        """The feed is not wanted until the next session, so its faults lapse without a word."""
        self.connected, self.resting, self._down_since = False, True, None
        self.tried.set()
        for fault in self.alerter.faults.values():
            if fault.kind in ("feed_down", "login_needed") and fault.over_at is None:
                fault.announce_end, fault.reported = False, fault.count
                self.alerter.end(fault.kind)

    def expect_bar(self, end: int) -> None:
        """Spare the connection until then: a feed of ticks loses a bar each time it starts anew."""
        self._first_bar_due = end + self._timing.lateness_seconds

    def reconnect(self) -> None:
        if self._connection and self.now() > self._first_bar_due:
            self._connection.cancel()

    async def keep_connected(self, feed: Feed) -> None:
        while True:
            try:
                await self._hold_connection(feed)
            except LoginNeeded as refusal:
                self.alerter.begin("login_needed", str(refusal))
                try:
                    async with asyncio.timeout(LOGIN_RETRY_SECONDS):
                        await feed.new_login()
                except TimeoutError:
                    log.info("trying the same login again")
            except FeedDown as failure:
                self._down_since = self._down_since or self.now()
                log.warning("the feed is down", cause=str(failure))
                if self.now() - self._down_since >= BRIEF_OUTAGE_SECONDS:
                    self.alerter.begin("feed_down", f"Cannot reach {feed.source}: {failure}.")
                await asyncio.sleep(self._backoff.next_seconds())

    async def deliver(
        self, events: Iterable[Event], *, whole: bool, acknowledge: Callable[[], None] | None = None
    ) -> None:
        """Hand events to the runner, waiting while it is busy. Bars may be unscreened."""
        screened: list[Event] = []
        for event in events:
            passed: list[Event] = self._screen(event) if isinstance(event, Bars) else [event]
            screened += passed
            self._latest_day = max(self._trading_days(passed), default=self._latest_day)
        self._backoff.reset()
        if self.before_first_bars and (days := self._trading_days(screened)):
            await self.before_first_bars(days[0])
            self.before_first_bars = None
        await self._runner.inbox.put(Delivery(screened, whole, acknowledge=acknowledge))

    async def deliver_history(self, history: Iterable[Bars]) -> None:
        """Hand over old bars of today, each ending by `history_until` for its name.

        Wait until they are on the tape, or the next look for missing bars would fetch them again.
        """
        events = [event for bars in history for event in self._screen(bars, live=False)]
        await self._runner.commit(events, whole=False)

    async def count(self, discards: Iterable[Discard]) -> None:
        """Record what was set aside. Unlike a delivery, this does not show that the feed works."""
        await self._runner.inbox.put(Delivery(discards, whole=False))

    def history_until(self, symbol: str) -> float:
        """Return the time up to which a name's bars can no longer fire a job or touch a trade.

        A trade ignores any bar older than the last that it saw. The answer never moves back.
        """
        engine = self.engine
        limits = [engine.next_job.due - 1 if engine.next_job else 0]
        limits += [int(past.time.timestamp()) for past in engine.awaiting.values()]
        limits += [each.seen_until for each in engine.open_positions() if each.symbol == symbol]
        return min(*limits, self.now())

    def bad_message(self, reason: str, detail: str) -> Discard:
        self.alerter.happened("bad_message", f"A message from the feed was set aside: {detail}.")
        market = self.engine.market
        return Discard(market.session.day if market else day_of(self.now()), (SetAside(reason),))

    async def _hold_connection(self, feed: Feed) -> None:
        self._connection = connection = asyncio.create_task(feed.run(self))
        try:
            await asyncio.wait([connection])
        finally:
            self.connected = False
            self.tried.set()
            await stop([connection])
        if not connection.cancelled():
            connection.result()
        raise FeedDown("the connection ended")

    def _screen(self, bars: Bars, *, live: bool = True) -> list[Event]:
        if is_daily(bars) and self._knows(day := day_of(bars.start)):
            if not (on_session := fitted(bars, self.engine.rules)):
                return [Discard(day, tuple(describe_present("closed_day", bars)))]
            bars = on_session
        if reason := self._refusal(bars):
            return [Discard(day_of(self.now()), tuple(describe_present(reason, bars)))]
        if not (impossible := find_impossible(bars.columns)):
            self._note_arrival(bars, live)
            return [bars]
        set_aside = [
            entry
            for reason, rows in impossible.items()
            for entry in describe_rows(reason, bars.symbols, rows, bars.start)
        ]
        discard = Discard(day_of(bars.start), tuple(set_aside))
        kept = np.delete(np.arange(len(bars.symbols)), np.concatenate([*impossible.values()]))
        if not len(kept):
            return [discard]
        self._note_arrival(bars, live)
        symbols = tuple(bars.symbols[name] for name in kept.tolist())
        columns = {column: values[kept] for column, values in bars.columns.items()}
        return [discard, Bars(bars.start, bars.seconds, symbols, columns)]

    def _refusal(self, bars: Bars) -> str | None:
        early_seconds = bars.end - self.now()
        if self._timing.clock == "wall" and early_seconds > self._timing.lateness_seconds:
            self.alerter.happened(
                "clock",
                f"A bar that ends at {local(bars.end):%Y-%m-%d %H:%M:%S} came {early_seconds:,.0f} "
                "s early and was set aside. Either the feed sends unfinished bars, or this "
                'host\'s clock is behind. For bars that are not live, set clock = "data".',
            )
            return "in_future"
        if not self._knows(day := day_of(bars.start)):
            message = f"Bars for {day} are outside the trading calendar. Add the year to the rules."
            self.alerter.happened("bad_message", message)
            return "outside_calendar"
        reached = max(filter(None, (self.engine.last_day, self._latest_day)), default=None)
        if reached is None and self._timing.clock == "wall":
            reached = day_of(self.now())
        if reached and day < reached:
            self.alerter.happened(
                "past_day",
                f"Bars for {day} were set aside, because the journal has reached {reached}. To "
                'rehearse them, use a new --journal and clock = "data".',
            )
            return "past_day"
        tape = self.engine.tape
        crowded = tape and len(tape.symbols) + len(bars.symbols) > MAX_NAMES
        if tape and crowded and len({*tape.symbols, *bars.symbols}) > MAX_NAMES:
            self.alerter.happened("bad_message", f"The feed has over {MAX_NAMES:,} names today.")
            return "too_many_names"
        return None

    def _trading_days(self, screened: Iterable[Event]) -> list[date]:
        days = (day_of(event.start) for event in screened if isinstance(event, Bars))
        return [day for day in days if self.engine.rules.is_open(day)]

    def _knows(self, day: date) -> bool:
        """A rehearsal of daily books may go back before the calendar, as their replay does."""
        engine = self.engine
        is_rehearsal = self._timing.clock == "data" and not engine.setup.intraday_books
        return engine.rules.knows(day) or (is_rehearsal and engine.rules.is_early(day))

    def _note_arrival(self, bars: Bars, live: bool) -> None:
        if live and bars.end > (self.last_bar_end or 0):
            self.last_bar_end, self.last_arrival = bars.end, self.now()
            self.bar_seconds = bars.seconds
