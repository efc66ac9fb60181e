"""Each book's result if its costs had been some percent of those charged, for the same trades."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.market.bars import RUPEE
from ...evaluation.sharpe import DAYS_A_YEAR, daily_sharpe
from ...evaluation.verdict import series_of
from ...journal.book_record import BookRecord
from .axes import date_axis, number_axis
from .charts import MOST_POINTS, Plot, outline
from .numbers import rupees, signed

PERCENTS = range(0, 201, 5)
POINTS_IN_ALL = 12_000


@dataclass(frozen=True)
class CostCurve:
    book: str
    plot: Plot
    break_even_share: float | None
    stops: dict[str, list[str]]
    """The Sharpe and the net at each of PERCENTS."""
    points: list[list[float]]
    """Each point's place across, and its place down at no cost and at full cost, in percent."""


def cost_curve(record: BookRecord, books: int) -> CostCurve:
    series = series_of(record)
    net, costs = series["net"] / RUPEE, series["costs"] / RUPEE
    gross = net + costs
    nets = [gross - costs * percent / 100 for percent in PERCENTS]
    sharpes = [daily_sharpe(each) for each in nets]
    annual = math.sqrt(DAYS_A_YEAR * len(series) / len(record.days))

    free, charged, dearest = (np.cumsum([0, *each]) for each in (gross, net, nets[-1]))
    plot = Plot(date_axis(series.dates), number_axis("₹, net so far", free, dearest))
    shown = outline(charged, min(MOST_POINTS, POINTS_IN_ALL // books))
    ends = np.maximum(shown - 1, -0.5)
    plot.line(ends, charged[shown], "soft", "as charged", "dashed")
    plot.line(ends, charged[shown], "move", "slider")
    downs = (100 - plot.y.percent(curve[shown]) for curve in (free, charged))
    return CostCurve(
        book=record.book,
        plot=plot,
        break_even_share=gross.sum() / costs.sum() if min(gross.sum(), costs.sum()) > 0 else None,
        stops={
            "sharpe": [signed(sharpe and sharpe * annual, 2) for sharpe in sharpes],
            "net": [rupees(each.sum()) for each in nets],
        },
        points=np.column_stack([plot.x.percent(ends), *downs]).round(1).tolist(),
    )
