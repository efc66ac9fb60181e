"""What the feeds of a broker's ticks share: the trading day's round, from 08:30 to the close."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import date, timedelta
from datetime import time as clock_time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog

from ...core.errors import InputError
from ...core.events import Discard, Event
from ...core.market.bars import VENDOR_MARKS, SetAside
from ...core.market.ticks import Ticks
from ...core.rules.market import Rules, Session
from ...core.times import day_of, instant, local
from ..tasks import stop
from .candles import Archive
from .intake import CheckWarning, Intake, LoginNeeded
from .messages import BadMessage
from .outage import OutageFiller
from .refusals import explain_refusals, name_some
from .settings import TickFeedSettings
from .watchlist import streamed_symbols
from .whole_bars import WholeBars

MORNING = clock_time(8, 30)
AFTER_CLOSE_SECONDS = 10
NAP_SECONDS = 10
SILENT_NAME_SECONDS = 300
CHECK_SECONDS = 20

log = structlog.get_logger()


class Subscription(NamedTuple):
    symbols: Sequence[str]
    """Those that the broker knows. Ticks of the name after the last are the Nifty's pulse."""
    receive: Callable[[], Awaitable[Ticks | None]]
    """Return within seconds, with or without ticks. It may raise `BadMessage`."""
    set_aside: Counter[str]
    """Messages that made no tick, by reason. The feed adds to it, and the reader empties it."""
    refused: Mapping[str, str]
    """The broker's reason for each name that it would not stream."""
    no_depth: Mapping[str, str]
    """The same, for each name that is streamed without its order book."""
    no_volume: Container[int] = ()
    """Places in `symbols` whose prices have come with no volume. The feed keeps it up to date."""


class TickFeed(ABC):
    def __init__(self, settings: TickFeedSettings, archive: Archive, home: Path) -> None:
        self.source = archive.source
        self._settings, self._archive, self._home = settings, archive, home
        self._symbols = streamed_symbols(settings, home, day_of(time.time()))
        self._left_over: list[Discard] = []
        """What the last connection set aside as it ended, when nothing could be delivered."""

    @abstractmethod
    def subscribe(
        self, symbols: Sequence[str], opens: int, now: Callable[[], float]
    ) -> AbstractAsyncContextManager[Subscription]:
        """Connect, for the session that `opens` then."""

    async def keep_lists(self, intake: Intake, symbols: Sequence[str], day: date) -> None:  # noqa: B027
        """Save the day's ticks and circuit limits, if this broker has them."""

    async def run(self, intake: Intake) -> None:
        while True:
            if self._left_over:
                await intake.count(self._left_over)
                self._left_over = []
            session = await _wait_for_morning(intake)
            symbols = self._choose_symbols(intake, session)
            subscribing = self.subscribe(symbols, session.open, intake.now)
            async with self._archive.link.opened(), subscribing as stream:
                problem = self._refusals(stream)
                if problem and not stream.symbols:  # only the owner can help, so do not hammer
                    raise LoginNeeded(problem)
                intake.alerter.set("unknown_symbols", problem)
                intake.alerter.set("no_depth", self._depth_refusals(stream))
                intake.on_connected()
                await self._work_day(stream, intake, session)

    async def _work_day(self, stream: Subscription, intake: Intake, session: Session) -> None:
        filler = OutageFiller(self._archive, intake, session, self._settings.bar_seconds)
        streaming = asyncio.create_task(self._stream(stream, intake, session))
        beside = filler.run(stream.symbols), self.keep_lists(intake, stream.symbols, session.day)
        tasks = {streaming, *map(asyncio.create_task, beside)}
        try:
            while streaming in tasks:
                done, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
        finally:
            await stop(tasks)

    async def check(self, today: Session | None = None) -> str:
        subscribing = self.subscribe(self._symbols, today.open if today else 0, time.time)
        async with self._archive.link.opened(), subscribing as stream:
            if problem := self._refusals(stream):
                raise InputError(problem)
            warnings = [self._depth_refusals(stream)]
            now, found = int(time.time()), "ticks are checked only while the market is open"
            ends = now + CHECK_SECONDS
            if today and today.covers(now, ends) and ends < today.derivative_stocks_close:
                warnings.append(await self._await_ticks(stream, today, ends))
                found = "every name is ticking"
        if any(warnings):
            raise CheckWarning(" ".join(filter(None, warnings)))
        return f"connected to {self.source}; {found}"

    async def _await_ticks(self, stream: Subscription, session: Session, ends: int) -> str | None:
        """Fail if no name has a usable tick in time, and return a warning if only some have."""
        bars = WholeBars(stream.symbols, self._settings.bar_seconds, session, time.time())
        lag_seconds = math.inf
        while (silent := bars.silent_symbols()) and time.time() < ends:
            try:
                if ticks := await stream.receive():
                    now = time.time()
                    bars.add(self._not_early(ticks, now, bars.set_aside))
                    lag_seconds = min(lag_seconds, now - ticks.milliseconds.max(initial=0) / 1000)
            except BadMessage as error:
                bars.set_aside[error.reason] += 1
        counts = (stream.set_aside + bars.set_aside).most_common()
        dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts)
        if len(silent) == len(stream.symbols):
            raise InputError(
                f"No usable tick came from {self.source} in {CHECK_SECONDS} s, though the market "
                f"is open. Set aside: {dropped or 'nothing'}. {_why_silent(silent, stream)} Also "
                "check the login with the broker, and the clock here and on the server."
            )
        if lag_seconds > self._settings.lateness_seconds:
            raise InputError(
                f"Ticks from {self.source} come {lag_seconds:.0f} s after their stamps, so a "
                "decision would not wait for its last bar. Check the clock here and on the "
                "server, or raise feed.lateness_seconds."
            )
        problem = f"No usable tick came for {name_some(silent)} in {CHECK_SECONDS} s."
        return f"{problem} {_why_silent(silent, stream)}" if silent else None

    def _choose_symbols(self, intake: Intake, session: Session) -> list[str]:
        try:
            self._symbols = streamed_symbols(self._settings, self._home, session.day)
            intake.alerter.end("watchlist")
        except InputError as error:
            intake.alerter.begin("watchlist", f"The last list of symbols stays in use. {error}")
        held = [position.symbol for position in intake.engine.open_positions()]
        # A share's ticks go to one name, so one that is held as NSE:X is not also streamed as X.
        unmarked = {VENDOR_MARKS.sub("", symbol) for symbol in held}
        return sorted({*self._symbols} - unmarked | {*held})

    def _refusals(self, stream: Subscription) -> str | None:
        if not stream.refused:
            return None
        return f"{self.source} has no data for {explain_refusals(stream.refused)}"

    def _depth_refusals(self, stream: Subscription) -> str | None:
        if not stream.no_depth:
            return None
        return (
            f"{self.source} sends no order book for {explain_refusals(stream.no_depth)} Their "
            "bars have no quotes, so their spreads are estimated."
        )

    async def _stream(self, stream: Subscription, intake: Intake, session: Session) -> None:
        seconds = self._settings.bar_seconds
        bars = WholeBars(stream.symbols, seconds, session, intake.now())
        counted_minute = intake.now() // 60
        try:
            while intake.now() < session.close + AFTER_CLOSE_SECONDS:
                intake.expect_bar(bars.whole_from + seconds)
                events = await self._next_bars(stream, bars, intake)
                events += bars.close_by(intake.now())
                # By the wall's clock, since ticks that are all set aside finish no bar.
                if (minute := intake.now() // 60) != counted_minute:
                    counted_minute = minute
                    events += _take_counts(session.day, stream.set_aside, bars.set_aside)
                    self._watch_for_silence(stream, bars, intake)
                if events:
                    await intake.deliver(events, whole=True)
        finally:
            self._left_over += bars.abandon()
            self._left_over += _take_counts(session.day, stream.set_aside, bars.set_aside)

    async def _next_bars(
        self, stream: Subscription, bars: WholeBars, intake: Intake
    ) -> list[Event]:
        try:
            if not (ticks := await stream.receive()):
                return []
        except BadMessage as error:
            return [intake.bad_message(error.reason, str(error))]
        if (timely := self._not_early(ticks, intake.now(), bars.set_aside)) is not ticks:
            intake.alerter.happened(
                "clock",
                f"A tick came {ticks.milliseconds.max() / 1000 - intake.now():,.0f} s early and "
                "was set aside. Check that this host's clock is not behind.",
            )
        return bars.add(timely)

    def _not_early(self, ticks: Ticks, now: float, set_aside: Counter[str]) -> Ticks:
        """One tick from the future would finish every bar before it."""
        if (timely := ticks.milliseconds / 1000 - now <= self._settings.lateness_seconds).all():
            return ticks
        set_aside["tick_in_future"] += int((~timely).sum())
        return ticks.take(np.flatnonzero(timely))

    def _watch_for_silence(self, stream: Subscription, bars: WholeBars, intake: Intake) -> None:
        if not (silent := bars.silent_symbols()):
            intake.alerter.end("silent_symbols")
        elif bars.listened_seconds >= SILENT_NAME_SECONDS:
            intake.alerter.begin(
                "silent_symbols",
                f"{self.source} took {name_some(silent)}, but had sent no usable tick by "
                f"{local(intake.now()):%H:%M}. {_why_silent(silent, stream)}",
            )


def _why_silent(silent: Sequence[str], stream: Subscription) -> str:
    spelling = "Some brokers accept any name, so check its spelling. It may also not be trading."
    if not (priced := [s for s in silent if stream.symbols.index(s) in stream.no_volume]):
        return spelling
    cause = (
        f"Prices came for {name_some(priced)} with no volume, so either nothing has traded today "
        "or this broker's quotes leave the volume out."
    )
    return cause if len(priced) == len(silent) else f"{cause} The rest may be misspelt or idle."


def _take_counts(day: date, *counters: Counter[str]) -> list[Discard]:
    counts = sum(counters, Counter[str]())
    for counter in counters:
        counter.clear()
    rows = tuple(SetAside(reason, rows=count) for reason, count in counts.items())
    return [Discard(day, rows)] if rows else []


async def _wait_for_morning(intake: Intake) -> Session:
    """Rest through nights and holidays, when a lapsed login is no reason to wake anybody."""
    while True:
        session = _coming_session(intake.engine.rules, intake.now())
        wake = session and min(instant(session.day, MORNING), session.open)
        if session and wake and intake.now() >= wake:
            intake.resting = False
            return session
        if not intake.resting:
            intake.on_resting()
            log.info("the feed rests", until=wake and f"{local(wake):%Y-%m-%d %H:%M}")
        await asyncio.sleep(NAP_SECONDS)


def _coming_session(rules: Rules, now: float) -> Session | None:
    day = day_of(now)
    while rules.knows(day):
        if (session := rules.session(day)) and now < session.close:
            return session
        day += timedelta(days=1)
    return None
