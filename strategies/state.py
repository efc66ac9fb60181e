import numpy as np

from ..core.market.bars import Floats
from ..core.strategy import Forecast, Past
from ..models.state.model import StateModel


class State:
    """Score names with a trained market-state model, in expected bps."""

    def __init__(self, model: StateModel) -> None:
        self.model = model

    def forecast(self, past: Past) -> Forecast:
        signal, watched = self.read(past)
        scores = self.model.spec.calibration.expected_bps(signal)
        return Forecast(scores, {"signal": signal}, watched)

    def read(self, past: Past) -> tuple[Floats, dict[str, float]]:
        """Return the model's signal, and the day's figures to watch for drift."""
        self.model.card.refuse_seen(past.time.date())
        inputs = self.model.inputs(past)
        signal = self.model.signal(inputs)
        watched = {
            f"the size of its {group} inputs": float(np.abs(inputs[:, columns]).mean())
            for group, columns in self.model.spec.layout.groups.items()
        }
        watched["the mean of its model's signal"] = float(signal.mean())
        watched["the spread of its model's signal"] = float(signal.std())
        return signal, watched
