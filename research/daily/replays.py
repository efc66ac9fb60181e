"""Every money figure of a daily model comes from here: its books, replayed through the engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...core.errors import InputError
from ...core.events import Configure
from ...core.market.bars import BPS, RUPEE, Floats
from ...core.market.daily_bars import read_since
from ...core.records import BookDay
from ...core.trading.settings import BookSettings
from ...evaluation.series import DailySeries
from ...evaluation.trials import Trial
from ...models.card import StoredModel
from ...models.daily.features import HORIZONS
from ...models.daily.spec import TIMING
from ...models.registry import Registry
from ...replay.replaying import play
from ...runner.loading import LoadedBooks
from ...strategies.loading import LoadedBook, load_book
from ...strategies.timing import PRIMARY_RULE
from ..day_records import DayRecords
from .history import DailyHistory

INDEX_NOTIONAL = 50_000_000  # enough lots that rounding down to one hardly shows
STOCKS_NOTIONAL = 10_000_000


class BookWithModel(NamedTuple):
    settings: BookSettings
    model: StoredModel | None = None


class Money(NamedTuple):
    """A book's held-out days, in bps of its notional."""

    name: str
    version: str
    net_bps: Floats
    excess_bps: Floats
    """For a long book, net less its benchmark's."""
    cost_bps: float
    trades: int
    series: DailySeries

    @classmethod
    def joined(cls, name: str, parts: Sequence[Money]) -> Money:
        _, _, nets, excesses, costs, trades, series = zip(*parts, strict=True)
        days = DailySeries(
            np.concatenate([each.days for each in series]),
            series[-1].last_date,
            market_bps=tuple(bps for each in series for bps in each.market_bps),
        )
        return cls(
            name, "", np.concatenate(nets), np.concatenate(excesses), sum(costs), sum(trades), days
        )

    def trial(self, kind: str) -> Trial:
        return Trial.of(self.version, kind, self.name, self.series)


def _book(strategy: str, notional: int, model: StoredModel | None, **more: Any) -> BookWithModel:
    settings = BookSettings(strategy=strategy, hold_days=HORIZONS, notional=notional, **more)
    return BookWithModel(settings, model)


def timing_book(model: StoredModel, rule: str) -> BookWithModel:
    return _book("timing", INDEX_NOTIONAL, model, params={"rule": rule})


def profile_book(model: StoredModel, profile: str) -> BookWithModel:
    return _book("profile", STOCKS_NOTIONAL, model, params={"profile": profile})


def primary_book(model: StoredModel) -> BookWithModel:
    """The book that the gate judges. It is fixed here, and never chosen by a result."""
    if model.card.kind == TIMING:
        return timing_book(model, PRIMARY_RULE)
    return profile_book(model, "balanced")


def buy_and_hold(index: str) -> BookWithModel:
    return _book("hold", INDEX_NOTIONAL, None, product="futures", symbols=[index])


def replay_books(
    history: DailyHistory, books: Mapping[str, BookWithModel], rows: range
) -> list[Money]:
    loaded = _load(books)
    # No monitor is read here, so the models run only at decisions.
    specs = {name: msgspec.structs.replace(b.spec, watch_daily=False) for name, b in loaded.items()}
    setup = Configure(specs, history.rules.tables)
    first, last = history.market.days[rows[0]], history.market.days[rows[-1]]
    since = read_since(first, setup.memory_days)
    bars = (day for day in history.bars if since <= day.day <= last)
    strategies = {name: book.strategy for name, book in loaded.items()}
    replayed, kept = LoadedBooks(history.rules, setup, strategies, history.universe), DayRecords()
    play(bars, replayed, kept, first)
    for name, book in loaded.items():
        # A book that could not decide would otherwise look like one that chose to stay out.
        if not any(decision.status == "ranked" for decision in kept.decisions[name]):
            raise InputError(
                f"Book {name} made no forecast from {first} to {last}: "
                f"{kept.decisions[name][-1].cause}. It reads {book.spec.lookback_days:,} earlier "
                "days of every input: give more history."
            )
    return [_money(name, book, kept.books[name]) for name, book in loaded.items()]


def _load(books: Mapping[str, BookWithModel]) -> dict[str, LoadedBook]:
    """Load the books as a settings file would, from a temporary registry."""
    loaded = {}
    with TemporaryDirectory() as scratch:
        registry = Registry(home := Path(scratch))
        for name, (settings, model) in books.items():
            if model:
                if (digest := model.card.hash) not in registry.names():
                    registry.add(msgspec.structs.replace(model.card, name=digest), model.files)
                settings = settings.model_copy(update={"model": digest})
            loaded[name] = load_book(name, settings, home, home)
    return loaded


def _money(name: str, book: LoadedBook, days: list[BookDay]) -> Money:
    bps_per_paisa = BPS / (book.spec.settings.notional * RUPEE)
    series, dates = DailySeries.of(days), [day.date for day in days]
    return Money(
        name,
        book.spec.version,
        net_bps=series.on(dates) * bps_per_paisa,
        excess_bps=series.on(dates, "excess" if series.is_long_overnight else "net")
        * bps_per_paisa,
        cost_bps=float(series["costs"].sum()) * bps_per_paisa,
        trades=sum(day.trades for day in days),
        series=series,
    )
