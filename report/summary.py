"""A run in a few lines for each book: did the traded names move further than they cost?"""

from dataclasses import dataclass
from statistics import fmean, median

from ..core.costs.wall import PLAUSIBLE_IMPACT_COEFFICIENTS
from ..core.market.bars import BPS
from ..core.trading.fills import WALKED
from ..core.trading.targets import SLIPPAGE
from ..evaluation.series import DailySeries
from ..evaluation.wording import UNTRADABLE, plural
from ..journal.book_record import every_version
from ..journal.reader import BOOK, Reader
from ..journal.views import COST_LINES

ENTRIES = f"""
    SELECT date, book, symbol, side, trade_id, run, sum(quantity - unfilled) AS filled,
        max(quantity) AS ordered, max(limit_price) AS limit_price,
        total(iif(limit_price, quantity - unfilled, 0)) AS filled_at_rest,
        max(iif(limit_price IS NULL, cause, NULL)) AS crossing_cause, max(cause) AS any_cause
    FROM log_orders JOIN log_order_ends USING (run, date, order_id)
    WHERE {BOOK} AND reason = 'entry' GROUP BY date, trade_id"""
"""A row for each pick, whose entry may be an order that rested and another that crossed."""
MONEY_LINES = ("gross", *COST_LINES, "net")


@dataclass(frozen=True)
class Moves:
    """Means weigh each trade by its value, as the rupees do."""

    median_bps: float
    mean_bps: float
    median_wall_bps: float
    mean_wall_bps: float


@dataclass(frozen=True)
class BookSummary:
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
    notes: list[str]
    marked: float
    """The net with open positions at their last price."""
    excess: float | None
    """Rupees over the benchmark, for a book that is long overnight."""

    @property
    def headline(self) -> str:
        if not (moves := self.moves):
            return "No trade was closed."
        mean_clears = moves.mean_bps > moves.mean_wall_bps
        if mean_clears != (self.marked > 0):
            outcome = (
                f"with costs as paid and open positions counted, the book made Rs "
                f"{self.marked:+,.0f}"
            )
        elif mean_clears and self.excess is not None and self.excess <= 0:
            outcome = f"the market did that, and the book trailed it by Rs {-self.excess:,.0f}"
        elif mean_clears == (moves.median_bps > moves.median_wall_bps):
            outcome = "they cleared it" if mean_clears else "they did not clear it"
        else:
            outcome = f"only the {'mean' if mean_clears else 'median'} cleared it"
        return (
            f"The traded names moved a median {moves.median_bps:+.1f} bps (mean "
            f"{moves.mean_bps:+.1f}) against a cost wall of {moves.median_wall_bps:.1f} bps (mean "
            f"{moves.mean_wall_bps:.1f}): {outcome}."
        )


def summarise_book(journal: Reader, book: str) -> BookSummary:
    paise = ", ".join(
        f"coalesce(sum({line}_paise), 0)" for line in ("entry_value", "delay", *MONEY_LINES)
    )
    days, *totals = journal.query(
        f"SELECT count(DISTINCT date), {paise} FROM log_trades WHERE {BOOK}", book=book
    ).fetchone()
    entry_value, delay, *lines = (total / 100 for total in totals)
    trades = f"SELECT move_bps, wall_bps, entry_value FROM all_trades WHERE {BOOK}"
    moves, walls, values = tuple(zip(*journal.query(trades, book=book), strict=True)) or [()] * 3
    versions = [DailySeries.of(record.days) for record in every_version(journal, [book])[0]]
    marked = sum(series.net for series in versions)
    excesses = [series["excess"].sum() / 100 for series in versions if series.is_long_overnight]
    excess = float(sum(excesses)) if excesses else None
    (ic,) = journal.query(f"SELECT avg(ic) FROM log_book_days WHERE {BOOK}", book=book).fetchone()
    return BookSummary(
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
        notes=_resting_notes(journal, book, lines[-1])
        + _book_notes(journal, book)
        + _absent_symbols(journal, book)
        + _marked_notes(marked, lines[-1], excess)
        + ["These figures span every version of the book."] * (sum(map(bool, versions)) > 1)
        + _holding_notes(journal, book),
        marked=marked,
        excess=excess,
    )


def describe_data(journal: Reader) -> list[str]:
    first, last, days, bars, missing, synthetic = journal.query(
        "SELECT min(date), max(date), count(*), total(bars), total(missing_bars), max(synthetic) "
        "FROM log_market_days WHERE run = :run"
    ).fetchone()
    kind = "synthetic bars" if synthetic else "bars"
    lines = [f"{bars:,.0f} {kind} on {plural(days, 'day')}, {first} to {last}."]
    if missing:
        lines[0] += f" Gaps: {missing:,.0f} missing."
    if set_aside := _tally(journal, "reason, sum(rows) FROM log_discards WHERE run = :run"):
        lines.append(f"Rows set aside: {set_aside}.")
    early_days, dated = journal.query(
        "SELECT count(lists_dated), max(lists_dated) FROM log_market_days WHERE run = :run"
    ).fetchone()
    if early_days and not synthetic:
        lines.append(
            f"Survivorship: on {plural(early_days, 'day')}, names were chosen by lists from later "
            f"(up to {dated}). Names that had dropped out by then are missing, which tends to "
            "flatter a result."
        )
    (before_rules,) = journal.query(
        "SELECT count(*) FROM log_market_days WHERE run = :run AND before_rules"
    ).fetchone()
    if before_rules:
        lines.append(
            f"Before the rule tables: on {plural(before_rules, 'day')}, the data's own dates stood "
            "in for the calendar, and the earliest charges, lots and ticks for those of the time."
        )
    return lines


def _net_by_impact(journal: Reader, book: str, net: float) -> dict[float, float]:
    """Modelled impact is proportional to its coefficient, which each version may set."""
    charged, per_unit = journal.query(
        f"""
        SELECT total(impact_paise) / 100,
            total(impact_paise / json_extract(settings, '$.impact_coefficient')) / 100
        FROM log_trades JOIN log_book_days USING (run, date, book)
            JOIN log_books USING (run, book, version)
        WHERE {BOOK} AND spread_source != :walked
            AND json_extract(settings, '$.impact_coefficient') > 0""",
        book=book,
        walked=WALKED,
    ).fetchone()
    return {y: net + charged - y * per_unit for y in PLAUSIBLE_IMPACT_COEFFICIENTS if charged}


def _resting_notes(journal: Reader, book: str, net: float) -> list[str]:
    """Resting orders fill on the picks that go wrong, so their trades alone would mislead."""
    rested_orders = f"SELECT 1 FROM log_orders WHERE {BOOK} AND limit_price AND expires LIMIT 1"
    if not journal.query(rested_orders, book=book).fetchone():
        return []
    notes = []
    ordered, rested, filled, *moves = journal.query(
        f"""
        WITH picks AS (
            SELECT *, entries.side * move_bps AS gain_bps, ordered * last_price AS value
            FROM log_ranked JOIN ({ENTRIES}) AS entries USING (run, date, book, symbol)
                LEFT JOIN log_outcomes USING (run, date, book, symbol)
            WHERE {BOOK} AND action = 'ordered')
        SELECT total(value), total(value) FILTER (WHERE limit_price),
            total(filled_at_rest * last_price),
            avg(gain_bps) FILTER (WHERE filled_at_rest),
            avg(gain_bps) FILTER (WHERE limit_price AND NOT filled_at_rest)
        FROM picks""",
        book=book,
    ).fetchone()
    if rested:
        notes.append(
            f"Resting entries filled {filled / rested:.0%} of their value. "
            f"Net per intended trade: {net / ordered * BPS:+.2f} bps."
        )
        later = zip(moves, ("filled", "did not fill"), strict=True)
        if known := [f"{move:+.1f} bps if it {how}" for move, how in later if move is not None]:
            notes.append(f"A pick's mean later move was {' and '.join(known)}.")
    (share,) = journal.query(
        "SELECT 1 - total(unfilled * limit_price) / total(quantity * limit_price) "
        "FROM log_orders JOIN log_order_ends USING (run, date, order_id) "
        f"WHERE {BOOK} AND reason = 'clock'",
        book=book,
    ).fetchone()
    if share is not None:
        notes.append(f"Resting exits filled {share:.0%} of their value.")
    return notes


def _book_notes(journal: Reader, book: str) -> list[str]:
    cause = "coalesce(crossing_cause, any_cause)"
    tallies = {
        "Days with nothing ranked": f"""
            '(' || cause || ')', count(*) FROM log_decisions
            WHERE {BOOK} AND status != 'ranked'""",
        "Picks not traded": f"""
            reason, count(*) FROM all_skipped WHERE {BOOK} AND stage != 'ranking'""",
        "Entries filled in part": f"""
            {cause}, count(*) FROM ({ENTRIES}) WHERE filled BETWEEN 1 AND ordered - 1""",
        "Exits not by the clock": f"""
            exit_reason || iif(ambiguous, ' in an ambiguous bar', ''), count(*) FROM log_trades
            WHERE {BOOK} AND exit_reason != 'clock'""",
        "Not exited, so not in these figures": f"""
            'shares of ' || symbol, sum(quantity) FROM all_positions WHERE {BOOK}""",
    }
    counted = {title: _tally(journal, sql, book) for title, sql in tallies.items()}
    return [f"{title}: {tally}." for title, tally in counted.items() if tally]


def _absent_symbols(journal: Reader, book: str) -> list[str]:
    absent = journal.query(
        f"""SELECT DISTINCT value FROM log_books, json_each(settings, '$.symbols') WHERE {BOOK}
        AND value NOT IN (SELECT symbol FROM log_ranked WHERE {BOOK})
        AND value NOT IN (SELECT symbol FROM log_unranked WHERE {BOOK}) LIMIT 10""",
        book=book,
    )
    names = ", ".join(symbol for (symbol,) in absent)
    return [f"In `symbols` but never in the data, so check the spelling: {names}."] if names else []


def _marked_notes(marked: float, closed: float, excess: float | None) -> list[str]:
    note = f"Marked at each close, with what is still held: Rs {marked:+,.2f} net"
    if excess is not None:
        return [f"{note}, and Rs {excess:+,.2f} over its benchmark."]
    return [f"{note}."] if round(marked - closed, 2) else []


def _holding_notes(journal: Reader, book: str) -> list[str]:
    (is_short,) = journal.query(
        f"SELECT max(short_weight) FROM log_book_days WHERE {BOOK}", book=book
    ).fetchone()
    if is_short is None:
        return []
    notes = []
    futures = journal.query(
        f"SELECT DISTINCT symbol, lot FROM log_orders WHERE {BOOK} AND contract IS NOT NULL",
        book=book,
    ).fetchall()
    if futures:
        notes.append("Futures are priced from their underlying, with no basis or cost of carry.")
    slippage = journal.query(
        "SELECT 1e4 * sum(spread_paise) / sum(value_paise) FROM log_orders JOIN log_fills "
        f"USING (run, date, order_id) WHERE {BOOK} AND spread_source = :slippage",
        book=book,
        slippage=SLIPPAGE,
    ).fetchone()[0]
    if slippage is not None:
        notes.append(
            f"Priced from the index: each fill paid a stated slippage of {slippage:.1f} bps, shown "
            "as spread, in place of the spread, impact and volume rules."
        )
    if without_lot := sum(lot is None for _, lot in futures):
        notes.append(
            f"Untradable in these sizes: no lot is known for {plural(without_lot, 'future')}, so "
            "single shares were traded. Add [[lots]] rows to the rules."
        )
    return notes + [UNTRADABLE] * bool(is_short and not futures)


def _tally(journal: Reader, counts: str, book: str = "") -> str:
    rows = journal.query(f"SELECT {counts} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10", book=book)
    return ", ".join(f"{count:,} {what}" for what, count in rows)
