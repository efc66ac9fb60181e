"""The paths model's part in training: choose a learner and a copula, and measure its coverage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import nn

from ...core.errors import InputError
from ...models.card import Gate, StoredModel
from ...models.paths.copulas import Copula
from ...models.paths.model import KIND, PathsModel, PathsSpec
from ...models.paths.networks import Ewma, Garch, PatchTransformer
from ...models.weights import restored, to_bytes
from ..results import Sheet
from ..training.fitting import start_seed
from ..training.pipeline import Challenger, Trained, fingerprint, train
from ..training.seeds import Pool
from .fitting import PathsFitTask, fit_baseline, fit_copulas, fit_transformer
from .judging import COVERAGES, Days, change, judge
from .origins import Origins, Sample
from .tables import coverage_table, learner_table

TRAINING_ORIGINS = 1_000_000
FITTING_ORIGINS = 10_000  # enough for the few parameters of a baseline or a copula
VALIDATION_ORIGINS = 5_000
SCORES_THAT_BOOKS_READ = "return", "drawdown"
GATE_STOCKS, GATE_DAYS = 5, 4
GATE_COVERAGE = 87, 94  # too wide a fan is the safer fault


class PathsRecipe(NamedTuple):
    seeds: int
    epochs: int
    origins: int
    """The most held-out origins to score."""
    learner: str | None = None
    """None keeps GARCH, unless another is clearly better on the validation days."""


@dataclass(frozen=True)
class Candidate:
    """One learner, with the copula that was likeliest on the validation days."""

    model: PathsModel
    copulas: dict[str, Copula]
    copula: str


@dataclass(frozen=True)
class Contest:
    sample: Sample
    candidates: dict[str, Candidate]
    learner: str
    origins: Origins
    held_out: dict[str, Days]

    @property
    def chosen(self) -> Candidate:
        return self.candidates[self.learner]

    @property
    def scope(self) -> str:
        sample, names = self.sample, len(np.unique(self.origins.names))
        who = f"{names:,} held-out names" if sample.held_out.any() else "the names it was fitted to"
        return f"{len(self.origins.names):,} origins of {who}, on {sample.span(sample.split.test)}"

    @property
    def tables(self) -> list[Sheet]:
        copulas = {name: each.copula for name, each in self.candidates.items()}
        return [
            coverage_table(self.held_out, copulas, self.scope),
            learner_table(self.held_out, self.learner),
        ]

    def stored(self, learner: str) -> StoredModel:
        sample, model = self.sample, self.candidates[learner].model
        return StoredModel.unjudged(
            PathsSpec(model.copula, sample.dates[sample.split.validation[-1]]),
            model.files(),
            kind=KIND,
            learner=learner,
            cutoff=sample.dates[-1],
            fingerprint=fingerprint([sample.minutes.ends, sample.minutes.returns]),
        )


def hold_contest(sample: Sample, recipe: PathsRecipe, pool: Pool) -> Contest:
    start_seed(0)
    minutes, (training, validation, test) = sample.minutes, sample.split
    origins = sample.origins(test, recipe.origins)
    if len(np.unique(sample.days[origins.minutes])) < 2:
        raise InputError(f"Only one of {sample.span(test)} can be scored. Give more full sessions.")
    stopping = sample.origins(validation, VALIDATION_ORIGINS)

    data = sample.origins(training, FITTING_ORIGINS, whole_hours=False).examples(minutes)
    members = {"ewma": [fit_baseline(Ewma(), *data)], "garch": [fit_baseline(Garch(), *data)]}
    if recipe.learner in (None, "transformer"):
        many = sample.origins(training, TRAINING_ORIGINS, whole_hours=False)
        terms = recipe.epochs, to_bytes(members["garch"][0]), minutes, many, stopping
        fits = pool.run(
            fit_transformer, [PathsFitTask(seed, *terms) for seed in range(recipe.seeds)]
        )
        members["transformer"] = [restored(PatchTransformer(), weights) for weights in fits]

    window, actual = sample.origins(training, FITTING_ORIGINS).examples(minutes)
    later_window, later = stopping.examples(minutes)

    def candidate(networks: list[nn.Module]) -> Candidate:
        model = PathsModel(networks)
        copulas = fit_copulas(model.marginals(window).pit(actual), window.echo)
        marginals = model.marginals(later_window)
        seen = marginals.pit(later), later_window.echo
        best = max(copulas, key=lambda name: float(copulas[name].log_density(*seen).mean()))
        return Candidate(replace(model, copula=copulas[best]), copulas, best)

    candidates = {name: candidate(networks) for name, networks in members.items()}
    models = {name: each.model for name, each in candidates.items()}
    learner = recipe.learner or choose_learner(judge(models, sample, stopping))
    return Contest(sample, candidates, learner, origins, judge(models, sample, origins))


def choose_learner(validated: Mapping[str, Days]) -> str:
    """Keep GARCH unless a rival is clearly better at what a book reads, and covers no worse.

    A gain on single minutes is not enough: the transformer has it even where its fans are too
    narrow once the market has changed.
    """
    garch = validated["garch"]

    def miss(days: Days) -> float:
        return max(abs(float(days[span].mean()) - 90) for span in COVERAGES)

    def is_better(days: Days) -> bool:
        changes = [change(days, garch, score) for score in SCORES_THAT_BOOKS_READ]
        return all(each.high < 0 for each in changes) and miss(days) <= miss(garch)

    better = [name for name, days in validated.items() if is_better(days)]
    return min(better, key=lambda name: validated[name]["return"].mean(), default="garch")


def gate(contest: Contest, champion: StoredModel | None = None) -> Gate:
    ours = contest.held_out[contest.learner]
    stocks = contest.sample.held_out[np.unique(contest.origins.names)].sum()
    days = len(ours["return"])
    covered = {span: float(ours[span].mean()) for span in COVERAGES}

    def first_fault() -> str | None:
        if stocks < GATE_STOCKS or days < GATE_DAYS:
            needed = f"{GATE_STOCKS} held-out stocks on {GATE_DAYS} held-out days"
            return f"it takes {needed} to judge it, and there were {stocks} on {days}"
        low, high = GATE_COVERAGE
        for span, percent in covered.items():
            if not low <= percent <= high:
                return f"its 90% interval over {span} covered {percent:.1f}%, outside {low}-{high}%"
        pairs = {name: (ours, theirs) for name, theirs in contest.held_out.items()}
        if champion:
            if (pair := _against_champion(contest, champion)) is None:
                return f"the champion, {champion.card.name}, was fitted to its test days"
            pairs[f"the champion, {champion.card.name},"] = pair
        for rival, pair in pairs.items():
            if change(*pair, "return").low > 0:
                return f"{rival} forecast the hour's return clearly better"
        return None

    fault = first_fault()
    reason = fault or f"its 90% intervals held on {stocks} held-out stocks over {days} days"
    return Gate(not fault, reason, {f"percent covered over {k}": v for k, v in covered.items()})


def _against_champion(contest: Contest, champion: StoredModel) -> tuple[Days, Days] | None:
    sample, fitted_until = contest.sample, champion.spec(PathsSpec).fitted_until
    days = sample.days[contest.origins.minutes]
    unseen = np.array([day > fitted_until for day in sample.dates])[days]
    if len(np.unique(days[unseen])) < GATE_DAYS:
        return None
    models = {"ours": contest.chosen.model, "theirs": PathsModel.load(champion)}
    judged = judge(models, sample, contest.origins.part(unseen))
    return judged["ours"], judged["theirs"]


def train_paths(name: str, sample: Sample, recipe: PathsRecipe, pool: Pool) -> Trained:
    return train(name, KIND, partial(_fit, sample, recipe, pool), pool.home)


def _fit(sample: Sample, recipe: PathsRecipe, pool: Pool) -> Challenger:
    contest = hold_contest(sample, recipe, pool)
    notes = {
        "data": sample.description,
        "days": sample.split.described(sample.span),
        "held_out": np.compress(sample.held_out, sample.symbols).tolist(),
        "copula": contest.chosen.copula,
    }
    return Challenger(
        contest.stored(contest.learner),
        f"{contest.learner} marginals, {contest.chosen.copula} copula.",
        notes,
        measure=lambda champion, trials: (gate(contest, champion), contest.tables),
    )
