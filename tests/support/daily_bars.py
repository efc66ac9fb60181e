"""Hand-made daily bars."""

from datetime import time, timedelta

import numpy as np

from costwall.core.market.bars import REQUIRED_COLUMNS, DayBars
from costwall.core.rules.market import Rules
from costwall.core.times import SECONDS_PER_DAY, instant

from .journals import strategy_file

NO_VOLUME = ("NIFTY", "INDIAVIX", "SPX")


def trading_days(first, count):
    rules, days = Rules(), []
    while len(days) < count:
        days.append(rules.next_session(days[-1] + timedelta(days=1) if days else first).day)
    return days


def daily_bars(days, **prices):
    """Each name has a price, an (open, close) pair or None for each day, or one price for all."""
    made = []
    for row, day in enumerate(days):
        bars = {}
        for symbol, values in sorted(prices.items()):
            if (price := values if np.isscalar(values) else values[row]) is not None:
                open_, close = price if isinstance(price, tuple) else (price, price)
                reach = 0 if symbol in ("INDIAVIX", "SPX") else 0.5
                high, low = max(open_, close) + reach, min(open_, close) - reach
                bars[symbol] = open_, high, low, close, 0 if symbol in NO_VOLUME else 1e7
        values = np.array(list(bars.values()), float).T[:, None].copy()
        columns = dict(zip(REQUIRED_COLUMNS, values, strict=True))
        made.append(DayBars(day, instant(day, time(9, 15)), SECONDS_PER_DAY, tuple(bars), columns))
    return made


def random_walk(count, start, seed, drift=0.0):
    """Return (open, close) pairs."""
    steps = np.random.default_rng(seed).normal(drift / 2, 0.007, 2 * count)
    return [tuple(pair) for pair in (start * np.exp(steps.cumsum())).round(1).reshape(-1, 2)]


def weights(folder, by_day, days, **attributes):
    """A strategy that gives every name each day's weight, and 0 once they run out."""
    table = {str(day): weight for day, weight in zip(days, by_day, strict=False)}
    column = f"np.full(len(past.symbols), {table}.get(str(past.time.date()), 0.0))"
    return strategy_file(
        folder, f"return Forecast(past.tick, {{'weight': {column}}})", **attributes
    )


def write_daily_csv(days, path):
    lines = ["symbol,date,open,high,low,close,volume"]
    for day in days:
        for name, symbol in enumerate(day.symbols):
            values = (day.columns[column][0, name] for column in REQUIRED_COLUMNS)
            lines.append(",".join(map(str, (symbol, day.day, *values))))
    path.write_text("\n".join(lines) + "\n")
    return path
