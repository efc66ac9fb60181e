"""Exit rules, as pure functions of numbers or arrays.

Prices here are signed: multiplied by the position's side. A gain is then always up, and one
set of rules serves longs and shorts.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..market.bars import BPS
from ..scalars import Number, either, larger, smaller
from .settings import BARRIERS, BookSettings

EPSILON = 1e-7  # far below any tick, far above a float's error in a price


class Distances(NamedTuple):
    """How far each barrier is, in bps of the entry. One that is not set is infinitely far."""

    stop: Number
    target: Number
    trail: Number
    breakeven: Number


class Touch(NamedTuple):
    stopped: Number
    targeted: Number
    ambiguous: Number
    """Both barriers lay inside the bar, so the order is unknown and the stop is assumed."""
    price: Number


def distances(settings: BookSettings, units: dict[str, float]) -> Distances:
    """Read the book's barriers, given the size in bps of each unit that they may be set in."""

    def distance(barrier: str) -> Number:
        for unit, size_bps in units.items():
            if multiple := getattr(settings, f"{barrier}_{unit}"):
                return multiple * size_bps
        return np.inf

    return Distances(*map(distance, BARRIERS))


def down_to_tick(price: Number, tick: Number) -> Number:
    ticks = np.floor((price + EPSILON) / tick)
    return (ticks if isinstance(ticks, np.ndarray) else float(ticks)) * tick


def target_level(entry: Number, tick: Number, away: Distances) -> Number:
    return -down_to_tick(-entry - abs(entry) * away.target / BPS, tick)


def _stops(entry: Number, best: Number, away: Distances) -> dict[str, Number]:
    bp = abs(entry) / BPS
    armed = best - entry + EPSILON >= away.breakeven * bp
    return {
        "stop": entry - away.stop * bp,
        "breakeven": either(armed, entry, -np.inf),
        "trail": best - away.trail * bp,
    }


def stop_level(entry: Number, best: Number, tick: Number, away: Distances) -> Number:
    """Return the tightest stop. `best` covers closed bars only: a bar cannot move its own stop."""
    return down_to_tick(reduce(larger, _stops(entry, best, away).values()), tick)


def stop_name(entry: float, best: float, away: Distances) -> str:
    stops = _stops(entry, best, away)
    return max(stops, key=stops.__getitem__)


def first_touch(open_: Number, high: Number, low: Number, stop: Number, target: Number) -> Touch:
    """Resolve one bar. A stop needs a touch, and a target a trade through it."""
    gapped_to_stop = open_ <= stop + EPSILON
    reached_target = high > target + EPSILON
    stopped = gapped_to_stop | ((low <= stop + EPSILON) & (open_ <= target + EPSILON))
    return Touch(
        stopped=stopped,
        targeted=either(stopped, False, reached_target),
        ambiguous=either(gapped_to_stop, False, stopped & reached_target),
        price=either(stopped, smaller(open_, stop), target),
    )


def is_past_a_barrier(
    price: float, entry: float, best: float, tick: float, away: Distances
) -> bool:
    levels = stop_level(entry, best, tick, away), target_level(entry, tick, away)
    touch = first_touch(price, price, price, *levels)
    return bool(touch.stopped or touch.targeted)
