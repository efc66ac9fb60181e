"""What one pick's drawn paths say about its trade. Gains are [minute, draw], in bps."""

import math
import re
from collections.abc import Mapping

import numpy as np

from ...core.market.bars import Floats, Ints

PERCENTILES = (5, 25, 50, 75, 95)
FAN_MINUTES = (1, 5, 10, 20, 30, 45)
# A path that is seen once a minute misses touches in between. Broadie, Glasserman and Kou allow for
# them by moving the barrier 0.5826 deviations of a step, which is this many mean absolute steps.
UNSEEN_REACH = 0.5826 * math.sqrt(math.pi / 2)


def fan_columns(gains: Floats) -> dict[str, float]:
    """Name each percentile of the gain `fan_MINUTE_PERCENTILE`, up to the last minute."""
    minutes = [*(minute for minute in FAN_MINUTES if minute < len(gains)), len(gains)]
    return {
        f"fan_{minute}_{percentile}": round(gain, 1)
        for minute in minutes
        for percentile, gain in zip(
            PERCENTILES, np.percentile(gains[minute - 1], PERCENTILES).tolist(), strict=True
        )
    }


def read_fan(columns: Mapping[str, float]) -> tuple[list[int], dict[int, list[float]]]:
    """Return the minutes of a journaled fan, from 0, and each percentile's gains at them."""
    found = (re.fullmatch(r"fan_(\d+)_50", column) for column in columns)
    minutes = sorted(int(match[1]) for match in found if match)
    return [0, *minutes], {
        percentile: [0, *(columns.get(f"fan_{at}_{percentile}", math.nan) for at in minutes)]
        for percentile in PERCENTILES
    }


def touched_with_chance(gains: Floats, chance: float) -> float:
    """Return the gain that this share of paths reach. Negate `gains` for a loss."""
    return float(np.quantile(_highs(gains).max(axis=0), 1 - chance))


def endings(gains: Floats, stop_bps: float, target_bps: float) -> tuple[Floats, Floats]:
    """Return each path's gain at its exit, and 1 where that was the target. Ties take the stop."""
    stopped_at, target_at = _first(_highs(-gains) >= stop_bps), _first(_highs(gains) > target_bps)
    targeted = target_at < stopped_at
    exits = np.select([targeted, stopped_at < len(gains)], [target_bps, -stop_bps], gains[-1])
    return exits, targeted.astype(np.float64)


def _highs(gains: Floats) -> Floats:
    return np.asarray(gains + UNSEEN_REACH * np.abs(np.diff(gains, axis=0, prepend=0)).mean(axis=0))


def _first(touches: np.ndarray) -> Ints:
    return np.asarray(np.where(touches.any(axis=0), touches.argmax(axis=0), len(touches)))
