"""Signs that a result rests on something that could not have been known, or was not the plan."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from ..core.bars import RUPEE
from ..journal.book_record import BookRecord
from ..journal.reader import BOOK, Reader
from .means import mean_of

# Good forecasts of shares reach an IC of about 0.1, and call an index right 55 to 60 times in 100.
LIKELY_IC, LIKELY_RIGHT_ON_FEW_NAMES, LIKELY_RIGHT = 0.3, 0.65, 0.9
FEWEST_ICS, FEWEST_CALLS = 5, 20
SURVIVOR_NAMES, SURVIVOR_SPAN_DAYS, SURVIVOR_SAMPLES = 5, 180, 4
OFF_PLAN_SHARE = 1 / 3


def too_good(record: BookRecord) -> str | None:
    """Say so if the scores match what followed better than a forecast can."""
    ic = mean_of([day.ic for day in record.days if day.ic is not None])
    right = mean_of([day.top_move_bps > 0 for day in record.days if day.top_move_bps])
    likely_right = LIKELY_RIGHT if ic.days else LIKELY_RIGHT_ON_FEW_NAMES
    # Calls that are no better than holding were right only because the market rose.
    beat_holding = sum(day.excess_paise or 0 for day in record.days) >= 0
    if ic.days >= FEWEST_ICS and ic.value - 2 * ic.error > LIKELY_IC:
        match = f"their rank correlation is {ic.value:.2f}"
    elif right.days >= FEWEST_CALLS and right.value - 2 * right.error > likely_right:
        if not beat_holding:
            return None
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

    if (
        not record.days
        or _days_between(record.days[0].date, record.days[-1].date) < SURVIVOR_SPAN_DAYS
    ):
        return None
    spread = record.days[:: math.ceil(len(record.days) / SURVIVOR_SAMPLES)]
    sampled = [found for day in spread for found in decisions(day.date, "ASC", 1)]
    # A thin name may have no bar on any one day.
    last = decisions("", "DESC", 2)
    if not sampled or _days_between(sampled[0], last[0]) < SURVIVOR_SPAN_DAYS:
        return None
    ranked = _names(journal, record.book, sampled, "reason = 'no_score'")
    left = _names(journal, record.book, last, "reason != 'no_trade'")
    if len(ranked) < SURVIVOR_NAMES or ranked - left:
        return None
    return (
        f"All {len(ranked):,} names that it ranked survive to the last day. If they were chosen "
        "afterwards, those that failed or dropped out are missing, which flatters a long book."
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


def _names(journal: Reader, book: str, dates: Sequence[str], unranked: str) -> set[str]:
    day = f"WHERE {BOOK} AND date = :date"
    names = (
        f"SELECT symbol FROM log_ranked {day} "
        f"UNION ALL SELECT symbol FROM log_unranked {day} AND {unranked}"
    )
    return {symbol for day in dates for (symbol,) in journal.query(names, book=book, date=day)}
