"""Does the verdict tell a Nifty timing book's skill from the market's drift, and how soon?

Every book is replayed through the engine with default costs, holds the future or nothing for 20
days at a time, and is judged alone after every day. A skilled book's calls are a noisy copy of the
next 20 days' move. The synthetic index rises 10 bps a day, with a deviation of 100.
"""

import argparse
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from timing import print_table
from verdict import first_day_that_pays

from costwall.core.events import BookSpec, Configure
from costwall.core.records import BookDay
from costwall.core.rules.market import Rules
from costwall.core.strategy import Forecast
from costwall.core.trading.settings import BookSettings
from costwall.evaluation.series import DailySeries
from costwall.evaluation.sharpe import ANNUAL, daily_sharpe
from costwall.replay.reading.options import ReadOptions
from costwall.replay.replaying import play
from costwall.replay.source import read_daily
from costwall.runner.loading import LoadedBooks
from costwall.runner.loop import Recorder

HOLD_DAYS, SKILLED_DAYS = 20, 1500
BOOK = BookSettings(strategy="calls", hold_days=HOLD_DAYS, product="futures", notional=5e7)


class Calls:
    def __init__(self, days, calls):
        self.weights = {day.day: float(call) for day, call in zip(days, calls, strict=True)}

    def forecast(self, past):
        return Forecast([0], {"weight": [self.weights[past.time.date()]]})


class Marks(Recorder):
    def __init__(self):
        self.days = defaultdict(list)

    def add(self, event, records):
        for record in records:
            if type(record) is BookDay:
                self.days[record.book].append(record)


def replayed(days, books_calls):
    """Return each book's series. Its calls are a weight for every day, read at each decision."""
    strategies = {str(number): Calls(days, calls) for number, calls in enumerate(books_calls)}
    rules, marks = Rules(), Marks()
    setup = Configure({name: BookSpec(BOOK, name) for name in strategies}, rules.tables)
    play(days, LoadedBooks(rules, setup, strategies), marks)
    return [DailySeries.of(marks.days[name]) for name in strategies]


def noisy_calls(days, correlation, books, seed=0):
    opens = np.log([day.columns["open"].item() for day in days])
    opens = np.pad(opens, (0, HOLD_DAYS + 1), "edge")
    moves = opens[HOLD_DAYS + 1 :] - opens[1:-HOLD_DAYS]
    noise = np.random.default_rng(seed).standard_normal((books, len(days)))
    scores = correlation * (moves - moves.mean()) / moves.std()
    return scores + np.sqrt(1 - correlation**2) * noise > 0


def rising(days, seed):
    """Put a synthetic index on the same dates, and return it with calls that know nothing."""
    random = np.random.default_rng(seed)
    walk = 1000 * np.exp(random.normal(5e-4, 0.01 / np.sqrt(2), 2 * len(days)).cumsum())
    bars, (opens, closes) = [], walk.reshape(-1, 2).T
    for day, open_, close in zip(days, opens, closes, strict=True):
        prices = {
            "open": open_,
            "high": max(open_, close),
            "low": min(open_, close),
            "close": close,
        }
        bars.append(
            replace(day, columns=day.columns | {k: np.full((1, 1), v) for k, v in prices.items()})
        )
    rows = np.arange(len(days))
    late = (rows == 0) | (rows > random.integers(len(days) // 20, len(days) // 2))
    year = np.log(closes / closes[np.maximum(rows - 250, 0)])
    return bars, [late, year <= 1e-3 * np.minimum(rows, 250)]


def waits(books):
    return np.array([first_day_that_pays([series]) for series in books])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nifty", type=Path, help="a file of the Nifty's daily bars")
    parser.add_argument("--runs", type=int, default=20)
    options, rows = parser.parse_args(), []
    days = list(read_daily([options.nifty], Rules(), ReadOptions(), first=date(2012, 1, 1)))

    def row(name, books):
        sharpe = np.median([daily_sharpe(series["excess"]) * ANNUAL for series in books])
        days = waits(books)
        median = f"{np.median(days):,.0f}" if np.median(days) < np.inf else ""
        figures = f"{np.median(list(map(len, books))):,.0f}", f"{sharpe:+.2f}"
        rows.append([name, *figures, f"{np.mean(days < np.inf):.1%}", median])

    for correlation in (0.68, 0.5):
        some = days[:SKILLED_DAYS]
        row("Skilled, real Nifty", replayed(some, noisy_calls(some, correlation, options.runs)))
    row("Random, real Nifty", replayed(days, noisy_calls(days, 0, options.runs)))
    late, contrary = zip(
        *(replayed(*rising(days, seed)) for seed in range(options.runs)), strict=True
    )
    row("Long once, flat, then long for good; synthetic", late)
    row("Long after a weak year; synthetic", contrary)
    print_table(["Calls", "Days", "Excess Sharpe", "Ever pays", "Median days to pay"], rows)


if __name__ == "__main__":
    main()
