"""The book under study, and a replay of changes to it that hands over each finished day."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from msgspec.structs import replace

from ...core.engine import Engine
from ...core.errors import InputError
from ...core.events import Event, ForecastMade, Job, OpenDay
from ...core.market.bars import DayBars
from ...core.market.day import DecisionSnapshot, Market
from ...core.records import Record
from ...core.rules.market import Rules
from ...core.trading.positions import Positions
from ...core.trading.settings import BookSettings, Variant
from ...core.trading.targets import Targets
from ...daemon.settings import Settings
from ...evaluation.hindsight import foresight
from ...evaluation.series import DailySeries
from ...evaluation.trials import Trial
from ...replay.replaying import play
from ..day_records import DayRecords
from .figures import Tally

Changes = Mapping[str, Any]
"""Settings to lay over the book's own."""

# A limit would stop the variants on different days, and leave nothing to compare.
NO_LIMITS = dict.fromkeys(("capital", "max_exposure", "max_daily_loss", "max_drawdown"))


@dataclass
class FinishedDay:
    market: Market
    records: list[Record] = field(default_factory=list)
    ordered: Targets = field(default_factory=Targets)
    """What every book and variant ordered."""
    picks: Targets = field(default_factory=Targets)
    """What the first book ordered."""
    snapshot: DecisionSnapshot | None = None
    """What it knew when it decided."""


@dataclass(frozen=True)
class Replay:
    versions: dict[str, str]
    data: str
    why_no_trade: str
    series: dict[str, DailySeries]
    tally: Tally
    still_open: Positions
    doubt: str | None
    """Set if the forecast is too good to be one."""

    def trial(self, label: str, kind: str, name: str) -> Trial:
        return Trial.of(self.versions[label], kind, name, self.series[label])

    def require_trades(self, *labels: str) -> None:
        if not any(self.tally[label].trades.any() for label in labels):
            raise InputError(f"{self.why_no_trade}. `costwall replay` on these files shows more.")

    def qualified(self, conclusion: str) -> str:
        return f"{conclusion} {self.doubt}" if self.doubt else conclusion


@dataclass(frozen=True)
class Subject:
    settings: Settings
    name: str
    read: Callable[[Rules, date | None], Iterable[DayBars]]
    """Gives the days from a date on."""
    first: date | None = None

    def __post_init__(self) -> None:
        if self.book.decides_after_close:
            raise InputError(
                f"Book {self.name} holds for days, and these studies are of intraday trades. "
                "Name another with --book, or use `costwall study daily`."
            )

    @property
    def book(self) -> BookSettings:
        return self.settings.books[self.name]

    def replay(
        self,
        books: Mapping[str, Changes],
        variants: Sequence[Variant] = (),
        on_day: Callable[[FinishedDay], None] = lambda day: None,
    ) -> Replay:
        """Run the books in one pass over the days. The variants trade the first book's picks."""
        # Loaded first under its own name, so that an error names the book as the user did.
        self.settings.model_copy(update={"books": {self.name: self.book}}).load_books()
        changed = {
            label: self.book.model_copy(update={**NO_LIMITS, **changes})
            for label, changes in books.items()
        }
        loaded = self.settings.model_copy(update={"books": changed}).load_books()
        specs, first = loaded.configure.books, next(iter(books))
        specs[first] = replace(specs[first], variants=tuple(variants))
        memory_days = loaded.configure.memory_days
        since = self.first and loaded.rules.trading_days_before(self.first, memory_days)
        watcher = _Watcher(first, on_day)
        engine = play(self.read(loaded.rules, since), loaded, watcher, self.first)
        if not (days := [day for day in watcher.market if day.bars]):
            raise InputError(
                "No usable bar falls on a trading day. Check the files' dates, and --from and --to."
            )
        kind = "synthetic " if any(day.synthetic for day in days) else ""
        names, lengths = max(day.names for day in days), {day.bar_seconds or 0 for day in days}
        causes = Counter(d.cause for each in watcher.decisions.values() for d in each if d.cause)
        commonest = [cause for cause, _ in causes.most_common(1)]
        series = {
            label: DailySeries.of(watcher.books[label], self.book.worst_day_bps) for label in books
        }
        watcher.tally.add_open(still_open := engine.positions())
        return Replay(
            {label: spec.version for label, spec in loaded.configure.books.items()},
            f"{days[0].date} to {days[-1].date}, {names:,} {kind}names, "
            f"{'/'.join(map(str, sorted(lengths)))}-second bars",
            f"Book {self.name} closed no trade" + "".join(f": {cause}" for cause in commonest),
            series,
            watcher.tally,
            still_open,
            foresight(watcher.books[first], series[first], is_real=not kind),
        )


class _Watcher(DayRecords):
    """Also tallies each day, and hands it over."""

    def __init__(self, book: str, on_day: Callable[[FinishedDay], None]) -> None:
        super().__init__()
        self.tally = Tally()
        self._book, self._on_day = book, on_day
        self._day: FinishedDay | None = None

    def begin_day(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, event: Event, records: list[Record]) -> None:
        super().add(event, records)
        if isinstance(event, OpenDay):
            assert self._engine.market
            self._day = FinishedDay(self._engine.market)
        if (day := self._day) is None:
            return
        day.records += records
        if isinstance(event, ForecastMade):
            positions = self._engine.positions()
            day.ordered = positions[positions.date == day.market.date]
            if event.book == self._book:
                day.picks = day.ordered[day.ordered.terms.book == self._book]
                if len(day.picks):
                    day.snapshot = day.market.snapshot(day.picks.decided.item(0))
        elif isinstance(event, Job) and event.kind == "close":
            self.tally.add_day(day.market.date, day.ordered, day.records, self._engine.positions())
            self._on_day(day)
            self._day = None
