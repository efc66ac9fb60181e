"""Where values fall on a chart, and which are labelled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import ArrayLike

from ...core.market.bars import Floats
from .numbers import MINUS

TICKS = 4
PHONE_LINE_CHARACTERS = 44


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def percent(self, values: ArrayLike) -> Floats:
        place: Floats = 100 * (np.asarray(values, float) - self.low) / (self.high - self.low)
        return place


def number_axis(label: str, *values: ArrayLike) -> Axis:
    """Span every finite value, with ticks at round numbers."""
    known = np.concatenate([np.ravel(np.asarray(each, float)) for each in values])
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    margin = (high - low) * 0.04
    low, high = low and low - margin, high and high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / (TICKS + 1)))
    step = next(power * size for size in (1, 2, 5, 10, 20) if (high - low) / size / power <= 6)
    ticks = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(label, low, high, [(tick, _tick_text(tick, step)) for tick in ticks])


def name_axis(label: str, names: Sequence[str]) -> Axis:
    """Put each name at its index, and label as many as fit on a phone."""
    fitting = max(2, PHONE_LINE_CHARACTERS // (max(map(len, names), default=0) + 2))
    every = max(1, math.ceil(len(names) / fitting))
    ticks = list(enumerate(names))[(every - 1) // 2 :: every]
    return Axis(label, -0.5, max(1, len(names)) - 0.5, ticks)


def date_axis(dates: Sequence[str]) -> Axis:
    """Put each trading day at its index, and label the starts of years, months or days."""
    starts, form = list(range(len(dates))), "{0.day} {0:%b}"
    for characters, coarser in ((len("2024-01"), "{0:%b %Y}"), (len("2024"), "{0:%Y}")):
        periods = [day[:characters] for day in dates]
        firsts = [day for day in range(1, len(dates)) if periods[day] != periods[day - 1]]
        if len(firsts) >= 3:
            starts, form = firsts, coarser
    starts = starts[:: math.ceil(len(starts) / TICKS) or 1]
    ticks = [(day, form.format(date.fromisoformat(dates[day]))) for day in starts]
    return Axis("", -0.5, max(1, len(dates)) - 0.5, ticks)


def _tick_text(value: float, step: float) -> str:
    size, suffix = (1e6, "M") if step >= 5e5 else (1e3, "k") if step >= 1e3 else (1, "")
    return f"{value / size:,.10g}{suffix if value else ''}".replace("-", MINUS)
