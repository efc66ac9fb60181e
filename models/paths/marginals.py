"""A Student-t distribution for each coming minute."""

import math
from typing import NamedTuple

import torch
from scipy import special
from torch import Tensor

FEWEST_DEGREES, MOST_DEGREES = 2.5, 100
SMALLEST_CHANCE = 1e-7


class Marginals(NamedTuple):
    """Each is [origin, minute]."""

    location: Tensor
    scale: Tensor
    degrees: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> Marginals:
        """Read a network's [origin, 3, minute] outputs, which may be any numbers."""
        location, log_scale, heaviness = outputs.unbind(1)
        lightest, heaviest = 1 / MOST_DEGREES, 1 / FEWEST_DEGREES
        degrees = 1 / (lightest + (heaviest - lightest) * heaviness.sigmoid())
        return cls(location, log_scale.exp(), degrees)

    def nll(self, returns: Tensor) -> Tensor:
        standard = (returns - self.location) / self.scale
        return self.scale.log() - t_log_density(standard.square(), self.degrees)

    def pit(self, returns: Tensor) -> Tensor:
        """Return the chance of a lower return, which is uniform if the forecast is right."""
        standard = ((returns - self.location) / self.scale).double()
        chances = torch.from_numpy(special.stdtr(self.degrees.double().numpy(), standard.numpy()))
        return chances.clamp(SMALLEST_CHANCE, 1 - SMALLEST_CHANCE)


def t_log_density(square: Tensor, degrees: Tensor, dimensions: int = 1) -> Tensor:
    """Return a standard t's log density, at a point that is `square` squared from the centre."""
    half = (degrees + dimensions) / 2
    constant = half.lgamma() - (degrees / 2).lgamma() - dimensions / 2 * (degrees * math.pi).log()
    return constant - half * (square / degrees).log1p()
