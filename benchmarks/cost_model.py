"""The default cost model, from one-minute bars alone, against a recorded order book.

Usage: python benchmarks/cost_model.py PATH..., where the files hold ticks with depth.
`costwall study costs` makes the same tables from each bar's last quote. This looks at the book
every second, which matters when the hold is thirty bars of a single day.
"""

import sys
from pathlib import Path

from costwall.core.market.bars import DayBars
from costwall.core.market.day import Market
from costwall.core.market.history import DaySummary
from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.replay.reading.options import ReadOptions
from costwall.replay.source import read_days
from costwall.research.execution.real_book import RealBook


def market_of(day: DayBars, rules: Rules, history: list[DaySummary]) -> Market:
    market = Market(rules.next_session(day.day), rules, history)
    for bars in day.intervals():
        market.add(bars)
    return market


def main(paths: list[Path]) -> None:
    rules, real_book = Rules(), RealBook(BookSettings(strategy="fade"))
    history: list[DaySummary] = []
    days = (read_days(paths, rules, ReadOptions(bar_seconds=seconds)) for seconds in (60, 1))
    for minutes, seconds in zip(*days, strict=True):
        market = market_of(minutes, rules, history)
        real_book.add_day(market, market_of(seconds, rules, []).tape)
        history += filter(None, market.close(keep_closes=False)[:1])
    for table in real_book.tables():
        print(f"\n{table.title}\n")
        for row in (table.columns, ["---"] * len(table.columns), *table.rows):
            cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])) or sys.exit(__doc__))
