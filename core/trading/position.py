"""The accounts of one trade: what was bought and sold, how far it went, and how it came out."""

import math
from bisect import bisect_right
from fractions import Fraction

from msgspec import Struct, field, json

from ..costs.wall import value_paise
from ..market.bars import BPS, RUPEE
from ..records import ClosedTrade
from ..rules.charges import Charges
from ..times import FULL_SESSION_SECONDS
from .orders import Execution, Totals
from .plan import Plan

NOISE_SIGMAS = 2
PATH_POINTS = 40
CHARGE_FIELDS = [f"{line}_paise" for line in Charges._fields]


class Excursion(Struct):
    """A signed price (see `exits`) and the start of the bar that first reached it."""

    price: float
    time: int


class ExitCause(Struct, frozen=True):
    reason: str
    barrier_price: float | None = None
    ambiguous: bool = False
    late: bool = False


class Position(Struct):
    first_price: float
    """The first fill's signed reference, from which barriers are measured."""
    entry_time: int
    spread_source: str
    best: Excursion
    worst: Excursion
    entries: Totals = field(default_factory=Totals)
    exits: Totals = field(default_factory=Totals)
    closes: list[tuple[int, float]] = []
    """The end and the close of each bar that was held through."""
    nights: int = 0

    @classmethod
    def opened_by(cls, fill: Execution, side: int, time: int) -> Position:
        price = side * fill.reference
        return cls(price, time, fill.spread_source, Excursion(price, time), Excursion(price, time))

    @property
    def held(self) -> int:
        return self.entries.quantity - self.exits.quantity

    def reach(self, price: float, time: int) -> None:
        if price > self.best.price:
            self.best = Excursion(price, time)
        if price < self.worst.price:
            self.worst = Excursion(price, time)

    def sleep(self, opened: int) -> None:
        """End a day of a daily book. Its closes thin out, or a long hold would swell snapshots."""
        self.nights += 1
        today = bisect_right(self.closes, opened, key=lambda close: close[0])
        last, self.closes[today:] = self.closes[today:][-1:], []
        before = self.closes[-1][0] if self.closes else self.entry_time
        if last and (last[0][0] - before) * PATH_POINTS >= last[0][0] - self.entry_time:
            self.closes += last

    def split(self, ratio: Fraction, price: float) -> int:
        """Restate everything in new shares, and return the paise that a part of one is worth.

        That part is settled in cash at `price`, and comes off the entry's value.
        """
        due = self.held * ratio
        held = max(1, math.floor(due))
        settled = round((due - held) * price * RUPEE)
        self.exits.quantity = round(self.exits.quantity * ratio)
        self.entries.quantity = self.exits.quantity + held
        self.entries.value_paise -= settled
        self.first_price /= ratio
        self.best, self.worst = (
            Excursion(e.price / ratio, e.time) for e in (self.best, self.worst)
        )
        self.closes = [(time, close / ratio) for time, close in self.closes]
        return settled

    def closed(self, plan: Plan, cause: ExitCause, date: str, time: int) -> ClosedTrade:
        side, entries, exits = plan.side, self.entries, self.exits
        quantity = entries.quantity
        per_share = 1 / (quantity * RUPEE)
        entry_ref = entries.value_paise * per_share
        gross = side * (exits.value_paise - entries.value_paise)
        spread = entries.spread_paise + exits.spread_paise
        impact = entries.impact_paise + exits.impact_paise
        charges = entries.charges.plus(exits.charges)

        expected = round(entries.value_paise * plan.expected_bps / BPS)
        surprise = gross - expected
        # A trade stopped in its first bar was still exposed for about that long.
        seconds_held = min(max(time - self.entry_time, 60), FULL_SESSION_SECONDS)
        seconds_held = max(seconds_held, self.nights * FULL_SESSION_SECONDS)
        chance = NOISE_SIGMAS * plan.volatility_bps_over(seconds_held) / BPS * entries.value_paise
        noise = surprise if abs(surprise) <= chance else 0

        gap_loss = 0
        if cause.barrier_price is not None:
            at_barrier = value_paise(quantity, cause.barrier_price)
            gap_loss = max(0, side * (at_barrier - exits.value_paise))
        return ClosedTrade(
            date=plan.date,
            book=plan.book,
            symbol=plan.symbol,
            trade_id=plan.trade_id,
            exit_date=date,
            side=side,
            quantity=quantity,
            entry_time=self.entry_time,
            exit_time=time,
            entry_ref=round(entry_ref, 8),
            exit_ref=round(exits.value_paise * per_share, 8),
            entry_price=round(entries.traded_paise(side) * per_share, 8),
            exit_price=round(exits.traded_paise(-side) * per_share, 8),
            entry_value_paise=entries.value_paise,
            gross_paise=gross,
            spread_paise=spread,
            impact_paise=impact,
            **dict(zip(CHARGE_FIELDS, charges, strict=True)),
            net_paise=gross - spread - impact - sum(charges),
            expected_paise=expected,
            signal_error_paise=surprise - noise,
            noise_paise=noise,
            delay_paise=side * (entries.value_paise - value_paise(quantity, plan.last_price)),
            gap_loss_paise=gap_loss,
            wall_bps=plan.wall_bps,
            volatility_bps=plan.liquidity.volatility_bps,
            turnover=plan.liquidity.turnover,
            spread_source=self.spread_source,
            exit_reason=cause.reason,
            barrier_price=cause.barrier_price,
            ambiguous=cause.ambiguous,
            late=cause.late,
            best_bps=(self.best.price / entry_ref - side) * BPS,
            best_time=self.best.time,
            worst_bps=(self.worst.price / entry_ref - side) * BPS,
            worst_time=self.worst.time,
            path=self._path(side, entry_ref),
        )

    def _path(self, side: int, entry_ref: float) -> str:
        """Sketch the hold for charts, as JSON pairs of seconds since entry and gain in bps."""
        points = [
            (time - self.entry_time, round(side * (close / entry_ref - 1) * BPS, 1))
            for time, close in self.closes[:: len(self.closes) // PATH_POINTS + 1]
        ]
        return json.encode(points).decode()
