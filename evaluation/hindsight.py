"""Signs that a result rests on something that could not have been known, or was not the plan."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np

from ..core.market.bars import RUPEE
from ..journal.book_record import BookRecord
from ..journal.reader import BOOK, Reader
from .means import mean_of

# Good forecasts of shares reach an IC of about 0.1, and call an index right 55 to 60 times in 100.
LIKELY_IC, LIKELY_RIGHT_ON_FEW_NAMES, LIKELY_RIGHT = 0.3, 0.65, 0.9
FEWEST_ICS, FEWEST_CALLS = 5, 20
SURVIVOR_NAMES, SURVIVOR_SAMPLES = 5, 4
SURVIVOR_SPAN_DAYS, SURVIVOR_GAP_DAYS = 180, 30
OFF_PLAN_SHARE = 1 / 3


def too_good(record: BookRecord) -> str | None:
    """Say so if the scores match what followed better than a forecast can."""
    ic = mean_of([day.ic for day in record.days if day.ic is not None])
    calls = np.array([(day.signal, day.top_move_bps) for day in record.days if day.top_move_bps])
    scores, moves = calls.reshape(-1, 2).T
    right, has_calls = mean_of(moves > 0), len(calls) >= FEWEST_CALLS
    likely_right = LIKELY_RIGHT if ic.days else LIKELY_RIGHT_ON_FEW_NAMES
    over_time = np.corrcoef(scores, moves)[0, 1] if has_calls and np.ptp(calls, 0).all() else 0
    # If most of the profit is the benchmark's, the calls were right because the market rose.
    marks = [day for day in record.days if day.excess_paise is not None]
    beat_holding = sum((day.excess_paise or 0) - (day.marked_paise or 0) / 4 for day in marks) >= 0
    if ic.days >= FEWEST_ICS and ic.value - 2 * ic.error > LIKELY_IC:
        match = f"their rank correlation is {ic.value:.2f}"
    elif has_calls and not ic.days and over_time - 2 / math.sqrt(len(calls)) > LIKELY_IC:
        match = f"from one decision to the next, their correlation is {over_time:.2f}"
    elif has_calls and beat_holding and right.value - 2 * right.error > likely_right:
        match = f"its picks moved their way after {right.value:.0%} of its decisions"
    else:
        return None
    return (
        f"Its scores match the outcomes too well to be a forecast: {match}. Look for hindsight in "
        "what the strategy reads, such as a file that was made from later prices."
    )


def only_survivors(journal: Reader, record: BookRecord) -> str | None:
    """Say so if no name that it ranked on a few days spread over the run had gone by the end."""

    def decisions(since: str, order: str, most: int) -> list[str]:
        rows = journal.query(
            f"SELECT date FROM log_decisions WHERE {BOOK} AND date >= :since AND status = 'ranked' "
            f"ORDER BY date {order} LIMIT {most}",
            book=record.book,
            since=since,
        )
        return [day for (day,) in rows]

    active = [day.date for day in record.days if day.marked_paise]
    if not active or _days_between(active[0], active[-1]) < SURVIVOR_SPAN_DAYS:
        return None
    spread = [record.days[0].date, *active[:: math.ceil(len(active) / SURVIVOR_SAMPLES)]]
    sampled = [found for day in spread for found in decisions(day, "ASC", 1)]
    last = decisions("", "DESC", 2)  # a thin name may have no bar on any one day
    ranked = _names(journal, record.book, sampled, "log_ranked")
    left = _names(journal, record.book, last, "log_ranked")
    left |= _names(journal, record.book, last, "log_unranked", "AND reason != 'no_trade'")
    if len(ranked) < SURVIVOR_NAMES or ranked - left:
        return None
    # Since its last decision, only the count of the market's names can tell.
    if _days_between(last[0], active[-1]) > SURVIVOR_GAP_DAYS:
        names = "SELECT names FROM log_market_days WHERE run = :run AND date = :date"
        then, now = (journal.query(names, date=day).fetchone()[0] for day in (last[0], active[-1]))
        if now < then:
            return None
    return (
        f"All {len(ranked):,} names that it ranked survive to the last day. If they were chosen "
        "afterwards, those that failed or dropped out are missing, which flatters long positions."
    )


def overheld_trades(journal: Reader) -> dict[str, list[tuple[str, int]]]:
    """Return the exit date and net of each book's trades that left late or on another day."""
    trades = defaultdict(list)
    for book, exit_date, net_paise in journal.query(
        "SELECT book, exit_date, net_paise FROM log_trades "
        "WHERE run = :run AND (late OR exit_date > date)"
    ):
        trades[book].append((exit_date, net_paise))
    return trades


def off_plan(record: BookRecord, overheld: list[tuple[str, int]]) -> str | None:
    """Say so if an intraday book's result comes largely from holding on past its exit."""
    if "hold_days" in record.settings or not record.days:
        return None
    dates = {day.date for day in record.days}
    net = sum(day.marked_paise or 0 for day in record.days)
    still_held = net - sum(day.net_paise for day in record.days)
    late = still_held + sum(paise for exit_date, paise in overheld if exit_date in dates)
    if abs(late) <= OFF_PLAN_SHARE * (abs(late) + abs(net - late)):
        return None
    return (
        f"Late or carried exits drive the result: positions held past their exit made Rs "
        f"{late / RUPEE:+,.0f}, and the others Rs {(net - late) / RUPEE:+,.0f}."
    )


def _days_between(first: str, last: str) -> int:
    return (date.fromisoformat(last) - date.fromisoformat(first)).days


def _names(
    journal: Reader, book: str, dates: Sequence[str], table: str, more: str = ""
) -> set[str]:
    names = f"SELECT symbol FROM {table} WHERE {BOOK} AND date = :date {more}"
    return {symbol for day in dates for (symbol,) in journal.query(names, book=book, date=day)}
