"""Daily bars as a model's market, and what followed each day."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.market.adjustments import restate
from ...core.market.bars import SYNTHETIC_PREFIX, DayBars, Floats
from ...core.market.daily_bars import shows_trading
from ...core.market.history import DaySummary, aligned
from ...core.market.listing import Listing
from ...core.rules.market import Rules
from ...models.daily.features import HORIZONS, scorable
from ...models.daily.market import FEWEST_STOCKS, SOURCES, DailyMarket, Inputs, lagged
from ...replay.reading.files import Unreadable, blame, find_files
from ...replay.reading.symbols import is_index, ticker
from ...replay.universe.store import Universe
from ...replay.universe.table import read_table

MAX_STOCKS = 500
SECTORS_NAME = "sectors.csv"


@dataclass(frozen=True)
class DailyHistory:
    bars: list[DayBars]
    rules: Rules
    universe: Universe | None
    market: DailyMarket
    """It ends on the last day that had every input."""
    later: DailyMarket
    """The same with any days after that."""

    @classmethod
    def of(
        cls, bars: list[DayBars], rules: Rules, inputs: Inputs, universe: Universe | None = None
    ) -> DailyHistory:
        """Take the engine's own days, and restate them for splits and renamings as it does."""
        market = DailyMarket.of(inputs, *_as_the_engine_sees(bars, rules, inputs.series, universe))
        if not market.days or not (fresh := np.flatnonzero(market.fresh())).size:
            raise InputError(
                f"No day has a recent bar of each of {', '.join(inputs.symbols.values())} and of "
                "most of the stocks. Give daily bars that cover the same years."
            )
        return cls(bars, rules, universe, market.through(int(fresh[-1])), market)

    def usable(self, cross_section: bool) -> range:
        """Return the rows from the first on which a model could forecast."""
        rows = np.flatnonzero(
            self.market.fresh() & scorable(self.market, cross_section).any(axis=1)
        )
        return range(rows[0], len(self.market.days)) if len(rows) else range(0)

    def stale_since(self) -> str | None:
        """Say why the last days of the bars are left out, if they are."""
        if len(self.later.days) == len(self.market.days):
            return None
        stale = ", ".join(name for name, days in self.later.staleness().items() if days[-1])
        return (
            f"Days after {self.market.days[-1]} are left out: on {self.later.days[-1]} there is no "
            f"recent bar for {stale}. Import or fetch the missing bars."
        )

    def span(self, rows: range) -> str:
        return f"{self.market.days[rows[0]]} to {self.market.days[rows[-1]]}"

    def description(self, rows: range) -> str:
        stocks = self.market.inputs.stocks
        kind = "synthetic " * any(stock.startswith(SYNTHETIC_PREFIX) for stock in stocks)
        return f"{len(rows):,} {kind}days of {len(stocks)} stocks, {self.span(rows)}"


def _as_the_engine_sees(
    bars: list[DayBars], rules: Rules, series: tuple[str, ...], universe: Universe | None
) -> tuple[list[date], Floats, Floats]:
    listing = universe.listing_for(bars[-1].day) if universe else Listing(bars[-1].day)
    days = []
    for day in bars:
        if shows_trading(day) and (not rules.knows(day.day) or rules.is_open(day.day)):
            prices = {column: day.columns[column][0] for column in ("open", "close", "volume")}
            summary = DaySummary(day.day, day.symbols, prices, {}, day.adjusted_through)
            days.append(aligned(summary, series, listing.renamed))
    if days:
        days[:-1], _ = restate(days[:-1], days[-1], listing.actions)
    close, volume = (
        np.reshape([day.prices[column] for day in days], (-1, len(series)))
        for column in ("close", "volume")
    )
    return [day.day for day in days], close, volume


def find_inputs(
    bars: Iterable[DayBars], sectors: Mapping[str, str] | None, sentiment: bool = False
) -> Inputs:
    """Find each source among the symbols. Without `sectors`, all other stocks are one sector."""
    last_days = {symbol: day.day for day in bars for symbol in day.symbols}
    symbols = {}
    for source, (spellings, _, _) in SOURCES.items():
        if source == "sentiment" and not sentiment:
            continue
        if not (found := [symbol for symbol in spellings if symbol in last_days]):
            raise InputError(
                f"The daily bars have no {' or '.join(spellings)}. Add that series: "
                "docs/daily-models.md says where to get each."
            )
        symbols[source] = max(found, key=last_days.__getitem__)  # the most recently updated
    others = last_days.keys() - {
        symbol for source in SOURCES.values() for symbol in source.spellings
    }
    sectors = sectors or {symbol: "" for symbol in others if not is_index(symbol)}
    sectors = {stock: sectors[stock] for stock in sorted(sectors) if stock in others}
    if not FEWEST_STOCKS <= len(sectors) <= MAX_STOCKS:
        raise InputError(
            f"The universe has {len(sectors):,} stocks with daily bars, and needs {FEWEST_STOCKS} "
            f"to {MAX_STOCKS}. Give their bars, and list the ones to use in a --sectors file."
        )
    return Inputs(symbols, sectors)


def find_sectors(named: Path | None, folders: Iterable[Path]) -> dict[str, str] | None:
    """Read the list named, or else the first that lies beside the bars."""
    path = named or next(filter(Path.is_file, (each / SECTORS_NAME for each in folders)), None)
    return read_sectors(path) if path else None


def read_sectors(path: Path) -> dict[str, str]:
    """Read a list with a Symbol and a Sector or Industry, such as NSE's of an index's members."""
    with ExitStack() as archives, blame(path):
        table = read_table(find_files([path], archives)[0], None)
        if not table.has("symbol", "industry"):
            raise Unreadable("it has no Sector or Industry column. Add one beside Symbol.")
        symbols, sectors = table.text("symbol"), table.text("industry")
        return dict(zip(map(ticker, symbols), map(str.casefold, sectors), strict=True))


def later_moves(market: DailyMarket, cross_section: bool, relative: bool) -> Floats:
    """Return log returns from each close as [day, name, horizon], NaN until they are known."""
    close = market.stock_close if cross_section else market.closes("index")[:, None]
    moves = np.stack([np.log(lagged(close, -1 - day) / close) for day in range(HORIZONS)], axis=-1)
    if relative:
        with warnings.catch_warnings(action="ignore"):  # the last days have no move at all
            moves -= np.nanmedian(moves, axis=1, keepdims=True)
    return moves
