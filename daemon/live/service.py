"""The daemon: recover, then run the engine, the feed, the alerts and the checks side by side."""

import asyncio
import math
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from uuid import uuid4

import msgspec
import structlog

from ...core.errors import InputError
from ...core.events import BookSpec, Command, WarmUp
from ...core.market.day import Market
from ...core.market.listing import Listing
from ...core.monitors import MARKET
from ...core.records import Alarm
from ...core.times import day_of
from ...evaluation.verdict import judge_run
from ...journal.writer import Journal
from ...runner.clocks import Clock, DataClock, WallClock
from ...runner.loading import LoadedBooks
from ...runner.loop import Runner
from ..alerts import heartbeat
from ..alerts.alerter import Alerter
from ..alerts.outbox import Outbox, Target
from ..feeds.broadcast import Broadcaster
from ..feeds.broker import Connector
from ..feeds.factory import feed_settings
from ..feeds.intake import Feed, Intake
from ..settings import Settings
from ..tasks import in_thread, stop
from . import commands, status, status_text, systemd
from .codec import encode
from .health import WallHealth, disk_problem
from .loop import LiveLoop
from .recorder import LiveRecorder, Step, recover
from .storing import store_day
from .warming import is_cold, warm_up

TICK_SECONDS = 0.5
CONNECT_SECONDS = 5

log = structlog.get_logger()


def client_id(journal: Journal) -> str:
    """Return the name under which a broker keeps this journal's messages, wherever it moves."""
    if (known := journal.read_state("client_id")) is None:
        known = f'"costwall-{uuid4().hex[:12]}"'
        journal.write_state("client_id", known.encode())
    return msgspec.json.decode(known, type=str)


class Service:
    def __init__(
        self,
        settings: Settings,
        loaded: LoadedBooks,
        journal: Journal,
        feed: Feed,
        targets: list[Target],
        now: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings, self._loaded, self._journal, self._feed = settings, loaded, journal, feed
        self._timing = timing = feed_settings(settings)
        self._now = now
        self._run, self.engine = recover(
            journal, timing.clock, feed.source, loaded.configure, now()
        )

        self._clock: Clock = DataClock()
        if timing.clock == "wall":
            self._clock = WallClock(timing.lateness_seconds, timing.forecast_seconds, now)
        self._recorder = LiveRecorder(
            journal, self._run, self.engine, settings.live.retention_days, now, self._reload
        )
        self._recorder.within_commit = self._announce
        runner = Runner(self.engine, self._recorder, self._clock, self._listing_for)
        self._runner = LiveLoop(runner, loaded.strategies, self._stored_bars)
        self._lists_stamp: int | None = None
        self._outbox = Outbox(journal, targets)
        self._alerter = Alerter(journal, self._run, self._outbox, now)
        self._intake = Intake(self._runner, self._alerter, timing, now)
        self._health = None
        if timing.clock == "wall":
            self._health = WallHealth(self._intake, self._alerter, timing, monotonic)
        self._broadcaster = None
        if broker := settings.broadcast_broker:
            self._broadcaster = Broadcaster(Connector(broker, settings.folder), journal, self._run)
        self._progress, self._is_ready = asyncio.Event(), False
        self._last_status = b"", 0.0

    async def run(self) -> None:
        """Run until cancelled. An error, such as a write that fails, stops everything."""
        await self._prepare()
        jobs = [self._runner.run(), self._look_after(), self._take_bars(), self._report_ready()]
        jobs += [self._outbox.deliver_to(target) for target in self._outbox.targets]
        if self._broadcaster:
            jobs.append(self._broadcaster.run())
        if url := self._settings.alerts.heartbeat_url:
            jobs.append(heartbeat.keep_beating(url, self._progress))
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            systemd.notify("STOPPING")
            await stop(tasks)
            with suppress(sqlite3.Error):  # the journal may be what failed
                self._write_status(stopped=True)
        for task in ended:
            task.result()

    async def _report_ready(self) -> None:
        """Subscribe first if that is quick: a broker keeps nothing for a client it has not met."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._intake.tried.wait()
        self._is_ready = True
        systemd.notify("READY")
        log.info("ready", journal=str(self._journal.path), books=[*self._loaded.strategies])

    async def _take_bars(self) -> None:
        await self._progress.wait()  # a pause that was queued comes before any bar
        await self._intake.keep_connected(self._feed)

    async def _prepare(self) -> None:
        commands.folder(self._journal.path).mkdir(exist_ok=True)
        self._configure()
        if self._settings.live.warm_up and is_cold(self.engine):
            if self._timing.clock == "wall":
                self._runner.step(await self._warm_up(day_of(self._now())))
            else:  # only the first bar tells which days are the past
                self._intake.before_first_bars = self._warm_rehearsal
        self._recorder.commit()

    async def _warm_up(self, today: date) -> WarmUp:
        log.info("warming up from history", before=str(today))
        paths = [self._settings.resolve(path) for path in self._settings.live.warm_up]
        return await in_thread(lambda: warm_up(paths, self._loaded, today), None)

    async def _warm_rehearsal(self, today: date) -> None:
        try:
            await self._runner.commit([await self._warm_up(today)])
        except InputError as error:
            self._alerter.happened("warm_up_failed", f"The books start cold. {error}")

    def _configure(self) -> None:
        self._runner.strategies = self._loaded.strategies
        if encode(self._loaded.configure) != encode(self.engine.setup):
            self._runner.step(self._loaded.configure)

    def _reload(self) -> None:
        """Between days, take up a promoted model, an edited strategy or new rules."""
        try:
            loaded = self._settings.load_books()
        except InputError as error:
            return self._alerter.begin("reload_failed", f"Yesterday's books stay in use. {error}")
        self._alerter.end("reload_failed")
        if loaded.configure != self._loaded.configure:
            self._loaded = loaded
            self._configure()
        return None

    def _listing_for(self, day: date) -> Listing:
        """A list that cannot be read must not stop the daemon, which may have exits to make."""
        try:
            listing = self._loaded.listing_for(day)
        except InputError as error:
            self._alerter.begin(
                "lists_unreadable", f"No entry is made until this is mended. {error}"
            )
            return Listing(day, required={"lists_unreadable": frozenset()})
        self._alerter.end("lists_unreadable")
        return listing

    async def _stored_bars(self, spec: BookSpec) -> WarmUp | None:
        if not (stored := self._loaded.stored_bars):
            return None
        try:
            return await in_thread(lambda: stored(self.engine, spec), None)
        except InputError as error:
            self._alerter.happened("store_failed", f"Stored daily bars were not read. {error}")
            return None

    async def _take_new_lists(self) -> None:
        """Lists that are saved after the day has opened count from then on."""
        universe, given = (
            self._loaded.universe,
            self.engine.market and self.engine.market.given_listing,
        )
        if universe and given and (stamp := universe.stamp()) != self._lists_stamp:
            self._lists_stamp = stamp
            if (listing := self._listing_for(given.day)) != given:
                await self._runner.commit([listing])

    def _announce(self, step: Step) -> None:
        if not step.records:
            return
        for record in step.records:
            if isinstance(record, Alarm):
                self._alerter.relay(record)
            elif loss := status_text.silent_loss(record, self.engine):
                self._alerter.happened(*loss)
        if step.closed:
            self._store(step.closed)
            with suppress(InputError):  # a damaged ledger of trials must not stop trading
                judge_run(self._journal, self._run, self._settings.home)
            summary = status_text.day_summary(step.records)
            log.info("the day is closed", summary=summary)
            if self._settings.alerts.daily_summary:
                self._outbox.add("the day's summary", summary)
        if self._broadcaster:
            self._broadcaster.add(step.records)

    def _store(self, market: Market) -> None:
        try:
            store_day(market, self._settings.home, rehearsed=self._timing.clock == "data")
        except InputError as error:
            self._alerter.happened(
                "store_failed", f"{market.date} is not in the bar store. {error}"
            )

    async def _look_after(self) -> None:
        while True:
            # The watchdog hears from us only when the runner has come round its loop.
            await self._runner.commit([])
            if self._is_ready:
                systemd.notify("WATCHDOG")
            await self._take_requests()
            await self._take_new_lists()
            self._progress.set()
            if self._health:
                was_stale = self._health.stale
                self._health.check()
                if self._health.stale and not was_stale:
                    await self._runner.commit([Command("stop_entries", math.floor(self._now()))])
            folder, live = self._journal.path.parent, self._settings.live
            self._alerter.set("low_disk", disk_problem(folder, live.min_free_megabytes))
            self._alerter.tick()
            self._write_status()
            await asyncio.sleep(TICK_SECONDS)

    async def _take_requests(self) -> None:
        for path in commands.queued(self._journal.path):
            try:
                request = msgspec.json.decode(path.read_bytes(), type=commands.Request)
            except (OSError, msgspec.DecodeError) as error:
                self._alerter.happened("bad_command", f"{path.name} was dropped: {error}.")
            else:
                await self._obey(request)
                self._write_status()
            path.unlink(missing_ok=True)

    async def _obey(self, request: commands.Request) -> None:
        db = self._journal.db
        if request.action != "acknowledge":
            time = math.ceil(self._clock.now(self.engine))
            await self._runner.commit([Command(request.action, time, request.book, request.day)])
        with db.atomic():
            for alarm in request.alarms or (None,):
                day = request.day and request.day.isoformat()
                row = self._run, int(self._now()), request.action, request.book, day, alarm
                db.execute("INSERT INTO log_commands VALUES (?, ?, ?, ?, ?, ?)", row)
                named = "SELECT kind, book, subject FROM log_alarms WHERE id = ?"
                for kind, book, subject in db.execute(named, [alarm]):
                    self._alerter.acknowledge(kind, book, subject)
        log.info("command", action=request.action, book=request.book)

    def _write_status(self, *, stopped: bool = False) -> None:
        engine, intake, now = self.engine, self._intake, self._now()
        current = status.LiveStatus(
            updated=0,
            stopped=stopped,
            process=os.getpid(),
            day=str(engine.session.day) if engine.session else None,
            next_job=status_text.next_job(engine),
            feed=status.FeedStatus(
                source=self._feed.source,
                clock=self._timing.clock,
                connected=intake.connected and not stopped,
                stale=bool(self._health and self._health.stale),
                last_bar_end=intake.last_bar_end,
                last_arrival=intake.last_arrival,
                resting=intake.resting,
            ),
            books=status_text.book_statuses(engine),
            cost_history_days=len(engine.history),
            market_warming_days=max(engine.warming_days(MARKET).values()),
            faults=[fault.message for fault in self._alerter.faults.values()],
            unsent_alerts=len(self._outbox),
        )
        content, (last_content, last_written) = msgspec.json.encode(current), self._last_status
        if content != last_content or abs(now - last_written) >= status.REFRESH_SECONDS:
            self._last_status, current.updated = (content, now), now
            self._journal.write_state(status.STATE_NAME, text := msgspec.json.encode(current))
            if self._broadcaster:
                self._broadcaster.refresh(text)
