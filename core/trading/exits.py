"""Exit rules, as pure functions of arrays.

Prices here are signed: multiplied by the position's side. A gain is then always up, and one
set of rules serves longs and shorts.
"""

from typing import NamedTuple

import numpy as np

from ..market.bars import BPS, Flags, Floats

EPSILON = 1e-7  # far below any tick, far above a float's error in a price
STOPS = ("stop", "breakeven", "trail")


class Distances(NamedTuple):
    """How far each barrier is, in bps of the entry. One that is not set is infinitely far."""

    stop: Floats
    target: Floats
    trail: Floats
    breakeven: Floats


class Touch(NamedTuple):
    stopped: Flags
    targeted: Flags
    ambiguous: Flags
    """Both barriers lay inside the bar, so the order is unknown and the stop is assumed."""


def down_to_tick(price: Floats, tick: Floats) -> Floats:
    return np.floor((price + EPSILON) / tick) * tick


def target_level(entry: Floats, tick: Floats, away: Distances) -> Floats:
    return -down_to_tick(-entry - abs(entry) * away.target / BPS, tick)


def _stops(entry: Floats, best: Floats, away: Distances) -> Floats:
    """Return the level of each of `STOPS`, along the first axis."""
    bp = abs(entry) / BPS
    armed = best - entry + EPSILON >= away.breakeven * bp
    return np.array(
        [entry - away.stop * bp, np.where(armed, entry, -np.inf), best - away.trail * bp]
    )


def stop_level(entry: Floats, best: Floats, tick: Floats, away: Distances) -> Floats:
    """Return the tightest stop. `best` covers closed bars only: a bar cannot move its own stop."""
    return down_to_tick(_stops(entry, best, away).max(axis=0), tick)


def stop_names(entry: Floats, best: Floats, away: Distances) -> list[str]:
    return [STOPS[tightest] for tightest in _stops(entry, best, away).argmax(axis=0).tolist()]


def first_touch(
    open_: Floats, high: Floats, low: Floats, stop: Floats, target: Floats, target_first: Flags
) -> Touch:
    """Resolve one bar. A stop needs a touch, and a target a trade through it."""
    gapped_to_stop = open_ <= stop + EPSILON
    reached_target = high > target + EPSILON
    stopped = gapped_to_stop | ((low <= stop + EPSILON) & (open_ <= target + EPSILON))
    ambiguous = stopped & reached_target & ~gapped_to_stop
    stopped &= ~(ambiguous & target_first)
    return Touch(stopped, reached_target & ~stopped, ambiguous)
