"""A book's result day by day, for charts: its profit so far, and the same at other costs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.market.bars import RUPEE, Floats
from ..journal.book_record import BookRecord
from .sharpe import annual_sharpe
from .verdict import series_of


class ProfitCurves(NamedTuple):
    """Rupees so far: zero at the start, and then a value for each date."""

    gross: Floats
    net: Floats
    drawdown: Floats


class CostSensitivity(NamedTuple):
    """The same trades' annual Sharpe and net in rupees, at each percent of the costs charged."""

    sharpes: list[float | None]
    nets: list[float]
    break_even_share: float | None


def profit_curves(record: BookRecord, dates: Sequence[str]) -> ProfitCurves:
    series = series_of(record)
    net, costs = (np.cumsum([0, *series.on(dates, column)]) / RUPEE for column in ("net", "costs"))
    return ProfitCurves(net + costs, net, net - np.maximum.accumulate(net))


def cost_sensitivity(record: BookRecord, percents: Sequence[int]) -> CostSensitivity:
    series = series_of(record)
    costs = series["costs"] / RUPEE
    gross = series["net"] / RUPEE + costs
    nets = [gross - costs * percent / 100 for percent in percents]
    return CostSensitivity(
        [annual_sharpe(each, len(record.days)) for each in nets],
        [float(each.sum()) for each in nets],
        float(gross.sum() / costs.sum()) if min(gross.sum(), costs.sum()) > 0 else None,
    )


def rolling_mean(values: Floats, days: int) -> Floats:
    """Return a mean for each day that ends a whole window."""
    return np.convolve(values, np.ones(days) / days, "valid")
