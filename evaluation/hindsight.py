"""Signs that a result rests on something that could not have been known, or was not the plan."""

import math
from collections.abc import Sequence
from datetime import date

from ..core.bars import RUPEE
from ..journal.book_record import BookRecord
from ..journal.reader import BOOK, Reader
from .means import mean_of

# Good forecasts of shares reach an IC of about 0.1, and call an index right 55 to 60 times in 100.
LIKELY_IC, LIKELY_RIGHT_ON_FEW_NAMES, LIKELY_RIGHT = 0.3, 0.65, 0.9
FEWEST_ICS, FEWEST_CALLS = 5, 20
SURVIVOR_NAMES, SURVIVOR_SPAN_DAYS, SURVIVOR_SAMPLES = 5, 180, 8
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
    decided = journal.query(
        f"SELECT date FROM log_decisions WHERE {BOOK} AND status = 'ranked' ORDER BY date",
        book=record.book,
    )
    dates = [day for (day,) in decided]
    if not dates:
        return None
    if (date.fromisoformat(dates[-1]) - date.fromisoformat(dates[0])).days < SURVIVOR_SPAN_DAYS:
        return None
    sampled = dates[:: math.ceil(len(dates) / SURVIVOR_SAMPLES)]
    ranked = _names(journal, record.book, sampled, "reason = 'no_score'")
    # A thin name may have no bar on any one day.
    left = _names(journal, record.book, dates[-2:], "reason != 'no_trade'")
    if len(ranked) < SURVIVOR_NAMES or ranked - left:
        return None
    return (
        f"All {len(ranked):,} names that it ranked survive to the last day. If they were chosen "
        "afterwards, those that failed or dropped out are missing, which flatters a long book."
    )


def off_plan(journal: Reader, record: BookRecord) -> str | None:
    """Say so if an intraday book's result comes largely from holding on past its exit."""
    if "hold_days" in record.settings or not record.days:
        return None
    dates = {day.date for day in record.days}
    trades = journal.query(
        f"SELECT exit_date, net_paise FROM log_trades WHERE {BOOK} AND (late OR exit_date > date)",
        book=record.book,
    )
    net = sum(day.marked_paise or 0 for day in record.days)
    still_held = net - sum(day.net_paise for day in record.days)
    late = still_held + sum(paise for exit_date, paise in trades if exit_date in dates)
    if abs(late) <= OFF_PLAN_SHARE * (abs(late) + abs(net - late)):
        return None
    return (
        f"Late or carried exits drive the result: positions held past their exit made Rs "
        f"{late / RUPEE:+,.0f}, and the others Rs {(net - late) / RUPEE:+,.0f}."
    )


def _names(journal: Reader, book: str, dates: Sequence[str], unranked: str) -> set[str]:
    day = f"WHERE {BOOK} AND date = :date"
    names = (
        f"SELECT symbol FROM log_ranked {day} "
        f"UNION ALL SELECT symbol FROM log_unranked {day} AND {unranked}"
    )
    return {symbol for day in dates for (symbol,) in journal.query(names, book=book, date=day)}
