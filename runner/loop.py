"""The one loop behind replay and live: deliveries in, jobs on time, records to the journal."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from ..core.engine import Engine
from ..core.events import BookSpec, Event, ForecastMade, ListRanks, OpenDay
from ..core.market.bars import Bars
from ..core.market.history import DaySummary
from ..core.market.listing import Listing
from ..core.market.tape import Tape
from ..core.records import Record
from ..core.strategy import Past
from .clocks import Clock


class NeedsStoredBars(NamedTuple):
    spec: BookSpec


class NeedsForecast(NamedTuple):
    book: str
    past: Past


type Need = NeedsStoredBars | NeedsForecast


@dataclass(frozen=True)
class Delivery:
    """Events that are committed together, and acknowledged only then."""

    events: Iterable[Event] = ()
    whole: bool = True
    """Each `Bars` holds every name, so its interval is over."""
    until: int | None = None
    """The source knows that no bar before this time is still to come."""
    acknowledge: Callable[[], None] | None = None
    summary: DaySummary | None = None
    """Of the whole day that it holds. The engine is given it only with that day's close."""


class Recorder:
    """Takes what the runner does. This one keeps nothing; a subclass keeps what it needs."""

    def add(self, event: Event, records: list[Record]) -> None:
        """Take one step of the engine."""

    def begin_day(self, engine: Engine) -> None:
        """Get ready for a day that is about to open."""

    def send_orders(self) -> None:
        """Make a decision's orders last, ahead of its long list of ranks."""

    def commit(self) -> None:
        """Make the steps so far last, before they are acknowledged."""


class Runner:
    """It waits for nothing. What takes time, it asks its caller for: see `take`."""

    def __init__(
        self,
        engine: Engine,
        recorder: Recorder,
        clock: Clock,
        listing_for: Callable[[date], Listing] = Listing,
    ) -> None:
        self.engine = engine
        self.clock = clock
        self._recorder = recorder
        self._listing_for = listing_for
        self._summary: DaySummary | None = None

    def resume(self) -> Iterator[Need]:
        """A crash may have come just before a forecast, or just after it."""
        for book in self.engine.setup.books:
            self.step(ListRanks(book))
        for book, past in self.engine.awaiting.items():
            yield NeedsForecast(book, past)

    def take(self, delivery: Delivery) -> Iterator[Need]:
        """Work through a delivery. The caller meets each need with `step` before going on."""
        self._summary = delivery.summary
        for event in delivery.events:
            if isinstance(event, Bars):
                yield from self._take_bars(event, delivery.whole)
            else:
                self.step(event)
        if delivery.until:
            yield from self._advance(delivery.until)
        if (wake := self.clock.next_wake(self.engine)) and wake[1] <= 0:
            yield from self._advance(wake[0])
        self._recorder.commit()
        if delivery.acknowledge:
            delivery.acknowledge()

    def step(self, event: Event) -> None:
        self._recorder.add(event, self.engine.step(event))
        if isinstance(event, ForecastMade):
            self._recorder.send_orders()
            self.step(ListRanks(event.book))

    def _take_bars(self, bars: Bars, whole: bool) -> Iterator[Need]:
        self.clock.saw(bars)
        yield from self._advance(bars.start)
        self.step(bars)
        tape = self.engine.tape
        if tape and not tape.misfit(bars) and (whole or _every_name_is_in(bars, tape)):
            yield from self._advance(bars.end)

    def _advance(self, time: int) -> Iterator[Need]:
        """Open days and fire jobs, in order, until none is due by `time`."""
        engine = self.engine
        while True:
            if (job := engine.next_job) is None:
                if self.clock.day_to_open(engine, time) is None:
                    return
                self._recorder.begin_day(engine)
                if day := self.clock.day_to_open(engine, time):  # the calendar may have changed
                    self.step(OpenDay(day))
                    if (listing := self._listing_for(day)) != Listing(day):
                        self.step(listing)
            elif job.due <= time:
                spec = engine.setup.books.get(job.book) if job.kind == "decide" else None
                if spec and (spec.series or (spec.lookback_days and spec.named)):
                    yield NeedsStoredBars(spec)
                if job.kind == "close":
                    job = replace(job, summary=self._summary)
                self.step(self.clock.stamp(job, engine))
                if job.kind == "decide" and (past := engine.awaiting.get(job.book)):
                    yield NeedsForecast(job.book, past)
            else:
                return


def _every_name_is_in(bars: Bars, tape: Tape) -> bool:
    """After the first minute, a name that has not been seen could not be ranked anyway."""
    return bars.start >= tape.session.open + 60 and tape.has_every_name(bars.start)
