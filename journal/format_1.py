"""Days that were journaled in format 1, with what they lack estimated from what they hold."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from ..core.market.bars import BPS
from ..core.records import BookDay
from ..core.times import FULL_SESSION_SECONDS
from ..core.trading.risk import TYPICAL_CORRELATION, TYPICAL_VOLATILITY_BPS
from ..core.trading.timing import Timing

SESSION_CLOSE = time(15, 30)
NOT_AS_NOW = (
    *("marked_paise", "held_paise", "market_bps"),
    *BookDay._fields[BookDay._fields.index("paid_paise") :],
)
"""The columns that format 1 left empty, or worked out in another way."""


def completed(days: list[BookDay], settings: dict[str, dict[str, Any]]) -> Iterator[BookDay]:
    """Take all of one book's days in order, and the settings of each of its versions."""
    equity_paise, unit_paise, timings = 0, 0.0, {version: Timing() for version in settings}
    for day in days:
        marked, equity_paise = day.equity_paise - equity_paise, day.equity_paise
        if day.risk_paise is not None:
            yield day
            continue
        swing = _typical_swing(settings[day.version], max(day.trades, day.open_positions, 1))
        held = day.held_paise
        if held is None:
            held = day.entry_value_paise or (day.peak_exposure_paise if marked else 0)
        day = day._replace(
            marked_paise=marked,
            held_paise=held,
            paid_paise=day.gross_paise - day.net_paise,
            risk_paise=round(swing * (held or day.entry_value_paise)),
        )
        if day.market_bps is not None:
            long, short, move = day.long_weight or 0, day.short_weight or 0, day.market_bps / BPS
            unit_paise = held / (long + short) if held else unit_paise
            lead, drift = timings[day.version].take(long - short, move)
            benchmark = unit_paise * ((long - short - lead) * move + lead * drift)
            day = day._replace(
                excess_paise=round(marked - benchmark),
                excess_risk_paise=round(swing * max(held, abs(lead) * unit_paise)),
            )
        yield day


def _typical_swing(settings: dict[str, Any], names: int) -> float:
    """Return the deviation of a rupee that is spread over so many typical names for the hold."""
    seconds = FULL_SESSION_SECONDS
    if "hold_days" not in settings:
        early = settings.get("exit_before_close_minutes", 0)
        end = SESSION_CLOSE if early else time.fromisoformat(settings["exit_at"])
        start = time.fromisoformat(settings["decide_at"])
        hold = datetime.combine(date.min, end) - datetime.combine(date.min, start)
        seconds = max(60, int(hold.total_seconds()) - 60 * early)
    shared = 0 if settings["side"] == "both" else TYPICAL_CORRELATION
    variance = (shared + (1 - shared) / names) * seconds / FULL_SESSION_SECONDS
    return TYPICAL_VOLATILITY_BPS / BPS * math.sqrt(variance)
