"""What books are told of each name on one day, as rows for a reader."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from ...core.errors import InputError
from ...core.market.listing import Action, index_key
from ...core.rules.market import Rules
from .store import Universe

COLUMNS = ("symbol", "intraday", "derivatives", "tick", "band_percent", "indices", "now", "actions")


def terms_on(
    day: date, home: Path, rules: Rules, symbols: Sequence[str], index: str | None
) -> tuple[list[tuple[object, ...]], date | None]:
    """Return a row for each name, and the date of the latest list used if it is after `day`."""
    store = Universe(home)
    if not store.dates():
        raise InputError(store.empty_notice)
    store = Universe(home, [*store.indices(), *filter(None, [index])])
    listing = store.listing_for(day).overruled_by(rules.stocks(day))
    rows: list[tuple[object, ...]] = [
        (
            symbol,
            listing.why_barred(symbol) or "yes",
            listing.derivatives.get(symbol),
            listing.ticks.get(symbol),
            listing.band_percents.get(symbol),
            " ".join(key for key, members in listing.indices.items() if symbol in members),
            listing.renamed.get(symbol),
            "; ".join(map(_describe, listing.actions.get(symbol, ()))),
        )
        for symbol in [symbol.strip().upper() for symbol in symbols] or store.symbols(day)
        if not index or symbol in listing.indices[index_key(index)]
    ]
    return rows, listing.lists_dated


def _describe(action: Action) -> str:
    ratio = f"{action.before} to {action.after} shares" if action.before else "no known ratio"
    return f"{action.ex_date} {action.kind}, {ratio}"
