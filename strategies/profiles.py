"""Three ways to hold a cross-sectional model's ranking, from cautious to bold."""

import numpy as np

from ..core.errors import InputError
from ..core.market.bars import Floats
from ..core.strategy import WEIGHT, Forecast, Past
from ..core.validation import nearest
from ..models.daily.model import DailyModel, ReadsMarket

PROFILES = {"conservative": "delivery", "balanced": "delivery", "aggressive": "futures"}
QUANTILE = 0.2


def weights(profile: str, signals: Floats) -> Floats:
    """Share the notional among each side's names. Sizes come from the whole universe, so a name
    with no bar today leaves its share in cash and resizes nobody else."""
    if profile == "conservative":
        return np.isfinite(signals) / len(signals)
    best_first = np.argsort(-signals, kind="stable")[: np.isfinite(signals).sum()]
    count = round(QUANTILE * len(signals))
    taken = min(count, len(best_first) // 2)
    sides = np.zeros(len(signals))
    sides[best_first[:taken]] = 1
    if profile == "aggressive":
        sides[best_first[::-1][:taken]] = -1
    return sides / count


class Profile(ReadsMarket):
    """Hold every stock, the top fifth, or the top fifth against the bottom one."""

    lookback_days = 340

    def __init__(self, model: DailyModel, profile: str = "balanced") -> None:
        if profile not in PROFILES:
            raise InputError(f"there is no profile '{profile}'. {nearest(profile, list(PROFILES))}")
        super().__init__(model)
        self.profile = profile
        self.terms = {"product": PROFILES[profile], "symbols": model.spec.inputs.stocks}

    def forecast(self, past: Past) -> Forecast:
        spec = self.model.spec
        self.model.check(market := self.market(past))
        signals = spec.signal(self.model.outputs(market, [0])[0])
        names = [spec.inputs.stocks.index(symbol) for symbol in past.symbols]
        return Forecast(signals[names], {WEIGHT: weights(self.profile, signals)[names]})
