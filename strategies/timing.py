"""Eight rules that turn a daily model's outputs into a position in the index's future."""

from collections.abc import Callable

import numpy as np

from ..core.errors import InputError
from ..core.market.bars import Floats
from ..core.strategy import MAX_LOOKBACK_DAYS, WEIGHT, Forecast, Past
from ..core.validation import nearest
from ..evaluation.sharpe import DAYS_A_YEAR
from ..models.daily.features import HORIZONS
from ..models.daily.market import DailyMarket
from ..models.daily.model import DailyModel, ReadsMarket

LOW_PERCENTILE, HIGH_PERCENTILE = 30, 70
ROLLING_DAYS, FEWEST_ROLLING_DAYS = 250, 60
TARGET_VOLATILITY, MOST_LEVERAGE, RISK_PERIODS = 0.15, 2.0, 6
PRIMARY_RULE = "rolling"
# Each leaves a few weeks spare, for days on which the index has no bar.
LOOKBACK_DAYS = {"rolling": 400, "risk_targeted": 520, "expanding": MAX_LOOKBACK_DAYS}
ONE_WINDOW_DAYS = 300


class TimingRules:
    """What the model says after the market's last close. Each rule gives a weight."""

    def __init__(self, model: DailyModel, market: DailyMarket) -> None:
        model.check(market)
        assert model.spec.thresholds
        self.model, self.market, self.frozen = model, market, model.spec.thresholds
        self.outputs: Floats = model.outputs(market, [0])[0, 0]
        self.signal = float(model.spec.signal(self.outputs))

    def signals(self, days_ago: range) -> Floats:
        return self.model.spec.signal(
            self.model.outputs(self.market, np.array(days_ago, int))[:, 0]
        )

    def trailing(self) -> Floats:
        """Return the signals of the 250 days before today."""
        signals = self.signals(range(1, ROLLING_DAYS + 1))
        if len(signals := signals[np.isfinite(signals)]) < FEWEST_ROLLING_DAYS:
            raise InputError(
                f"a rolling threshold needs {FEWEST_ROLLING_DAYS} earlier signals, and has "
                f"{len(signals)}. Import more daily bars, or pass a later --from."
            )
        return signals

    def rolling(self) -> float:
        return _is_high(self.signal, self.trailing())

    def expanding(self) -> float:
        since = sum(day > self.model.spec.fitted_until for day in self.market.days)
        decided = self.signals(range(HORIZONS, since, HORIZONS))
        return _is_high(self.signal, np.append(self.frozen.signals, decided))

    def ensemble(self) -> float:
        return _is_high(self.signal, np.array(self.frozen.signals))

    def h20(self) -> float:
        return float(self.outputs[-1] >= self.frozen.highs[-1])

    def best(self) -> float:
        column = self.frozen.best_horizon - 1
        return float(self.outputs[column] >= self.frozen.highs[column])

    def quantile(self) -> float:
        return self.h20() - float(self.outputs[-1] <= self.frozen.lows[-1])

    def sign(self) -> float:
        return float(np.sign(self.outputs[-1]))

    def risk_targeted(self) -> float:
        """Size `rolling` by how much its own last six periods varied."""
        if not self.rolling():
            return 0.0
        span = RISK_PERIODS * HORIZONS
        signals = self.signals(range(span + ROLLING_DAYS + 1))
        if np.isnan(signals[span + 1]):
            return 1.0
        starts = np.arange(HORIZONS, span + 1, HORIZONS)
        held = [_is_high(signals[ago], signals[ago + 1 :][:ROLLING_DAYS]) for ago in starts]
        closes = self.market.closes("index")[::-1]
        returns = (closes[starts - HORIZONS] / closes[starts] - 1) * held
        volatility = float(returns.std(ddof=1) * np.sqrt(DAYS_A_YEAR / HORIZONS))
        return min(MOST_LEVERAGE, TARGET_VOLATILITY / volatility) if volatility else 1.0


RULES: dict[str, Callable[[TimingRules], float]] = {
    rule.__name__: rule
    for rule in (
        TimingRules.rolling,
        TimingRules.expanding,
        TimingRules.ensemble,
        TimingRules.h20,
        TimingRules.best,
        TimingRules.quantile,
        TimingRules.sign,
        TimingRules.risk_targeted,
    )
}


def _is_high(signal: float, earlier: Floats) -> float:
    return float(signal >= np.nanpercentile(earlier, HIGH_PERCENTILE))


class IndexTiming(ReadsMarket):
    """Hold the index's future by one of `RULES`."""

    def __init__(self, model: DailyModel, rule: str = PRIMARY_RULE) -> None:
        if rule not in RULES:
            raise InputError(f"there is no timing rule '{rule}'. {nearest(rule, list(RULES))}")
        super().__init__(model)
        self.rule = RULES[rule]
        self.lookback_days = LOOKBACK_DAYS.get(rule, ONE_WINDOW_DAYS)
        self.terms = {"product": "futures", "symbols": (model.spec.inputs.symbols["index"],)}
        if rule == "best" and model.spec.thresholds:
            self.terms["hold_days"] = model.spec.thresholds.best_horizon

    def forecast(self, past: Past) -> Forecast:
        reading = TimingRules(self.model, self.market(past))
        return Forecast([reading.signal], {WEIGHT: [self.rule(reading)]})
