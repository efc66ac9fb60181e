"""Many exit rules over the same picks, each to the paisa as a replay of it would trade.

Until a barrier is reached, every rule holds the same position. So each pick is held once, the
array functions of `exits` find where each rule would leave, and the engine's `Trade` is forked
there once for each distinct way of leaving.
"""

import math
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...core.costs.wall import value_paise
from ...core.market.bars import Floats, Ints
from ...core.market.day import Offer
from ...core.times import instant
from ...core.trading.desk import Desk
from ...core.trading.exits import Distances, first_touch, stop_level, target_level
from ...core.trading.plan import Plan
from ...core.trading.settings import BARRIER_UNITS, BARRIERS
from ...core.trading.trade import SignedBar, Trade
from .exit_rules import ExitRule
from .figures import Sums
from .rerun import Rerun, closed_trades, meet_deadlines
from .subject import FinishedDay


class HeldBar(NamedTuple):
    """The trade in mid-bar: its entry has been worked, and its barriers not yet tested."""

    trade: Trade
    offer: Offer
    prices: SignedBar
    best_before: float
    volume_taken: int


class ExitGrid:
    """Takes days on which the book had no barriers, and keeps [rule, sum] for each."""

    def __init__(self, rules: list[ExitRule]) -> None:
        self.rules = rules
        self.by_date: dict[str, Floats] = {}
        self.carried: dict[int, list[Trade]] = {}
        self._multiples = np.array(
            [
                [[rule.get(f"{barrier}_{unit}", 0) for unit in BARRIER_UNITS] for rule in rules]
                for barrier in BARRIERS
            ]
        )
        clocks = [rule.get("exit_at") for rule in rules]
        self._clocks = list(dict.fromkeys(clocks))
        self._clock_of = np.array([self._clocks.index(clock) for clock in clocks])

    def sums(self, rule: int) -> Sums:
        return Sums(*np.array([day[rule] for day in self.by_date.values()]).T)

    def add_day(self, day: FinishedDay) -> None:
        rerun = Rerun(day.market)
        if day.plans:
            ordered = sum(value_paise(plan.quantity, plan.last_price) for plan in day.plans)
            nothing_yet = np.array(Sums(intended=ordered), float)
            self.by_date[day.market.date] = np.tile(nothing_yet, (len(self.rules), 1))
        traded_in_full = self._exit_carried(day, rerun)
        for plan in day.plans:
            endings, chosen = self._endings(plan, rerun)
            wanted = np.ones(len(self.rules), bool)
            wanted[traded_in_full.get(plan.symbol, [])] = False
            sums = np.array([sums for sums, _ in endings], float)
            self.by_date[plan.date][wanted] += sums[chosen[wanted]]
            for ending, (_, trade) in enumerate(endings):
                if trade.held:
                    for rule in np.flatnonzero(wanted & (chosen == ending)).tolist():
                        self.carried.setdefault(rule, []).append(trade.fork())

    def mark_carried(self) -> None:
        """Count what is still held, once the days have ended."""
        for rule, trades in self.carried.items():
            for trade in trades:
                self.by_date[trade.plan.date][rule] += Sums.of_open(trade)

    def _exit_carried(self, day: FinishedDay, rerun: Rerun) -> dict[str, list[int]]:
        """A new pick shares each bar's volume with shares carried in its name, so joins them."""
        carried, self.carried = self.carried, {}
        joined: dict[str, list[int]] = {}
        for rule, trades in carried.items():
            symbols = {trade.plan.symbol for trade in trades}
            plans = [
                replace(
                    plan,
                    exit_due=self._exits_due(plan, rerun)[self._clock_of[rule]],
                    settings=plan.settings.model_copy(update=self.rules[rule]),
                )
                for plan in day.plans
                if plan.symbol in symbols
            ]
            closed, held = rerun.whole_day(trades, plans)
            for trade in closed:
                self.by_date[trade.date][rule] += Sums.of(trade)
            for plan in plans:
                joined.setdefault(plan.symbol, []).append(rule)
            if held:
                self.carried[rule] = held
        return joined

    def _exits_due(self, plan: Plan, rerun: Rerun) -> list[int]:
        day = rerun.market.session.day
        return [
            min(instant(day, clock), plan.exit_due) if clock else plan.exit_due
            for clock in self._clocks
        ]

    def _endings(self, plan: Plan, rerun: Rerun) -> tuple[list[tuple[Sums, Trade]], Ints]:
        """Return the distinct ways in which the pick ends, and which of them each rule takes."""
        exits_due = self._exits_due(plan, rerun)
        bars, at_clock = _hold(plan, exits_due, rerun)
        units = [replace(plan, exit_due=due).barrier_units_bps() for due in exits_due]
        sizes = np.array([[each[unit] for unit in BARRIER_UNITS] for each in units])
        away = (self._multiples * sizes[self._clock_of]).sum(axis=2)
        away[away == 0] = math.inf
        rules_due = np.take(exits_due, self._clock_of)

        endings: list[tuple[Sums, Trade]] = []
        known: dict[Hashable, int] = {}
        chosen = []
        touches = _first_touches(bars, away, rules_due)
        for rule, (touch, due) in enumerate(zip(touches, rules_due.tolist(), strict=True)):
            # Barriers still guard an exit that rests, so then each rule may end its own way.
            key = touch or (due if plan.settings.exit == "cross" else (due, *away[:, rule]))
            if key not in known:
                known[key] = len(endings)
                start = bars[touch[0]] if touch else at_clock[due]
                endings.append(_end(start, Distances(*away[:, rule].tolist()), rerun))
            chosen.append(known[key])
        return endings, np.array(chosen)


def _hold(plan: Plan, exits_due: list[int], rerun: Rerun) -> tuple[list[HeldBar], dict[int, Trade]]:
    """Hold the pick with no barrier. Return it in each bar, and as each clock is about to fall."""
    desk = Desk(rerun.market)
    trade, since = Trade.enter(plan, desk), plan.decided
    bars, at_clock = [], {}
    for due in sorted(set(exits_due)):
        for start in rerun.bar_starts(since, due):
            meet_deadlines(trade, start, desk)
            if offer := rerun.offer(plan.symbol, start):
                prices = trade.work_entry(offer, desk)
                if trade.position:
                    taken = desk.volume_taken.get((plan.symbol, start), 0)
                    trade.position.closes.clear()  # they only feed a sketch that no study draws
                    best = trade.position.best.price
                    bars.append(HeldBar(trade.fork(), offer, prices, best, taken))
                trade.work_exit(offer, prices, desk)
        at_clock[due], since = replace(trade.fork(), exit_due=due), due
    return bars, at_clock


def _first_touches(
    bars: list[HeldBar], away: Floats, rules_due: Ints
) -> Iterator[tuple[int, bool, float, float] | None]:
    """For each rule: the bar, whether a stop, its price, and any target in the same bar."""
    if not bars:
        return iter([None] * len(rules_due))
    trade = bars[0].trade
    assert trade.position
    entry, tick = trade.position.first_price, trade.plan.liquidity.tick
    open_, high, low, best, starts = np.array(
        [(*bar.prices, bar.best_before, bar.offer.start) for bar in bars]
    ).T
    distances = Distances(*away[:, :, None])
    target = target_level(entry, tick, distances)
    touch = first_touch(open_, high, low, stop_level(entry, best, tick, distances), target)
    touched = (touch.stopped | touch.targeted) & (starts < rules_due[:, None])
    first = np.arange(len(rules_due)), touched.argmax(axis=1)
    rival = np.where(touch.ambiguous[first], target[:, 0], 0)
    found = (first[1], touch.stopped[first], touch.price[first], rival)
    keys = zip(*(values.tolist() for values in found), strict=True)
    return (key if hit else None for key, hit in zip(keys, touched[first].tolist(), strict=True))


def _end(start: HeldBar | Trade, barriers: Distances, rerun: Rerun) -> tuple[Sums, Trade]:
    """Take a fork of the trade from `start` to its end, or to the close."""
    trade = (start.trade if isinstance(start, HeldBar) else start).fork()
    trade.barriers, desk = barriers, Desk(rerun.market)
    if isinstance(start, HeldBar):
        desk.volume_taken[trade.plan.symbol, start.offer.start] = start.volume_taken
        trade.work_exit(start.offer, start.prices, desk)
        since = start.offer.end
    else:
        since = start.exit_due or 0
    if not trade.finished:
        rerun.finish([trade], desk, since)
    if not (closed := closed_trades(desk)):
        return Sums(), trade
    sums = Sums.of(closed[0])
    if sums.ambiguous:
        target_alone = Distances(math.inf, barriers.target, math.inf, math.inf)
        if (other := _end(start, target_alone, rerun)[0]).trades:
            sums = sums._replace(gain_if_target_first=other.net - sums.net)
    return sums, trade
