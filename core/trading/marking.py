"""Close the books' day: end what is working, mark what is held, and grade what has ended."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..market.bars import BPS, RUPEE, Floats, Ints
from ..market.history import DaySummary
from ..records import BookDay
from ..strategy import INTERVAL_COLUMNS
from . import overnight
from .book import Book, Ranked
from .context import ExecutionContext
from .grading import Grade, Ungraded, calibration, grade, moves_to_the_clock
from .holdings import Held, paid_paise
from .limits import below_one_lot
from .positions import VALUE
from .risk import deviation, standardised

Figures = dict[str, Any]
"""Some fields of a `BookDay`."""


def close_books(
    context: ExecutionContext, books: dict[str, Book], today: DaySummary | None
) -> Iterator[tuple[Book, BookDay]]:
    positions, close = context.positions, context.market.session.close
    for book in books.values():
        book.on_forecast_failed("the day ended first")
        if book.shares_today is None:
            book.shares_today = book.opening.shares_today(positions)
    for row in overnight.close_day(context).tolist():
        if (name := positions.terms.book[row]) in books:
            symbol = positions.symbol[row]
            stuck = (
                f"could not exit {positions.held[row]} shares of {symbol} by the close. They are "
                "carried at delivery charges, and leave at the first tradable price"
            )
            context.alarm(name, close, "not_exited", symbol, stuck)
    for row in overnight.roll_futures(context).tolist():
        if not positions.wanted[row]:
            books[positions.terms.book[row]].checks.report(below_one_lot(positions, row), close)
    moves_bps: dict[int, Floats] = {}  # books that shared their candidates share their moves
    for book in books.values():
        book.checks.test_margin(close)
        yield book, _mark(book, today, moves_bps)
    positions.keep(positions.is_open)


def _mark(book: Book, today: DaySummary | None, moves_bps: dict[int, Floats]) -> BookDay:
    account, positions, rows = book.account, book.context.positions, book.checks.rows
    opening, equity = book.opening, account.equity_paise(positions, rows)
    assert book.shares_today is not None
    held = Held(*(opening.holdings(positions, each) for each in (opening.held, book.shares_today)))
    closed = rows[((positions.entered > 0) & (positions.held == 0))[rows]]
    entered, gross = positions.entries[closed, VALUE], int(positions.gross_paise[closed].sum())
    marked = equity - book.checks.opening_equity_paise
    if account.spec.settings.holds_overnight:
        figures = _against_the_benchmark(book, today, held, marked)
    else:
        figures = _sized_by_entries(book, rows[len(opening.rows) :], held, moves_bps)
    day = BookDay(
        *(book.context.market.date, book.name, book.version or account.spec.version),
        *(len(closed), int(entered.sum()), gross, gross - paid_paise(positions, closed)),
        *(account.cash_paise(positions, rows), equity, int((positions.held[rows] > 0).sum())),
        max(book.peak_exposure_paise, held.session.paise),
        *Grade(),
        marked_paise=marked,
        paid_paise=paid_paise(positions, rows) - opening.paid_paise,
    )
    account.peak_equity_paise = max(account.peak_equity_paise, equity)
    account.settled_paise += int(positions.cash_paise[rows[~positions.is_open[rows]]].sum())
    account.days_to_decision = max(0, account.days_to_decision - 1)
    return day._replace(**figures)


def _against_the_benchmark(
    book: Book, today: DaySummary | None, held: Held, marked_paise: int
) -> Figures:
    """Also grade any forecast whose hold ended at today's open."""
    account, market, positions = book.account, book.context.market, book.context.positions
    opening, listing = book.opening, market.listing
    today = today and market.with_tradable_opens(today)
    figures = account.benchmark.mark(today, market, held, marked_paise)
    if today:
        for waiting in account.ungraded:
            if (moves_bps := waiting.follow(today, listing)) is not None:
                figures |= _graded(book, waiting, moves_bps)
        account.ungraded = [waiting for waiting in account.ungraded if waiting.days_left]
        for ranked in book.ranked:
            account.ungraded.append(_ungraded(book, ranked))
            symbols, moves = ranked.candidates.past.symbols, ranked.candidates.recent_moves
            account.benchmark.rebalance(symbols, moves, today, listing)

    assert book.shares_today is not None
    is_held = book.shares_today > 0
    rows, weights = opening.rows[is_held], opening.weight[is_held]
    margin = math.fsum(np.abs(held.session.value) * positions.terms.margin_percent[rows]) / 100
    ordered = opening.rows[opening.held != opening.wanted]
    of_index = positions.liquidity.from_index[ordered].tolist()
    return figures | {
        "held_paise": held.session.paise,
        "margin_paise": round(margin * RUPEE),
        "long_weight": math.fsum(weights[positions.side[rows] > 0]),
        "short_weight": math.fsum(weights[positions.side[rows] < 0]),
        "mean_score": book.mean_score,
        "stale_open": any(
            map(market.opens_stale, positions.symbol[ordered], of_index, strict=True)
        ),
    }


def _sized_by_entries(book: Book, rows: Ints, held: Held, shared: dict[int, Floats]) -> Figures:
    """Size the day by today's entries and by anything carried, and grade today's forecasts."""
    positions, tape = book.context.positions, book.context.market.tape
    rows = rows[positions.has_clock[rows]]
    paise, risk, figures = positions.entries[rows, VALUE], 0.0, {}
    for ranked in book.ranked:
        assert tape
        candidates, some = ranked.candidates, positions.decision[rows] == ranked.candidates.number
        seconds = np.maximum(positions.exit_at - positions.decided, tape.seconds)
        swings_bps = (positions.side * positions.volatility_bps_over(seconds))[rows[some]]
        names = [bisect_left(candidates.past.symbols, s) for s in positions.symbol[rows[some]]]
        scores = standardised(candidates.recent_moves[:, names])
        risk += deviation(paise[some] * swings_bps / BPS, scores)

        if (key := id(candidates.past)) not in shared:
            shared[key] = moves_to_the_clock(tape, candidates)
        moves_bps = shared[key]
        figures = _graded(book, _ungraded(book, ranked), moves_bps)
        low, high = map(ranked.forecast.columns.get, INTERVAL_COLUMNS)
        if low is not None and high is not None:
            figures |= calibration(low, high, moves_bps)
    return figures | {
        "held_paise": int(paise.sum()) + held.night.paise,
        "risk_paise": round(risk + held.night.risk * RUPEE),
    }


def _ungraded(book: Book, ranked: Ranked) -> Ungraded:
    candidates, date = ranked.candidates, book.context.market.date
    days = candidates.spec.settings.days_between_decisions
    forecast = candidates.past.symbols, ranked.forecast.scores, ranked.picks
    return Ungraded(date, *forecast, days, None, candidates.number, ranked.order.tolist())


def _graded(book: Book, forecast: Ungraded, moves_bps: Floats) -> Figures:
    """Journal every scored name's move over the hold, whether or not it was traded."""
    book.context.records += forecast.outcomes(book.name, moves_bps)
    return grade(forecast.scores, forecast.picks, moves_bps)._asdict()
