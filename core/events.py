"""Everything that can happen to the engine. The same events in order give the same records."""

from datetime import date
from typing import Literal

from msgspec import Struct

from .market.bars import Bars, Columns, Floats, SetAside
from .market.history import MEMORY_DAYS, DaySummary
from .market.listing import Listing
from .rules.tables import Tables
from .trading.settings import BookSettings, Variant

JobKind = Literal["orders", "decide", "close"]
Observations = dict[tuple[str, str], list[tuple[date, float]]]
"""Each monitored series' daily values, by book and series. The market's book is ""."""


class BookSpec(Struct, frozen=True):
    settings: BookSettings
    version: str
    lookback_days: int = 0
    series: tuple[str, ...] = ()
    closes_later: tuple[str, ...] = ()
    fresh_days: dict[str, int] = {}
    lookback_minutes: int = 0
    watch_daily: bool = False
    variants: tuple[Variant, ...] = ()

    @property
    def named(self) -> tuple[str, ...]:
        """The symbols whose daily bars the book is known to read."""
        return (*self.series, *(self.settings.symbols or ()))


class Configure(Struct, frozen=True, tag=True):
    """The books and rules from now on. Open trades keep the terms they were entered on."""

    books: dict[str, BookSpec]
    rules: Tables

    @property
    def memory_days(self) -> int:
        return max([MEMORY_DAYS, *(spec.lookback_days for spec in self.books.values())])

    @property
    def memory_minutes(self) -> int:
        return max((spec.lookback_minutes for spec in self.books.values()), default=0)

    @property
    def long_remembered(self) -> frozenset[str] | None:
        """The names that are read further back than costs are. None means every name."""
        specs = [spec for spec in self.books.values() if spec.lookback_days]
        if any(spec.settings.symbols is None for spec in specs):
            return None
        return frozenset(symbol for spec in specs for symbol in spec.named)

    @property
    def intraday_books(self) -> list[str]:
        return [name for name, spec in self.books.items() if not spec.settings.decides_after_close]


class WarmUp(Struct, frozen=True, tag=True):
    """Days, or names in them, that the feed did not bring. It may also warm the monitors."""

    days: list[DaySummary]
    observations: Observations = {}


class OpenDay(Struct, frozen=True, tag=True):
    day: date


class Discard(Struct, frozen=True, tag=True):
    """Rows or messages that a source set aside."""

    day: date
    rows: tuple[SetAside, ...]


class Job(Struct, frozen=True, tag=True):
    """Scheduled work. `fired_at` is the real time, if there is one; `late` is past saving."""

    due: int
    kind: JobKind
    book: str = ""
    fired_at: float | None = None
    late: bool = False


class ForecastMade(Struct, frozen=True, tag=True):
    book: str
    scores: Floats
    columns: Columns = {}
    watched: dict[str, float] = {}


class ListRanks(Struct, frozen=True, tag=True):
    """Record each name's place in a forecast. A step of its own, so that orders need not wait."""

    book: str


class ForecastFailed(Struct, frozen=True, tag=True):
    book: str
    cause: str


class Sequenced(Struct, frozen=True, tag=True):
    """The sequence numbers that a feed gave the messages for the bars at `start`."""

    start: int
    numbers: list[int]


class Command(Struct, frozen=True, tag=True):
    """An operator's order, or the daemon's own when the feed goes stale. No book means all."""

    action: Literal["pause", "resume", "flatten", "stop_entries", "close_day"]
    time: int
    book: str | None = None
    day: date | None = None


Event = (
    Configure
    | WarmUp
    | OpenDay
    | Listing
    | Bars
    | Discard
    | Sequenced
    | Job
    | ForecastMade
    | ListRanks
    | ForecastFailed
    | Command
)
