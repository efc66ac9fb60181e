"""The names to ask a broker for: those listed, and the members of an imported index."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from ...core.errors import InputError
from ...core.market.bars import VENDOR_MARKS
from ...replay.universe.instruments import split_series
from ...replay.universe.lists import INDEX_PREFIX, MOVED_SERIES, DatedList, Name
from ...replay.universe.store import Universe
from ..settings import Settings
from .settings import MAX_STREAMED_NAMES, TickFeedSettings


def chosen_symbols(symbols: Iterable[str], index: str | None, home: Path, day: date) -> list[str]:
    # One share must have one name in the store. OpenAlgo needs an index's prefix.
    chosen = {s if s.startswith("NSE_INDEX:") else VENDOR_MARKS.sub("", s) for s in symbols}
    if index:
        universe = Universe(home, [index])
        (members,) = (each for each in universe.in_force(day) if each[0].startswith(INDEX_PREFIX))
        renamed = universe.listing_for(day).renamed
        chosen |= {renamed.get(symbol, symbol) for symbol in universe.load(*members).names}
    return sorted(chosen)


def symbols_to_fetch(
    symbols: Sequence[str], index: str | None, settings: Settings, day: date
) -> list[str]:
    """With nothing named, take the names that the feed streams."""
    if not (symbols or index) and isinstance(feed := settings.feed, TickFeedSettings):
        symbols, index = feed.symbols, feed.index
    if not (chosen := chosen_symbols(symbols, index, settings.home, day)):
        raise InputError("Name the symbols to fetch, or an --index, or give the feed some.")
    return chosen


def streamed_symbols(settings: TickFeedSettings, home: Path, day: date) -> list[str]:
    symbols = chosen_symbols(settings.symbols, settings.index, home, day)
    if not 0 < len(symbols) <= MAX_STREAMED_NAMES:
        raise InputError(
            f"The feed names {len(symbols):,} symbols, and needs 1 to {MAX_STREAMED_NAMES:,}. "
            'Give [feed] symbols = ["INFY", "TCS"], or index = "NIFTY 100".'
        )
    return symbols


def save_moved_series(spellings: Mapping[str, str], home: Path, day: date) -> None:
    """Only a list keeps intraday books out of a share in series BE, be it named X or X-BE."""
    series = {symbol: split_series(spelling)[1] for symbol, spelling in spellings.items()}
    if moved := {symbol: Name(series=code) for symbol, code in series.items() if code != "EQ"}:
        Universe(home).save(DatedList(MOVED_SERIES, day, moved))
