"""A live journal, stopped part-way through a day."""

import time

import msgspec

from costwall.core.engine import Engine
from costwall.core.market.bars import Bars
from costwall.daemon.live.status import STATE_NAME, FeedStatus, LiveStatus
from costwall.daemon.live.status_text import book_statuses
from costwall.journal.writer import open_journal
from costwall.runner.clocks import DataClock
from costwall.runner.forecasting import forecast
from costwall.runner.loop import Delivery, Recorder, Runner


class OpenDay(Recorder):
    def __init__(self, path, loaded, day, until):
        self.path, self._until, self._records, self._books = path, day.at(until), [], None
        runner = Runner(Engine(), self, DataClock())
        runner.step(loaded.configure)
        for book, past in runner.take(Delivery(day.bars().intervals())):
            runner.step(forecast(book, loaded.strategies[book], past))
        self._status = LiveStatus(
            updated=0,
            stopped=False,
            day=str(day.day),
            next_job="exit at 10:15:00",
            feed=FeedStatus("mqtt://127.0.0.1", "wall", True, False, self._until, None),
            books=self._books,
            cost_history_days=0,
            market_warming_days=60,
            faults=[],
            unsent_alerts=0,
        )
        with open_journal(path) as journal, journal.db.atomic():
            run = journal.start_run("live", "test", "test", loaded.configure)
            journal.add_books(run, loaded.configure)
            journal.add_records(run, self._records)
        self.report_in()

    def report_in(self, feed=None, seconds_ago=0, **changes):
        """Write the status as the daemon would, with some of it changed."""
        changes["feed"] = msgspec.structs.replace(self._status.feed, **feed or {})
        status = msgspec.structs.replace(self._status, updated=time.time() - seconds_ago, **changes)
        with open_journal(self.path) as journal, journal.db.atomic():
            journal.write_state(STATE_NAME, msgspec.json.encode(status))

    def begin_day(self, engine):
        self._engine = engine

    def add(self, event, records):
        if self._books is None:
            self._records += records
            if isinstance(event, Bars) and event.start >= self._until:
                self._books = book_statuses(self._engine)
