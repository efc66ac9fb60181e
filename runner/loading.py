"""The books that the settings name, loaded and ready to run, and the version of the code."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from ..core.engine import Engine
from ..core.errors import InputError
from ..core.events import BookSpec, Configure, WarmUp
from ..core.market.listing import Listing
from ..core.rules.market import Rules
from ..core.strategy import Strategy
from ..core.trading.settings import BookSettings
from ..strategies.loading import load_book

TRADING_FOLDERS = (
    *("core", "journal", "evaluation", "models", "strategies"),
    *("runner", "replay", "daemon"),
)


class Lists(Protocol):
    def listing_for(self, day: date) -> Listing: ...

    def stamp(self) -> int:
        """Return a number that changes whenever a list is saved."""


@dataclass(frozen=True)
class LoadedBooks:
    rules: Rules
    configure: Configure
    strategies: dict[str, Strategy]
    universe: Lists | None = None
    stored_bars: Callable[[Engine, BookSpec], WarmUp | None] | None = None
    """Gives the daily bars that a book reads and the engine has not had."""

    def listing_for(self, day: date) -> Listing:
        return self.universe.listing_for(day) if self.universe else Listing(day)


def load_books(
    settings: Mapping[str, BookSettings], rules: Rules, folder: Path, home: Path
) -> LoadedBooks:
    books = {}
    for name, book in sorted(settings.items()):
        try:
            for product in (book.traded_product, "delivery"):
                rules.tariff(book.broker, product, rules.last_day)
        except InputError as error:
            raise InputError(f"books.{name}.broker: {error}") from None
        books[name] = load_book(name, book, folder, home)
    setup = Configure({name: book.spec for name, book in books.items()}, rules.tables)
    return LoadedBooks(rules, setup, {name: book.strategy for name, book in books.items()})


@cache
def code_version() -> str:
    """Return the release and a hash of its source, which tells two checkouts apart."""
    digest = hashlib.sha256()
    for folder in TRADING_FOLDERS:
        root = Path(import_module(f"costwall.{folder}").__path__[0])
        for path in sorted(root.rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{version('costwall')}+{digest.hexdigest()[:8]}"
