import numpy as np

from ..core.errors import InputError
from ..core.market.bars import Floats
from ..core.strategy import Forecast, Past, Strategy, checked_forecast
from ..models.state.model import StateModel
from .state import State

DEFAULT_WEIGHT = 0.25


class Blend:
    """A baseline's scores, with a state model mixed in at a minority weight."""

    def __init__(
        self, model: StateModel, baseline: Strategy, weight: float = DEFAULT_WEIGHT
    ) -> None:
        if not isinstance(weight, int | float) or not 0 < weight <= 0.5:
            raise InputError(f"weight is {weight!r}. Give the model's share: above 0, up to 0.5.")
        self.state, self.baseline, self.weight = State(model), baseline, weight
        self.lookback_days = getattr(baseline, "lookback_days", 0)
        self.lookback_minutes = getattr(baseline, "lookback_minutes", 0)

    def forecast(self, past: Past) -> Forecast:
        signal, watched = self.state.read(past)
        baseline = checked_forecast(self.baseline, past).scores
        scores = blended(baseline, signal, self.weight)
        return Forecast(scores, {"baseline": baseline, "signal": signal}, watched)


def blended(baseline: Floats, signal: Floats, weight: float = DEFAULT_WEIGHT) -> Floats:
    """Give the signal the baseline's mean and spread first, so that the weight is a true share."""
    known = baseline[np.isfinite(baseline)]
    if not len(known) or not signal.std():
        return baseline
    matched = known.mean() + (signal - signal.mean()) / signal.std() * known.std()
    return np.asarray((1 - weight) * baseline + weight * matched)
