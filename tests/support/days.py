"""Hand-made trading days."""

from datetime import date, time

import numpy as np

from costwall.core.market.bars import DayBars
from costwall.core.times import instant, local

TUESDAY, WEDNESDAY, THURSDAY = date(2024, 1, 2), date(2024, 1, 3), date(2024, 1, 4)


class Day:
    """A full session in which every name trades at one price, until a test says otherwise."""

    def __init__(self, prices, day=TUESDAY, seconds=60, volume=1_000_000):
        self.day, self.seconds, self.symbols = day, seconds, tuple(sorted(prices))
        self.start = instant(day, time(9, 15))
        flat = np.tile([float(prices[name]) for name in self.symbols], (22_500 // seconds, 1))
        self.columns = {name: flat.copy() for name in ("open", "high", "low", "close")}
        self.columns["volume"] = np.full(flat.shape, float(volume))

    def at(self, clock):
        return instant(self.day, time.fromisoformat(clock))

    def set(self, symbol, start, end="15:30", **values):
        """Set columns of the bars in [start, end)."""
        rows = slice(*((self.at(clock) - self.start) // self.seconds for clock in (start, end)))
        for column, value in values.items():
            self.columns.setdefault(column, np.full_like(self.columns["open"], np.nan))
            self.columns[column][rows, self.symbols.index(symbol)] = value
        return self

    def price(self, symbol, start, price, end="15:30"):
        return self.set(symbol, start, end, open=price, high=price, low=price, close=price)

    def bar(self, symbol, start, open_, high, low, close):
        """Set one bar, and leave the price at its close."""
        self.price(symbol, start, close)
        row = (self.at(start) - self.start) // self.seconds
        for column, value in {"open": open_, "high": high, "low": low}.items():
            self.columns[column][row, self.symbols.index(symbol)] = value
        return self

    def drop(self, symbol, start, end="15:30"):
        return self.set(symbol, start, end, **dict.fromkeys(self.columns, np.nan))

    def bars(self):
        return DayBars(self.day, self.start, self.seconds, self.symbols, self.columns)


def as_day_bars(days):
    return [day.bars() if isinstance(day, Day) else day for day in days]


def write_csv(days, path):
    lines = ["symbol,ts,open,high,low,close,volume"]
    for day in as_day_bars(days):
        for bars in day.intervals():
            for name, symbol in enumerate(bars.symbols):
                values = [bars.columns[c][name] for c in ("open", "high", "low", "close", "volume")]
                if not np.isnan(values[3]):
                    stamp = f"{local(bars.start):%Y-%m-%d %H:%M:%S}"
                    lines.append(",".join([symbol, stamp, *map(str, values)]))
    path.write_text("\n".join(lines) + "\n")
    return path
