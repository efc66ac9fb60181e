"""The probability of backtest overfitting, by combinatorially symmetric cross-validation."""

from itertools import combinations

import numpy as np

from ..core.market.bars import Floats

BLOCKS = 16


def winners_ranks(returns: Floats, blocks: int = BLOCKS) -> Floats:
    """For each way to halve the blocks of [day, variant], rank one half's winner on the other.

    Ranks run from near 0 (last) to near 1 (first), and ties are averaged.
    """
    sums = np.array([block.sum(axis=0) for block in np.array_split(returns, blocks)])
    halves = np.array(list(combinations(range(blocks), blocks // 2)))
    chosen_on = np.zeros((len(halves), returns.shape[1]))
    for block in halves.T:
        chosen_on += sums[block]
    # In lexicographic order, each half's complement is as far from the end as it is from the start.
    judged_on = chosen_on[::-1]
    winners = np.take_along_axis(judged_on, chosen_on.argmax(axis=1, keepdims=True), axis=1)
    ranks = (judged_on < winners).sum(axis=1) + ((judged_on == winners).sum(axis=1) + 1) / 2
    return np.asarray(ranks / (returns.shape[1] + 1))


def overfitting_probability(ranks: Floats) -> float:
    """Return how often the winner is no better than the median on the days that did not pick it."""
    return float(np.mean(ranks <= 0.5))
