"""Notice when the level of a daily series has changed. docs/drift.md has the measured rates.

River's detectors assume independent values of about unit size. So each day is first whitened
(what yesterday predicts is taken out) and then scored by its rank among earlier days, which
removes the unit and the tails.
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
lazy from river.drift import ADWIN, PageHinkley

from .market.bars import Floats

WARM_UP_DAYS = 60
MEMORY_DAYS = 500
HELD_BACK_DAYS = 40  # the newest days stay out of the reference, or a drift would mask itself
REFIT_DAYS = 5
LEVEL_DAYS = 5

# These and the figures in _Reference were set together, on seeds that the benchmark does not use.
PAGE_HINKLEY_SLACK = 0.4
PAGE_HINKLEY_THRESHOLD = 10.0
ADWIN_DELTA = 0.01


@dataclass(frozen=True)
class Drift:
    detector: str
    """`page_hinkley`, `adwin` or `level`."""
    direction: Literal["up", "down"]
    days_ago: int
    """The likely start, in accepted values before the one that raised the alarm."""
    before: float
    after: float


class Monitor:
    """Watches one series. The same values always give the same alarms."""

    def __init__(self) -> None:
        self._values: deque[float] = deque(maxlen=MEMORY_DAYS)
        self._watch: _Watch | None = None

    @property
    def warming_days_left(self) -> int:
        """Values still needed before an alarm is possible. An alarm starts a new warm-up."""
        return max(0, WARM_UP_DAYS - len(self._values))

    def update(self, value: float) -> Drift | None:
        """Take one day's value, in any unit. A value that is not finite is ignored."""
        if not math.isfinite(value):
            return None
        if self._watch is None and not self.warming_days_left:
            self._watch = _Watch()
        self._values.append(float(value))
        if self._watch is None or not (detector := self._watch.check(self._values)):
            return None
        values = np.array(self._values)
        days = _days_since_change(values, np.array(self._watch.scores))
        before, after = _level(values[:-days]), _level(values[-days:])
        self._values = deque(values[-days:].tolist(), maxlen=MEMORY_DAYS)
        self._watch = None
        return Drift(detector, "up" if after > before else "down", days - 1, before, after)


class _Reference:
    """What the series has been like."""

    def __init__(self, values: Floats) -> None:
        days = len(values)
        phi = _persistence(values)
        # A short sample understates persistence, and too little whitening raises false alarms.
        self._phi = min(1.0, phi + 4 * phi / days + 2 * phi * math.sqrt((1 - phi**2) / days))
        self._surprises = np.sort(values[1:] - self._phi * values[:-1]).tolist()
        # Whitening hides a step in a persistent series, so the level has bounds of its own. The
        # shorter and more persistent the sample, the less of its true range it has shown.
        independent_days = max(1.0, days * (1 - self._phi) / (1 + self._phi))
        low, high = np.sort(values)[[days // 20, -1 - days // 20]]
        margin = (high - low) * (0.25 + self._phi * (100 / days + 0.5 / independent_days))
        self.floor, self.ceiling = float(low - margin), float(high + margin)

    def score(self, today: float, yesterday: float) -> float:
        """Rank today's surprise, scaled to mean 0 and variance near 1. Ties share a mid-rank."""
        surprise = today - self._phi * yesterday
        below = bisect_left(self._surprises, surprise)
        above = len(self._surprises) - bisect_right(self._surprises, surprise)
        # The 10 shrinks the scores from a short reference, whose own middle is less certain.
        return math.sqrt(3) * (below - above) / (len(self._surprises) + 10)


class _Watch:
    """The detectors, from the end of a warm-up to the next alarm."""

    _reference: _Reference

    def __init__(self) -> None:
        self._adwin = ADWIN(delta=ADWIN_DELTA, clock=1)
        self._page_hinkley = PageHinkley(
            delta=PAGE_HINKLEY_SLACK, threshold=PAGE_HINKLEY_THRESHOLD, alpha=1.0
        )
        # It measures from its own running mean, which would otherwise follow an early drift.
        for _ in range(1000):
            self._page_hinkley.update(0.0)
        self._days = 0
        self.scores: deque[float] = deque(maxlen=MEMORY_DAYS // 2)

    def check(self, values: deque[float]) -> str | None:
        """Take the newest of `values`, and name the detector that fired, if one did."""
        if self._days % REFIT_DAYS == 0:
            settled = max(WARM_UP_DAYS, len(values) - HELD_BACK_DAYS)
            self._reference = _Reference(np.fromiter(values, float, settled))
        self._days += 1
        score = self._reference.score(values[-1], values[-2])
        self.scores.append(score)
        self._page_hinkley.update(score)
        self._adwin.update(score)
        if self._page_hinkley.drift_detected:
            return "page_hinkley"
        if self._adwin.drift_detected:
            return "adwin"
        recent = list(islice(reversed(values), LEVEL_DAYS))
        if min(recent) > self._reference.ceiling or max(recent) < self._reference.floor:
            return "level"
        return None


def _persistence(values: Floats) -> float:
    """The share of a move that lasts a day: the slowest decay that any clear lag implies.

    Lag one alone understates a slow level seen through daily noise, such as volatility. Ranks
    keep one wild day from hiding the correlation.
    """
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)
    scatter = max(1.0, float(ranks @ ranks))
    phi = 0.0
    for lag in range(1, 11):
        spearman = float(ranks[lag:] @ ranks[:-lag]) / scatter
        correlation = 2 * math.sin(math.pi * spearman / 6)
        if correlation < 1.5 / math.sqrt(len(values)):
            break
        phi = max(phi, correlation ** (1 / lag))
    return phi


def _days_since_change(values: Floats, scores: Floats) -> int:
    """The scores say roughly how far back to look; the best split of the values there, the day."""
    sums = np.cumsum(scores[::-1])
    span = int(np.argmax(sums**2 / np.arange(1, len(sums) + 1))) + 1
    recent = values[::-1][: 2 * max(span, 20)]
    recent = np.clip(recent, *np.quantile(recent, [0.05, 0.95]))
    days = np.arange(1, len(recent))
    gaps = np.abs(np.cumsum(recent - recent.mean())[:-1])
    return int(np.argmax(gaps / np.sqrt(days * (len(recent) - days)))) + 1


def _level(values: Floats) -> float:
    """The mean without the top and bottom tenth."""
    tenth = len(values) // 10
    return float(np.sort(values)[tenth : len(values) - tenth].mean())
