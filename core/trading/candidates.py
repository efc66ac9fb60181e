"""The names that a book may rank at a decision, each with its cost wall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..costs.estimates import Estimates
from ..costs.wall import half_spread_paise, order_impact_paise, value_paise, wall_bps
from ..events import BookSpec, ForecastMade
from ..market.bars import BPS, Columns, Flags, Floats, Ints
from ..market.day import DecisionSnapshot, Market
from ..market.history import with_last_closes
from ..rules.futures import Contract, are_indices, contract_after
from ..strategy import BARRIER_COLUMNS, Past
from ..times import FULL_SESSION_SECONDS, instant, local
from .eligibility import NOT_NAMED, daily_reasons, intraday_reasons, stale_series
from .exits import EPSILON
from .risk import LEAST_VOLATILITY_BPS
from .schedule import exit_time
from .settings import BARRIER_UNITS, BARRIERS, BookSettings, Variant
from .targets import NEVER, SLIPPAGE, Liquidity, Targets, Terms

NO_SAY_IN_CANDIDATES = {
    *("strategy", "params", "seed", "model", "hypothesis", "worst_day_bps"),
    *("side", "top", "rank_by", "sit_out", "bps_per_score", "participation", "entry", "exit"),
    *("capital", "max_exposure", "max_daily_loss", "max_drawdown"),
    *(f"{barrier}_{unit}" for barrier in BARRIERS for unit in BARRIER_UNITS),
}
READS = ("lookback_days", "lookback_minutes", "series", "closes_later", "fresh_days")


@dataclass(frozen=True)
class Candidates:
    """Arrays here line up with `past.symbols`."""

    spec: BookSpec
    number: int
    """It counts the book's decisions of the day."""
    decided: int
    past: Past
    exits_due: Ints
    closes: Ints
    estimated_spread_bps: Floats
    spread_sources: NDArray[np.str_]
    recent_moves: Floats
    """Log returns as [day, name]."""
    contracts: list[Contract]
    """Empty unless the book trades futures."""
    left_out: dict[str, str]
    """Why each other name that has a bar today, and that the book may trade, is not among them."""
    wall_bps_of: Callable[[Ints, Ints], Floats]
    """Gives some names' walls for so many shares. Those in `past` are for one notional."""
    stale: list[str]
    """The series that had to be fresh and are not."""

    def targets(
        self, picks: dict[int, float], forecast: ForecastMade, variants: Sequence[Variant]
    ) -> Targets:
        """Return the picks, given each one's signed weight, once for each variant in turn."""
        past, settings = self.past, self.spec.settings
        names = np.tile(np.array(list(picks), np.int64), len(variants))
        weights = np.tile(list(picks.values()), len(variants))
        variant = np.arange(len(variants)).repeat(len(picks))
        delays = np.array([each.delay_bars for each in variants]) * past.bar_seconds
        day = past.time.date()
        clocks = np.array([instant(day, v.exit_at) if v.exit_at else NEVER for v in variants])
        targets = Targets(
            len(names),
            symbol=[past.symbols[name] for name in names.tolist()],
            date=day.isoformat(),
            decision=self.number,
            decided=self.decided + delays[variant],
            side=np.sign(weights),
            weight=np.abs(weights),
            last_price=past.last_close[names],
            expected_bps=np.sign(weights) * forecast.scores[names] * settings.bps_per_score,
            wall_bps=past.wall_bps[names],
            exit_at=np.minimum(self.exits_due[names], clocks[variant]),
            terms=Terms.of(variants)[variant],
            liquidity=Liquidity(
                len(names),
                spread_bps=self.estimated_spread_bps[names],
                spread_source=self.spread_sources[names],
                volatility_bps=past.volatility_bps[names],
                turnover=past.turnover[names],
                tick=past.tick[names],
            ),
        )
        if self.contracts:
            targets.take_contracts([self.contracts[name] for name in names.tolist()])
        targets.quantity = targets.affordable()
        if (is_sized := (targets.weight != 1) & (targets.quantity > 0)).any():
            targets.wall_bps[is_sized] = self.wall_bps_of(
                names[is_sized], targets.quantity[is_sized]
            )
        hold_seconds = np.maximum(targets.exit_at - targets.decided, 0)
        hold_seconds[~targets.has_clock] = settings.days_between_decisions * FULL_SESSION_SECONDS
        targets.barriers_bps = targets.barriers_from_terms(hold_seconds)
        takes_own = np.array([each.takes_own_barriers for each in variants])[variant]
        for key in forecast.columns.keys() & BARRIER_COLUMNS:
            own_bps, barrier = (
                forecast.columns[key][names],
                BARRIERS.index(key.removesuffix("_bps")),
            )
            is_own = (own_bps > 0) & takes_own
            targets.barriers_bps[is_own, barrier] = own_bps[is_own]
        return targets


def find_candidates(
    spec: BookSpec, market: Market, snapshot: DecisionSnapshot, number: int, due: int
) -> Candidates:
    """Books that differ only in what they do with a forecast share the work."""
    settings = spec.settings.model_dump_json(exclude=NO_SAY_IN_CANDIDATES)
    key = settings, repr([getattr(spec, field) for field in READS])
    if key not in snapshot.shared:
        snapshot.shared[key] = _find_candidates(spec, market, snapshot, number, due)
    shared: Candidates = snapshot.shared[key]
    return replace(shared, spec=spec, number=number)


def _find_candidates(
    spec: BookSpec, market: Market, snapshot: DecisionSnapshot, number: int, due: int
) -> Candidates:
    assert market.tape
    settings, session, today = spec.settings, market.session, snapshot.today
    after_close = settings.decides_after_close
    rows = max(spec.lookback_days, after_close)

    # Closing time, exit time and square-off fee depend only on whether a stock has derivatives.
    kinds = np.ones(len(today.symbols), np.int64)
    if market.listing.derivatives:
        kinds[:] = list(map(market.has_derivatives, today.symbols))
    closes = [session.close_for(kind) for kind in (False, True)]
    if after_close:
        exits_due, fees = [NEVER, NEVER], [0, 0]
        indices = np.array(are_indices(market.rules, today.symbols))
        estimates = _for_holding(snapshot, indices, settings, market)
        reasons = daily_reasons(spec, market, snapshot, indices)
    else:
        exits_due = [exit_time(settings, session, due, close) or 0 for close in closes]
        fees = [
            market.square_off_paise(settings.broker, bool(k), t) for k, t in enumerate(exits_due)
        ]
        estimates = snapshot.estimates
        history = market.lookback(today, today.symbols, rows, with_today=False).columns
        reasons = intraday_reasons(spec, market, snapshot, history, np.take(exits_due, kinds))
    names = np.flatnonzero(reasons == "")
    symbols, kinds = tuple(map(today.symbols.__getitem__, names.tolist())), kinds[names]
    estimates = _some(estimates, names)

    if after_close:
        days, daily = market.lookback(today, symbols, rows, with_today=True)
    else:
        days, daily = market.lookback(today, today.symbols, rows, with_today=False)
        daily = {column: values[:, names] for column, values in daily.items()}
    series = _series(spec, market, snapshot, rows)
    futures = symbols if settings.traded_product == "futures" else ()
    contracts = [contract_after(market.rules, symbol, session.day) for symbol in futures]
    price = today.prices["close"][names]
    lots = np.array([contract.lot or 1 for contract in contracts] or 1)
    shares = np.maximum(np.floor(settings.notional / (price * lots) + EPSILON), 1) * lots

    def round_trip(some: Ints, quantity: Floats | Ints) -> tuple[Floats, Floats]:
        named, fee = tuple(map(symbols.__getitem__, some.tolist())), np.take(fees, kinds[some])
        order = named, quantity, price[some], _some(estimates, some), fee
        return _round_trip(settings, market, due, *order)

    spread, wall = round_trip(np.arange(len(symbols)), shares)

    earlier = with_last_closes(snapshot.earlier, spec.lookback_minutes)
    kept = [day.closes for day in earlier if day.closes]

    past = Past(
        time=local(due),
        symbols=symbols,
        bar_seconds=market.tape.seconds,
        bars={name: values.take(names, 1) for name, values in snapshot.bars.items()},
        daily=daily,
        first_open=today.prices["open"][names],
        last_close=price,
        previous_close=snapshot.previous_close[names],
        wall_bps=wall,
        spread_bps=np.maximum(spread, estimates.tick) / price * BPS,
        volatility_bps=estimates.volatility_bps,
        turnover=estimates.turnover,
        tick=estimates.tick,
        days=days,
        series=series,
        earlier_closes=np.vstack([np.zeros((0, len(names))), *(d.prices[:, names] for d in kept)]),
        earlier_ends=np.hstack([[], *(day.ends for day in kept)]),
    )
    left_out = np.flatnonzero((reasons != "") & (reasons != NOT_NAMED))
    return Candidates(
        spec=spec,
        number=number,
        decided=due,
        past=past,
        exits_due=np.take(exits_due, kinds),
        closes=np.take(closes, kinds),
        estimated_spread_bps=estimates.spread_bps,
        spread_sources=estimates.spread_source,
        recent_moves=snapshot.moves.take(names, 1),
        contracts=contracts,
        left_out={today.symbols[name]: str(reasons[name]) for name in left_out},
        wall_bps_of=lambda some, quantity: round_trip(some, quantity)[1],
        stale=stale_series(spec, series["close"]) if series else [],
    )


def _some(estimates: Estimates, names: Ints) -> Estimates:
    return Estimates(**{field: values[names] for field, values in vars(estimates).items()})


def _series(spec: BookSpec, market: Market, snapshot: DecisionSnapshot, rows: int) -> Columns:
    if not spec.series:
        return {}
    after_close = spec.settings.decides_after_close
    columns = market.lookback(snapshot.today, spec.series, rows, with_today=after_close).columns
    unknown = np.zeros(columns["close"].shape, np.bool_)
    if after_close:
        unknown[-1] = [symbol in spec.closes_later for symbol in spec.series]
    return {column: np.where(unknown, np.nan, values) for column, values in columns.items()}


def _for_holding(
    snapshot: DecisionSnapshot, indices: Flags, settings: BookSettings, market: Market
) -> Estimates:
    """Count the nights in volatility, and give an index its future's tick and stated slippage."""
    estimates, closes = snapshot.estimates, snapshot.today.prices["close"]
    squares = (snapshot.moves * BPS) ** 2
    variance = np.nansum(squares, axis=0) / np.maximum(np.isfinite(squares).sum(axis=0), 1)
    index_ticks = market.rules.tick_sizes(market.session.day, closes, "index_futures")
    return Estimates(
        spread_bps=np.where(indices, 2 * settings.slippage_bps, estimates.spread_bps),
        spread_source=np.where(indices, SLIPPAGE, estimates.spread_source),
        volatility_bps=np.maximum(np.sqrt(variance), LEAST_VOLATILITY_BPS),
        turnover=np.where(indices, 0, estimates.turnover),
        tick=np.where(indices, index_ticks, estimates.tick),
    )


def _round_trip(
    settings: BookSettings,
    market: Market,
    due: int,
    symbols: tuple[str, ...],
    shares: Floats | Ints,
    price: Floats,
    estimates: Estimates,
    fees: Ints,
) -> tuple[Floats, Floats]:
    """Return each name's spread in rupees, and its cost wall."""
    tape = market.tape
    assert tape
    rows, places = np.full(len(symbols), tape.rows_ended_by(due)), tape.locate(symbols)
    from_index = estimates.spread_source == SLIPPAGE
    _, quoted = tape.quotes(rows, places)
    spread = np.where(np.isnan(quoted) | from_index, estimates.spread_bps / BPS * price, quoted)
    value = value_paise(shares, price)
    buying = selling = 0
    if settings.fills == "market":
        turnover = np.where(from_index, np.inf, estimates.turnover)  # so an index has no impact
        law = estimates.volatility_bps, turnover, settings.impact_coefficient
        buying, selling = (
            half_spread_paise(shares, spread, estimates.tick)
            + order_impact_paise(shares, value, tape.depth(rows, places, side), *law)
            for side in (1, -1)
        )
    tariff = market.tariff(settings.broker, settings.traded_product)
    return spread, wall_bps(value, buying, selling, tariff, fees)
