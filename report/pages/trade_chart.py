"""One trade's excursion: how far it went for and against its holder, minute by minute."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime

from ...journal.reader import BOOK, Reader
from ...models.paths.fan import read_fan
from .axes import number_axis
from .charts import Plot
from .numbers import signed

LATEST_SHOWN = 6
FAN_BANDS = (5, 95), (25, 75)


@dataclass(frozen=True)
class TradeChart:
    title: str
    trade: sqlite3.Row
    plot: Plot
    forecast: dict[str, float]
    """The columns that were journaled with the pick."""


def telling_trades(journal: Reader, book: str) -> list[TradeChart]:
    """Chart the worst, the median and the best trade by net, so that none is hand-picked."""
    ranked = journal.query(
        f"SELECT date, symbol FROM all_trades WHERE {BOOK} ORDER BY net_bps, date, symbol",
        book=book,
    ).fetchall()
    places = {"Worst": 0, "Median": len(ranked) // 2, "Best": -1}
    return [
        _chart(journal, title, _row(journal, "trades", book, *ranked[place]))
        for title, place in places.items()
        if len(ranked) >= len(places)
    ]


def latest_trades(journal: Reader, book: str) -> list[TradeChart]:
    latest = f"SELECT * FROM all_trades WHERE {BOOK} ORDER BY date DESC, symbol LIMIT :most"
    return [
        _chart(journal, "", trade) for trade in journal.query(latest, book=book, most=LATEST_SHOWN)
    ]


def _row(journal: Reader, view: str, book: str, day: str, symbol: str) -> sqlite3.Row:
    one = f"SELECT * FROM all_{view} WHERE {BOOK} AND date = :date AND symbol = :symbol"
    row: sqlite3.Row = journal.query(one, book=book, date=day, symbol=symbol).fetchone()
    return row


def _chart(journal: Reader, title: str, trade: sqlite3.Row) -> TradeChart:
    def minutes_in(column: str) -> float:
        entry, then = (datetime.fromisoformat(trade[name]) for name in ("entry_time", column))
        return (then - entry).total_seconds() / 60

    closes = [(seconds / 60, gain) for seconds, gain in json.loads(trade["path"])]
    exit_point = minutes_in("exit_time"), trade["move_bps"]
    minutes, gains = zip((0, 0), *closes, exit_point, strict=True)
    extremes = trade["best_bps"], trade["worst_bps"]
    pick = _row(journal, "forecasts", trade["book"], trade["date"], trade["symbol"])
    forecast = json.loads((pick and pick["columns"]) or "{}")
    ahead, fan = read_fan(forecast)
    plot = Plot(
        number_axis("minutes since entry", minutes, ahead, 1),
        number_axis("bps, before costs", gains, extremes, trade["wall_bps"], *fan.values()),
    )
    for low, high in FAN_BANDS if len(ahead) > 1 else ():
        plot.band(ahead, fan[low], fan[high], "series-1", "50% and 90% fan")
    plot.level(trade["wall_bps"], "wall", "wall")
    plot.line(minutes, gains, "ink")
    for extreme, tone in (("best", "gain"), ("worst", "loss")):
        # Its time is its bar's start, while the line passes through bars' ends.
        gain = trade[f"{extreme}_bps"]
        bar_end = minutes_in(f"{extreme}_time") + (minutes[1] if round(gain, 6) else 0)
        plot.dots(min(bar_end, minutes[-1]), gain, tone)
    plot.describe(minutes, lambda at: f"{minutes[at]:,.0f} min: {signed(gains[at])} bps")
    return TradeChart(title, trade, plot, forecast)
