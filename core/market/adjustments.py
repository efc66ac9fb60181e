"""Splits and bonuses: how prices from two days compare.

Days are remembered as they came, and restated whenever they are read. So no action can be applied
twice, and one that is learned of late still mends the past.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from .bars import Floats
from .history import DaySummary
from .listing import Action, Dividend

# No band lets a stock open more than 20% away, and a bonus of one for three takes off 25%.
JUMP_RATIO = 1.3
LEAST_FITTED = 0.09  # of the log price: an ordinary night could pass for a smaller action
LARGE_DIVIDEND = 0.02  # of the price. Kite's history is adjusted for these
UNCHANGED = Fraction(1)
UNEXPLAINED, NO_RATIO, SPLIT = "unexplained_jump", "corporate_action", "split"


class Seen(NamedTuple):
    price: float
    day: date
    adjusted_through: date | None
    opened: float = math.nan
    """For a close: that day's open."""

    @property
    def basis(self) -> date:
        """The day whose shares this is the price of."""
        return max(self.day, self.adjusted_through or self.day)


class Night(NamedTuple):
    ratio: Fraction
    """How many shares one held share becomes."""
    cause: str
    dividend: float
    """Rupees for each share that was held at the close."""


class Gap(NamedTuple):
    close: Seen
    open: Seen
    ratio: Fraction
    """How many shares one share became in between."""
    fault: str
    """Why the two prices cannot be compared even so, or ""."""

    @property
    def divisor(self) -> float:
        """What earlier prices are divided by. Where no ratio serves, the gap itself stands in."""
        return self.close.price / self.open.price if self.fault else float(self.ratio)

    def for_a_holder(self, dividends: Sequence[Dividend], previous_session: date) -> Night:
        """Say what a held share becomes, so that no bookkeeping changes the holder's wealth."""
        close, open_ = self.close.price, self.open.price * float(self.ratio)
        due = [each for each in dividends if self.close.day < each.ex_date <= self.open.day]
        rupees = sum(each.rupees for each in due)
        if self.fault == NO_RATIO or (self.fault and not self._is_real(rupees, previous_session)):
            return Night(ratio_between(close, self.open.price), self.fault, 0)
        may_be_in_prices = any(each.may_be_in_prices for each in due)
        if may_be_in_prices and rupees >= LARGE_DIVIDEND * close and close - open_ <= rupees / 2:
            rupees = 0
        return Night(self.ratio, SPLIT, rupees)

    def _is_real(self, dividend: float, previous_session: date) -> bool:
        """A jump is real across missing sessions, for a dividend, or if it undoes the last day."""
        open_ = self.open.price * float(self.ratio)
        return (
            self.close.day < previous_session
            or not is_jump(self.close.price / (open_ + dividend))
            or (
                is_jump(self.close.price / self.close.opened)
                and not is_jump(self.close.opened / open_)
            )
        )


def ratio_between(before: float, after: float) -> Fraction:
    """Prices are decimals, so this is exact where a float's quotient would lose a share."""
    return Fraction(f"{before:.12g}") / Fraction(f"{after:.12g}")


def explain_gap(close: Seen, open_: Seen, actions: Sequence[Action]) -> Gap:
    ratio, fall = UNCHANGED, close.price / open_.price
    if not actions:  # nearly every night of every holding, and fractions are slow
        return Gap(close, open_, ratio, UNEXPLAINED if is_jump(fall) else "")
    as_traded = UNCHANGED
    for action in actions:
        if action.ratio:
            crossed = (action.ex_date <= open_.basis) - (action.ex_date <= close.basis)
            ratio *= action.ratio**crossed
            as_traded *= action.ratio ** (close.day < action.ex_date <= open_.day)
    stated = close.adjusted_through and open_.adjusted_through
    if not stated and abs(math.log(fall)) < abs(math.log(fall / ratio)):
        ratio = UNCHANGED  # the source has adjusted its prices already
    size = abs(math.log(as_traded))
    if size > LEAST_FITTED and abs(math.log(fall / as_traded)) < size / 4:
        ratio = as_traded  # the source missed it, whatever it says of its prices
    if any(not action.before and close.day < action.ex_date <= open_.day for action in actions):
        return Gap(close, open_, ratio, NO_RATIO)
    return Gap(close, open_, ratio, UNEXPLAINED if is_jump(fall / ratio) else "")


def restate(
    earlier: list[DaySummary], today: DaySummary, actions: Mapping[str, Sequence[Action]]
) -> tuple[list[DaySummary], dict[str, Gap]]:
    """Put aligned days in today's shares. Also return today's gaps that have a fault."""
    if not earlier:
        return earlier, {}
    divisors: Floats | None = None
    faults = {}
    for row, name, gap in _notable_gaps([*earlier, today], actions):
        if divisors is None:
            divisors = np.ones((len(earlier), len(today.symbols)))
        divisors[:row, name] *= gap.divisor
        if gap.fault and row == len(earlier):
            faults[today.symbols[name]] = gap
    if divisors is None:
        return earlier, {}
    return [_divided(day, by) for day, by in zip(earlier, divisors, strict=True)], faults


def is_jump(fall: Floats | float) -> Any:
    return (fall > JUMP_RATIO) | (fall < 1 / JUMP_RATIO)


def _notable_gaps(
    days: list[DaySummary], actions: Mapping[str, Sequence[Action]]
) -> Iterator[tuple[int, int, Gap]]:
    """Yield the row of the open, the name and the gap, wherever earlier prices must change."""
    symbols = days[-1].symbols
    affected = np.zeros(len(symbols), np.bool_)
    if actions:
        affected[:] = [s in actions and _may_matter(s, actions[s], days) for s in symbols]
    # Only shares split. A series with no volume, such as a volatility index, may really jump.
    opens, closes, volumes = (
        np.array([day.prices[column] for day in days]) for column in ("open", "close", "volume")
    )
    traded = volumes > 0
    latest, earlier = np.arange(len(days))[:-1, None] * traded[:-1], closes[:-1]
    if not traded[:-1].all():  # compare with each name's last day of trading
        latest = np.maximum.accumulate(latest)
        earlier = np.take_along_axis(np.where(traded, closes, np.nan), latest, axis=0)
    falls = np.where(traded[1:], earlier / opens[1:], np.nan)
    for place in np.flatnonzero(is_jump(falls) | (affected & (falls > 0))).tolist():
        row, name = divmod(place, len(symbols))
        seen = _seen(days[latest[row, name]], "close", name), _seen(days[row + 1], "open", name)
        if (gap := explain_gap(*seen, actions.get(symbols[name], ()))).fault or gap.ratio != 1:
            yield row + 1, name, gap


def _may_matter(symbol: str, actions: Sequence[Action], days: list[DaySummary]) -> bool:
    """An action that is still to come matters only where two sources meet."""
    dates = [action.ex_date for action in actions if action.ex_date > days[0].day]
    return bool(dates) and (
        min(dates) <= days[-1].day or len({day.adjusted_through.get(symbol) for day in days}) > 1
    )


def _seen(day: DaySummary, column: str, name: int) -> Seen:
    through, opened = day.adjusted_through.get(day.symbols[name]), day.prices["open"].item(name)
    return Seen(day.prices[column].item(name), day.day, through, opened)


def _divided(day: DaySummary, divisors: Floats) -> DaySummary:
    prices = {column: values / divisors for column, values in day.prices.items()}
    closes = day.closes and replace(day.closes, prices=day.closes.prices / divisors)
    return replace(day, prices=prices | {"volume": day.prices["volume"] * divisors}, closes=closes)
