"""Does any objective pay, and why? A walk forward by month, then one split taken apart."""

from dataclasses import replace
from itertools import groupby, islice

import numpy as np
from xxhash import xxh3_64_hexdigest

from ...core.errors import InputError
from ...core.market.bars import BPS
from ...evaluation.ledger import record_trials
from ...evaluation.means import mean_of
from ...models.state.objectives import OBJECTIVES
from ..results import Cell, Chart, Series, Sheet, StudyResult, number
from ..training.seeds import Pool
from ..training.splits import Split, split_before
from .diagnostics import attention, probes
from .ensembles import Plan, StateEnsemble, fit_ensembles
from .examples import Examples
from .learners import BASELINES, Recipe
from .tables import COLUMNS, Contender, HeldOut, comparison, figures, headline
from .training import VALIDATION_SHARE, split_examples

FEWEST_DAYS_BEFORE_A_FOLD = 35
CURVE_PARTS = 3
REGIMES = ("calm", "middling", "dispersed")
CURVES = {
    "more days": "Ever more of the latest days. A net that still rises wants more history.",
    "different days": "Equal runs that share no day. A gap shows that it matters which days.",
}
NET = "net of the wall, bps"

type Section = tuple[Sheet, Chart]


def study_state(
    examples: Examples, subject: str, recipe: Recipe, seeds: int, pool: Pool
) -> StudyResult:
    """Walk every objective forward. `recipe`'s own objective gets the other experiments."""
    folds, split = _monthly_folds(examples), split_examples(examples)
    recipes = [*(replace(recipe, objective=name) for name in OBJECTIVES), *BASELINES]
    full, (more, different) = Plan(recipe, split, range(seeds)), _curve_days(split.train)
    plans = [
        [replace(full, split=split._replace(train=days)) for days in (*more, *different)],
        [full, *(replace(full, without=group) for group in examples.layout.groups)],
        *([Plan(each, fold, range(seeds)) for fold in folds] for each in recipes),
    ]
    every_plan = [plan for some in plans for plan in some]
    fitted = iter(fit_ensembles(every_plan, examples.days, examples.layout, examples.book, pool))
    curve, ablated, *walked = ([*islice(fitted, len(some))] for some in plans)

    forward_days = range(folds[0].test.start, len(examples.days))
    forward, last = HeldOut.of(examples, forward_days), HeldOut.of(examples, split.test)
    models, baseline = [forward.model(ensembles) for ensembles in walked], forward.baseline()
    blend, chosen = forward.blend(walked[recipes.index(recipe)]), models[recipes.index(recipe)]
    curve_results, ablations = ([last.model([each]) for each in some] for some in (curve, ablated))

    title = f"Walk forward by month: {examples.span(forward_days)}"
    findings = [
        (comparison(title, [*models, blend], baseline), _ic_against_move(models)),
        _by_month([*models, baseline], folds, examples),
        _by_regime([*models, baseline], forward),
        _learning_curve("more days", curve[: len(more)], curve_results[: len(more)], examples),
        _learning_curve("different days", curve[len(more) :], curve_results[len(more) :], examples),
        _ablations(list(examples.layout.groups), ablations),
        attention(ablated[0], examples),
        probes(ablated[0], examples),
    ]
    tried = [
        *zip(plans[2:], models, strict=True),
        ("blend", blend),
        *zip((*plans[0], *plans[1]), (*curve_results, *ablations), strict=True),
    ]
    # These reprs change between releases. The ledger then knows a rerun by its results.
    terms = examples.fingerprint, examples.book, recipe, seeds
    versions = [xxh3_64_hexdigest(repr((terms, plan)).encode()) for plan, _ in tried]
    trials = [
        each.together.trial(version, "study", each.label)
        for version, (_, each) in zip(versions, tried, strict=True)
    ]
    return StudyResult(
        study="state",
        subject=subject,
        data=examples.description,
        conclusion=_conclusion(chosen, [*models, blend, baseline]),
        trials=len(set(record_trials(pool.home, trials)) - {0}),
        tables=[table for table, _ in findings],
        charts=[chart for _, chart in findings],
    )


def _monthly_folds(examples: Examples) -> list[Split]:
    dates = [day.date for day in examples.days]
    months = [[*days] for _, days in groupby(range(len(dates)), lambda d: dates[d].replace(day=1))]
    folds = [
        split_before(range(month[0], month[-1] + 1), round(month[0] * VALIDATION_SHARE))
        for month in months
        if month[0] >= FEWEST_DAYS_BEFORE_A_FOLD
    ]
    if not folds:
        raise InputError(
            f"A walk forward needs a month that starts after {FEWEST_DAYS_BEFORE_A_FOLD} usable "
            f"days, and there are {examples.span(range(len(dates)))}. Give more history."
        )
    return folds


def _curve_days(train: range) -> tuple[list[range], list[range]]:
    """Return ever longer runs of the latest days, and equal runs that share no day."""
    size = len(train) // CURVE_PARTS
    more = [train[-size * parts :] for parts in range(1, CURVE_PARTS)]
    different = [train[-size * parts :][:size] for parts in range(CURVE_PARTS, 0, -1)]
    return [*more, train], different


def _ic_against_move(models: list[Contender]) -> Chart:
    points = [(each, seed) for each in models for seed in each.seeds if np.isfinite(seed.ic)]

    def moves(model: Contender) -> list[float | None]:
        return [number(seed.mean_move_bps) if each is model else None for each, seed in points]

    walls = Series("their wall", [number(seed.mean_wall_bps) for _, seed in points])
    return Chart(
        "IC against the move of the picks",
        "scatter",
        "IC over every name",
        "mean move of the picks, bps",
        [seed.ic for _, seed in points],
        [*(Series(model.label, moves(model)) for model in models), walls],
        "One point a seed, walked forward. Height above the wall earns; moving right does not.",
    )


def _by_group(
    title: str, heading: str, groups: dict[str, list[int]], contenders: list[Contender], note: str
) -> Section:
    nets = {
        each.label: [each.together.on(days).net_bps for days in groups.values()]
        for each in contenders
    }
    rows: list[list[Cell]] = [
        [group, len(days), *(_with_error(net[row].value, net[row].error) for net in nets.values())]
        for row, (group, days) in enumerate(groups.items())
    ]
    series = [Series.of_means(label, net) for label, net in nets.items()]
    return (
        Sheet(title, [heading, "days", *nets], rows, "Net in bps, with its standard error by day."),
        Chart(title, "bar", heading, NET, [*groups], series, note),
    )


def _by_month(contenders: list[Contender], folds: list[Split], examples: Examples) -> Section:
    first = folds[0].test.start
    months = {
        f"{examples.days[fold.test.start].date:%Y-%m}": [day - first for day in fold.test]
        for fold in folds
    }
    note = "Each month is traded by models trained from scratch on all the days before it."
    return _by_group("Net by month", "month", months, contenders, note)


def _by_regime(contenders: list[Contender], forward: HeldOut) -> Section:
    dispersions = [np.std(past.last_close / past.first_open) * BPS for past in forward.pasts]
    thirds = np.array_split(np.argsort(dispersions), len(REGIMES))
    regimes = {
        f"{regime}, to {dispersions[days[-1]]:.0f} bps": days.tolist()
        for regime, days in zip(REGIMES, thirds, strict=True)
        if len(days)
    }
    note = (
        "Days in thirds, by how widely the opening moves were spread. The cuts were found with "
        "hindsight, and among this many cells one can clear zero by luck."
    )
    table, chart = _by_group("Net by dispersion regime", "regime", regimes, contenders, note)
    chart.kind = "heat"
    return table, chart


def _learning_curve(
    kind: str, ensembles: list[StateEnsemble], results: list[Contender], examples: Examples
) -> Section:
    title = f"Learning curve by {kind}"
    spans = [examples.span(each.plan.split.train) for each in ensembles]
    rows = [[span, *figures(each.together)] for span, each in zip(spans, results, strict=True)]
    note = f"{results[0].label}, judged on {examples.span(ensembles[0].plan.split.test)}."
    series = [Series.of_means(results[0].label, [each.together.net_bps for each in results])]
    return (
        Sheet(title, ["trained on", *COLUMNS], rows, note),
        Chart(title, "bar", "training days", NET, [*spans], series, CURVES[kind]),
    )


def _ablations(groups: list[str], results: list[Contender]) -> Section:
    full, *without = results
    gains = [each.together.gain_over(full.together) for each in without]
    rows: list[list[Cell]] = []
    for group, each, gain in zip(groups, without, gains, strict=True):
        pairs = zip(each.seeds, full.seeds, strict=True)
        by_seed = mean_of([seed.gain_over(whole).value for seed, whole in pairs])
        changes = gain.value, gain.error, by_seed.error, each.together.ic - full.together.ic
        rows.append([group, *map(number, changes)])
    title = "Leaving out each group of inputs"
    columns = ["without", "change in net", "standard error by day", "by seed", "change in IC"]
    note = "Retrained with the group hidden. One that earns its place loses money when left out."
    series = [Series.of_means("change", gains)]
    return (
        Sheet(title, columns, rows, note),
        Chart(title, "bar", "left out", "change in net, bps", [*groups], series, note),
    )


def _with_error(mean: float, error: float) -> str | None:
    if not np.isfinite(mean):
        return None
    return f"{mean:+.1f} ± {error:.1f}" if np.isfinite(error) else f"{mean:+.1f}"


def _conclusion(chosen: Contender, contenders: list[Contender]) -> str:
    paying = [each.label for each in contenders if each.together.net_bps.low > 0]
    verdict = (
        f"Of {len(contenders)} forecasts, these have an interval above zero, before allowing for "
        f"their number: {', '.join(paying)}."
        if paying
        else f"None of the {len(contenders)} forecasts has an interval above zero."
    )
    return (
        f"Walked forward, the picks of {chosen.label} {headline(chosen.together)}, and netted "
        f"{chosen.together.net_bps.text()}. {verdict}"
    )
