"""One book's part of the report."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from ...core.market.bars import BPS
from ...core.trading.fills import WALKED
from ...core.trading.settings import BookSettings
from ...evaluation.curves import profit_curves
from ...evaluation.metrics import Metrics, book_metrics
from ...evaluation.slices import Slice
from ...evaluation.totals import Moves
from ...evaluation.verdict import Verdict
from ...journal.book_record import BookRecord
from ...journal.reader import BOOK, Reader
from ...journal.views import COST_LINES
from ..summary import BookSummary, summarise_book
from .axes import date_axis, name_axis, number_axis
from .charts import Bar, BarChart, Plot
from .drift_charts import DriftChart, book_drift
from .numbers import long_date, number, rupees, signed
from .trade_chart import TradeChart, latest_trades, telling_trades

LINE_NAMES = {"stt": "STT", "sebi": "SEBI fee", "gst": "GST", "stamp": "Stamp duty"}
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class TradeCharts:
    wall: BarChart
    waterfall: BarChart
    causes: BarChart
    telling: list[TradeChart]
    latest: list[TradeChart]


@dataclass(frozen=True)
class BookPart:
    name: str
    record: BookRecord
    summary: BookSummary
    metrics: Metrics
    totals: sqlite3.Row
    deciles: Plot | None
    drift: list[DriftChart]
    traded: TradeCharts | None
    equity_and_drawdown: tuple[Plot, Plot] | None

    @property
    def settings(self) -> BookSettings:
        """As they were journaled, and unchecked, since an older release may have written them."""
        return BookSettings.model_construct(**self.record.settings)


def book_part(journal: Reader, record: BookRecord, verdict: Verdict) -> BookPart:
    book = record.book
    summary, metrics = summarise_book(journal, book), book_metrics(journal, record, verdict)
    totals = journal.query(
        f"""SELECT total(expected) AS expected, total(signal_error) AS signal_error,
            total(noise) AS noise, total(cost_drag) AS cost_drag,
            total(lost_to_costs) AS lost_to_costs, total(cleared_wall) AS cleared_wall,
            total(ambiguous) AS ambiguous, total(late) AS late,
            total(spread_source NOT IN ('quote', '{WALKED}', 'none')) AS estimated
        FROM all_trades WHERE {BOOK}""",
        book=book,
    ).fetchone()
    traded = None
    if summary.moves:
        traded = TradeCharts(
            _against_the_wall(summary.moves),
            _waterfall(summary),
            _causes(summary, totals),
            telling_trades(journal, book),
            latest_trades(journal, book),
        )
    deciles = _deciles(metrics.deciles) if metrics.deciles else None
    drift = book_drift(journal, book)
    curves = _equity_and_drawdown(record) if verdict.days else None
    return BookPart(book, record, summary, metrics, totals, deciles, drift, traded, curves)


def _against_the_wall(moves: Moves) -> BarChart:
    move, wall = moves.mean_bps, moves.mean_wall_bps
    return BarChart(
        ["mean", "median"],
        [
            Bar("Traded move", 0, move, "move", [signed(move), signed(moves.median_bps)]),
            Bar("Cost wall", 0, wall, "wall", [number(wall), number(moves.median_wall_bps)]),
        ],
    )


def _equity_and_drawdown(record: BookRecord) -> tuple[Plot, Plot]:
    dates = [day.date for day in record.days]
    gross, net, fall = profit_curves(record, dates)
    across, days = date_axis(dates), np.array([-0.5, *range(len(dates))])

    equity = Plot(across, number_axis("₹, profit so far", gross, net))
    equity.line(days, gross, "soft", "before costs", "dashed")
    equity.line(days, net, "gain" if net[-1] > 0 else "loss", "after costs")
    equity.describe(days[1:], lambda day: f"{long_date(dates[day])}: {rupees(net[day + 1])} net")
    drawdown = Plot(across, number_axis("₹ below the last peak, after costs", fall))
    drawdown.band(days, fall, 0, "loss")
    drawdown.line(days, fall, "loss", shape="thin")
    drawdown.describe(days[1:], lambda day: f"{long_date(dates[day])}: {rupees(fall[day + 1])}")
    return equity, drawdown


def _waterfall(summary: BookSummary) -> BarChart:
    lines = summary.rupees
    costs = [(LINE_NAMES.get(line, line.capitalize()), -lines[line], "wall") for line in COST_LINES]
    steps = [("Gross", lines["gross"], "move"), *(cost for cost in costs if cost[1])]
    return _steps_to_net(summary, steps)


def _causes(summary: BookSummary, totals: sqlite3.Row) -> BarChart:
    steps = [
        ("Expected", totals["expected"], "move"),
        ("Signal error", totals["signal_error"], "series-4"),
        ("Noise", totals["noise"], "soft"),
        ("Cost drag", -totals["cost_drag"], "wall"),
    ]
    return _steps_to_net(summary, steps)


def _steps_to_net(summary: BookSummary, steps: list[tuple[str, float, str]]) -> BarChart:
    def bar(label: str, start: float, amount: float, tone: str) -> Bar:
        figures = [signed(amount, 0), signed(amount / summary.entry_value * BPS, 2)]
        return Bar(label, start, start + amount, tone, figures)

    net, rows = summary.marked, list[Bar]()
    if still_open := round(net - summary.rupees["net"], 2):
        steps = [*steps, ("Still open", still_open, "soft")]
    for label, amount, tone in steps:
        rows.append(bar(label, rows[-1].end if rows else 0, amount, tone))
    return BarChart(["₹", "bps"], [*rows, bar("Net", 0, net, "gain" if net > 0 else "loss")])


def _deciles(deciles: list[Slice]) -> Plot:
    figures = [(each.move_bps, each.cost_bps, each.error_bps) for each in deciles]
    moves, walls, errors = np.array(figures, float).T
    low, high = moves - STANDARD_ERRORS * errors, moves + STANDARD_ERRORS * errors
    places = np.arange(len(deciles))
    plot = Plot(
        name_axis("decile of score, from highest to lowest", [each.label for each in deciles]),
        number_axis("bps over the hold", moves, low, high, walls, -walls),
    )
    plot.columns(places, moves, 0.7, "move", "mean move")
    plot.whiskers(places, low, high)
    for side in (1, -1):
        steps = np.repeat(places, 2) + np.tile([-0.5, 0.5], len(places))
        plot.line(steps, np.repeat(side * walls, 2), "wall", "wall", "dashed")
    plot.describe(places, lambda at: f"Moved {signed(moves[at])} bps, wall {number(walls[at])}")
    return plot
