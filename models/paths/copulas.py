"""How the minutes of a path depend on each other, and drawing paths.

A copula here is the law of a latent normal or t vector, whose correlation is the identity, low
rank plus diagonal, or AR(1). A t vector is a normal one times one random size for the whole path.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from scipy import special
from torch import Tensor
from torch.nn import functional

from ...core.market.bars import Floats
from .marginals import FEWEST_DEGREES, MOST_DEGREES, SMALLEST_CHANCE, Marginals, t_log_density
from .windows import HORIZON

RANK = 4
SIZE_LEVELS = 4096
TABLE_ROWS, TABLE_COLUMNS = 129, 2049
TABLE_BEND = 3  # half of the columns lie within this many deviations


class Noise(NamedTuple):
    """Random numbers that any copula can use, so that rivals are compared on the same ones."""

    normals: Tensor
    """[origin, minute, draw]"""
    factors: Tensor
    """[origin, factor, draw]"""
    size_levels: Tensor
    """[origin, 1, draw]"""

    @classmethod
    def draw(
        cls, origins: int, draws: int, generator: torch.Generator, minutes: int = HORIZON
    ) -> Noise:
        return cls(
            torch.randn(origins, minutes, draws, generator=generator),
            torch.randn(origins, RANK, draws, generator=generator),
            torch.randint(SIZE_LEVELS, (origins, 1, draws), generator=generator),
        )


class Copula(Struct, frozen=True):
    """With nothing set, the minutes are independent."""

    loadings: list[list[float]] | None = None
    """L, as [minute, factor]: the correlation is LL' + I, rescaled to a unit diagonal."""
    lag: tuple[float, float] | None = None
    """a and b: neighbouring minutes have the correlation tanh(a + b x the window's echo)."""
    degrees: float | None = None
    """Of the t vector. None is the normal."""

    def log_density(self, pits: Tensor, echo: Tensor) -> Tensor:
        """Return one value for each row of [origin, minute] PITs."""
        latent = torch.special.ndtri(pits)
        if self.degrees:
            # Interpolating is 20 times as fast as inverting the t for every value.
            grid = np.linspace(-5.5, 5.5, TABLE_COLUMNS)
            exact = special.stdtrit(self.degrees, special.ndtr(grid))
            latent = torch.from_numpy(np.interp(latent.numpy(), grid, exact))
        if self.loadings:
            form = low_rank_form(latent, torch.tensor(self.loadings, dtype=latent.dtype))
        else:
            form = ar1_form(latent, torch.tensor(self.lag or (0, 0), dtype=latent.dtype), echo)
        return form.log_density(latent, self.degrees)

    def latent(self, noise: Noise, echo: Tensor) -> Tensor:
        latent = noise.normals
        if self.loadings:
            weights, own = unit_diagonal(torch.tensor(self.loadings))
            latent = torch.addcmul(weights @ noise.factors, own.sqrt()[:, None], latent)
        elif self.lag:
            correlation = lag_correlation(torch.tensor(self.lag), echo)[:, None]
            latent = latent * (1 - correlation[:, None] ** 2).sqrt()
            latent[:, 0] = noise.normals[:, 0]
            for before, step in pairwise(latent.unbind(1)):
                step.addcmul_(correlation, before)
        return latent * _sizes(self.degrees)[noise.size_levels] if self.degrees else latent

    def sample(self, marginals: Marginals, echo: Tensor, noise: Noise) -> Tensor:
        """Return one-minute returns, as [origin, minute, draw]."""
        latent = self.latent(noise, echo)
        location, scale, degrees = (each[:, :, None] for each in marginals)
        columns = latent / latent.abs().add_(TABLE_BEND)
        rows = (1 / degrees - 1 / MOST_DEGREES) / (1 / FEWEST_DEGREES - 1 / MOST_DEGREES) * 2 - 1
        places = torch.stack([columns, rows.expand_as(columns)], dim=-1).view(1, 1, -1, 2)
        standard = functional.grid_sample(
            _quantiles(self.degrees), places, padding_mode="border", align_corners=True
        )
        return standard.view_as(latent).mul_(scale).add_(location)


class Form(NamedTuple):
    """What a density needs of a correlation matrix R: x'R⁻¹x for each origin, and ln|R|."""

    quadratic: Tensor
    log_determinant: Tensor

    def log_density(self, latent: Tensor, degrees: float | None = None) -> Tensor:
        if degrees is None:
            return (latent.square().sum(1) - self.quadratic - self.log_determinant) / 2
        freedom = torch.tensor(degrees, dtype=latent.dtype)
        joint = t_log_density(self.quadratic, freedom, latent.shape[1]) - self.log_determinant / 2
        return joint - t_log_density(latent.square(), freedom).sum(1)


def unit_diagonal(loadings: Tensor) -> tuple[Tensor, Tensor]:
    """Return W and the diagonal of Ψ, where R = WW' + Ψ."""
    own = 1 / (1 + loadings.square().sum(1))
    return loadings * own.sqrt()[:, None], own


def low_rank_form(latent: Tensor, loadings: Tensor) -> Form:
    """By Woodbury's identity, which inverts only a matrix of the factors."""
    weights, own = unit_diagonal(loadings)
    inner = torch.eye(loadings.shape[1]) + loadings.T @ loadings
    projected = latent @ (weights / own[:, None])
    explained = (projected @ inner.inverse() * projected).sum(1)
    return Form(latent.square() @ (1 / own) - explained, own.log().sum() + inner.logdet())


def lag_correlation(lag: Tensor, echo: Tensor) -> Tensor:
    return (lag[0] + lag[1] * echo).tanh()


def ar1_form(latent: Tensor, lag: Tensor, echo: Tensor) -> Form:
    correlation = lag_correlation(lag, echo)
    surprises = (latent[:, 1:] - correlation[:, None] * latent[:, :-1]).square().sum(1)
    variance = 1 - correlation**2
    return Form(latent[:, 0] ** 2 + surprises / variance, (latent.shape[1] - 1) * variance.log())


@cache
def _sizes(degrees: float) -> Tensor:
    chances = (np.arange(SIZE_LEVELS) + 0.5) / SIZE_LEVELS
    return torch.from_numpy(np.sqrt(degrees / special.chdtri(degrees, chances))).float()


@cache
def _quantiles(latent_degrees: float | None) -> Tensor:
    """Tabulate the standard t return for each latent value, with a row for each tail weight."""
    bent = np.linspace(-1 + 1e-9, 0, TABLE_COLUMNS // 2 + 1)
    latent = TABLE_BEND * bent / (1 + bent)
    chances: Floats = (
        special.stdtr(latent_degrees, latent) if latent_degrees else special.ndtr(latent)
    )
    degrees = 1 / np.linspace(1 / MOST_DEGREES, 1 / FEWEST_DEGREES, TABLE_ROWS)
    lower = special.stdtrit(degrees[:, None], np.maximum(chances, SMALLEST_CHANCE))
    return torch.from_numpy(np.hstack([lower, -lower[:, -2::-1]])).float()[None, None]
