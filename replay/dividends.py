"""Put each dividend in the terms of the replayed prices, so that it counts exactly once."""

import math
import re
from collections.abc import Iterator
from datetime import date

import numpy as np

from ..core.market.adjustments import is_jump
from ..core.market.bars import PRICES, RUPEE, DayBars, Flags, Floats
from ..core.market.listing import Dividend, Listing

FLOAT32_ERROR = 2e-7  # Yahoo's prices have passed through single precision
FIVE_PAISE_TICK_FROM = 300  # rupees: no dearer share has had a finer tick
MOST_OFF_TICK, FEWEST_OFF_TICK = 0.03, 2
FUND = re.compile("BEES|ETF")  # funds trade in single paise


class DividendsAsPriced:
    """NSE states an amount for a share as it then traded, and a vendor may have adjusted since.

    Where the bars do not say whether they are adjusted, the splits that have passed do. Until one
    has, prices that are off the tick do.
    """

    def __init__(self) -> None:
        self._last: dict[str, int] = {}
        self._last_day: DayBars | None = None
        self._votes_for_adjusted = 0

    def on(self, day: DayBars, listing: Listing) -> dict[str, tuple[Dividend, ...]]:
        """Call for each day in turn."""
        if not (listing.dividends or listing.actions):
            return {}
        traded = (day.columns["volume"] > 0).any(axis=0).nonzero()[0].tolist()
        names = {day.symbols[name]: name for name in traded}
        self._votes_for_adjusted += sum(self._votes(day, names, listing))
        priced = {}
        for symbol in listing.dividends.keys() & names.keys():
            since = self._last_day.day if self._last_day and symbol in self._last else date.min
            if due := [each for each in listing.dividends[symbol] if each.ex_date > since]:
                priced[symbol] = tuple(self._priced(day, names[symbol], due, listing))
        self._last_day, self._last = day, names
        return dict(sorted(priced.items()))

    def _priced(
        self, day: DayBars, name: int, dividends: list[Dividend], listing: Listing
    ) -> Iterator[Dividend]:
        symbol, votes = day.symbols[name], self._votes_for_adjusted
        is_adjusted = votes > 0 if votes else _is_off_tick(day, name, listing)
        through = day.adjusted_through.get(symbol, date.max if is_adjusted else date.min)
        for ex_date, rupees, _ in dividends:
            later = [a for a in listing.actions.get(symbol, ()) if a.ex_date >= ex_date]
            ratios = np.array([a.ratio or 1 for a in later], float)
            if not _is_total_return(_first_prices(day, name), ratios.prod()):
                ratio = float(ratios.prod(where=[a.ex_date <= through for a in later] or False))
                yield Dividend(ex_date, rupees / ratio, may_be_in_prices=through > date.min)

    def _votes(self, day: DayBars, names: dict[str, int], listing: Listing) -> Iterator[int]:
        """Yield 1 for each of today's splits that left no jump, and -1 for each that left one."""
        for symbol, ratio in listing.ratios_today().items():
            is_telling = is_jump(float(ratio)) and symbol not in day.adjusted_through
            if is_telling and self._last_day and symbol in names and symbol in self._last:
                before = _first_prices(self._last_day, self._last[symbol])[-1]
                fall = math.log(before / _first_prices(day, names[symbol])[-1])
                yield 1 if abs(fall) < abs(fall - math.log(ratio)) else -1


def _first_prices(day: DayBars, name: int) -> Floats:
    row = np.isfinite(day.columns["close"][:, name]).argmax()
    return np.array([day.columns[column][row, name] for column in PRICES])


def _is_fractional(values: Floats) -> Flags:
    return np.abs(values - values.round()) > FLOAT32_ERROR * values + 1e-3


def _is_off_tick(day: DayBars, name: int, listing: Listing) -> bool:
    """Say whether this share's prices are, or those of some others that have a listed action."""
    shares = [
        place
        for place, symbol in enumerate(day.symbols)
        if symbol in listing.actions and not FUND.search(symbol)
    ]
    prices = np.array([day.columns[column][0, [name, *shares]] for column in PRICES])
    own, *others = (_is_fractional(prices * RUPEE / 5) & (prices > FIVE_PAISE_TICK_FROM)).any(
        axis=0
    )
    return bool(own or sum(others) >= max(FEWEST_OFF_TICK, MOST_OFF_TICK * len(others)))


def _is_total_return(prices: Floats, later_ratio: float) -> bool:
    """Prices that are not whole paise, even with later splits undone, were scaled by dividends."""
    return bool(_is_fractional(np.outer([1, later_ratio], prices) * RUPEE).any(axis=1).all())
