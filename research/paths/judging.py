"""Score models on the same origins and the same random numbers, and keep each day's means."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.market.bars import Floats
from ...evaluation.means import Mean, mean_of
from ...models.paths.copulas import Noise
from ...models.paths.marginals import Marginals
from ...models.paths.model import PathsModel
from ...models.paths.windows import Window
from .origins import Origins, Sample
from .scores import path_scores, t_crps

DRAWS = 200
ORIGINS_AT_ONCE = 32  # their draws then stay in the processor's cache
TAIL = 0.05
RETURN_MINUTES = (15, 30, 60)
COVERAGES = ("one minute", *(f"{minutes} minutes" for minutes in RETURN_MINUTES))
PIT_BINS = 20
LAGS = 20

Days = dict[str, Floats]
"""Each figure's mean over a day's origins, as [day] or [day, bin]."""


def change(ours: Days, theirs: Days, score: str, level: float = 0.95) -> Mean:
    """Compare day by day: in percent, or for a likelihood in nats. Below zero, ours is better."""
    unit = 1 if score.endswith("nll") else theirs[score].mean() / 100
    return mean_of((ours[score] - theirs[score]) / unit, level=level)


def judge(models: Mapping[str, PathsModel], sample: Sample, origins: Origins) -> dict[str, Days]:
    """Scores are in each window's own unit, so that volatile names and days do not dominate."""
    generator, day_count = torch.Generator().manual_seed(0), len(sample.dates)
    sums: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for batch in origins.batches(ORIGINS_AT_ONCE):
        window, actual = batch.examples(sample.minutes)
        noise = Noise.draw(len(actual), DRAWS, generator)
        days = torch.from_numpy(sample.days[batch.minutes])
        for name, model in models.items():
            for figure, values in _figures(model, window, actual, noise).items():
                if figure not in sums[name]:
                    sums[name][figure] = torch.zeros(day_count, *values.shape[1:]).double()
                sums[name][figure].index_add_(0, days, values.double())
    counts = np.bincount(sample.days[origins.minutes], minlength=day_count)
    used = counts > 0
    return {
        name: {figure: (each.numpy()[used].T / counts[used]).T for figure, each in figures.items()}
        for name, figures in sums.items()
    }


def _figures(model: PathsModel, window: Window, actual: Tensor, noise: Noise) -> dict[str, Tensor]:
    marginals, echo = model.marginals(window), window.echo
    pits = marginals.pit(actual)
    draws = model.copula.sample(marginals, echo, noise)
    chances = [
        pits,
        *(_return_pit(draws[:, :count], actual[:, :count]) for count in RETURN_MINUTES),
    ]
    covered = [((pit - 0.5).abs() < 0.5 - TAIL).double().mean(1) * 100 for pit in chances]
    normal = torch.special.ndtri(pits)
    return {
        **path_scores(draws, actual),
        **dict(zip(COVERAGES, covered, strict=True)),
        **_minute_scores(marginals, window, actual),
        "copula nll": -model.copula.log_density(pits, echo),
        "minute pits": _histogram(pits),
        "hour pits": _histogram(chances[-1]),
        "lagged": _lagged_products(normal),
        "lagged squares": _lagged_products((normal**2 - 1) / 2**0.5),
    }


def _minute_scores(marginals: Marginals, window: Window, actual: Tensor) -> dict[str, Tensor]:
    nll_in_bps = marginals.nll(actual).mean(1) + window.unit_bps.log()
    return {"nll": nll_in_bps, "minute": t_crps(marginals, actual).mean(1)}


def _return_pit(draws: Tensor, actual: Tensor) -> Tensor:
    below = (draws.sum(1) < actual.sum(1, keepdim=True)).sum(1, keepdim=True)
    return (below + 0.5) / (DRAWS + 1)


def _histogram(pits: Tensor) -> Tensor:
    return functional.one_hot((pits * PIT_BINS).long(), PIT_BINS).sum(1) * 100 / pits.shape[1]


def _lagged_products(values: Tensor) -> Tensor:
    lags = range(1, LAGS + 1)
    return torch.stack([(values[:, lag:] * values[:, :-lag]).mean(1) for lag in lags], dim=1)
