"""A run in a few lines for each book: did the traded names move further than they cost?"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..evaluation.resting import ENTRIES, RestingFills, resting_fills
from ..evaluation.totals import BookTotals, book_totals, stated_slippage_bps
from ..evaluation.wording import UNTRADABLE, plural
from ..journal.reader import BOOK, Reader


@dataclass(frozen=True)
class BookSummary(BookTotals):
    notes: list[str]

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
    totals = book_totals(journal, book)
    notes = [
        *_resting_notes(resting_fills(journal, book, totals.rupees["net"])),
        *_book_notes(journal, book),
        *_absent_symbols(journal, book),
        *_marked_notes(totals),
        *_night_notes(journal, book, totals.marked),
        *["These figures span every version of the book."] * (totals.versions > 1),
        *_holding_notes(journal, book),
    ]
    return BookSummary(**vars(totals), notes=notes)


def describe_data(journal: Reader) -> list[str]:
    first, last, days, bars, missing, synthetic, early_days, dated, before_rules = journal.query(
        """SELECT min(date), max(date), count(*), total(bars), total(missing_bars), max(synthetic),
            count(lists_dated), max(lists_dated), sum(before_rules)
        FROM all_market WHERE run = :run"""
    ).fetchone()
    kind = "synthetic bars" if synthetic else "bars"
    lines = [f"{bars:,.0f} {kind} on {plural(days, 'day')}, {first} to {last}."]
    if missing:
        lines[0] += f" Gaps: {missing:,.0f} missing."
    if set_aside := _tally(journal, "reason, sum(rows) FROM all_set_aside WHERE run = :run"):
        lines.append(f"Rows set aside: {set_aside}.")
    if early_days and not synthetic:
        lines.append(
            f"Survivorship: on {plural(early_days, 'day')}, names were chosen by lists from later "
            f"(up to {dated}). Names that had dropped out by then are missing, which tends to "
            "flatter a result."
        )
    if before_rules:
        lines.append(
            f"Before the rule tables: on {plural(before_rules, 'day')}, the data's own dates stood "
            "in for the calendar, and the earliest charges, lots and ticks for those of the time."
        )
    return lines


def _resting_notes(fills: RestingFills) -> Iterator[str]:
    if fills.entry_share is not None:
        yield (
            f"Resting entries filled {fills.entry_share:.0%} of their value. "
            f"Net per intended trade: {fills.net_per_intended_bps:+.2f} bps."
        )
        later = {"filled": fills.filled_move_bps, "did not fill": fills.unfilled_move_bps}
        if known := [
            f"{bps:+.1f} bps if it {how}" for how, bps in later.items() if bps is not None
        ]:
            yield f"A pick's mean later move was {' and '.join(known)}."
    if fills.exit_share is not None:
        yield f"Resting exits filled {fills.exit_share:.0%} of their value."


def _book_notes(journal: Reader, book: str) -> list[str]:
    tallies = {
        "Days with nothing ranked": f"""
            '(' || cause || ')', count(*) FROM log_decisions
            WHERE {BOOK} AND status != 'ranked'""",
        "Picks not traded": f"""
            reason, count(*) FROM all_skipped WHERE {BOOK} AND stage != 'ranking'""",
        "Entries filled in part": f"""
            cause, count(*) FROM ({ENTRIES}) WHERE filled BETWEEN 1 AND ordered - 1""",
        "Exits not by the clock": f"""
            exit_reason || iif(ambiguous, ' in an ambiguous bar', ''), count(*) FROM all_trades
            WHERE {BOOK} AND exit_reason != 'clock'""",
        "Not exited, so not in these figures": f"""
            'shares of ' || symbol, sum(quantity) FROM all_positions WHERE {BOOK}""",
    }
    counted = {title: _tally(journal, sql, book) for title, sql in tallies.items()}
    return [f"{title}: {tally}." for title, tally in counted.items() if tally]


def _absent_symbols(journal: Reader, book: str) -> list[str]:
    absent = journal.query(
        f"""SELECT DISTINCT value FROM all_books, json_each(settings, '$.symbols') WHERE {BOOK}
        AND value NOT IN (SELECT symbol FROM all_forecasts WHERE {BOOK})
        AND value NOT IN (SELECT symbol FROM all_skipped WHERE {BOOK} AND stage = 'ranking')
        LIMIT 10""",
        book=book,
    )
    names = ", ".join(symbol for (symbol,) in absent)
    return [f"In `symbols` but never in the data, so check the spelling: {names}."] if names else []


def _marked_notes(totals: BookTotals) -> Iterator[str]:
    note = f"Marked at each close, with what is still held: Rs {totals.marked:+,.2f} net"
    if totals.excess is not None:
        yield f"{note}, and Rs {totals.excess:+,.2f} over its benchmark."
    elif round(totals.marked - totals.rupees["net"], 2):
        yield f"{note}."


def _night_notes(journal: Reader, book: str, marked: float) -> Iterator[str]:
    jumps = f"SELECT count(*) FROM all_adjustments WHERE {BOOK} AND cause = 'unexplained_jump'"
    if count := journal.query(jumps, book=book).fetchone()[0]:
        yield (
            f"Holdings kept their value across {plural(count, 'jump')} that no list explains, as "
            "for a split or a bad print. `costwall journal adjustments` lists them."
        )
    silent = f"'from ' || subject, count(*) FROM all_alarms WHERE {BOOK} AND kind = 'not_trading'"
    if tally := _tally(journal, silent, book):
        yield f"Silences, when a holding did not trade for a session or more: {tally}."
    count, worth = journal.query(
        f"""SELECT count(*), total(iif(side = 'sell', value, -value)) FROM all_fills
        WHERE {BOOK} AND order_id IN (
            SELECT order_id FROM all_orders WHERE {BOOK} AND reason = 'stopped_trading')""",
        book=book,
    ).fetchone()
    if count:
        yield (
            f"Closed at the last price after they stopped trading: {plural(count, 'holding')}. If "
            f"they were worth nothing, the book made Rs {marked - worth:+,.2f}."
        )


def _holding_notes(journal: Reader, book: str) -> Iterator[str]:
    shorts = f"SELECT max(short_weight) FROM all_days WHERE {BOOK}"
    if (is_short := journal.query(shorts, book=book).fetchone()[0]) is None:
        return
    contracts = f"SELECT DISTINCT symbol, lot FROM all_orders WHERE {BOOK} AND contract IS NOT NULL"
    if futures := journal.query(contracts, book=book).fetchall():
        yield "Futures are priced from their underlying, with no basis or cost of carry."
    if (slippage := stated_slippage_bps(journal, book)) is not None:
        yield (
            f"Priced from the index: each fill paid a stated slippage of {slippage:.1f} bps, shown "
            "as spread, in place of the spread, impact and volume rules."
        )
    if without_lot := sum(lot is None for _, lot in futures):
        yield (
            f"Untradable in these sizes: no lot is known for {plural(without_lot, 'future')}, so "
            "single shares were traded. Add [[lots]] rows to the rules."
        )
    paid = f"SELECT count(*), total(cash) FROM all_adjustments WHERE {BOOK} AND cause = 'dividend'"
    if (dividends := journal.query(paid, book=book).fetchone())[0]:
        yield f"Dividends, which are part of gross: Rs {dividends[1]:+,.2f}."
    elif not futures:
        yield (
            "No dividend was credited. Unless the prices hold them already, they are missing: "
            "import NSE's corporate actions with `costwall universe import`."
        )
    if is_short and not futures:
        yield UNTRADABLE


def _tally(journal: Reader, counts: str, book: str = "") -> str:
    rows = journal.query(f"SELECT {counts} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10", book=book)
    return ", ".join(f"{count:,} {what}" for what, count in rows)
