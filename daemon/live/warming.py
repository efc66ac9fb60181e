"""Warm a new book's monitors and the cost estimates, by replaying history and keeping no trade."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from ...core.engine import Engine
from ...core.errors import InputError, NoBarsThen
from ...core.events import WarmUp
from ...core.rules.market import Rules
from ...replay.reading.options import ReadOptions
from ...runner.loading import LoadedBooks
from ...runner.loop import Recorder
lazy from ...replay.replaying import (  # Arrow is large, and most starts do not need it
    play,
    read_for,
)

WARM_UP_DAYS = 250


def is_cold(engine: Engine) -> bool:
    """Say whether any book has yet to give its monitors a value."""
    observed = {book for book, _ in engine.observations}
    return any(book not in observed for book in engine.setup.books)


def warm_up(paths: Sequence[Path], loaded: LoadedBooks, before: date) -> WarmUp:
    rules = Rules(loaded.rules.tables, early_days=not loaded.configure.intraday_books)
    first, last = rules.trading_days_before(before, WARM_UP_DAYS), before - timedelta(days=1)
    days = read_for(loaded, paths, ReadOptions(), first, last)
    try:
        engine = play(days, loaded, Recorder(), first)
    except NoBarsThen:
        raise InputError(
            f"live.warm_up has no bars from {first} to {last}. Name earlier history, or drop it."
        ) from None
    return WarmUp(engine.history, engine.observations)
