"""How often does a verdict that is read every day say "pays" wrongly, and how soon rightly?

The days are simulated, with a deviation of 1. The rivals, read daily from day 20, are a one-sided
95% t-test and the normal-mixture confidence sequence (Howard and others, 2021), which is built for
daily reading. A year counts as fooled if any reading of any of its variants says "pays".
"""

import numpy as np
from scipy.stats import norm
from scipy.stats import t as student

from costwall.evaluation.betting import DEVIATIONS, PROOF
from costwall.evaluation.finding import Finding
from costwall.evaluation.series import DAY, DailySeries
from costwall.evaluation.trials import Trial, Trials

YEARS, DAYS, VARIANTS = 1000, 250, 50
EDGES = (1, 0.5, 0.3, 0.2, 0.1)
ALPHA = 1 / PROOF
DEVIATION_PAISE = 1e6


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


def uneven(random, shape):
    """Four small days that tend to win, then one of five times the size that gives it back."""
    return (
        sizes_of(uneven, shape[1]) * normal(random, shape) + np.resize([1, 1, 1, 1, -4], shape) / 2
    )


def persistent(random, shape):
    """AR(1) at 0.5. Tomorrow's expected net is not zero, so the guarantee does not cover it."""
    days = normal(random, shape)
    for day in range(1, shape[1]):
        days[:, day] = 0.5 * days[:, day - 1] + np.sqrt(0.75) * days[:, day]
    return days


def sizes_of(null, days):
    return np.resize([1, 1, 1, 1, 5] if null is uneven else [1], days)


NULLS = {
    "Normal": normal,
    "Heavy tails (t, 3 degrees)": heavy_tails,
    "Clustered volatility": clustered,
    "Small gains, a large loss in 20 days": rare_loss,
    "Wins on small days, loses on large ones": uneven,
}


def as_series(nets, sizes=1, worst=DEVIATIONS):
    """A book of size 1 has a deviation of 100 bps, and assumes a worst day of `worst` of them."""
    days = np.zeros(len(nets), DAY)
    days["date"] = np.datetime64("2000-01-01") + np.arange(len(nets), dtype="m8[D]")
    days["net"], days["size"] = DEVIATION_PAISE * np.asarray(nets), 100 * DEVIATION_PAISE * sizes
    days["risk"] = DEVIATION_PAISE * sizes * worst / DEVIATIONS
    return DailySeries(days, str(days["date"][-1]))


def first_day_that_pays(books, judged=(0,)):
    """Read the verdict of the `judged` among `books` after every day. Return inf if none pays."""
    findings = list(map(Finding.of, books))
    wealth = np.array(
        [
            np.min([bet.wealth_by_day() for bet in (each.profit, each.skill) if bet], axis=0)
            for each in findings
        ]
    )
    # Only a day whose wealth is near the hurdle can pay, so the rest need no full reading.
    shortfalls = np.maximum(PROOF - wealth, 0)
    near = (wealth > 0.99 * (PROOF + shortfalls.sum(axis=0) - shortfalls))[list(judged)]
    if not near.any():
        return np.inf
    trials = Trials({n + 1: Trial.of(str(n), "", "", book) for n, book in enumerate(books)})
    for day, place in np.argwhere(near.T).tolist():
        book = judged[place]
        if Finding.among(trials, book + 1, books[book].first(day + 1)).answer == "pays":
            return day + 1
    return np.inf


def fooled(null, years, worst=DEVIATIONS, variants=1):
    every = null(np.random.default_rng(0), (years * variants, DAYS)).reshape(years, variants, DAYS)
    sizes = sizes_of(null, DAYS)
    years = ([as_series(nets, sizes, worst) for nets in year] for year in every)
    return np.mean([first_day_that_pays(books, range(variants)) < np.inf for books in years])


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


def median_days(edge, runs, worst=DEVIATIONS, variants=1, close=False):
    """The other variants are worthless or, if `close`, share the edge and correlate at 0.9."""
    random, rivals, horizon = *map(np.random.default_rng, (0, 1)), round(300 / edge)

    def books():
        nets = np.vstack([normal(random, horizon), normal(rivals, (variants - 1, horizon))])
        if close:
            nets = np.sqrt(0.1) * nets + np.sqrt(0.9) * normal(rivals, horizon)
        nets[: variants if close else 1] += edge
        return [as_series(each, worst=worst) for each in nets]

    return np.median([first_day_that_pays(books()) for _ in range(runs)])


def main():
    print("| Mean of zero | t-test | Normal mixture | Verdict | Best of 50 | Worst day of 5 sd |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, null in (NULLS | {"Each day half like the last": persistent}).items():
        shares = (
            *rivals_fooled(null, YEARS),
            fooled(null, YEARS),
            fooled(null, YEARS, variants=VARIANTS),
            fooled(null, YEARS, worst=5),
        )
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    print(
        "\n| Edge, daily sd | Annual Sharpe | One trial | Among 50 worthless | Among 50 close "
        "| Worst day of 5 sd |\n|--:|--:|--:|--:|--:|--:|"
    )
    for edge in EDGES:
        waits = (
            median_days(edge, YEARS),
            median_days(edge, YEARS, variants=VARIANTS),
            median_days(edge, YEARS, variants=VARIANTS, close=True),
            median_days(edge, YEARS, worst=5),
        )
        print(f"| {edge} | {edge * DAYS**0.5:.1f} | {' | '.join(f'{n:,.0f}' for n in waits)} |")


if __name__ == "__main__":
    main()
