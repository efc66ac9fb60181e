"""Does `train daily` find a planted signal, and does it claim skill where there is none?

Each seed is a new synthetic market of ten stocks. The runs without a signal train one seed on a
fraction of the windows, so that many fit in the time.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import print_table

from costwall.core.rules.market import Rules
from costwall.models.daily.spec import DailyRecipe, panel_recipe
from costwall.research.daily.ensembles import fit_ensembles, main_plan
from costwall.research.daily.history import DailyHistory, find_inputs
from costwall.research.daily.training import train_daily
from costwall.research.training.seeds import Pool
from support.synthetic_daily import synthetic_daily

DAYS, PANEL_DAYS = 4400, 2000


class OneProcess(Pool):
    """Stands in for the pool, whose start would take longer than these fits."""

    def run(self, fit, tasks):
        return [fit(task) for task in tasks]


def market(days, **settings):
    bars = synthetic_daily(days, rules := Rules(), **settings)
    return DailyHistory.of(bars, rules, find_inputs(bars, None))


def claims_skill(days, recipe, seed):
    history = market(days, seed=seed)
    (ensemble,) = fit_ensembles(history, [main_plan(history, recipe)], OneProcess(Path()))
    return any(horizon.is_skill for horizon in ensemble.spec.skill)


def planted(edge_bps, seed):
    """Return whether the model showed skill, and whether it passed the gate."""
    with TemporaryDirectory() as home:
        history, recipe = market(DAYS, edge_bps=edge_bps, seed=seed), DailyRecipe(seeds=1, epochs=4)
        gate = train_daily("planted", history, recipe, OneProcess(Path(home))).card.gate
    return gate.figures["horizons_with_skill"] > 0, gate.passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--null-runs", type=int, default=10)
    parser.add_argument("--planted-runs", type=int, default=2)
    runs, rows = parser.parse_args(), []
    for days, recipe in (
        (DAYS, DailyRecipe(seeds=1, epochs=2, stride=4)),
        (PANEL_DAYS, panel_recipe(seeds=1, epochs=1)),
    ):
        claims = sum(claims_skill(days, recipe, seed) for seed in range(runs.null_runs))
        rows.append([recipe.kind, 0, runs.null_runs, claims, ""])
    for edge_bps in (30, 60):
        results = [planted(edge_bps, seed) for seed in range(runs.planted_runs)]
        rows.append(["daily", edge_bps, len(results), *map(sum, zip(*results, strict=True))])
    print_table(["Model", "Planted bps", "Runs", "Claimed skill", "Passed the gate"], rows)


if __name__ == "__main__":
    main()
