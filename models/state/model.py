"""Forecast with a stored state model. Only the library that its learner needs is imported."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import safetensors.numpy
lazy import torch
lazy from lightgbm import Booster

from ...core.errors import InputError
from ...core.market.bars import Floats
from ...core.strategy import Past
from ..card import StoredModel
from ..weights import member_file, restored
from .features import CHANNELS, CONTEXTS, InputLayout, Matrix, features, summary
from .spec import Size, StateSpec
lazy from .network import StateNetwork

SCALING_FILE = "scaling.safetensors"
LARGEST_INPUT = 6  # standard deviations

Member = Callable[[Matrix], Matrix | Floats]


class InputScaling(NamedTuple):
    """From the training days alone. An input that never varied there has a multiplier of 0."""

    centres: Matrix
    multipliers: Matrix

    def apply(self, inputs: Matrix) -> Matrix:
        scaled = inputs - self.centres
        scaled *= self.multipliers
        return np.clip(scaled, -LARGEST_INPUT, LARGEST_INPUT, out=scaled)


def load_member(learner: str, layout: InputLayout, size: Size, content: bytes) -> Member:
    """Return the function from scaled inputs to one seed's outputs."""
    if learner == "ridge":
        coefficients = safetensors.numpy.load(content)["coefficients"]
        return lambda inputs: summary(inputs, layout) @ coefficients
    if learner == "lightgbm":
        trees = Booster(model_str=content.decode())
        return lambda inputs: np.asarray(trees.predict(summary(inputs, layout), num_threads=1))
    network = restored(StateNetwork(layout, size), content)

    def score(inputs: Matrix) -> Matrix:
        with torch.inference_mode():
            return network.forward(torch.from_numpy(inputs)).numpy()

    return score


class StateModel:
    def __init__(self, stored: StoredModel) -> None:
        self.card, self.spec = stored.card, stored.spec(StateSpec)
        learner, layout = self.card.learner, self.spec.layout
        reads = {name for names in (*layout.channels.values(), layout.context) for name in names}
        if unknown := sorted(reads - CHANNELS.keys() - CONTEXTS.keys()):
            raise InputError(
                f"model '{self.card.name}' reads {', '.join(unknown)}, which this costwall cannot "
                "make. Upgrade costwall."
            )
        self._scaling = InputScaling(**safetensors.numpy.load(stored.files[SCALING_FILE]))
        self._members = [
            load_member(learner, layout, self.spec.size, stored.files[member_file(number, learner)])
            for number in range(len(self.spec.calibration.centres))
        ]

    def inputs(self, past: Past) -> Matrix:
        return self._scaling.apply(features(past, self.spec.layout))

    def signal(self, inputs: Matrix) -> Floats:
        outputs = np.array([member(inputs) for member in self._members], np.float64)
        return self.spec.calibration.signal(outputs)

    def warm(self) -> None:
        """Pay for the first call now, and not inside a decision's deadline."""
        self.signal(np.zeros((2, self.spec.layout.width), np.float32))
