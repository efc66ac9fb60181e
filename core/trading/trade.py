"""One pick's life: its entry order, its barriers, its exit order. At most one order works.

An intraday trade leaves by the clock. A daily one has a number of shares that are `wanted`, and at
each open it orders the difference. `holding` sets that number.
"""

import math
from copy import copy
from fractions import Fraction

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..market.bars import BPS, MAX_VOLUME
from ..market.day import Market, Offer
from ..records import Adjustment, EndedOrder, Fill, PlacedOrder
from ..rules.charges import Charges
from ..rules.tables import Product
from ..times import day_of
from .billing import fees_for_carrying, is_undelivered, refund_for_undelivered
from .desk import Desk
from .exits import (
    Distances,
    down_to_tick,
    first_touch,
    is_past_a_barrier,
    stop_level,
    stop_name,
    target_level,
)
from .orders import Order, Totals
from .plan import Plan
from .position import ExitCause, Position

ENTRY_LIFE_SECONDS = 300

SignedBar = tuple[float, float, float]
"""The open, best and worst signed price (see `exits`) that a position met in one bar."""


class Trade(Struct):
    plan: Plan
    barriers: Distances | None
    exit_due: int | None
    """When the clock exit falls. None once a market order to exit is out."""
    mark: float
    product: Product = "intraday"
    order: Order | None = None
    orders_placed: int = 0
    position: Position | None = None
    exit_cause: ExitCause | None = None
    fees_owed: Charges = Charges()
    cash_paise: int = 0
    bars_seen_until: int = 0
    wanted: int = 0
    rolled_from: tuple[float, float] | None = None
    """The first and the best signed price of the contracts before, which barriers still use."""

    @classmethod
    def enter(cls, plan: Plan, desk: Desk) -> Trade:
        trade = cls(plan, plan.barriers(), plan.exit_due, plan.last_price)
        if plan.is_daily:
            trade.exit_due, trade.product = None, plan.settings.product
            trade.wanted, trade.bars_seen_until = plan.quantity, plan.decided
        elif plan.settings.entry == "cross":
            trade._cross_to_enter(plan.quantity, plan.decided, desk)
        else:
            trade._rest(plan.side, plan.quantity, plan.decided, "entry", desk)
        return trade

    def fork(self) -> Trade:
        """Return a copy that can go on differently, sharing nothing that changes."""
        order, position = self.order, self.position
        return replace(
            self,
            order=order and replace(order, filled=copy(order.filled)),
            position=position
            and replace(
                position,
                entries=copy(position.entries),
                exits=copy(position.exits),
                closes=position.closes.copy(),
            ),
        )

    @property
    def held(self) -> int:
        return self.position.held if self.position else 0

    @property
    def entering(self) -> bool:
        return self.order is not None and self.order.side == self.plan.side

    @property
    def entered(self) -> int:
        return self.position.entries.quantity if self.position else 0

    @property
    def is_leaving(self) -> bool:
        return self.order is not None and not self.entering

    @property
    def committed(self) -> int:
        if self.plan.is_daily:  # shares that are to go at the next open count only once stuck
            return max(self.wanted, self.held) if self.is_leaving else self.wanted
        return self.held + (self.order.unfilled if self.order and self.entering else 0)

    @property
    def finished(self) -> bool:
        return self.order is None and not self.held and not self.wanted

    @property
    def barrier_prices(self) -> tuple[float, float] | None:
        """The signed prices that barriers are measured from: the first, and the best since."""
        if self.position is None:
            return self.rolled_from
        first, best = self.rolled_from or (self.position.first_price, -math.inf)
        return first, max(best, self.position.best.price)

    @property
    def deadline(self) -> float:
        expires = self.order.expires if self.order else None
        return min(expires or math.inf, self.exit_due or math.inf)

    def on_open(self, desk: Desk) -> None:
        if self.plan.is_daily:
            self._order_the_difference(desk.market.session.open, desk)
        else:
            self.exit_due = desk.market.session.open

    def on_deadline(self, due: int, late_until: int | None, desk: Desk) -> None:
        """Act on what fell due. A late order cannot have the prices that it missed."""
        now, late = late_until or due, late_until is not None
        if (order := self.order) and order.expires is not None and order.expires <= due:
            entering = self.entering
            self._end_order(due, "expired", order.obstacle, desk)
            if not entering:
                self.exit(now, ExitCause("clock", late=late), desk)
            elif order.limit_price and self.plan.settings.entry == "rest_then_cross" and not late:
                self._cross_to_enter(order.unfilled, due, desk)
        if self.exit_due is None or self.exit_due > due:
            return
        if self.product != "intraday":
            self.exit(now, ExitCause("carried", late=late), desk)
        elif self.plan.settings.exit == "cross" or late or not self.held:
            self.exit(now, ExitCause("clock", late=late), desk)
        else:
            self.cancel_entry(now, "exit_due", desk)
            self.exit_due, self.exit_cause = None, ExitCause("clock")
            self._rest(-self.plan.side, self.held, now, "clock", desk)

    def on_bar(self, offer: Offer, desk: Desk) -> None:
        if offer.start >= self.bars_seen_until:
            if self.bars_seen_until <= desk.market.session.open and (self.held or self.wanted):
                self._cross_the_night(offer, desk)
            if self.rolled_from and self.barriers and not self.position:
                open_, tick = self.plan.side * offer.open, self.plan.liquidity.tick
                if is_past_a_barrier(open_, *self.rolled_from, tick, self.barriers):
                    self.cancel_entry(offer.start, "past_barrier", desk)
            self.work_exit(offer, self.work_entry(offer, desk), desk)

    def work_entry(self, offer: Offer, desk: Desk) -> SignedBar:
        """The first half of a bar: fill an entry or resize, and return what is then met."""
        self.bars_seen_until = offer.start + 1
        side = self.plan.side
        open_, high, low = side * offer.open, side * offer.high, side * offer.low
        if side < 0:
            high, low = low, high
        if self.order and not self.exit_cause:
            was_flat, limit_price = not self.held, self.order.limit_price
            self._work_order(offer, offer.reference, desk)
            if limit_price and was_flat:
                # The bar's gains may have come before the order was reached; its losses did not.
                open_ = min(open_, side * limit_price)
                high = max(open_, side * offer.close)
        return open_, high, low

    def work_exit(self, offer: Offer, bar: SignedBar, desk: Desk) -> None:
        """The second half of a bar: test the barriers, and fill any exit."""
        if self.position and self.held:
            _, high, low = bar
            reference = self._test_barriers(offer, bar, desk)
            if self.is_leaving:
                self._work_order(offer, reference or offer.reference, desk)
            if self.held:
                self.position.reach(high, offer.start)
                self.position.reach(low, offer.start)
                self.position.closes.append((offer.end, offer.close))
        self.mark = offer.close

    def exit(self, time: int, cause: ExitCause, desk: Desk, limit: float | None = None) -> None:
        """Drop any other order and leave with whatever is held."""
        if self._is_crossing_out(time):
            return
        if self.order:
            self._end_order(time, "cancelled", self.order.obstacle, desk)
        self.exit_due, self.exit_cause, self.wanted = None, cause, 0
        if self.held:
            self._place(-self.plan.side, self.held, time, cause.reason, desk, limit=limit)

    def cancel_entry(self, time: int, cause: str, desk: Desk) -> None:
        if self.entering:
            self._end_order(time, "cancelled", cause, desk)
        if self.wanted > self.held:
            self.plan = replace(self.plan, weight=self.plan.weight * self.held / self.wanted)
            self.wanted = self.held

    def settle_if_expired(self, desk: Desk) -> None:
        """A future that could not be rolled ends with its last day, at its last price."""
        session, contract = desk.market.session, self.plan.contract
        if self.held and contract and contract.expiry <= session.day:
            if self.order:
                self._end_order(session.close, "expired", self.order.obstacle, desk)
            self.exit(session.close, ExitCause("expiry"), desk)
            bar = session.close, session.close, self.mark, self.mark, self.mark, self.mark
            self._work_order(Offer(*bar, MAX_VOLUME, self.mark, None, 0), self.mark, desk)

    def on_close(self, desk: Desk) -> None:
        """End the day's order. Intraday shares still held become delivery, and owe its charges."""
        if self.order:
            self._end_order(desk.market.session.close, "expired", self.order.obstacle, desk)
        if self.position and self.plan.is_daily:
            self.position.sleep(desk.market.session.open)
        elif self.position and self.held and self.product == "intraday":
            self.fees_owed = fees_for_carrying(self.position, self.plan, desk.market)
            self.product, self.barriers = "delivery", None

    def _order_the_difference(self, time: int, desk: Desk) -> None:
        if not (more := self.wanted - self.held):
            return
        if self.exit_cause:
            reason = self.exit_cause.reason
        else:
            reason = "resize" if self.held else "roll" if self.rolled_from else "entry"
        self._place(self.plan.side if more > 0 else -self.plan.side, abs(more), time, reason, desk)

    def _cross_the_night(self, offer: Offer, desk: Desk) -> None:
        """Before its first bar of a day, a carried position or entry takes any split or bonus."""
        symbol, market = self.plan.symbol, desk.market
        gap = market.gap_since(symbol, self.mark, day_of(self.bars_seen_until), offer.open)
        if gap.fault:
            market.report_gap(symbol, gap, offer.start)
            if not self.rolled_from:
                self.cancel_entry(offer.start, gap.fault, desk)
        if gap.ratio != 1:
            self._split(gap.ratio, offer, desk)

    def _split(self, ratio: Fraction, offer: Offer, desk: Desk) -> None:
        plan, market, held = self.plan, desk.market, self.held
        if self.position:
            cash = plan.side * self.position.split(ratio, offer.open)
            self.cash_paise += cash
            desk.records.append(
                Adjustment(
                    *(market.date, plan.book, plan.symbol, plan.trade_id, offer.start),
                    *(float(ratio), plan.side * held, plan.side * self.held, cash),
                )
            )
        self.mark /= ratio
        self.wanted = self.wanted and max(1, math.floor(self.wanted * ratio))
        tick = market.rules.tick_sizes(market.session.day, np.array([self.mark])).item()
        self.plan = replace(
            plan,
            quantity=round(plan.quantity * ratio),
            last_price=plan.last_price / ratio,
            liquidity=replace(plan.liquidity, tick=tick),
        )
        if self.rolled_from:
            self.rolled_from = self.rolled_from[0] / ratio, self.rolled_from[1] / ratio
        if (cause := self.exit_cause) and cause.barrier_price:
            self.exit_cause = replace(cause, barrier_price=cause.barrier_price / ratio)
        # Orders end with their day, so this one was placed before today's first bar.
        if order := self.order:
            self._end_order(offer.start, "cancelled", "corporate_action", desk)
            self._order_the_difference(order.active_from, desk)

    def _is_crossing_out(self, time: int) -> bool:
        order = self.order
        if order is None or self.exit_cause is None:
            return False
        return order.limit_price is None and order.active_from <= time

    def _test_barriers(self, offer: Offer, bar: SignedBar, desk: Desk) -> float | None:
        """Start an exit if this bar reached a barrier, and return the price it starts from."""
        if not (self.barriers and (prices := self.barrier_prices)):
            return None
        if self._is_crossing_out(offer.start):
            return None
        side, tick, (entry, best) = self.plan.side, self.plan.liquidity.tick, prices
        stop = stop_level(entry, best, tick, self.barriers)
        # An exit that is resting takes the target's place: the shares cannot be offered twice.
        resting = None if self.entering or not self.order else self.order.limit_price
        target = side * resting if resting else target_level(entry, tick, self.barriers)
        touch = first_touch(*bar, stop, target)
        if not (touch.stopped or (touch.targeted and not resting)):
            return None
        price = round(side * float(touch.price), 8)
        if touch.targeted:
            self.exit(offer.start, ExitCause("target", price), desk, limit=price)
            self._work_order(offer, price, desk)
            # What the bar's volume could not take crosses the spread from the next bar on.
            self.exit(offer.start + 1, ExitCause("target", price), desk)
        else:
            level = round(side * float(stop), 8)
            reason = stop_name(entry, best, self.barriers)
            self.exit(offer.start, ExitCause(reason, level, bool(touch.ambiguous)), desk)
        return price

    def _cross_to_enter(self, quantity: int, time: int, desk: Desk) -> None:
        expires = time + ENTRY_LIFE_SECONDS
        self._place(self.plan.side, quantity, time, "entry", desk, expires=expires)

    def _rest(self, side: int, quantity: int, time: int, reason: str, desk: Desk) -> None:
        """Join the near side of the market: the quote, or the last price less half a spread."""
        liquidity = self.plan.liquidity
        mid, spread = desk.market.quote(self.plan.symbol, time) or (
            self.mark,
            self.mark * liquidity.spread_bps / BPS,
        )
        limit = round(side * float(down_to_tick(side * mid - spread / 2, liquidity.tick)), 8)
        # A bar cannot say when within it a price traded, so an order rests for whole bars.
        tape = desk.market.tape
        assert tape
        rows = tape.row_at_or_after(time + self.plan.settings.rest_seconds)
        expires = tape.session.open + rows * tape.seconds
        self._place(side, quantity, time, reason, desk, limit=limit, expires=expires)

    def _place(
        self,
        side: int,
        quantity: int,
        time: int,
        reason: str,
        desk: Desk,
        *,
        limit: float | None = None,
        expires: int | None = None,
    ) -> None:
        plan = self.plan
        self.orders_placed += 1
        order_id = f"{plan.trade_id}/{self.orders_placed}"
        self.order = Order(order_id, side, quantity, time, limit, expires, Totals())
        barrier_price = self.exit_cause.barrier_price if self.exit_cause else None
        desk.records.append(
            PlacedOrder(
                *(desk.market.date, plan.book, plan.symbol, order_id, plan.trade_id, time),
                *(side, quantity, limit, barrier_price, expires, reason),
                *((str(plan.contract.expiry), plan.contract.lot) if plan.contract else ()),
            )
        )

    def _end_order(self, time: int, status: str, cause: str | None, desk: Desk) -> None:
        assert self.order
        date, order, self.order = desk.market.date, self.order, None
        desk.records.append(EndedOrder(date, order.id, time, status, order.unfilled, cause))

    def _work_order(self, offer: Offer, reference: float, desk: Desk) -> None:
        assert self.order
        order, plan, market = self.order, self.plan, desk.market
        taken = desk.volume_taken.get((plan.symbol, offer.start), 0)
        if not (quantity := order.fillable(offer, plan.liquidity, plan.settings, plan.lot, taken)):
            return
        desk.volume_taken[plan.symbol, offer.start] = taken + quantity
        undelivered = self.is_leaving and self.position and is_undelivered(self.position, plan)
        fill = order.execute(
            quantity,
            order.limit_price or reference,
            offer.quoted_spread,
            market.depth(plan.symbol, offer.start, order.side),
            plan.liquidity,
            plan.settings,
            market.tariff(plan.settings.broker, "intraday" if undelivered else self.product),
        )
        if self.rolled_from and not self.position:  # the old contract had the night: no delay
            self.plan = plan = replace(plan, last_price=fill.reference)
        self.position = self.position or Position.opened_by(fill, plan.side, offer.start)
        self.position.reach(plan.side * fill.reference, offer.start)
        if self.entering:
            self.position.entries.add(fill)
        else:
            if not order.unfilled and any(fees := self._final_fees(order, market)):
                fill = fill._replace(charges=fill.charges.plus(fees))
            self.position.exits.add(fill)
        costs = fill.spread_paise + fill.impact_paise + sum(fill.charges)
        self.cash_paise -= order.side * fill.value_paise + costs
        desk.records.append(Fill(market.date, order.id, offer.start, *fill[:-1], *fill.charges))
        if not order.unfilled:
            self._end_order(offer.start, "filled", None, desk)
        if self.exit_cause and not self.held:
            closed = self.position.closed(plan, self.exit_cause, market.date, offer.start)
            desk.records.append(closed)

    def _final_fees(self, order: Order, market: Market) -> Charges:
        if self.position and is_undelivered(self.position, self.plan):
            return refund_for_undelivered(self.position, self.plan, market)
        if self.product != "intraday":
            return self.fees_owed
        has_derivatives = market.has_derivatives(self.plan.symbol)
        broker = self.plan.settings.broker
        return Charges(other=market.square_off_paise(broker, has_derivatives, order.active_from))
