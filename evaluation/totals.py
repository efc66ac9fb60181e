"""A book's totals over every version: what its traded names moved, and what they cost."""

from dataclasses import dataclass
from statistics import fmean, median

from ..core.costs.wall import PLAUSIBLE_IMPACT_COEFFICIENTS
from ..core.market.bars import RUPEE
from ..core.trading.fills import WALKED
from ..core.trading.targets import SLIPPAGE
from ..journal.book_record import every_version
from ..journal.reader import BOOK, Reader
from ..journal.views import COST_LINES
from .series import DailySeries

MONEY_LINES = ("gross", *COST_LINES, "net")


@dataclass(frozen=True)
class Moves:
    """Means weigh each trade by its value, as the rupees do."""

    median_bps: float
    mean_bps: float
    median_wall_bps: float
    mean_wall_bps: float


@dataclass(frozen=True)
class BookTotals:
    book: str
    trades: int
    days_traded: int
    moves: Moves | None
    entry_value: float
    rupees: dict[str, float]
    delay: float
    net_by_impact: dict[float, float]
    """Net in rupees at each plausible impact coefficient, if any impact was modelled."""
    ic: float | None
    marked: float
    """The net with open positions at their last price."""
    excess: float | None
    """Rupees over the benchmark, for a book that is long overnight."""
    versions: int
    """How many of the book's versions held anything."""


def book_totals(journal: Reader, book: str) -> BookTotals:
    money = "entry_value", "delay", *MONEY_LINES
    sums = ", ".join(f"total(round({line} * {RUPEE})) / {RUPEE}" for line in money)  # to the paisa
    days, entry_value, delay, *lines = journal.query(
        f"SELECT count(DISTINCT date), {sums} FROM all_trades WHERE {BOOK}", book=book
    ).fetchone()
    trades = f"SELECT move_bps, wall_bps, entry_value FROM all_trades WHERE {BOOK}"
    moves, walls, values = tuple(zip(*journal.query(trades, book=book), strict=True)) or [()] * 3
    versions = [DailySeries.of(record.days) for record in every_version(journal, [book])[0]]
    excesses = [series["excess"].sum() / RUPEE for series in versions if series.is_long_overnight]
    (ic,) = journal.query(f"SELECT avg(ic) FROM all_days WHERE {BOOK}", book=book).fetchone()
    return BookTotals(
        book=book,
        trades=len(moves),
        days_traded=days,
        moves=Moves(median(moves), fmean(moves, values), median(walls), fmean(walls, values))
        if moves
        else None,
        entry_value=entry_value,
        rupees=dict(zip(MONEY_LINES, lines, strict=True)),
        delay=delay,
        net_by_impact=_net_by_impact(journal, book, lines[-1]),
        ic=ic,
        marked=sum(series.net for series in versions),
        excess=float(sum(excesses)) if excesses else None,
        versions=sum(map(bool, versions)),
    )


def stated_slippage_bps(journal: Reader, book: str) -> float | None:
    """Return what the fills that were priced from an index paid, if there are any."""
    paid = f"1e4 * sum(spread) / sum(value) FROM all_fills WHERE {BOOK} AND spread_source = :source"
    bps: float | None = journal.query(f"SELECT {paid}", book=book, source=SLIPPAGE).fetchone()[0]
    return bps


def _net_by_impact(journal: Reader, book: str, net: float) -> dict[float, float]:
    """Modelled impact is proportional to its coefficient, which each version may set."""
    charged, per_unit = journal.query(
        f"""
        SELECT total(impact), total(impact / json_extract(settings, '$.impact_coefficient'))
        FROM all_trades JOIN all_days USING (run, date, book)
            JOIN all_books USING (run, book, version)
        WHERE {BOOK} AND spread_source != :walked
            AND json_extract(settings, '$.impact_coefficient') > 0""",
        book=book,
        walked=WALKED,
    ).fetchone()
    return {y: net + charged - y * per_unit for y in PLAUSIBLE_IMPACT_COEFFICIENTS if charged}
