"""One book's day: decide, trade the picks, and account for it at the close.

A daily book decides as the day ends, so its picks begin to trade at the next open.
"""

import json
import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from ..errors import InputError
from ..events import ForecastMade, Job
from ..market.bars import BPS, Columns, Floats, Ints
from ..market.day import Market
from ..market.history import DaySummary
from ..records import (
    BookDay,
    ClosedTrade,
    Decision,
    Fill,
    Outcome,
    RankedName,
    Record,
    UnrankedName,
)
from ..strategy import INTERVAL_COLUMNS, WEIGHT, Past
from . import holding
from .account import Account
from .candidates import Candidates, find_candidates
from .desk import Desk
from .eligibility import NO_BARS, TOO_FEW_DAYS, why_nothing_ranked
from .exposure import Held, Opening, intraday_figures
from .limits import below_one_lot
from .marks import Ungraded
from .plan import Plan
from .position import ExitCause
from .ranking import Grade, calibration, choose, grade
from .risk_checks import PASSING_REFUSALS, Guard
from .schedule import decision_time, exit_time
from .trade import ENTRY_LIFE_SECONDS, Trade


@dataclass(frozen=True)
class Ranked:
    candidates: Candidates
    scores: Floats
    picks: dict[int, int]
    columns: Columns


class Book:
    def __init__(self, name: str, account: Account, market: Market) -> None:
        self.name = name
        self.account = account
        self.awaiting: tuple[Job, Candidates] | None = None
        self.decision_due: int | None = None
        self.watched: dict[str, float] = {}
        self._market = market
        self._desk = Desk(market)
        self._decided_version: str | None = None
        self._ranked: Ranked | None = None
        self._unlisted: Iterator[RankedName] = iter(())
        self._closed: list[ClosedTrade] = []
        self._guard = Guard(name, account, self._desk)
        self._peak_exposure_paise = account.exposure_paise
        if account.paused_by:
            self.stop_entries(market.session.open, account.paused_by)
        self._openings = list(map(Opening.of, account.trades))
        self._held: Held | None = None
        self._entered: list[Trade] = []
        self._paid_paise = 0
        self._only_watching = False
        self._mean_score: float | None = None
        for trade in account.trades:
            trade.on_open(self._desk)
        self.schedule()

    def schedule(self) -> None:
        """Find today's decision time. A book decides once a day, whatever its settings become."""
        account = self.account
        is_wanted = account.spec.watch_daily or not account.days_to_decision
        due = is_wanted and self._decided_version is None and not account.retired
        settings, session = account.spec.settings, self._market.session
        self.decision_due = decision_time(settings, session) if due else None

    @property
    def next_deadline(self) -> float:
        return min((trade.deadline for trade in self.account.trades), default=math.inf)

    def take_records(self) -> list[Record]:
        records, self._desk.records = self._desk.records, []
        if records:
            self._closed += [record for record in records if isinstance(record, ClosedTrade)]
            self._paid_paise += sum(each.costs_paise for each in records if isinstance(each, Fill))
            self.account.settle_finished()
        return records

    def decide(self, job: Job) -> None:
        """Gather the past for the strategy, or record why there is nothing to forecast."""
        spec, market = self.account.spec, self._market
        self._decided_version, self.decision_due = spec.version, None
        settings, session = spec.settings, market.session
        if settings.hold_days:
            self._held = Held.of(self._openings)
        if self.account.days_to_decision:
            return self._watch(job)
        if not market.rules.is_open(session.day):
            return self._record_decision(job, "no_session", "the day was declared closed")
        if not settings.hold_days:
            closes = session.close, session.derivative_stocks_close
            if not any(exit_time(settings, session, job.due, close) for close in closes):
                return self._record_decision(job, "no_session", "trading does not cover the hold")
            if market.tape and market.tape.is_daily:
                return self._fail(job, "it trades within the day, and the bars are daily")
        if job.late:
            self._guard.alarm(
                job.due, "missed_decision", "", "missed its decision and made no entry"
            )
            return self._record_decision(job, "missed", "the daemon was down or late")
        try:
            snapshot = market.snapshot(job.due)
            if snapshot is None or not snapshot.today.symbols:
                return self._record_decision(job, "nothing_ranked", NO_BARS)
            if settings.hold_days and market.days_known < spec.lookback_days:
                return self._record_decision(job, "nothing_ranked", TOO_FEW_DAYS)
            candidates = find_candidates(spec, market, snapshot, job.due)
        except InputError as error:
            return self._fail(job, str(error))
        self._record_unranked(candidates.left_out)
        if not candidates.past.symbols:
            cause = why_nothing_ranked(candidates.left_out.values())
            return self._record_decision(job, "nothing_ranked", cause)
        if candidates.stale:
            self._guard.distrust(candidates.stale, job.due)
        self.awaiting = job, candidates
        return None

    def on_forecast_failed(self, cause: str) -> None:
        if self.awaiting:
            (job, _), self.awaiting = self.awaiting, None
            if not self._only_watching:
                self._fail(job, cause)

    def on_forecast(self, forecast: ForecastMade) -> None:
        if not np.isfinite(forecast.scores).any():
            return self.on_forecast_failed("no score was a finite number")
        if not self.awaiting:
            return None
        if len(forecast.scores) != len(self.awaiting[1].past.symbols):
            return self.on_forecast_failed("it was recorded by a version that ranked other names")
        (job, candidates), self.awaiting = self.awaiting, None
        past, scores = candidates.past, forecast.scores
        self.watched = forecast.watched
        if candidates.spec.watch_daily:
            self._mean_score = float(scores[np.isfinite(scores)].mean())
        if self._only_watching:
            return None
        self._record_decision(job, "ranked", None)
        unscored = np.flatnonzero(~np.isfinite(scores))
        self._record_unranked({past.symbols[name]: "no_score" for name in unscored})

        weights = forecast.columns.get(WEIGHT)
        order, chosen = choose(scores, weights, past.wall_bps, candidates.spec.settings)
        plans = {
            name: candidates.plan(self.name, name, weight, forecast)
            for name, weight in chosen.items()
        }
        picks = {name: plan.side for name, plan in plans.items()}
        self._ranked = Ranked(candidates, scores, picks, forecast.columns)
        self._guard.test_losses(job.due)
        actions = self._act_on(plans, candidates)
        self._unlisted = self._rank_rows(order, candidates.past, forecast, picks, actions)
        return None

    def list_ranks(self) -> None:
        self._desk.records += self._unlisted

    def on_bars(self, start: int) -> None:
        for trade in self.account.trades:
            plan = trade.plan
            if start >= plan.decided and (
                offer := self._market.offer(plan.symbol, start, of_index=plan.liquidity.from_index)
            ):
                trade.on_bar(offer, self._desk)
        self._guard.test_losses(start)

    def on_deadline(self, job: Job) -> None:
        late_until = math.ceil(job.fired_at) if job.late and job.fired_at else None
        for trade in self.account.trades:
            if trade.deadline <= job.due:
                trade.on_deadline(job.due, late_until, self._desk)

    def stop_entries(self, time: int, cause: str) -> None:
        self._guard.stop_entries(time, cause)

    def flatten(self, time: int) -> None:
        for trade in self.account.trades:
            trade.exit(max(time, self._market.session.open), ExitCause("flatten"), self._desk)

    def close(self, today: DaySummary | None) -> BookDay:
        account, close = self.account, self._market.session.close
        self.on_forecast_failed("the day ended first")
        held = self._held or Held.of(self._openings)
        self._peak_exposure_paise = max(self._peak_exposure_paise, held.figures["held_paise"])
        for trade in account.trades:
            trade.settle_if_expired(self._desk)
        self._desk.records = self.take_records()  # so that today's figures count a settlement
        for trade in account.trades:
            was_intraday = trade.product == "intraday"
            trade.on_close(self._desk)
            if trade.held and was_intraday:
                self._guard.alarm(
                    close,
                    "not_exited",
                    trade.plan.symbol,
                    f"could not exit {trade.held} shares of {trade.plan.symbol} by the close. They "
                    "are carried at delivery charges, and leave at the first tradable price",
                )
        self._roll_futures()
        account.settle_finished()
        account.peak_equity_paise = max(account.peak_equity_paise, account.equity_paise)
        day = BookDay(
            self._market.date,
            self.name,
            self._decided_version or account.spec.version,
            len(self._closed),
            sum(trade.entry_value_paise for trade in self._closed),
            sum(trade.gross_paise for trade in self._closed),
            sum(trade.net_paise for trade in self._closed),
            account.cash_paise,
            account.equity_paise,
            sum(trade.held > 0 for trade in account.trades),
            self._peak_exposure_paise,
            *Grade(),
            marked_paise=account.equity_paise - self._guard.opening_equity_paise,
            paid_paise=self._paid_paise,
        )
        if account.spec.settings.hold_days:
            return self._mark(day, today, held)
        return day._replace(**self._intraday_figures())

    def _watch(self, job: Job) -> None:
        """Between decisions, ask for a forecast that only the monitors will see."""
        self._only_watching = True
        spec, market = self.account.spec, self._market
        with suppress(InputError):  # the next decision will say what is wrong
            if not job.late and (snapshot := market.snapshot(job.due)) and snapshot.today.symbols:
                candidates = find_candidates(spec, market, snapshot, job.due)
                if candidates.past.symbols and not candidates.stale:
                    self.awaiting = job, candidates

    def _act_on(self, plans: dict[int, Plan], candidates: Candidates) -> dict[int, str]:
        """Turn the picks into trades, and say what became of each."""
        if not (hold_days := candidates.spec.settings.hold_days):
            return {name: self._take(plan, None) for name, plan in plans.items()}
        account, renamed = self.account, self._market.listing.renamed
        kept = holding.keep_only(account.trades, plans.values(), candidates, renamed)

        def grows(plan: Plan) -> bool:
            return plan.symbol not in kept or plan.quantity > kept[plan.symbol].wanted

        # What shrinks goes first, to free the margin that the rest may need.
        in_turn = sorted(plans.items(), key=lambda pick: grows(pick[1]))
        actions = {name: self._take(plan, kept.get(plan.symbol)) for name, plan in in_turn}
        account.days_to_decision = 1 if PASSING_REFUSALS & set(actions.values()) else hold_days
        return actions

    def _take(self, plan: Plan, held: Trade | None) -> str:
        if held and held.plan.notional == plan.notional:
            holding.keep(held, plan)
            return "kept"
        more = plan.quantity - (held.wanted if held else 0)
        if (more > 0 or not held) and (refusal := self._guard.refusal(plan, more)):
            return refusal
        if held:
            holding.resize(held, plan)
            return "resized"
        self.account.trades.append(Trade.enter(plan, self._desk))
        if not plan.is_daily:
            self._entered.append(self.account.trades[-1])
            self._peak_exposure_paise = max(self._peak_exposure_paise, self.account.exposure_paise)
        return "ordered"

    def _roll_futures(self) -> None:
        trades, close = self.account.trades, self._market.session.close
        for trade in [trade for trade in trades if holding.is_due_to_roll(trade, self._desk)]:
            trades.append(successor := holding.roll(trade, self._desk))
            if not successor.wanted:
                self._guard.report(below_one_lot(successor.plan), close)
        self._guard.test_margin(close)

    def _mark(self, day: BookDay, today: DaySummary | None, held: Held) -> BookDay:
        """Add a daily book's benchmark, and the grade of any forecast whose hold ended today."""
        account, market, listing = self.account, self._market, self._market.listing
        account.days_to_decision = max(0, account.days_to_decision - 1)
        today = today and market.with_tradable_opens(today)
        figures = account.benchmark.mark(today, listing, held, day.marked_paise or 0)
        if today:
            for waiting in account.ungraded:
                if (moves_bps := waiting.follow(today, listing)) is not None:
                    day = day._replace(**self._grade(waiting, moves_bps)._asdict())
            account.ungraded = [waiting for waiting in account.ungraded if waiting.days_left]
        if today and (ranked := self._ranked):
            account.ungraded.append(self._ungraded(ranked))
            symbols, moves = ranked.candidates.past.symbols, ranked.candidates.recent_moves
            account.benchmark.rebalance(symbols, moves, today, listing)
        stale_open = any(
            market.opens_stale(each.trade.plan.symbol, each.trade.plan.liquidity.from_index)
            for each in self._openings
            if each.held != each.wanted
        )
        return day._replace(
            **figures, **held.figures, mean_score=self._mean_score, stale_open=stale_open
        )

    def _intraday_figures(self) -> dict[str, Any]:
        if not (ranked := self._ranked):
            return intraday_figures(self._openings, [], np.zeros((0, 0)), 0)
        past, picks = ranked.candidates.past, self._entered
        names = [bisect_left(past.symbols, trade.plan.symbol) for trade in picks]
        moves = ranked.candidates.recent_moves[:, names]
        sizes = intraday_figures(self._openings, picks, moves, past.bar_seconds)
        return sizes | self._grade_today(ranked)

    def _ungraded(self, ranked: Ranked) -> Ungraded:
        symbols, days = ranked.candidates.past.symbols, ranked.candidates.spec.settings.hold_days
        return Ungraded(self._market.date, symbols, ranked.scores, ranked.picks, days or 1)

    def _grade_today(self, ranked: Ranked) -> dict[str, Any]:
        assert self._market.tape
        candidates, tape = ranked.candidates, self._market.tape
        names, decided = tape.locate(candidates.past.symbols), candidates.decided
        entry_ends = np.minimum(decided + ENTRY_LIFE_SECONDS, candidates.exits_due)
        entries = tape.first_references(names, decided, entry_ends)
        exits = tape.first_references(names, candidates.exits_due, candidates.closes)
        moves_bps = (exits / entries - 1) * BPS
        figures = self._grade(self._ungraded(ranked), moves_bps)._asdict()
        low, high = map(ranked.columns.get, INTERVAL_COLUMNS)
        return (
            figures if low is None or high is None else figures | calibration(low, high, moves_bps)
        )

    def _grade(self, forecast: Ungraded, moves_bps: Floats) -> Grade:
        """Journal every scored name's move over the hold, whether or not it was traded."""
        moves_bps = np.where(np.isfinite(forecast.scores), moves_bps, np.nan)
        rows = zip(repeat(forecast.date), repeat(self.name), forecast.symbols, moves_bps.tolist())
        self._desk.records += map(Outcome._make, compress(rows, np.isfinite(moves_bps).tolist()))
        return grade(forecast.scores, forecast.picks, moves_bps)

    def _fail(self, job: Job, cause: str) -> None:
        self._guard.alarm(job.due, "forecast_failed", "", f"made no forecast: {cause.rstrip('.')}")
        self._record_decision(job, "failed", cause)

    def _record_decision(self, job: Job, status: str, cause: str | None) -> None:
        assert self._decided_version
        date, version, fired_at = self._market.date, self._decided_version, job.fired_at or job.due
        self._desk.records.append(
            Decision(date, self.name, version, job.due, fired_at, status, cause)
        )

    def _rank_rows(
        self,
        order: Ints,
        past: Past,
        forecast: ForecastMade,
        picks: dict[int, int],
        actions: dict[int, str],
    ) -> Iterator[RankedName]:
        names = order.tolist()
        rows = zip(
            repeat(self._market.date),
            repeat(self.name),
            map(past.symbols.__getitem__, names),
            forecast.scores[order].tolist(),
            count(1),
            past.wall_bps[order].tolist(),
            past.last_close[order].tolist(),
            map(picks.get, names, repeat(0)),
            map(actions.get, names, repeat("outranked")),
            map(partial(_columns_as_json, forecast), names) if forecast.columns else repeat(None),
        )
        yield from map(RankedName._make, rows)

    def _record_unranked(self, reasons: dict[str, str]) -> None:
        date = self._market.date
        self._desk.records += [UnrankedName(date, self.name, *item) for item in reasons.items()]


def _columns_as_json(forecast: ForecastMade, name: int) -> str:
    values = {column: values.item(name) for column, values in forecast.columns.items()}
    return json.dumps({column: value for column, value in values.items() if math.isfinite(value)})
