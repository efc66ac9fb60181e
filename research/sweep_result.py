"""What a sweep shows once the search itself is allowed for."""

from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.market.bars import RUPEE, Floats
from ..evaluation.ledger import read_trials
from ..evaluation.overfitting import overfitting_probability, winners_ranks
from ..evaluation.resampling import FEWEST_DAYS, nothing_pays_p_value
from ..evaluation.series import side_by_side
from ..evaluation.sharpe import annual_sharpe, deflated_sharpe
from ..evaluation.wording import plural
from .results import Cell, Chart, Series, Sheet, StudyResult
from .sweep import Swept

CONFIDENCE = 0.95
RANK_BINS = 10
COLUMNS = ["variant", "days traded", "net, bps a day", "Sharpe, a year", "deflated Sharpe"]
COLUMNS += ["net, Rs", "verdict"]


def sweep_result(book: str, swept: Swept, home: Path) -> StudyResult:
    dates = sorted({date for variant in swept.variants.values() for date in variant.dates})
    if not dates:
        raise InputError(
            "No variant traded. Check --from and --to; `costwall replay` says why a book "
            "does not trade."
        )
    labels, trials = list(swept.variants), read_trials(home).count
    net_bps = side_by_side(list(swept.variants.values()), dates)
    means = net_bps.mean(axis=0).tolist()
    rows: list[list[Cell]] = []
    for (label, series), mean in zip(swept.variants.items(), means, strict=True):
        annual = annual_sharpe(traded := series["net"], len(swept.market))
        figures = mean, annual, deflated_sharpe(traded, trials), series.net
        rows.append([label, len(traded), *figures, swept.answers[label]])
    # The best comes last, where a long table leaves it on the screen.
    order = sorted(range(len(means)), key=lambda n: (means[n], swept.answers[labels[n]] == "pays"))
    best = order[-1]

    ranks, p_value = _ranks(net_bps), nothing_pays_p_value(net_bps)
    pbo = None if ranks is None else overfitting_probability(ranks)
    search = Sheet(
        "The search",
        [
            "variants",
            "days",
            "probability of backtest overfitting",
            "p-value that none makes money",
        ],
        [[len(labels), len(dates), pbo, p_value]],
    )
    note = (
        "A day sat out counts as zero bps, so a replay's bps of what was held can be larger. Only "
        f"the verdict says if one pays. It and deflated Sharpe allow for {plural(trials, 'trial')}."
    )
    kind = "synthetic" if any(day.synthetic for day in swept.market) else "replayed"
    first, last = swept.market[0].date, swept.market[-1].date
    return StudyResult(
        study="sweep",
        subject=book,
        data=f"{plural(len(swept.market), f'{kind} day')}, {first} to {last}",
        conclusion=(
            f"The best of {len(labels):,} variants is {labels[best]}, at {means[best]:+.1f} bps a "
            f"day net. {_judge_profit(means[best], p_value)} {_verdict(swept, labels[best])} "
            f"{_judge_choice(pbo)}"
        ),
        trials=swept.trials,
        tables=[Sheet("Variants, worst to best", COLUMNS, [rows[n] for n in order], note), search],
        charts=[_net_chart(labels, means), *([] if ranks is None else [_ranks_chart(ranks)])],
    )


def _ranks(net_bps: Floats) -> Floats | None:
    # Variants that traded alike are one choice, and would tie at the median.
    distinct = np.unique(net_bps, axis=1)
    if len(distinct) < FEWEST_DAYS or distinct.shape[1] < 2:
        return None
    return winners_ranks(distinct)


def _judge_profit(best_bps: float, p_value: float | None) -> str:
    if best_bps <= 0:
        return "No variant made money."
    if p_value is None:
        return "The days are too few to tell that from luck."
    if p_value > 1 - CONFIDENCE:
        return f"A search of worthless variants often finds as much (p = {p_value:.2f})."
    return "At one look, that is more than luck would find in this grid."


def _verdict(swept: Swept, best: str) -> str:
    text = f"Its verdict is {swept.answers[best]}"
    if (series := swept.variants[best]).is_long_overnight:
        text += f", and it made Rs {series['excess'].sum() / RUPEE:+z,.0f} over its benchmark"
    return " ".join([f"{text}.", *swept.doubts[best]])


def _judge_choice(pbo: float | None) -> str:
    if pbo is None:
        return f"Measuring overfitting takes {FEWEST_DAYS} days and two variants that trade apart."
    return (
        f"The probability of backtest overfitting is {pbo:.0%}: that often, the winner on half of "
        "the days is no better than the median on the other half. Noise gives about 50%."
    )


def _net_chart(labels: list[str], means: list[float]) -> Chart:
    return Chart(
        title="Net by variant",
        kind="bar",
        x_label="variant",
        y_label="net, bps a day",
        x=[*labels],
        series=[Series("net", [*means])],
        how_to_read="Trust a run of good neighbours more than one tall bar.",
    )


def _ranks_chart(ranks: Floats) -> Chart:
    # Bins close on the right, so that the lower half of them adds up to the probability.
    counts = np.bincount(np.ceil(ranks * RANK_BINS).astype(int) - 1, minlength=RANK_BINS)
    step = 100 // RANK_BINS
    return Chart(
        title="Where one half's winner ranks on the other half",
        kind="bar",
        x_label="percentile among the variants",
        y_label="% of splits",
        x=[f"{low}-{low + step}" for low in range(0, 100, step)],
        series=[Series("splits", [*(100 * counts / len(ranks)).tolist()])],
        how_to_read="A real winner stays on the right. The bars up to 50 are overfitting.",
    )
