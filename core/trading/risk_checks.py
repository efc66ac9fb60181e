"""What may keep a book from entering on one day, and the alarms that say so."""

from ..market.bars import RUPEE
from ..records import Alarm
from .account import Account
from .desk import Desk
from .limits import Breach, below_one_lot, loss_breach, margin_call, size_breach
from .plan import Plan

PASSING_REFUSALS = {"stale_input", "max_daily_loss"}
"""These may be over by tomorrow, so a daily book that meets one decides again then."""


class Guard:
    def __init__(self, book: str, account: Account, desk: Desk) -> None:
        self.opening_equity_paise = account.equity_paise
        self._book, self._account, self._desk = book, account, desk
        self._breached: set[str] = set()
        self._stale = False

    def refusal(self, plan: Plan, shares: int) -> str | None:
        """Say why the book may not add `shares` of a pick, if it may not."""
        account, settings = self._account, plan.settings
        if settings.sit_out and plan.expected_bps <= plan.wall_bps:
            return "below_wall"
        if not plan.quantity and plan.lot == 1:
            return "no_quantity"
        if account.paused_by:
            return account.paused_by
        if "max_daily_loss" in self._breached:
            return "max_daily_loss"
        if self._stale:
            return "stale_input"
        breach = None
        if not plan.quantity:
            breach = below_one_lot(plan)
        elif settings.capital or settings.max_exposure:
            value = round(shares * plan.last_price * RUPEE)
            margin = account.margin_paise + value * plan.margin_percent / 100
            exposure = account.exposure_paise + value
            breach = size_breach(settings, exposure, margin, account.equity_paise)
        if breach:
            self.report(breach, plan.decided)
        return breach.limit if breach else None

    def test_losses(self, time: int) -> None:
        account, settings = self._account, self._account.spec.settings
        if account.paused_by or not (settings.max_daily_loss or settings.max_drawdown):
            return
        equity = account.equity_paise
        losses = self.opening_equity_paise - equity, account.peak_equity_paise - equity
        if breach := loss_breach(settings, *losses):
            if breach.limit == "max_drawdown":
                account.paused_by = breach.limit
            self.report(breach, time)
            self.stop_entries(time, breach.limit)

    def test_margin(self, time: int) -> None:
        account = self._account
        if any(trade.plan.contract for trade in account.trades) and (
            call := margin_call(account.spec.settings, account.margin_paise, account.equity_paise)
        ):
            self.report(call, time)

    def distrust(self, series: list[str], time: int) -> None:
        self._stale = True
        problem = f"has no fresh daily bar of {', '.join(series[:10])}, and makes no entry"
        self.alarm(time, "stale_input", series[0], f"{problem} until it has")

    def stop_entries(self, time: int, cause: str) -> None:
        """A roll adds no risk, so it goes on."""
        for trade in self._account.trades:
            if trade.position or not trade.rolled_from:
                trade.cancel_entry(time, cause, self._desk)

    def report(self, breach: Breach, time: int) -> None:
        if breach.limit not in self._breached:
            self._breached.add(breach.limit)
            self.alarm(time, "limit", breach.limit, breach.message)

    def alarm(self, time: int, kind: str, subject: str, predicate: str) -> None:
        date, message = self._desk.market.date, f"Book {self._book} {predicate}."
        self._desk.records.append(Alarm(date, time, kind, self._book, subject, message))
