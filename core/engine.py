"""The engine: an event goes in and records come out. It reads no clock and does no I/O."""

import math
from datetime import date

import numpy as np
from msgspec import Struct, field

from .events import (
    Command,
    Configure,
    Discard,
    Event,
    ForecastFailed,
    ForecastMade,
    Job,
    ListRanks,
    Observations,
    OpenDay,
    Sequenced,
    WarmUp,
)
from .market.bars import Bars, SetAside
from .market.day import Market
from .market.history import MEMORY_DAYS, DaySummary, merged, prices_only, with_last_closes
from .market.listing import Listing
from .market.sequence import SequenceCheck
from .market.tape import Tape, describe_present
from .monitors import MARKET, DriftMonitors, book_series, market_series
from .records import DiscardedRows, Record
from .rules.market import Rules, Session
from .rules.tables import SpecialDay, Tables
from .strategy import Past
from .times import day_of
from .trading import execution, overnight
from .trading.account import Account
from .trading.book import Book
from .trading.context import ExecutionContext
from .trading.marking import close_books
from .trading.matching import Matcher
from .trading.positions import Positions
from .trading.status import BookState, OpenPosition, describe
from .trading.targets import NEVER

# Jobs due at one time run in this order, then by book. They follow the bars that end then, and
# come before the bars that start then.
JOB_ORDER = ("orders", "decide", "close")


class EngineState(Struct):
    """All that the engine keeps overnight."""

    setup: Configure = Configure({}, Tables())
    accounts: dict[str, Account] = {}
    positions: Positions = field(default_factory=Positions)
    history: list[DaySummary] = []
    observations: Observations = {}
    last_day: date | None = None
    closures: list[date] = []
    """Days that an operator closed."""
    sequence: SequenceCheck = field(default_factory=SequenceCheck)


class Engine:
    def __init__(self, state: EngineState | None = None) -> None:
        self._state = state or EngineState()
        self._positions = self._state.positions
        self._monitors = DriftMonitors(self._state.observations)
        self._context: ExecutionContext | None = None
        self._books: dict[str, Book] = {}
        self._untested: dict[Book, int] = {}
        self.rules = self._rules_in_force()
        self.time = 0
        """The latest time that today's bars and jobs have reached."""
        self.next_job: Job | None = None
        """What the runner must fire next. None between days."""

    @property
    def awaiting(self) -> dict[str, Past]:
        """The books that need a forecast, each with the past to make it from."""
        return {name: book.awaiting.past for name, book in self._books.items() if book.awaiting}

    @property
    def decides_after_close(self) -> bool:
        return any(book.account.spec.settings.decides_after_close for book in self._books.values())

    @property
    def setup(self) -> Configure:
        return self._state.setup

    @property
    def last_day(self) -> date | None:
        return self._state.last_day

    @property
    def history(self) -> list[DaySummary]:
        return self._state.history

    @property
    def observations(self) -> Observations:
        return self._state.observations

    @property
    def market(self) -> Market | None:
        """The open day."""
        return self._context.market if self._context else None

    @property
    def session(self) -> Session | None:
        return self._context.market.session if self._context else None

    @property
    def tape(self) -> Tape | None:
        return self._context.market.tape if self._context else None

    def snapshot(self) -> EngineState:
        """Return all that a new engine needs to carry on. Ask between days."""
        return self._state

    def positions(self) -> Positions:
        """Return a copy of every position that holds shares, wants some, or has an order out."""
        return self._positions[self._positions.is_open]

    def open_positions(self) -> list[OpenPosition]:
        return describe(self.positions())

    def books(self) -> dict[str, BookState]:
        """Describe each book in the settings, and any that has left them but still holds shares."""
        return {
            name: BookState(
                account.spec.version, account.paused_by, account.equity_paise(self._positions, rows)
            )
            for name, account in self._state.accounts.items()
            if len(rows := self._positions.of_book(name)) or not account.retired
        }

    def warming_days(self, book: str) -> dict[str, int]:
        return self._monitors.warming_days(book)

    def idle_rows(self, start: int) -> int:
        """Count the intervals from `start` that may come as one: no job or loss limit is due."""
        if not ((tape := self.tape) and self.next_job) or self._books_at_risk():
            return 0
        spans = tape.session.spans
        trading_ends = next((closes for opens, closes in spans if opens <= start < closes), start)
        on_grid = (start - tape.session.open) % tape.seconds == 0
        return on_grid * max(0, (min(self.next_job.due, trading_ends) - start) // tape.seconds)

    def step(self, event: Event) -> list[Record]:
        if isinstance(event, Bars):
            return self._on_bars(event)
        if isinstance(event, Sequenced):
            today = self.last_day or day_of(event.start)
            return [*self._state.sequence.find_gaps(event, today.isoformat())]
        if isinstance(event, Job):
            self.time = max(self.time, event.due)
        if isinstance(event, Job | Command | Configure):
            self._test_losses()
        records: list[Record] = []
        match event:
            case Configure():
                self._configure(event)
            case WarmUp():
                self._warm_up(event)
            case OpenDay():
                self._open(event.day)
            case Listing() if self.market and event.day == self.market.session.day:
                self.market.take_listing(event)
            case Discard():
                records += _discarded(event.day, event.rows)
            case Command():
                self._obey(event)
            case Job(kind="orders"):
                self._meet_deadlines(event)
            case Job(kind="decide"):
                self._books[event.book].decide(event)
            case Job(kind="close"):
                records += self._close(event.summary)
            case ForecastMade() if event.book in self._books:
                self._books[event.book].on_forecast(event)
            case ListRanks() if event.book in self._books:
                self._books[event.book].list_ranks()
            case ForecastFailed() if event.book in self._books:
                self._books[event.book].on_forecast_failed(event.cause)
        self._find_next_job()
        return records + (self._context.take_records() if self._context else [])

    def _on_bars(self, bars: Bars) -> list[Record]:
        if (context := self._context) is None:
            return _discarded(day_of(bars.start), describe_present("outside_hours", bars))
        if any(bars.start > start for start in self._untested.values()):
            self._test_losses()
        set_aside = context.market.add(bars)
        records = _discarded(day_of(bars.start), set_aside) if set_aside else []
        self.time = max(self.time, bars.end)
        if context.market.holds(bars) and self._positions.is_open.any():
            self._untested |= dict.fromkeys(self._books_at_risk(), bars.start)
            self._matcher.on_bars(bars.start, bars.end)
            if self._untested and self.tape and self.tape.has_every_name(bars.start):
                self._test_losses()
        if records := records + context.take_records():
            self._find_next_job()
        return records

    def _test_losses(self) -> None:
        """Wait for a whole interval, since one name's bar may hedge another's."""
        for book, start in self._untested.items():
            book.checks.test_losses(start)
        self._untested = {}

    def _books_at_risk(self) -> list[Book]:
        """Return those with a loss limit and an open position."""
        watched = (book for book in self._books.values() if book.checks.watches_losses)
        return [book for book in watched if self._positions.is_open[book.checks.rows].any()]

    def _meet_deadlines(self, job: Job) -> None:
        assert self._context
        rows = self._positions.of_book(job.book) if job.book else np.arange(len(self._positions))
        late_until = math.ceil(job.fired_at) if job.late and job.fired_at else None
        execution.meet_deadlines(self._context, rows, job.due, late_until)

    def _configure(self, setup: Configure) -> None:
        accounts = self._state.accounts
        self._state.setup = setup
        for name, spec in setup.books.items():
            if name in accounts and accounts[name].spec.version != spec.version:
                self._monitors.forget(name)
                accounts[name].days_to_decision, accounts[name].ungraded = 0, []
                accounts[name].benchmark.forget_timing()
            accounts.setdefault(name, Account(spec)).spec = spec
        for name, account in accounts.items():
            account.retired = name not in setup.books
            if account.retired or not account.spec.settings.holds_overnight:
                rows = self._positions.of_book(name)
                execution.leave_at_next_open(self._positions, rows, "retired")
        self._follow_rules()

    def _rules_in_force(self) -> Rules:
        closed = tuple(SpecialDay(date=day, hours="closed") for day in self._state.closures)
        return Rules(self._state.setup.rules.overlaid_with(Tables(days=closed)), early_days=True)

    def _follow_rules(self) -> None:
        self.rules = self._rules_in_force()
        if self._context:
            self._context.market.follow(self.rules, self.history)
            self._start_books(self._context)

    def _obey(self, command: Command) -> None:
        if command.day:
            self._state.closures.append(command.day)
            self._follow_rules()
        for name, account in self._state.accounts.items():
            if command.book not in (None, name):
                continue
            book, rows = self._books.get(name), self._positions.of_book(name)
            match command.action:
                case "resume":
                    account.resume(self._positions, rows)
                case "pause":
                    account.paused_by = "paused"
                    if book:
                        book.checks.stop_entries(command.time, "paused")
                # Entries that were decided last night do not depend on today's feed.
                case "stop_entries" if book and not account.spec.settings.decides_after_close:
                    book.checks.stop_entries(command.time, "stale_feed")
                case "flatten" if self._context:
                    execution.flatten(self._context, rows, command.time)
                case "flatten":
                    execution.leave_at_next_open(self._positions, rows, "flatten")

    def _warm_up(self, warm_up: WarmUp) -> None:
        state = self._state
        self._remember(merged(state.history, warm_up.days))
        if self.market:
            self.market.follow(self.rules, state.history)
        if warm_up.observations:
            for key, values in warm_up.observations.items():
                by_day = dict(values) | dict(state.observations.get(key, []))
                state.observations[key] = sorted(by_day.items())
            self._monitors = DriftMonitors(state.observations)

    def _remember(self, history: list[DaySummary]) -> None:
        self._state.history = with_last_closes(history, self._state.setup.memory_minutes)

    def _open(self, day: date) -> None:
        session = self.rules.session(day)
        assert session and not self.market, f"{day} cannot be opened"
        self._state.history = self._worth_remembering(day)
        self._state.last_day = day
        self._context = ExecutionContext(Market(session, self.rules, self.history), self._positions)
        self._matcher = Matcher(self._context)
        self._start_books(self._context)
        overnight.open_day(self._context)

    def _worth_remembering(self, day: date) -> list[DaySummary]:
        """Keep whole the days that costs are estimated from, and before them only what is read."""
        setup, since = self._state.setup, self.rules.trading_days_before(day, MEMORY_DAYS)
        older = [summary for summary in self._state.history if summary.day < since]
        recent = self._state.history[len(older) :]
        rows = max((spec.lookback_days for spec in setup.books.values()), default=0) - len(recent)
        older, names = older[-rows:] if rows > 0 else [], setup.long_remembered
        return [prices_only(kept, names) if kept.sums else kept for kept in older] + recent

    def _start_books(self, context: ExecutionContext) -> None:
        for name, account in sorted(self._state.accounts.items()):
            if name in self._books:
                self._books[name].schedule()
            elif len(self._positions.of_book(name)) or not account.retired:
                self._books[name] = Book(name, account, context)

    def _close(self, summary: DaySummary | None) -> list[Record]:
        context = self._context
        assert context
        session = context.market.session
        summary, market_day = context.market.close(self.setup.memory_minutes > 0, summary)
        records: list[Record] = [market_day]
        records += self._monitors.observe(MARKET, market_series(market_day), session)
        for book, day in close_books(context, self._books, summary):
            records += [*context.take_records(), day]
            records += self._monitors.observe(book.name, book.watched | book_series(day), session)
        if summary:
            earlier = [kept for kept in self._state.history if kept.day < summary.day]
            imported = [kept for kept in self._state.history if kept.day == summary.day]
            self._remember(earlier + merged([summary], imported))
        self._context, self._books = None, {}
        return records

    def _find_next_job(self) -> None:
        if (session := self.session) is None:
            self.next_job = None
            return
        jobs = [Job(session.close, "close")]
        if (deadline := int(self._positions.deadlines.min(initial=NEVER))) < NEVER:
            jobs.append(Job(deadline, "orders"))
        for name, book in self._books.items():
            if book.decision_due is not None:
                jobs.append(Job(min(book.decision_due, session.close), "decide", name))
        self.next_job = min(jobs, key=lambda job: (job.due, JOB_ORDER.index(job.kind), job.book))


def _discarded(day: date, rows: tuple[SetAside, ...] | list[SetAside]) -> list[Record]:
    return [DiscardedRows(day.isoformat(), *row) for row in rows]
