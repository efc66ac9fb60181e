"""Cut days, in date order, into those that fit, stop and judge a model."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.errors import InputError


class Split(NamedTuple):
    """Positions in a list of days. Validation days stop the fit and calibrate it."""

    train: range
    validation: range
    test: range

    def described(self, span: Callable[[range], str]) -> dict[str, str]:
        return {part: span(days) for part, days in self._asdict().items()}


def split_days(
    count: int, validation_share: float, test_share: float, *, purge: int = 0, least: int = 1
) -> Split:
    """Hold out the last days. Each part gets `least` days, or the data is refused.

    With labels that look `purge` days ahead, that many are dropped before each boundary.
    """
    if count < (needed := 3 * least + 2 * purge):
        raise InputError(
            f"There are {count:,} usable days, and training needs at least {needed:,}. "
            "Give more history, or a later --until."
        )
    spare = count - needed

    def extra_days(share: float, most: int) -> int:
        return min(max(round(count * share) - least, 0), most)

    test_days = least + extra_days(test_share, spare)
    validation_days = least + extra_days(validation_share, spare - (test_days - least))
    return split_before(range(count - test_days, count), validation_days, purge=purge)


def split_before(test: range, validation_days: int, *, purge: int = 0) -> Split:
    """Make one fold of a walk forward: all the days before `test` fit and stop the model."""
    validation = range(test.start - purge - validation_days, test.start - purge)
    return Split(range(validation.start - purge), validation, test)
