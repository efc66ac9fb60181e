"""The engine: an event goes in and records come out. It reads no clock and does no I/O."""

import math
from datetime import date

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
    Summarised,
    WarmUp,
)
from .market.bars import Bars, SetAside
from .market.day import Market
from .market.history import MEMORY_DAYS, DaySummary, merged, prices_only, with_last_closes
from .market.listing import Listing
from .market.sequence import SequenceCheck
from .market.tape import describe_present
from .monitors import MARKET, DriftMonitors, book_series, market_series
from .records import DiscardedRows, Record
from .rules.market import Rules
from .rules.tables import SpecialDay, Tables
from .strategy import Past
from .times import day_of
from .trading.account import Account
from .trading.book import Book
from .trading.holding import leave

# Jobs due at one time run in this order, then by book. They follow the bars that end then, and
# come before the bars that start then.
JOB_ORDER = ("orders", "decide", "close")


class EngineState(Struct):
    """All that the engine keeps overnight."""

    setup: Configure = Configure({}, Tables())
    accounts: dict[str, Account] = {}
    history: list[DaySummary] = []
    observations: Observations = {}
    last_day: date | None = None
    closures: list[date] = []
    """Days that an operator closed."""
    sequence: SequenceCheck = field(default_factory=SequenceCheck)


class Engine:
    def __init__(self, carried: EngineState | None = None) -> None:
        self.carried = carried or EngineState()
        self.rules = self._rules_in_force()
        self.watch = DriftMonitors(self.carried.observations)
        self.market: Market | None = None
        self.books: dict[str, Book] = {}
        self.time = 0
        """The latest time that today's bars and jobs have reached."""
        self.next_job: Job | None = None
        """What the runner must fire next. None between days."""
        self._summary_ahead: DaySummary | None = None

    @property
    def awaiting(self) -> dict[str, Past]:
        """The books that need a forecast, each with the past to make it from."""
        return {name: book.awaiting[1].past for name, book in self.books.items() if book.awaiting}

    @property
    def decides_after_close(self) -> bool:
        return any(book.account.spec.settings.decides_after_close for book in self.books.values())

    setup = property(lambda self: self.carried.setup)
    last_day = property(lambda self: self.carried.last_day)
    history = property(lambda self: self.carried.history)
    observations = property(lambda self: self.carried.observations)
    session = property(lambda self: self.market and self.market.session)
    tape = property(lambda self: self.market and self.market.tape)
    listing = property(lambda self: self.market and self.market.given_listing)

    def snapshot(self) -> EngineState:
        return self.carried

    def idle_rows(self, start: int) -> int:
        """Count the intervals from `start` in which no trade is open and no job falls due."""
        tape = self.market and self.market.tape
        if not (tape and self.next_job) or any(book.account.trades for book in self.books.values()):
            return 0
        spans = tape.session.spans
        trading_ends = next((closes for opens, closes in spans if opens <= start < closes), start)
        on_grid = (start - tape.session.open) % tape.seconds == 0
        return on_grid * max(0, (min(self.next_job.due, trading_ends) - start) // tape.seconds)

    def step(self, event: Event) -> list[Record]:
        if isinstance(event, Bars):
            return self._on_bars(event)
        if isinstance(event, Sequenced):
            today = self.carried.last_day or day_of(event.start)
            return [*self.carried.sequence.find_gaps(event, today.isoformat())]
        records: list[Record] = []
        if isinstance(event, Job):
            self.time = max(self.time, event.due)
        match event:
            case Configure():
                self._configure(event)
            case WarmUp():
                self._warm_up(event)
            case Summarised():
                self._summary_ahead = event.summary
            case OpenDay():
                self._open(event.day)
            case Listing() if self.market and event.day == self.market.session.day:
                self.market.take_listing(event)
            case Discard():
                records += _discarded(event.day, event.rows)
            case Command():
                self._obey(event)
            case Job(kind="orders"):
                self.books[event.book].on_deadline(event)
            case Job(kind="decide"):
                self.books[event.book].decide(event)
            case Job(kind="close"):
                records += self._close()
            case ForecastMade() if event.book in self.books:
                self.books[event.book].on_forecast(event)
            case ListRanks() if event.book in self.books:
                self.books[event.book].list_ranks()
            case ForecastFailed() if event.book in self.books:
                self.books[event.book].on_forecast_failed(event.cause)
        for book in self.books.values():
            records += book.take_records()
        if self.market:
            records += self.market.take_alarms()
        self._find_next_job()
        return records

    def _on_bars(self, bars: Bars) -> list[Record]:
        if self.market is None:
            return _discarded(day_of(bars.start), describe_present("outside_hours", bars))
        set_aside = self.market.add(bars)
        records = _discarded(day_of(bars.start), set_aside) if set_aside else []
        self.time = max(self.time, bars.end)
        for book in self.books.values():
            if book.account.trades and self.market.holds(bars):
                book.on_bars(bars.start)
                records += book.take_records() + self.market.take_alarms()
        if records:
            self._find_next_job()
        return records

    def _configure(self, setup: Configure) -> None:
        accounts = self.carried.accounts
        self.carried.setup = setup
        for name, spec in setup.books.items():
            if name in accounts and accounts[name].spec.version != spec.version:
                self.watch.forget(name)
                accounts[name].days_to_decision, accounts[name].ungraded = 0, []
                accounts[name].benchmark.forget_timing()
            accounts.setdefault(name, Account(spec)).spec = spec
        for name, account in accounts.items():
            account.retired = name not in setup.books
            if account.retired or not account.spec.settings.hold_days:
                for trade in account.trades:
                    leave(trade, "retired")
        self._follow_rules()

    def _rules_in_force(self) -> Rules:
        closed = tuple(SpecialDay(date=day, hours="closed") for day in self.carried.closures)
        return Rules(self.carried.setup.rules.overlaid_with(Tables(days=closed)), early_days=True)

    def _follow_rules(self) -> None:
        self.rules = self._rules_in_force()
        if self.market:
            self.market.follow(self.rules, self.carried.history)
            self._start_books(self.market)

    def _obey(self, command: Command) -> None:
        if command.day:
            self.carried.closures.append(command.day)
            self._follow_rules()
        for name, account in self.carried.accounts.items():
            if command.book not in (None, name):
                continue
            book = self.books.get(name)
            match command.action:
                case "resume":
                    account.resume()
                case "pause":
                    account.paused_by = "paused"
                    if book:
                        book.stop_entries(command.time, "paused")
                # A daily book's entries were decided last night, so today's feed has no say.
                case "stop_entries" if book and not account.spec.settings.hold_days:
                    book.stop_entries(command.time, "stale_feed")
                case "flatten" if book:
                    book.flatten(command.time)
                case "flatten":
                    for trade in account.trades:
                        leave(trade, "flatten")

    def _warm_up(self, warm_up: WarmUp) -> None:
        carried = self.carried
        self._remember(merged(carried.history, warm_up.days))
        if self.market:
            self.market.follow(self.rules, carried.history)
        if warm_up.observations:
            for key, values in warm_up.observations.items():
                by_day = dict(values) | dict(carried.observations.get(key, []))
                carried.observations[key] = sorted(by_day.items())
            self.watch = DriftMonitors(carried.observations)

    def _remember(self, history: list[DaySummary]) -> None:
        self.carried.history = with_last_closes(history, self.carried.setup.memory_minutes)

    def _open(self, day: date) -> None:
        session = self.rules.session(day)
        assert session and not self.market, f"{day} cannot be opened"
        self.carried.history = self._worth_remembering(day)
        self.carried.last_day = day
        self.market = Market(session, self.rules, self.carried.history)
        self._start_books(self.market)

    def _worth_remembering(self, day: date) -> list[DaySummary]:
        """Keep whole the days that costs are estimated from, and before them only what is read."""
        setup, since = self.carried.setup, self.rules.trading_days_before(day, MEMORY_DAYS)
        older = [summary for summary in self.carried.history if summary.day < since]
        recent = self.carried.history[len(older) :]
        rows = max((spec.lookback_days for spec in setup.books.values()), default=0) - len(recent)
        older, names = older[-rows:] if rows > 0 else [], setup.long_remembered
        return [prices_only(kept, names) if kept.sums else kept for kept in older] + recent

    def _start_books(self, market: Market) -> None:
        for name, account in sorted(self.carried.accounts.items()):
            if name in self.books:
                self.books[name].schedule()
            elif account.trades or not account.retired:
                self.books[name] = Book(name, account, market)

    def _close(self) -> list[Record]:
        assert self.market
        session = self.market.session
        summary, market_day = self.market.close(
            self.carried.setup.memory_minutes > 0, self._summary_ahead
        )
        records: list[Record] = [market_day]
        records += self.watch.observe(MARKET, market_series(market_day), session)
        for name, book in self.books.items():
            book_day = book.close(summary)
            records += [*book.take_records(), book_day]
            records += self.watch.observe(name, book.watched | book_series(book_day), session)
        if summary:
            earlier = [kept for kept in self.carried.history if kept.day < summary.day]
            imported = [kept for kept in self.carried.history if kept.day == summary.day]
            self._remember(earlier + merged([summary], imported))
        self.market, self.books = None, {}
        return records

    def _find_next_job(self) -> None:
        if self.market is None:
            self.next_job = None
            return
        close = self.market.session.close
        jobs = [Job(close, "close")]
        for name, book in self.books.items():
            if book.decision_due is not None:
                jobs.append(Job(min(book.decision_due, close), "decide", name))
            if (deadline := book.next_deadline) < math.inf:
                jobs.append(Job(int(deadline), "orders", name))
        self.next_job = min(jobs, key=lambda job: (job.due, JOB_ORDER.index(job.kind), job.book))


def _discarded(day: date, rows: tuple[SetAside, ...] | list[SetAside]) -> list[Record]:
    return [DiscardedRows(day.isoformat(), *row) for row in rows]
