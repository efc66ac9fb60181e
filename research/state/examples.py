"""Examples come from the real engine: what a book was handed, and the moves that it journaled."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.events import BookSpec, Configure, Event
from ...core.market.bars import MAX_NAMES, SYNTHETIC_PREFIX, DayBars, Floats
from ...core.records import Outcome, Record
from ...core.rules.market import Rules
from ...core.strategy import Past
from ...core.trading.settings import BookSettings
from ...models.state.features import InputLayout, Matrix, columns_present, features, layout_for
from ...replay.replaying import play
from ...replay.universe.store import Universe
from ...runner.loading import LoadedBooks
from ...runner.loop import Recorder
from ..training.pipeline import fingerprint

FINEST_BAR_SECONDS = 30
PICK_ALL_AND_SIT_OUT = {"top": MAX_NAMES, "sit_out": True}
FEWEST_NAMES = 3


@dataclass(frozen=True)
class Day:
    date: date
    inputs: Matrix
    move_bps: Floats
    """From the entry's reference price to the exit's. NaN where a name did not trade then."""
    wall_bps: Floats


@dataclass(frozen=True)
class Examples:
    book: BookSettings
    layout: InputLayout
    days: list[Day]
    pasts: list[Past]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            part
            for day in self.days
            for part in (day.date.toordinal(), day.inputs, day.move_bps, day.wall_bps)
        )

    @property
    def description(self) -> str:
        synthetic = any(symbol.startswith(SYNTHETIC_PREFIX) for symbol in self.pasts[0].symbols)
        names = np.median([len(day.inputs) for day in self.days])
        return (
            f"{self.span(range(len(self.days)))}, about {names:,.0f} names, "
            f"{'synthetic ' if synthetic else ''}{self.layout.bar_seconds}-second bars"
        )

    def span(self, days: range) -> str:
        return f"{len(days):,} days, {self.days[days[0]].date} to {self.days[days[-1]].date}"


def collect(
    days: Iterable[DayBars], book: BookSettings, rules: Rules, home: Path | None = None
) -> Examples:
    """Replay the days with the book's times and costs, and keep every name that it could rank."""
    collector = _Collector()
    idle = BookSpec(book.model_copy(update=PICK_ALL_AND_SIT_OUT), version="examples")
    setup = Configure({"examples": idle}, rules.tables)
    universe = Universe.for_books(home, setup) if home else None
    loaded = LoadedBooks(rules, setup, {"examples": collector}, universe)
    play(days, loaded, collector)

    moves = collector.moves
    pasts = [past for past in collector.pasts if len(moves[past.time.date()]) >= FEWEST_NAMES]
    if not pasts:
        raise InputError(
            f"No day has {FEWEST_NAMES} names that traded at the open, at {book.decide_at:%H:%M} "
            "and at the exit. This model ranks stocks against each other: give intraday bars of "
            "many."
        )
    bar_seconds = int(np.lcm.reduce([past.bar_seconds for past in pasts]))
    bar_seconds *= -(-FINEST_BAR_SECONDS // bar_seconds)
    counts = [len(past.bars["close"]) * past.bar_seconds // bar_seconds for past in pasts]
    ((bars, _),) = Counter(counts).most_common(1)
    if not bars:
        raise InputError(f"No {bar_seconds}-second bar ends by the decision. Decide later.")
    # A session that opens at an unusual time has a morning of another length.
    pasts = [past for past, count in zip(pasts, counts, strict=True) if count == bars]
    layout = layout_for(bar_seconds, bars, set.intersection(*map(columns_present, pasts)))

    def example(past: Past) -> Day:
        day = past.time.date()
        move_bps = np.array([moves[day].get(symbol, np.nan) for symbol in past.symbols])
        return Day(day, np.ascontiguousarray(features(past, layout)), move_bps, past.wall_bps)

    return Examples(book, layout, [example(past) for past in pasts], pasts)


class _Collector(Recorder):
    """Both a strategy that expects no move, and so sits out, and the recorder of its outcomes."""

    def __init__(self) -> None:
        self.pasts: list[Past] = []
        self.moves: dict[date, dict[str, float]] = defaultdict(dict)

    def forecast(self, past: Past) -> Floats:
        self.pasts.append(past)
        return np.zeros(len(past.symbols))

    def add(self, event: Event, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Outcome):
                self.moves[date.fromisoformat(record.date)][record.symbol] = record.move_bps
