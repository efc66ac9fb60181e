"""What neighbouring bars say of one another, whatever their headings or their source claim."""

from functools import lru_cache

import numpy as np

from ...core.market.bars import Flags, Floats, Ints
from ...core.times import FULL_SESSION_SECONDS

MONTHS = 12
NEIGHBOUR_DAYS = 5  # a trading day has another this near, even beside a long weekend
# The share of a volume column's changes that are rises. Stale ticks make a total fall at times.
RISING_TOTAL = 0.9
RISES_TO_BE_SURE = 12
LEAST_GROWTH = 0.05  # of a running total in a whole session, as a share of its level
LEAST_LEAN = 0.2  # of 1, so that a slight habit of a long file is no swap


def swap_score(opens: Floats, closes: Floats, follows: Flags) -> float:
    """Say how surely opens and closes are swapped, in standard errors.

    A bar opens near the close before it. If they are swapped, it closes near the open before it.
    """
    as_read = np.abs(opens[1:] - closes[:-1])[follows]
    swapped = np.abs(closes[1:] - opens[:-1])[follows]
    lean, both = as_read - swapped, as_read + swapped
    telling = np.abs(lean) > 1e-9 * both
    leans = lean[telling] / both[telling]
    if leans.sum() <= LEAST_LEAN * len(leans):
        return 0
    return float(leans.sum() / np.sqrt(leans @ leans))


def on_weekend(days: Ints) -> Flags:
    flags: Flags = (days + 3) % 7 >= 5  # day 0 was a Thursday
    return flags


def misplaced_day(days: Ints) -> int | None:
    """Find one of these sorted dates that is odd, if swapping day and month mends most such.

    A program that guesses month first swaps every date up to the 12th, and cannot swap the others.
    """
    return _misplaced_day(days.astype(np.int64).tobytes())


@lru_cache(maxsize=64)  # most files in a folder have the same dates
def _misplaced_day(packed: bytes) -> int | None:
    if (odd := _odd(days := np.frombuffer(packed, np.int64))).sum() <= 2:
        return None
    dates = days.astype("M8[D]")
    years, months = dates.astype("M8[Y]"), dates.astype("M8[M]")
    day, month = (dates - months).astype(int), (months - years).astype(int)
    swapped = (years + day.astype("m8[M]")).astype("M8[D]").astype(int) + month
    early = day < MONTHS
    if early.all() or odd.sum() <= 2 * _odd(np.sort(np.where(early, swapped, days))).sum() + 2:
        return None
    return int(days[(odd & early & (day != month)).argmax()])


def _odd(days: Ints) -> Flags:
    apart = np.concatenate([[True], np.diff(days) > NEIGHBOUR_DAYS, [True]])
    return on_weekend(days) | (apart[:-1] & apart[1:])


def rising_share(steps: Floats) -> float:
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return float(rises / (rises + falls)) if falls else 1


def rises_as_total(levels: Floats, steps: Floats, seconds: int) -> int:
    """Count a volume's rises within days if it grows as a running total does, or else give 0."""
    rises = steps[steps > 0]
    if not len(rises) or rising_share(steps) < RISING_TOTAL:
        return 0
    growth = np.median(rises) * FULL_SESSION_SECONDS / seconds
    return 0 if growth < LEAST_GROWTH * np.nanmedian(levels) else len(rises)
