"""A book's results cut by forecast, regime, price and liquidity, and against random picks."""

import math
from bisect import bisect, bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.bars import BPS, Floats
from ..journal.book_record import BookRecord
from ..journal.reader import Reader

CRORE = 1e7
TAIL_SHARE = 0.03
PLACEBO_DRAWS = 2000
REGIME_WARM_UP_DAYS = 10
REGIMES = ("calm", "normal", "volatile", "too early to say")
PRICE_EDGES = (100, 500, 2000)
PRICES = ("under ₹100", "₹100 to 500", "₹500 to 2,000", "over ₹2,000")
TURNOVER_EDGES = (10 * CRORE, 100 * CRORE)
TURNOVERS = ("under ₹10 crore a day", "₹10 to 100 crore", "over ₹100 crore")
DECILES = tuple(str(decile) for decile in range(1, 11))
TAILS = ("top 3%, long", "bottom 3%, short")


@dataclass(frozen=True)
class Slice:
    """Means are over days, because the names of one day move together."""

    label: str
    days: int
    count: int
    """Trades, or forecasts."""
    move_bps: float
    cost_bps: float
    net_bps: float
    error_bps: float | None
    """The standard error of `net_bps`."""


@dataclass(frozen=True)
class Placebo:
    """The picks' net if held for the whole hold, and that of random picks at the same cost."""

    picks_bps: float
    random_bps: float
    low_bps: float
    high_bps: float
    """95% of random books fall between `low_bps` and this."""
    p_value: float


class ForecastSlices(NamedTuple):
    deciles: list[Slice]
    tails: list[Slice]
    placebo: Placebo | None


class TradeSlices(NamedTuple):
    by_regime: list[Slice]
    by_price: list[Slice]
    by_liquidity: list[Slice]


class _Days:
    """Gathers each label's days, as (count, move, cost)."""

    def __init__(self) -> None:
        self._days: dict[str, list[tuple[float, float, float]]] = defaultdict(list)

    def add(self, label: str, count: float, move_bps: float, cost_bps: float) -> None:
        self._days[label].append((count, move_bps, cost_bps))

    def slices(self, labels: tuple[str, ...]) -> list[Slice]:
        return [self._slice(label) for label in labels if label in self._days]

    def _slice(self, label: str) -> Slice:
        counts, moves, costs = np.array(self._days[label]).T
        nets = moves - costs
        error = float(nets.std(ddof=1) / math.sqrt(len(nets))) if len(nets) > 1 else None
        move, cost, net = (float(values.mean()) for values in (moves, costs, nets))
        return Slice(label, len(nets), int(counts.sum()), move, cost, net, error)


def slice_forecasts(journal: Reader, record: BookRecord) -> ForecastSlices:
    gathered, random = _Days(), np.random.default_rng(0)
    costs = {
        day.date: BPS * (day.gross_paise - day.net_paise) / day.entry_value_paise
        for day in record.days
        if day.entry_value_paise
    }
    picked: list[float] = []
    drawn = np.zeros(PLACEBO_DRAWS)
    for date, (_, moves, walls, sides) in _forecast_days(journal, record):
        # Places are counted before unknown moves are dropped, as they stood at the decision.
        places, known = np.arange(len(moves)), np.isfinite(moves)
        deciles = (places + 0.5) * len(DECILES) // len(moves)
        tail = math.ceil(TAIL_SHARE * len(moves))
        groups = [(label, deciles == number, 1) for number, label in enumerate(DECILES)]
        groups += [(TAILS[0], places < tail, 1), (TAILS[1], places >= len(moves) - tail, -1)]
        for label, members, side in groups:
            if count := (members := members & known).sum():
                move, wall = (values[members].sum() / count for values in (moves, walls))
                gathered.add(label, count, side * move, wall)
        moves, sides = moves[known], sides[known]
        if date in costs and sides.any():
            picked.append(moves @ sides / np.count_nonzero(sides) - costs[date])
            drawn += _random_picks(moves, sides, random) - costs[date]
    placebo = _placebo(float(np.mean(picked)), drawn / len(picked)) if picked else None
    return ForecastSlices(gathered.slices(DECILES), gathered.slices(TAILS), placebo)


def slice_trades(journal: Reader, record: BookRecord) -> TradeSlices:
    regimes, dates = _regimes(journal), {day.date for day in record.days}
    totals: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(4))
    trades = journal.query(
        "SELECT date, exit_date, entry_ref, turnover, entry_value_paise, gross_paise, net_paise "
        "FROM log_trades WHERE run = :run AND book = :book",
        book=record.book,
    )
    for date, exit_date, price, turnover, *paise in trades:
        if exit_date in dates:
            for label in (
                regimes.get(date, REGIMES[-1]),
                PRICES[bisect(PRICE_EDGES, price)],
                TURNOVERS[
                    bisect(TURNOVER_EDGES, turnover) if turnover else -1
                ],  # an index has none
            ):
                totals[label, date] += (1, *paise)
    gathered = _Days()
    for (label, _), (count, value, gross, net) in totals.items():
        gathered.add(label, count, BPS * gross / value, BPS * (gross - net) / value)
    return TradeSlices(*map(gathered.slices, (REGIMES, PRICES, TURNOVERS)))


def _forecast_days(journal: Reader, record: BookRecord) -> Iterator[tuple[str, Floats]]:
    """Yield each day's scores, moves, walls and the sides ordered, from the highest score down."""
    for day in record.days:
        rows = journal.query(
            "SELECT score, move_bps, wall_bps, side * (action = 'ordered') "
            "FROM log_ranked LEFT JOIN log_outcomes USING (run, date, book, symbol) "
            "WHERE run = :run AND date = :date AND book = :book ORDER BY rank",
            date=day.date,
            book=record.book,
        )
        rows.row_factory = None
        if len(names := np.array(rows.fetchall(), np.float64)):
            yield day.date, names[np.argsort(-names[:, 0], kind="stable")].T


def _random_picks(moves: Floats, sides: Floats, random: np.random.Generator) -> Floats:
    """Return the mean move of many random picks, each with as many longs and shorts as `sides`."""
    longs, picks = np.count_nonzero(sides > 0), np.count_nonzero(sides)
    # Any run of a shuffled ring is a fair draw without replacement, and costs two subtractions.
    sums = np.append(0, np.tile(random.permutation(moves), 2).cumsum())
    starts = random.integers(len(moves), size=PLACEBO_DRAWS)
    return np.asarray((2 * sums[starts + longs] - sums[starts] - sums[starts + picks]) / picks)


def _placebo(picks_bps: float, drawn: Floats) -> Placebo:
    low, high = np.quantile(drawn, [0.025, 0.975])
    as_good = np.count_nonzero((drawn > picks_bps) | np.isclose(drawn, picks_bps))
    p_value = (1 + as_good) / (1 + len(drawn))
    return Placebo(picks_bps, float(drawn.mean()), float(low), float(high), float(p_value))


def _regimes(journal: Reader) -> dict[str, str]:
    """Name each day by the third in which the day before it falls, among the days until then."""
    regimes = {}
    earlier: list[float] = []
    last = 0.0
    days = "SELECT date, volatility_bps FROM log_market_days WHERE run = :run ORDER BY date"
    for date, volatility in journal.query(days):
        if len(earlier) >= REGIME_WARM_UP_DAYS:
            place = (bisect_left(earlier, last) + bisect(earlier, last)) / 2
            regimes[date] = REGIMES[int(3 * place / len(earlier))]
        if volatility is not None:
            insort(earlier, last := volatility)
    return regimes
