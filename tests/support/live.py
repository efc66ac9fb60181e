"""Run the daemon in this process, on a wall clock that skips ahead whenever all is idle."""

import asyncio
import json
import selectors
import threading
import time
from contextlib import asynccontextmanager, suppress
from datetime import time as clock_time
from functools import wraps

from costwall.core.times import instant
from costwall.daemon.feeds.messages import BadMessage, as_events, compose, parse
from costwall.daemon.live.service import Service
from costwall.daemon.live.verifying import verify
from costwall.daemon.settings import Settings
from costwall.journal.reader import read_journal
from costwall.journal.writer import open_journal

from .days import TUESDAY
from .journals import Queries

PATIENCE_SECONDS = 1


class SkippingLoop(asyncio.SelectorEventLoop):
    """Time stands still while code runs, and while a worker thread is young enough to finish."""

    def __init__(self):
        self.elapsed, self._threads = 0.0, {}
        selector = selectors.DefaultSelector()
        real_select = selector.select

        def select(timeout):
            if timeout is None:
                return real_select(None)
            while not (ready := real_select(0)) and timeout and self._a_thread_is_working():
                time.sleep(0.0005)
            if not (ready := ready or real_select(0)):
                self.elapsed += timeout
            return ready

        selector.select = select
        super().__init__(selector)

    def time(self):
        return self.elapsed

    async def shutdown_default_executor(self, timeout=None):
        await super().shutdown_default_executor()  # a time limit would pass at once

    def _a_thread_is_working(self):
        now = time.monotonic()
        workers = [thread for thread in threading.enumerate() if thread.name == "costwall-work"]
        return any(now - self._threads.setdefault(w, now) < PATIENCE_SECONDS for w in workers)


class Wire:
    """A feed whose messages wait until they are acknowledged, as a broker's do."""

    source = "the test's wire"

    def __init__(self):
        self.waiting, self.connections, self.refusal = [], 0, None
        self._sent, self.login, self.tried = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def send(self, payload):
        self.waiting.append(payload if isinstance(payload, bytes) else json.dumps(payload).encode())
        self._sent.set()

    async def run(self, intake):
        self.connections += 1
        self.tried.set()
        if self.refusal:
            raise self.refusal
        intake.on_connected()
        while True:
            while not self.waiting:
                self._sent.clear()
                await self._sent.wait()
            try:
                message = parse(self.waiting[0])
                events, whole = as_events([message]), message.whole
            except BadMessage as error:
                events, whole = [intake.bad_message(error.reason, str(error))], False
            done = asyncio.Event()
            await intake.deliver(events, whole=whole, acknowledge=done.set)
            await done.wait()
            self.waiting.pop(0)

    async def new_login(self):
        await self.login.wait()


class Inbox:
    """Stands where an Apprise target would."""

    id = name = "inbox"

    def __init__(self):
        self.alerts = []

    async def send(self, title, body):
        self.alerts += body.split("\n\n")
        return True

    def about(self, words):
        return [alert for alert in self.alerts if words in alert]


class Rig:
    def __init__(self, folder, start="09:00", day=TUESDAY, books=None, feed=None, **sections):
        self.day, self.path = day, folder / "live.sqlite"
        self.journal, self.wire, self.inbox = Queries(self.path), Wire(), Inbox()
        self.targets = [self.inbox]
        self.books = books or {"fade": {}}
        self._sections = {
            "feed": {"kind": "mqtt", "url": "mqtt://unused"} | (feed or {})
        } | sections
        self._loop = asyncio.get_running_loop()
        self.epoch = self.at(start) - self._loop.time()

    def now(self):
        return self.epoch + self._loop.time()

    def at(self, clock, day=None):
        return instant(day or self.day, clock_time.fromisoformat(clock))

    async def until(self, clock, day=None):
        await asyncio.sleep(self.at(clock, day) - self.now())

    @asynccontextmanager
    async def daemon(self):
        books = {name: {"strategy": "fade"} | book for name, book in self.books.items()}
        settings = QuietSettings(books=books, **self._sections)
        with open_journal(self.path) as journal:
            parts = settings, settings.load_books(), journal, self.wire, self.targets
            self.service = Service(*parts, self.now, self._loop.time)
            self.task = asyncio.create_task(self.service.run())
            self.wire.tried.clear()
            tried = asyncio.create_task(self.wire.tried.wait())
            try:
                await asyncio.wait([tried, self.task], return_when=asyncio.FIRST_COMPLETED)
                yield self.service
            finally:
                self.task.cancel()
                with suppress(asyncio.CancelledError):
                    await self.task

    async def stream(self, day, start="09:15", end="15:30", delay=lambda: 1, per_symbol=False):
        """Send the bars in [start, end), each `delay()` seconds after it ends or else at once."""
        for bars in (day.bars() if hasattr(day, "bars") else day).intervals():
            if self.at(start, day.day) <= bars.start < self.at(end, day.day):
                await asyncio.sleep(max(0, bars.end + delay() - self.now()))
                for _, payload in compose(bars, None, per_symbol=per_symbol):
                    self.wire.send(payload)
        await asyncio.sleep(0.01)

    def bar(self, symbol, start, price=100, **values):
        """Send one name's bar."""
        prices = dict.fromkeys(("open", "high", "low", "close"), price)
        head = {"start": f"{self.day}T{start}:00+05:30", "seconds": 60, "symbol": symbol}
        self.wire.send(head | prices | {"volume": 1_000_000} | values)

    def discards(self):
        return dict(self.journal.tuples("SELECT reason, sum(rows) FROM set_aside GROUP BY 1"))

    def verify(self):
        with read_journal(self.path) as reader:
            return verify(reader.connection, reader.run)


class QuietSettings(Settings):
    broadcast_broker = property(lambda self: None)


def on_skipping_clock(test):
    """Run an async test on a `SkippingLoop`."""

    @wraps(test)
    def run(*arguments, **keywords):
        with asyncio.Runner(loop_factory=SkippingLoop) as runner:
            runner.run(test(*arguments, **keywords))

    return run
