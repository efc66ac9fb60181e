"""What may keep a book from entering on one day, and the alarms that say so."""

from ..market.bars import RUPEE, Ints
from .account import Account, Exposure
from .context import ExecutionContext
from .execution import cancel_entries
from .limits import Breach, below_one_lot, loss_breach, margin_call, size_breach
from .settings import BookSettings
from .targets import Targets

PASSING_REFUSALS = {"stale_input", "max_daily_loss"}
"""These may be over by tomorrow, so a book that meets one decides again then."""


class RiskChecks:
    def __init__(self, book: str, account: Account, context: ExecutionContext) -> None:
        self._book, self._account, self._context = book, account, context
        self._breached: set[str] = set()
        self._stale = False
        self.opening_equity_paise = self.equity_paise

    @property
    def rows(self) -> Ints:
        return self._context.positions.of_book(self._book)

    @property
    def equity_paise(self) -> int:
        return self._account.equity_paise(self._context.positions, self.rows)

    @property
    def exposure(self) -> Exposure:
        return Exposure.of(self._context.positions, self.rows)

    @property
    def watches_losses(self) -> bool:
        settings = self._account.spec.settings
        has_limit = bool(settings.max_daily_loss or settings.max_drawdown)
        return has_limit and not self._account.paused_by

    def refusal(
        self, settings: BookSettings, targets: Targets, pick: int, shares: int, exposure: Exposure
    ) -> str | None:
        """Say why the book may not add `shares` of a pick to its `exposure`, if it may not."""
        if settings.sit_out and targets.expected_bps[pick] <= targets.wall_bps[pick]:
            return "below_wall"
        if not targets.quantity[pick] and targets.stated_lot[pick] <= 1:
            return "no_quantity"
        if self._account.paused_by:
            return self._account.paused_by
        if "max_daily_loss" in self._breached:
            return "max_daily_loss"
        if self._stale:
            return "stale_input"
        breach = None
        if not targets.quantity[pick]:
            breach = below_one_lot(targets, pick)
        elif settings.capital or settings.max_exposure:
            rupees = round(shares * targets.last_price.item(pick) * RUPEE) / RUPEE
            after = exposure.plus(rupees, targets.terms.margin_percent.item(pick))
            breach = size_breach(settings, after, self.equity_paise)
        if breach:
            self.report(breach, targets.decided.item(pick))
        return breach.limit if breach else None

    def test_losses(self, time: int) -> None:
        if not self.watches_losses:
            return
        account, equity = self._account, self.equity_paise
        losses = self.opening_equity_paise - equity, account.peak_equity_paise - equity
        if breach := loss_breach(account.spec.settings, *losses):
            if breach.limit == "max_drawdown":
                account.paused_by = breach.limit
            self.report(breach, time)
            self.stop_entries(time, breach.limit)

    def test_margin(self, time: int) -> None:
        positions, settings = self._context.positions, self._account.spec.settings
        if (
            not settings.capital
            or not (positions.is_open & (positions.expiry != ""))[self.rows].any()
        ):
            return
        if call := margin_call(settings, self.exposure, self.equity_paise):
            self.report(call, time)

    def distrust(self, series: list[str], time: int) -> None:
        self._stale = True
        problem = f"has no fresh daily bar of {', '.join(series[:10])}, and makes no entry"
        self._context.alarm(self._book, time, "stale_input", series[0], f"{problem} until it has")

    def stop_entries(self, time: int, cause: str) -> None:
        """A roll adds no risk, so it goes on."""
        positions, rows = self._context.positions, self.rows
        is_rolling = positions.is_roll & (positions.entered == 0)
        cancel_entries(self._context, rows[~is_rolling[rows]], time, cause)

    def report(self, breach: Breach, time: int) -> None:
        if breach.limit not in self._breached:
            self._breached.add(breach.limit)
            self._context.alarm(self._book, time, "limit", breach.limit, breach.message)
