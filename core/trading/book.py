"""One book's decisions on one day: ask for a forecast, and act on it.

A book that decides as the day ends trades its picks from the next open.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..events import ForecastMade, Job
from ..market.bars import Ints
from ..records import Decision, Record, UnrankedName
from ..strategy import WEIGHT, Past, read_only_copy
from .account import Account
from .candidates import Candidates, find_candidates
from .context import ExecutionContext
from .eligibility import NO_BARS, TOO_FEW_DAYS, why_nothing_ranked
from .execution import enter
from .holdings import Opening
from .ranking import choose, rank_records
from .rebalancing import rebalance
from .risk_checks import PASSING_REFUSALS, RiskChecks
from .schedule import decision_time, exit_time
from .settings import Variant


class Awaited(NamedTuple):
    job: Job
    candidates: Candidates
    past: Past
    """The strategy's own copy, since a library may write to an array that is marked read-only."""


class Ranked(NamedTuple):
    """A decision that was acted on."""

    candidates: Candidates
    forecast: ForecastMade
    order: Ints
    picks: dict[int, int]
    """Each picked name's side."""


class Book:
    def __init__(self, name: str, account: Account, context: ExecutionContext) -> None:
        self.name, self.account, self.context = name, account, context
        self.checks = RiskChecks(name, account, context)
        self.awaiting: Awaited | None = None
        self.decision_due: int | None = None
        self.decisions = 0
        self.version: str | None = None
        """The version that made today's latest decision."""
        self.ranked: list[Ranked] = []
        self.watched: dict[str, float] = {}
        self.mean_score: float | None = None
        self.peak_exposure_paise = self.checks.exposure.paise
        self.shares_today: Ints | None = None
        """What it held through the session, if that was noted ahead of a decision at the close."""
        self._unlisted: Iterable[Record] = ()
        self._only_watching = False
        if account.paused_by:
            self.checks.stop_entries(context.market.session.open, account.paused_by)
        self.opening = Opening(context.positions, self.checks.rows)
        self.schedule()

    def schedule(self) -> None:
        """Find the next decision's time. A change of settings gives no second one in a day."""
        account = self.account
        is_wanted = account.spec.watch_daily or not account.days_to_decision
        due = is_wanted and not self.decisions and not account.retired
        settings, session = account.spec.settings, self.context.market.session
        self.decision_due = decision_time(settings, session) if due else None

    def decide(self, job: Job) -> None:
        """Gather the past for the strategy, or record why there is nothing to forecast."""
        spec, market = self.account.spec, self.context.market
        settings, session = spec.settings, market.session
        self.decisions, self.version = self.decisions + 1, spec.version
        self.schedule()
        if settings.decides_after_close:
            self.shares_today = self.opening.shares_today(self.context.positions)
        if self.account.days_to_decision:
            return self._watch(job)
        if not market.rules.is_open(session.day):
            return self._record_decision(job, "no_session", "the day was declared closed")
        if not settings.decides_after_close:
            closes = session.close, session.derivative_stocks_close
            if not any(exit_time(settings, session, job.due, close) for close in closes):
                return self._record_decision(job, "no_session", "trading does not cover the hold")
            if market.tape and market.tape.is_daily:
                return self._fail(job, "it trades within the day, and the bars are daily")
        if job.late:
            missed = "missed its decision and made no entry"
            self.context.alarm(self.name, job.due, "missed_decision", "", missed)
            return self._record_decision(job, "missed", "the daemon was down or late")
        try:
            snapshot = market.snapshot(job.due)
            if snapshot is None or not snapshot.today.symbols:
                return self._record_decision(job, "nothing_ranked", NO_BARS)
            if settings.decides_after_close and market.days_known < spec.lookback_days:
                return self._record_decision(job, "nothing_ranked", TOO_FEW_DAYS)
            candidates = find_candidates(spec, market, snapshot, self.decisions, job.due)
        except InputError as error:
            return self._fail(job, str(error))
        self._record_unranked(candidates.left_out)
        if not candidates.past.symbols:
            cause = why_nothing_ranked(candidates.left_out.values())
            return self._record_decision(job, "nothing_ranked", cause)
        if candidates.stale:
            self.checks.distrust(candidates.stale, job.due)
        self.awaiting = Awaited(job, candidates, read_only_copy(candidates.past))
        return None

    def on_forecast_failed(self, cause: str) -> None:
        if self.awaiting:
            job, self.awaiting = self.awaiting.job, None
            if not self._only_watching:
                self._fail(job, cause)

    def on_forecast(self, forecast: ForecastMade) -> None:
        scores = forecast.scores
        if not (is_scored := np.isfinite(scores)).any():
            return self.on_forecast_failed("no score was a finite number")
        if not self.awaiting:
            return None
        if len(scores) != len(self.awaiting.past.symbols):
            return self.on_forecast_failed("it was recorded by a version that ranked other names")
        (job, candidates, _), self.awaiting = self.awaiting, None
        self.watched = forecast.watched
        if candidates.spec.watch_daily:
            self.mean_score = float(scores[is_scored].mean())
        if not self._only_watching:
            self._record_decision(job, "ranked", None)
            symbols = candidates.past.symbols
            self._record_unranked(
                {symbols[name]: "no_score" for name in np.flatnonzero(~is_scored)}
            )
            self._act_on(forecast, candidates)
        return None

    def list_ranks(self) -> None:
        self.context.records += self._unlisted

    def _act_on(self, forecast: ForecastMade, candidates: Candidates) -> None:
        spec, weights = candidates.spec, forecast.columns.get(WEIGHT)
        order, chosen = choose(forecast.scores, weights, candidates.past.wall_bps, spec.settings)
        self.checks.test_losses(candidates.decided)
        targets = candidates.targets(chosen, forecast, (Variant(self.name, spec.settings),))
        actions = rebalance(self.context, self.checks, targets, candidates)

        if spec.settings.decides_after_close:
            may_pass = not PASSING_REFUSALS.isdisjoint(actions)
            self.account.days_to_decision = 1 if may_pass else spec.settings.days_between_decisions
        elif "ordered" in actions:
            self.peak_exposure_paise = max(self.peak_exposure_paise, self.checks.exposure.paise)
        picks = dict(zip(chosen, targets.side.tolist(), strict=True))
        outcomes = dict(zip(chosen, actions, strict=True))
        self.ranked.append(Ranked(candidates, forecast, order, picks))
        self._unlisted = rank_records(candidates, forecast, order, picks, outcomes)
        if spec.variants:
            ordered = {name: w for name, w in chosen.items() if outcomes[name] == "ordered"}
            targets = candidates.targets(ordered, forecast, spec.variants)
            enter(self.context, targets[targets.decided < targets.exit_at])

    def _watch(self, job: Job) -> None:
        """Between decisions, ask for a forecast that only the monitors will see."""
        self._only_watching = True
        spec, market = self.account.spec, self.context.market
        with suppress(InputError):  # the next decision will say what is wrong
            if not job.late and (snapshot := market.snapshot(job.due)) and snapshot.today.symbols:
                candidates = find_candidates(spec, market, snapshot, self.decisions, job.due)
                if candidates.past.symbols and not candidates.stale:
                    self.awaiting = Awaited(job, candidates, read_only_copy(candidates.past))

    def _fail(self, job: Job, cause: str) -> None:
        failed = f"made no forecast: {cause.rstrip('.')}"
        self.context.alarm(self.name, job.due, "forecast_failed", "", failed)
        self._record_decision(job, "failed", cause)

    def _record_decision(self, job: Job, status: str, cause: str | None) -> None:
        assert self.version
        key, fired_at = (
            (self.context.market.date, self.name, self.decisions),
            job.fired_at or job.due,
        )
        self.context.records.append(Decision(*key, self.version, job.due, fired_at, status, cause))

    def _record_unranked(self, reasons: dict[str, str]) -> None:
        key = self.context.market.date, self.name, self.decisions
        self.context.records += [UnrankedName(*key, *item) for item in reasons.items()]
