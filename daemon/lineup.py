"""The books that the settings name, loaded and ready to run, and the version of the code."""

import hashlib
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from ..core.errors import InputError
from ..core.events import Configure
from ..core.listing import Listing
from ..core.rules.market import Rules
from ..core.strategy import Strategy
from ..replay.universe.store import Universe
from ..strategies.loading import load_book
from .settings import Settings
from .stored_bars import StoredBars

TRADING_FOLDERS = ("core", "journal", "evaluation", "replay", "models", "strategies", "daemon")


@dataclass(frozen=True)
class Lineup:
    rules: Rules
    configure: Configure
    strategies: dict[str, Strategy]
    universe: Universe | None = None
    stored: StoredBars | None = None

    def listing_for(self, day: date) -> Listing:
        return self.universe.listing_for(day) if self.universe else Listing(day)


def open_universe(home: Path, setup: Configure) -> Universe:
    """Return the lists under `home`, with the indices that the books name."""
    return Universe(home, filter(None, (spec.settings.index for spec in setup.books.values())))


def load_lineup(settings: Settings) -> Lineup:
    rules = settings.load_rules()
    books = {}
    for name, book in sorted(settings.books.items()):
        try:
            for product in (book.traded_product, "delivery"):
                rules.tariff(book.broker, product, rules.last_day)
        except InputError as error:
            raise InputError(f"books.{name}.broker: {error}") from None
        books[name] = load_book(name, book, settings.folder, settings.home)
    setup = Configure({name: book.spec for name, book in books.items()}, rules.tables)
    strategies = {name: book.strategy for name, book in books.items()}
    return Lineup(
        rules, setup, strategies, open_universe(settings.home, setup), StoredBars(settings.home)
    )


@cache
def code_version() -> str:
    """Return the release and a hash of its source, which tells two checkouts apart."""
    digest = hashlib.sha256()
    for folder in TRADING_FOLDERS:
        root = Path(import_module(f"costwall.{folder}").__path__[0])
        for path in sorted(root.rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{version('costwall')}+{digest.hexdigest()[:8]}"
