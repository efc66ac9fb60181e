"""What a state model's card says about how to run it."""

from datetime import date, time

import numpy as np
from msgspec import Struct

from ...core.market.bars import Floats
from .features import InputLayout

KIND = "state"
TIE_BREAK_BPS = 0.001


class Size(Struct, frozen=True):
    width: int
    heads: int
    hidden: int
    layers: int


SIZES = {"full": Size(64, 4, 96, 3), "small": Size(32, 2, 48, 2)}


class Calibration(Struct, frozen=True):
    """Turns the members' outputs into one signal, and the signal into an expected move."""

    centres: list[float]
    scales: list[float]
    signals: list[float]
    moves_bps: list[float]
    """What names with each of `signals` moved on the validation days. It never falls."""

    def signal(self, outputs: Floats) -> Floats:
        """Average [member, name] outputs, each in its own standard deviations."""
        centres, scales = np.array([self.centres, self.scales])[:, :, None]
        return np.asarray(((outputs - centres) / scales).mean(axis=0))

    def expected_bps(self, signal: Floats) -> Floats:
        """Interpolate the validation days' moves. Where they are equal, the signal breaks ties."""
        return np.interp(signal, self.signals, self.moves_bps) + TIE_BREAK_BPS * signal


class StateSpec(Struct, frozen=True):
    layout: InputLayout
    size: Size
    decide_at: time
    calibration: Calibration
    fitted_until: date
    """The last validation day. Those from then to the cutoff only judged it."""
