"""A replay: days of history through the runner, into one all-or-nothing run of the journal."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog
from msgspec.structs import replace
from xxhash import xxh3_64

from ..core.engine import Engine
from ..core.errors import InputError
from ..core.events import BookSpec, Discard, Event, ForecastMade, Job, WarmUp
from ..core.market.bars import DayBars
from ..core.market.daily_bars import fitted, is_daily, read_since, shows_trading
from ..core.market.day import summarise_day
from ..core.market.history import summarise
from ..core.market.listing import Listing
from ..core.market.tape import describe_present
from ..core.records import BookDay, Record
from ..core.rules.market import Rules
from ..evaluation.verdict import judge_run
from ..journal.database import Database
from ..journal.reader import Reader
from ..journal.writer import Journal, open_journal
from ..runner.clocks import DataClock
from ..runner.forecasting import forecast
from ..runner.loading import LoadedBooks, code_version
from ..runner.loop import Delivery, NeedsForecast, Recorder, Runner
from .dividends import DividendsAsPriced
from .reading.options import ReadOptions
from .source import holds_daily_bars, read_daily, read_days


class Replayed(NamedTuple):
    run: int
    is_new: bool


class _SameAsRun(Exception):
    """Rolls back a replay that the journal already holds."""


def replay_files(
    paths: Sequence[Path],
    options: ReadOptions,
    loaded: LoadedBooks,
    journal: Path,
    home: Path,
    first: date | None,
    last: date | None,
    progress: Callable[[float], None],
) -> Replayed:
    started = time.monotonic()
    days = read_for(loaded, paths, options, first, last, progress)
    replayed = replay(days, loaded, journal, ", ".join(map(str, paths)), first)
    with open_journal(journal) as written:
        judge_run(written, replayed.run, home)
    seconds = round(time.monotonic() - started, 2)
    structlog.get_logger().info("replay finished", run=replayed.run, seconds=seconds)
    return replayed


def read_for(
    loaded: LoadedBooks,
    paths: Sequence[Path],
    options: ReadOptions,
    first: date | None,
    last: date | None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[DayBars]:
    """Read intraday or daily bars, from early enough that `first` has all the past it can use."""
    rules, setup = loaded.rules, loaded.configure
    if not setup.intraday_books and holds_daily_bars(paths, rules, options):
        since = first and read_since(first, setup.memory_days)
        yield from read_daily(paths, rules, options, first=since, last=last, progress=progress)
        return
    since = first and rules.trading_days_before(first, setup.memory_days)
    try:
        yield from read_days(paths, rules, options, first=since, last=last, progress=progress)
    except InputError:
        # Asking first would cost every intraday replay a second look at its files.
        if setup.intraday_books and holds_daily_bars(paths, rules, options):
            raise _not_a_daily_book(setup.intraday_books[0]) from None
        raise


def play(
    days: Iterable[DayBars], loaded: LoadedBooks, recorder: Recorder, first: date | None = None
) -> Engine:
    """Trade the days from `first` on, after warming up on those before it."""
    coming: dict[date, DayBars] = {}
    dividends = DividendsAsPriced()

    def listing_for(day: date) -> Listing:
        listing = loaded.listing_for(day)
        if not (bars := coming.pop(day, None)):
            return listing
        priced = dividends.on(bars, listing)
        return replace(listing, adjusted_through=bars.adjusted_through, dividends=priced)

    def deliver(day: DayBars) -> Delivery:
        for earlier in list(coming)[:-1]:  # it was never opened
            coming.pop(earlier, None)
        coming[day.day] = day
        if not is_daily(day):
            return _delivery(day, loaded.rules, first, engine.idle_rows)
        if intraday_books := loaded.configure.intraday_books:
            raise _not_a_daily_book(intraday_books[0])
        return _daily_delivery(day, daily_rules, first)

    def stored_bars(spec: BookSpec) -> WarmUp | None:
        """Daily files are replayed alone. Intraday ones cannot hold a daily series."""
        is_wanted = engine.tape and not engine.tape.is_daily
        return loaded.stored_bars(engine, spec) if loaded.stored_bars and is_wanted else None

    engine, daily_rules = Engine(), Rules(loaded.rules.tables, early_days=True)
    runner = Runner(engine, recorder, DataClock(), listing_for)
    runner.step(loaded.configure)
    for delivery in _read_ahead(map(deliver, days)):
        for need in runner.take(delivery):
            if isinstance(need, NeedsForecast):
                runner.step(forecast(need.book, loaded.strategies[need.book], need.past))
            elif more := stored_bars(need.spec):
                runner.step(more)
    return engine


def _read_ahead(deliveries: Iterator[Delivery]) -> Iterator[Delivery]:
    """Read the next day on another core while this one is traded."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, deliveries, None)
        while delivery := coming.result():
            coming = reader.submit(next, deliveries, None)
            yield delivery


def replay(
    days: Iterable[DayBars], loaded: LoadedBooks, path: Path, source: str, first: date | None = None
) -> Replayed:
    """Journal a replay as a new run, unless the journal already holds the same one."""
    days = iter(days)
    days = chain([next(days)], days)  # most bad files show here, before the journal is opened
    created = not path.exists()
    with open_journal(path) as journal:
        if journal.live_run():
            raise InputError(f"{path} is a live journal. Give the replay a --journal of its own.")
        try:
            return Replayed(_record(journal, days, loaded, source, first), is_new=True)
        except _SameAsRun as same:
            with journal.db.atomic():
                journal.show_run(same.args[0])
            return Replayed(same.args[0], is_new=False)
        except BaseException:
            if created:
                journal.db.close()
                path.unlink()
            raise


@contextmanager
def replay_in_memory(
    days: Iterable[DayBars], loaded: LoadedBooks, first: date | None = None
) -> Iterator[Reader]:
    """Give a replay's journal, with all its views, and write no file."""
    with closing(Database(":memory:")) as db:
        yield Reader(db, _record(Journal(db), days, loaded, "memory", first))


def _record(
    journal: Journal, days: Iterable[DayBars], loaded: LoadedBooks, source: str, first: date | None
) -> int:
    with journal.db.atomic():
        recorder = _RunRecorder(journal, loaded, source)
        play(recorder.fingerprinted(days), loaded, recorder, first)
        recorder.finish(first)
    return recorder.run


def _delivery(
    day: DayBars,
    rules: Rules,
    first: date | None,
    idle_rows: Callable[[int], int] = lambda start: 0,
) -> Delivery:
    session = rules.session(day.day)
    if first and day.day < first:
        summary = session and summarise_day(day, session, rules)
        return Delivery([WarmUp([summary])] if summary else [])
    events: list[Event] = [Discard(day.day, day.set_aside)]
    summary = None
    if session and day.symbols and day.start == session.open and day.end >= session.close:
        summary = summarise(day.day, day.symbols, day.columns, day.seconds)
    until = session.close if session else None
    return Delivery(chain(events, day.intervals(idle_rows)), until=until, summary=summary)


def _daily_delivery(day: DayBars, rules: Rules, first: date | None) -> Delivery:
    is_traded = rules.is_open(day.day) and shows_trading(day)
    if first and day.day < first:
        return _delivery(day, rules, first) if is_traded else Delivery()
    events: list[Event] = [Discard(day.day, day.set_aside)]
    for bars in day.intervals():
        closed = Discard(day.day, tuple(describe_present("closed_day", bars)))
        events.append((is_traded and fitted(bars, rules)) or closed)
    return Delivery(events)


def _not_a_daily_book(book: str) -> InputError:
    return InputError(
        f"These are daily bars, and book {book} trades within the day. Give it hold_days to make "
        "it a daily book, or replay intraday bars."
    )


class _RunRecorder(Recorder):
    """Writes a day at a time, inside the replay's one transaction."""

    def __init__(self, journal: Journal, loaded: LoadedBooks, source: str) -> None:
        self._journal = journal
        self.run = journal.start_run("replay", source, code_version(), loaded.configure)
        journal.add_books(self.run, loaded.configure)
        self._pending: list[Record] = []
        self._data = xxh3_64()
        versions = {name: spec.version for name, spec in loaded.configure.books.items()}
        self._inputs = xxh3_64(repr((code_version(), versions, loaded.rules.tables)).encode())

    def fingerprinted(self, days: Iterable[DayBars]) -> Iterator[DayBars]:
        for day in days:
            self._data.update(repr((day.start, day.seconds, day.symbols, day.set_aside)).encode())
            for name, values in sorted(day.columns.items()):
                self._data.update(name.encode())
                self._data.update(np.ascontiguousarray(values).data)
            yield day

    def add(self, event: Event, records: list[Record]) -> None:
        self._pending += records
        if isinstance(event, ForecastMade):
            # A strategy can change through a file that it reads, which no source hash sees.
            self._inputs.update(event.scores.data)
            self._inputs.update(repr((event.book, list(event.columns), event.watched)).encode())
            for values in event.columns.values():
                self._inputs.update(values.data)
        elif isinstance(event, Job) and event.kind == "close":
            self._inputs.update(repr([each for each in records if type(each) is BookDay]).encode())
        elif isinstance(event, Listing):
            self._inputs.update(event.fingerprint.encode())
            # How far prices are adjusted defaults to today, so count it only where it matters.
            for symbol, actions in sorted(event.actions.items()):
                if through := event.adjusted_through.get(symbol):
                    self._inputs.update(bytes(action.ex_date <= through for action in actions))

    def begin_day(self, engine: Engine) -> None:
        self._inputs.update(repr(engine.last_day).encode())

    def commit(self) -> None:
        self._journal.add_records(self.run, self._pending)
        self._pending = []

    def finish(self, first: date | None) -> None:
        db = self._journal.db
        self._refuse_if_nothing_worked(first)
        identity = self._data.hexdigest() + self._inputs.hexdigest()
        if same := db.execute("SELECT id FROM log_runs WHERE identity = ?", [identity]).fetchone():
            raise _SameAsRun(same[0])
        db.execute(
            "UPDATE log_runs SET data_fingerprint = ?, identity = ? WHERE id = ?",
            (self._data.hexdigest(), identity, self.run),
        )

    def _refuse_if_nothing_worked(self, first: date | None) -> None:
        def first_row(sql: str) -> tuple[str, ...] | None:
            row: tuple[str, ...] | None = self._journal.db.execute(sql, [self.run]).fetchone()
            return row

        if not first_row("SELECT 1 FROM log_market_days WHERE run = ? AND bars > 0"):
            raise InputError(
                f"No usable bar falls on a trading day{f' from {first} on' if first else ''}. "
                "Check the files' dates, and --from and --to. Closes alone make no trading day: "
                "replay them beside bars that have a volume or a range."
            )
        decisions = "SELECT book, date, cause FROM log_decisions WHERE run = ? AND status = "
        failed = first_row(decisions + "'failed'")
        if failed and not first_row(decisions + "'ranked'"):
            raise InputError("No forecast was made. Book {} failed on {}: {}".format(*failed))
        too_small = first_row(
            "SELECT message FROM log_alarms WHERE run = ?1 AND subject = 'below_one_lot' "
            "AND book NOT IN (SELECT book FROM log_orders WHERE run = ?1) ORDER BY id DESC"
        )
        if too_small:
            raise InputError(too_small[0])
