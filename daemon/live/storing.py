"""Put a closed day's bars in the bar store, where replays and training find them."""

from pathlib import Path

from ...core.market.bars import SYNTHETIC_PREFIX, DayBars
from ...core.market.day import Market
from ...core.times import SECONDS_PER_DAY
lazy from ...replay.reading.basis import LIVE, UNKNOWN  # Arrow is large, and only a close needs it
lazy from ...replay.store.bar_store import BarStore


def store_day(market: Market, home: Path, *, rehearsed: bool) -> None:
    """Storing a day again changes nothing, so this is safe before the close is committed."""
    if (tape := market.tape) is None:
        return
    symbols, columns = tape.sorted_view(tape.row_count)
    if any(symbol.startswith(SYNTHETIC_PREFIX) for symbol in symbols):
        return  # they would be mixed into every later replay of real history
    seconds = SECONDS_PER_DAY if tape.is_daily else tape.seconds
    day = DayBars(market.session.day, market.session.open, seconds, symbols, columns)
    # Nobody knows whether the files that a rehearsal played had been adjusted.
    BarStore(home).add_day(day, UNKNOWN if rehearsed else LIVE)
