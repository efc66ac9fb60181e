"""Which arm of a bandit wins most often, from uniform priors on each arm's chance of a win."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from ..core.market.bars import Floats

STEPS = 4000


def chance_of_best_arm(wins: ArrayLike, losses: ArrayLike) -> Floats:
    """Integrate each arm's density against the chance that all the others lie below.

    An arm that never played has won nothing, though its prior would give it an even chance.
    """
    played = np.add(wins, losses) > 0
    alpha, beta = (1 + np.asarray(counts)[:, None] for counts in (wins, losses))
    edges = betainc(alpha, beta, np.linspace(0, 1, STEPS + 1))
    if played.any():
        edges[~played] = 1
    below = np.maximum((edges[:, 1:] + edges[:, :-1]) / 2, np.finfo(float).tiny)
    chances = (np.diff(edges) * (below.prod(axis=0) / below)).sum(axis=1)
    return np.asarray(chances / chances.sum())
