"""How often does a verdict that is read every day say "pays" wrongly, and how soon rightly?

The days are simulated, with a deviation of 1. The rivals, read daily from day 20, are a one-sided
95% t-test and the normal-mixture confidence sequence (Howard and others, 2021), which is built for
daily reading. A year counts as fooled if any reading of any of its variants says "pays".
"""

import numpy as np
from scipy.stats import norm
from scipy.stats import t as student

from costwall.evaluation.betting import ALPHA, place_bets

YEARS, DAYS, VARIANTS = 1000, 250, 50
EDGES = (1, 0.5, 0.3, 0.2, 0.1)


def normal(random, shape):
    return random.standard_normal(shape)


def heavy_tails(random, shape):
    return random.standard_t(3, shape) / np.sqrt(3)


def clustered(random, shape):
    """GARCH(1, 1), with shocks that last for weeks."""
    days, variance = random.standard_normal(shape), np.ones(shape[0])
    for day in days.T:
        day *= np.sqrt(variance)
        variance = 0.03 + 0.12 * day**2 + 0.85 * variance
    return days


def rare_loss(random, shape):
    return np.where(random.random(shape) < 1 / 20, -19, 1) / np.sqrt(19)


NULLS = {
    "Normal": normal,
    "Heavy tails (t, 3 degrees)": heavy_tails,
    "Clustered volatility": clustered,
    "Small gains, a large loss in 20 days": rare_loss,
}


def says_pays(days, worst, trials=1):
    limits = np.full(len(days), float(worst))
    return place_bets(days, limits, limits, trials).rise.rules_out(0)


def fooled(null, years, worst=10, variants=1):
    random = np.random.default_rng(0)
    every = null(random, (years * variants, DAYS))
    pays = np.array([says_pays(days, worst, variants).any() for days in every])
    return pays.reshape(years, variants).any(axis=1).mean()


def mixture_width(target_variance, alpha):
    spent = 2 * np.log(1 / alpha)
    return target_variance / (spent + np.log1p(spent))


def mixture_log_e(total, variance, width, one_sided):
    score = total / np.sqrt(variance + width)
    log_e = np.log(width / (variance + width)) / 2 + score**2 / 2
    return log_e + np.log(2) + norm.logcdf(score) if one_sided else log_e


def rivals_fooled(null, years):
    days, count = null(np.random.default_rng(0), (years, DAYS)), np.arange(20, DAYS + 1)
    mean, square = ((days**power).cumsum(axis=1)[:, 19:] / count for power in (1, 2))
    deviation = np.sqrt(np.maximum(square - mean**2, 1e-12) * count / (count - 1))
    total = count * mean / deviation
    by_t_test = total / np.sqrt(count) > student.isf(ALPHA, count - 1)
    log_e = mixture_log_e(total, count, mixture_width(100, 2 * ALPHA), one_sided=True)
    return by_t_test.any(axis=1).mean(), (log_e > -np.log(ALPHA)).any(axis=1).mean()


def median_days(edge, books, worst=10, trials=1):
    random, horizon = np.random.default_rng(0), round(300 / edge)
    pays = (says_pays(edge + normal(random, horizon), worst, trials) for _ in range(books))
    return np.median([days.argmax() + 1 if days.any() else np.inf for days in pays])


def main():
    print("| Mean of zero | t-test | Normal mixture | Verdict | Best of 50 | Worst day of 5 sd |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, null in NULLS.items():
        shares = (
            *rivals_fooled(null, YEARS),
            fooled(null, YEARS),
            fooled(null, YEARS, variants=VARIANTS),
            fooled(null, YEARS, worst=5),
        )
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    print("\n| Edge, daily sd | Annual Sharpe | One trial | Among 50 | Worst day of 5 sd |")
    print("|--:|--:|--:|--:|--:|")
    for edge in EDGES:
        waits = (
            median_days(edge, YEARS),
            median_days(edge, YEARS, trials=VARIANTS),
            median_days(edge, YEARS, worst=5),
        )
        print(f"| {edge} | {edge * DAYS**0.5:.1f} | {' | '.join(f'{n:,.0f}' for n in waits)} |")


if __name__ == "__main__":
    main()
