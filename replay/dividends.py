"""Put each dividend in the terms of the replayed prices, so that it counts exactly once."""

import math
from datetime import date

import numpy as np

from ..core.market.bars import PRICES, RUPEE, DayBars, Floats
from ..core.market.listing import Dividend, Listing

FLOAT32_ERROR = 2e-7  # Yahoo's prices have passed through single precision
LEAST_TELLING_RATIO = 1.3


class DividendsAsPriced:
    """NSE states an amount for a share as it then traded, and a vendor may have adjusted since.

    Where the bars do not say whether they are adjusted, the splits that have passed do.
    """

    def __init__(self) -> None:
        self._last_day: DayBars | None = None
        self._votes_for_adjusted = 0

    def on(self, day: DayBars, listing: Listing) -> dict[str, tuple[Dividend, ...]]:
        """Call for each day in turn."""
        if not (listing.dividends or listing.actions):
            return {}
        names = {symbol: name for name, symbol in enumerate(day.symbols)}
        self._count_splits(day, names, listing)
        guess = date.max if self._votes_for_adjusted > 0 else None
        priced = {}
        for symbol in listing.dividends.keys() & names.keys():
            through, dividends = day.adjusted_through.get(symbol, guess), []
            for ex_date, rupees, _ in listing.dividends[symbol]:
                later = [a for a in listing.actions.get(symbol, ()) if a.ex_date >= ex_date]
                ratio = math.prod(float(a.ratio or 1) for a in later)
                if _is_total_return(_first_prices(day, names[symbol]), ratio):
                    continue
                ratio = math.prod(
                    float(a.ratio or 1) for a in later if through and a.ex_date <= through
                )
                dividends.append(Dividend(ex_date, rupees / ratio, may_be_in_prices=bool(through)))
            priced[symbol] = tuple(dividends)
        return priced

    def _count_splits(self, day: DayBars, names: dict[str, int], listing: Listing) -> None:
        last, self._last_day = self._last_day, day
        for symbol in listing.actions.keys() & names.keys() - day.adjusted_through.keys():
            today = [a.ratio for a in listing.actions[symbol] if a.ex_date == day.day and a.ratio]
            if today and last and symbol in last.symbols:
                size = math.log(math.prod(today))
                before = _first_prices(last, last.symbols.index(symbol))[-1]
                fall = math.log(before / _first_prices(day, names[symbol])[-1])
                if abs(size) > math.log(LEAST_TELLING_RATIO) and math.isfinite(fall):
                    self._votes_for_adjusted += 1 if abs(fall) < abs(fall - size) else -1


def _first_prices(day: DayBars, name: int) -> Floats:
    row = np.isfinite(day.columns["close"][:, name]).argmax()
    return np.array([day.columns[column][row, name] for column in PRICES])


def _is_total_return(prices: Floats, later_ratio: float) -> bool:
    """Prices that are not whole paise, even with later splits undone, were scaled by dividends."""
    paise = np.outer([1, later_ratio], prices) * RUPEE
    is_fractional = np.abs(paise - paise.round()) > FLOAT32_ERROR * paise + 1e-3
    return bool(is_fractional.any(axis=1).all())
