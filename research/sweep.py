"""Replay a grid of one book's settings, without a journal and many variants to a reading."""

import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.events import BookSpec, Configure, Event
from ..core.records import ClosedTrade, MarketDay, Record
from ..core.rules.market import Rules
from ..core.trading.exits import STOPS
from ..core.trading.settings import BookSettings
from ..daemon.settings import Settings
from ..evaluation import hindsight, wording
from ..evaluation.finding import Answer
from ..evaluation.ledger import record_and_judge
from ..evaluation.series import DailySeries
from ..evaluation.trials import Trial
from ..replay.reading.options import ReadOptions
from ..replay.replaying import play, read_for
from ..replay.universe.store import Universe
from ..runner.loading import LoadedBooks
from ..strategies.loading import BUILT_IN, load_book
from .day_records import DayRecords
from .executor import run_tasks

CACHE_FOLDER = Path("cache", "sweeps")


@dataclass(frozen=True)
class Span:
    paths: Sequence[Path]
    options: ReadOptions
    first: date | None = None
    last: date | None = None


class Swept(NamedTuple):
    variants: dict[str, DailySeries]
    market: list[MarketDay]
    answers: dict[str, Answer]
    doubts: dict[str, list[str]]
    trials: int = 0
    """How many of the variants traded differently."""


@dataclass(frozen=True)
class _Batch:
    span: Span
    setup: Configure
    universe_folder: Path
    """Here so that a newly imported list makes saved batches stale."""
    # As text, because a task's paths are its inputs, and these folders change for other reasons.
    folder: str
    home: str


def sweep(
    span: Span,
    settings: Settings,
    variants: dict[str, BookSettings],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Swept:
    """Replay each distinct variant, and enter it in the ledger."""
    setup = settings.model_copy(update={"books": variants}).load_books().configure
    first_of_version = {setup.books[label].version: label for label in reversed(variants)}
    labels = [label for label in variants if first_of_version[setup.books[label].version] == label]
    if len(labels) < 2:
        raise InputError("The grid has one distinct variant. Give --set two or more values.")

    span = replace(span, paths=[path.resolve() for path in span.paths])
    folders = str(settings.folder.resolve()), str(settings.home.resolve())
    universe_folder = Universe.for_books(settings.home, setup).folder.resolve()
    batches = [
        _Batch(span, Configure(books, setup.rules), universe_folder, *folders)
        for books in _deal({label: setup.books[label] for label in labels})
    ]
    cache = settings.home / CACHE_FOLDER / min(first_of_version)
    done = run_tasks(
        _replay_batch, batches, cache=cache, workers=workers, scheduler=scheduler, progress=progress
    )
    # Other strategies may read files that no version covers, so their results only resume a sweep.
    if any(variant.strategy not in BUILT_IN for variant in variants.values()):
        shutil.rmtree(cache, ignore_errors=True)

    results = {label: days for batch in done for label, days in batch.variants.items()}
    results = {label: results[label] for label in labels}
    trials = {
        label: Trial.of(setup.books[label].version, "sweep", label, series)
        for label, series in results.items()
    }
    judged = record_and_judge(settings.home, trials)
    answers = {label: each.answer for label, each in judged.items()}
    doubts = {label: each for batch in done for label, each in batch.doubts.items()}
    numbers = {each.number for each in judged.values()} - {0}
    return Swept(results, done[0].market, answers, doubts, len(numbers))


def _deal(books: dict[str, BookSpec]) -> list[dict[str, BookSpec]]:
    """Deal books into a power of two of batches, near the root of their number.

    Each batch reads the bars once, so few batches waste little and many fill more cores. The deal
    ignores how many workers there are, so that a sweep can resume on any.
    """
    count = 2 ** max(1, int(math.log2(len(books)) / 2))
    batches: list[dict[str, BookSpec]] = [{} for _ in range(count)]
    for number, label in enumerate(books):
        # A plain deal would put all of one value of the last setting, fast or slow, in one batch.
        turn = sum(number // count**power for power in range(number.bit_length()))
        batches[turn % count][label] = books[label]
    return batches


def _replay_batch(batch: _Batch) -> Swept:
    span, setup, rules = batch.span, batch.setup, Rules(batch.setup.rules)
    strategies = {}
    for label, spec in setup.books.items():
        loaded = load_book(label, spec.settings, Path(batch.folder), Path(batch.home))
        if loaded.spec.version != spec.version:
            raise InputError("The strategy or its model changed during the sweep. Run it again.")
        strategies[label] = loaded.strategy
    kept = _DayRecorder()
    batch_books = LoadedBooks(rules, setup, strategies, Universe.for_books(Path(batch.home), setup))
    days = read_for(batch_books, span.paths, span.options, span.first, span.last)
    play(days, batch_books, kept, span.first)
    failures = [
        decision
        for decisions in kept.decisions.values()
        if not any(each.status == "ranked" for each in decisions)
        for decision in decisions
        if decision.status == "failed"
    ]
    if failures:
        first = min(failures, key=lambda failure: failure.due)
        raise InputError(f"Variant {first.book} made no forecast. On {first.date}: {first.cause}")
    variants = {
        label: DailySeries.of(kept.books[label], spec.settings.worst_day_bps)
        for label, spec in setup.books.items()
    }
    is_real, doubts = not any(day.synthetic for day in kept.market), {}
    for label, marks in kept.books.items():
        foresight = hindsight.foresight(marks, variants[label], is_real)
        ideal = wording.IDEAL if setup.books[label].settings.fills == "ideal" else None
        tight_stops = hindsight.tight_stops(marks, kept.stopped_at_once[label])
        doubts[label] = list(filter(None, [foresight, tight_stops, ideal]))
    return Swept(variants, kept.market, {}, doubts)


class _DayRecorder(DayRecords):
    """Also keeps the value that each book had stopped out in the bar of its entry."""

    def __init__(self) -> None:
        super().__init__()
        self.stopped_at_once: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, event: Event, records: list[Record]) -> None:
        super().add(event, records)
        for trade in (record for record in records if isinstance(record, ClosedTrade)):
            if trade.exit_time == trade.entry_time and trade.exit_reason in STOPS:
                self.stopped_at_once[trade.book][trade.exit_date] += trade.entry_value_paise
