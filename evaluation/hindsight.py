"""Signs that a result rests on something that could not have been known, or was not the plan."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import numpy as np

from ..core.market.bars import BPS, RUPEE, Floats
from ..core.records import BookDay
from ..core.trading.exits import STOPS
from ..journal.book_record import BookRecord
from ..journal.reader import BOOK, Reader
from .means import mean_of
from .series import DailySeries
from .sharpe import DAYS_A_YEAR, annual_sharpe

# Good forecasts of shares reach an IC of about 0.1, and call an index right 55 to 60 times in 100.
LIKELY_IC, LIKELY_RIGHT_ON_FEW_NAMES, LIKELY_RIGHT = 0.3, 0.65, 0.9
LIKELY_SHARPE = 3
FEWEST_ICS, FEWEST_CALLS = 5, 20
WEIGHT_SAMPLES, WEIGHT_NAMES = 100, 100
SURVIVOR_NAMES, SURVIVOR_SAMPLES = 5, 4
SURVIVOR_SPAN_DAYS, SURVIVOR_GAP_DAYS = 180, 30
OFF_PLAN_SHARE = 1 / 3
# On large caps' daily bars, a stop just past the open is flattered by about half of this.
STOP_DOUBT_BPS, TIGHT_STOP_SHARE = 20, 1 / 3
RANKED_DAYS = f"SELECT date FROM all_days WHERE {BOOK} AND status = 'ranked'"
LOOK = (
    "Look for hindsight in what the strategy reads, such as a file that was made from later prices."
)


def scores_too_good(days: Sequence[BookDay]) -> str | None:
    """Say so if the scores match what followed better than a forecast can."""
    ic = mean_of([day.ic for day in days if day.ic is not None])
    calls = np.array([(day.signal, day.top_move_bps) for day in days if day.top_move_bps])
    scores, moves = calls.reshape(-1, 2).T
    right, has_calls = mean_of(moves > 0), len(calls) >= FEWEST_CALLS
    likely_right = LIKELY_RIGHT if ic.days else LIKELY_RIGHT_ON_FEW_NAMES
    # If most of the profit is the benchmark's, the calls were right because the market rose.
    marks = [day for day in days if day.excess_paise is not None]
    beat_holding = sum((day.excess_paise or 0) - (day.marked_paise or 0) / 4 for day in marks) >= 0
    if ic.days >= FEWEST_ICS and ic.value - 2 * ic.error > LIKELY_IC:
        match = f"their rank correlation is {ic.value:.2f}"
    elif not ic.days and (over_time := _match_over_time(scores, moves)):
        match = over_time
    elif has_calls and beat_holding and right.value - 2 * right.error > likely_right:
        match = f"its picks moved their way after {right.value:.0%} of its decisions"
    else:
        return None
    return f"Its scores match the outcomes too well to be a forecast: {match}. {LOOK}"


def weights_too_good(journal: Reader, record: BookRecord) -> str | None:
    """Say the same of the weights that a strategy states, on a sample of its decisions."""
    if len(record.days) < FEWEST_CALLS:
        return None
    within, means = [], []
    for day in _decisions(journal, record.book, [day.date for day in record.days], WEIGHT_SAMPLES):
        rows = journal.query(
            "SELECT json_extract(columns, '$.weight'), move_bps FROM all_forecasts "
            f"WHERE {BOOK} AND date = :date LIMIT {WEIGHT_NAMES}",
            book=record.book,
            date=day,
        )
        names = np.array(list(map(tuple, rows)), float).reshape(-1, 2)
        if len(names := names[np.isfinite(names).all(axis=1)]):
            within.append(_correlation(*names.T))
            means.append(names.mean(axis=0))
    ic = mean_of(within)
    if ic.days >= FEWEST_CALLS and ic.value - 2 * ic.error > LIKELY_IC:
        match = f"across names, their correlation is {ic.value:.2f}"
    elif over_time := _match_over_time(*np.reshape(means, (-1, 2)).T):
        match = over_time
    else:
        return None
    return f"Its weights match the outcomes too well to be a forecast: {match}. {LOOK}"


def result_too_good(series: DailySeries, days_run: int) -> str | None:
    """Catch foresight by its result, as it may also act through stops or the days sat out."""
    column, name = ("excess", "excess Sharpe") if series.is_long_overnight else ("net", "Sharpe")
    sharpe = annual_sharpe(series[column], days_run) if len(series) >= FEWEST_CALLS else None
    if sharpe is None or sharpe - 2 * math.sqrt(DAYS_A_YEAR / days_run) <= LIKELY_SHARPE:
        return None
    return f"Its {name} of {sharpe:.1f} a year is too good for real prices. {LOOK}"


def foresight(days: Sequence[BookDay], series: DailySeries, is_real: bool) -> str | None:
    """Make the checks that need no journal."""
    return scores_too_good(days) or (result_too_good(series, len(days)) if is_real else None)


def only_survivors(journal: Reader, record: BookRecord) -> str | None:
    """Say so if no name that it ranked on a few days spread over the run had gone by the end."""

    def names(dates: Iterable[str], view: str = "forecasts", which: str = "1") -> set[str]:
        sql = f"SELECT symbol FROM all_{view} WHERE {BOOK} AND date = :date AND {which}"
        return {name for day in dates for (name,) in journal.query(sql, book=record.book, date=day)}

    active = [day.date for day in record.days if day.marked_paise]
    if not active or _days_between(active[0], active[-1]) < SURVIVOR_SPAN_DAYS:
        return None
    dates = [day.date for day in record.days if day.date <= active[-1]]
    ranked = names(_decisions(journal, record.book, dates, SURVIVOR_SAMPLES))
    last = _last_decisions(journal, record.book, 2)  # a thin name may have no bar on any one day
    left = names(last) | names(last, "skipped", "stage = 'ranking' AND reason != 'no_trade'")
    if len(ranked) < SURVIVOR_NAMES or ranked - left:
        return None
    # Since its last decision, only the count of the market's names can tell.
    if _days_between(last[0], active[-1]) > SURVIVOR_GAP_DAYS:
        count = "SELECT names FROM all_market WHERE run = :run AND date = :date"
        then, now = (journal.query(count, date=day).fetchone()[0] for day in (last[0], active[-1]))
        if now < then:
            return None
    return (
        f"All {len(ranked):,} names in a sample of its rankings survive to the last day. If they "
        "were chosen afterwards, those that failed or dropped out are missing, which flatters long "
        "positions."
    )


def halted(journal: Reader, record: BookRecord) -> str | None:
    """Say so if `max_drawdown` kept it out at its last decision."""
    if "max_drawdown" not in record.settings:
        return None
    sql = f"SELECT 1 FROM all_forecasts WHERE {BOOK} AND date = :date AND action = 'max_drawdown'"
    for day in _last_decisions(journal, record.book, 1):
        if journal.query(sql, book=record.book, date=day).fetchone():
            return (
                f"max_drawdown was still stopping its entries on {day}, so waiting adds no "
                "evidence. A replay needs a higher limit, and a live book `costwall resume`."
            )
    return None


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
    if any(day.long_weight is not None for day in record.days):  # it holds overnight by design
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


def stopped_at_once(journal: Reader) -> dict[str, dict[str, int]]:
    """Return each book's value, by exit date, that was stopped out in the bar of its entry."""
    values: dict[str, dict[str, int]] = defaultdict(dict)
    for book, exit_date, paise in journal.query(
        "SELECT book, exit_date, sum(entry_value_paise) FROM log_trades WHERE run = :run "
        f"AND exit_time = entry_time AND exit_reason IN {STOPS} GROUP BY 1, 2"
    ):
        values[book][exit_date] = paise
    return values


def tight_stops(days: Sequence[BookDay], stopped_at_once: Mapping[str, int]) -> str | None:
    """Say so if the gross may be only that a bar hides how far past a stop the price jumped."""
    stopped = sum(stopped_at_once.get(day.date, 0) for day in days)
    traded = sum(day.entry_value_paise for day in days)
    gross = sum((day.marked_paise or 0) + (day.paid_paise or 0) for day in days)
    if stopped <= TIGHT_STOP_SHARE * traded or not 0 < BPS * gross / stopped < STOP_DOUBT_BPS:
        return None
    return (
        f"Its stops are too tight for these bars: {stopped / traded:.0%} of what it traded was "
        f"stopped in the bar of its entry. Real stops fill past their level, and "
        f"{BPS * gross / stopped:.1f} bps on each would take all of its gross. Random picks can "
        "gain as much in this way. Use shorter bars or a wider stop."
    )


def _days_between(first: str, last: str) -> int:
    return (date.fromisoformat(last) - date.fromisoformat(first)).days


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp([first, second], 1).all() else math.nan


def _match_over_time(calls: Floats, moves: Floats) -> str | None:
    if len(calls) < FEWEST_CALLS:
        return None
    correlation = _correlation(calls, moves)
    if correlation - 2 / math.sqrt(len(calls)) > LIKELY_IC:
        return f"from one decision to the next, their correlation is {correlation:.2f}"
    return None


def _decisions(journal: Reader, book: str, dates: Sequence[str], most: int) -> set[str]:
    """Return the days of so many decisions, spread over the dates."""
    sql = f"{RANKED_DAYS} AND date >= :since ORDER BY date LIMIT 1"
    spread = dates[:: math.ceil(len(dates) / most)]
    return {day for since in spread for (day,) in journal.query(sql, book=book, since=since)}


def _last_decisions(journal: Reader, book: str, most: int) -> list[str]:
    rows = journal.query(f"{RANKED_DAYS} ORDER BY date DESC LIMIT {most}", book=book)
    return [day for (day,) in rows]
