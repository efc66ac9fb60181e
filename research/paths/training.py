"""Fit every learner and copula, choose on validation days, gate on held-out stocks, register."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from torch import nn

from ...core.errors import InputError
from ...models.card import Card, Gate, StoredModel
from ...models.paths.copulas import Copula
from ...models.paths.model import KIND, PathsModel, PathsSpec
from ...models.paths.networks import Ewma, Garch, PatchTransformer
from ...models.registry import Registry
from ...models.weights import restored, to_bytes
from ..results import Table
from ..training.fitting import start_seed
from ..training.recording import fingerprint, register
from ..training.seeds import Pool
from .fitting import FitTask, fit_baseline, fit_copulas, fit_transformer
from .judging import COVERAGES, Days, change, judge
from .origins import Origins, Sample
from .tables import coverage_table, learner_table

TRAINING_ORIGINS = 1_000_000
FITTING_ORIGINS = 10_000  # for the few numbers of a baseline or a copula
VALIDATION_ORIGINS = 5_000
SCORES_THAT_BOOKS_READ = "return", "drawdown"
GATE_STOCKS, GATE_DAYS = 5, 4
GATE_COVERAGE = 87, 94  # too wide a fan is the safer fault


class Recipe(NamedTuple):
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
    def tables(self) -> list[Table]:
        copulas = {name: each.copula for name, each in self.candidates.items()}
        return [
            coverage_table(self.held_out, copulas, self.scope),
            learner_table(self.held_out, self.learner),
        ]

    def stored(self, name: str, learner: str, verdict: Gate) -> StoredModel:
        sample, model = self.sample, self.candidates[learner].model
        spec = PathsSpec(model.copula, sample.dates[sample.split.validation[-1]])
        card = Card(
            name=name,
            kind=KIND,
            learner=learner,
            cutoff=sample.dates[-1],
            fingerprint=fingerprint([sample.minutes.ends, sample.minutes.returns]),
            gate=verdict,
            spec=msgspec.to_builtins(spec),
        )
        return StoredModel(card, model.files())


def hold_contest(sample: Sample, recipe: Recipe, pool: Pool) -> Contest:
    start_seed(0)
    minutes, (train, validation, test) = sample.minutes, sample.split
    origins = sample.origins(test, recipe.origins)
    if len(np.unique(sample.days[origins.minutes])) < 2:
        raise InputError(f"Only one of {sample.span(test)} can be scored. Give more full sessions.")
    stopping = sample.origins(validation, VALIDATION_ORIGINS)

    lesson = sample.origins(train, FITTING_ORIGINS, whole_hours=False).lesson(minutes)
    members = {"ewma": [fit_baseline(Ewma(), *lesson)], "garch": [fit_baseline(Garch(), *lesson)]}
    if recipe.learner in (None, "transformer"):
        taught = sample.origins(train, TRAINING_ORIGINS, whole_hours=False)
        terms = recipe.epochs, to_bytes(members["garch"][0]), minutes, taught, stopping
        fits = pool.run(fit_transformer, [FitTask(seed, *terms) for seed in range(recipe.seeds)])
        members["transformer"] = [restored(PatchTransformer(), weights) for weights in fits]

    window, actual = sample.origins(train, FITTING_ORIGINS).lesson(minutes)
    later_window, later = stopping.lesson(minutes)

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
    covered: dict[str, float | None] = {span: float(ours[span].mean()) for span in COVERAGES}

    def verdict(passed: bool, reason: str) -> Gate:
        figures = {f"percent covered over {span}": value for span, value in covered.items()}
        return Gate(passed, reason, figures, champion.card.hash if champion else None)

    if stocks < GATE_STOCKS or days < GATE_DAYS:
        return verdict(
            False,
            f"it takes {GATE_STOCKS} held-out stocks on {GATE_DAYS} held-out days to judge it, and "
            f"there were {stocks} on {days}",
        )
    least, most = GATE_COVERAGE
    for span, percent in covered.items():
        if not (percent and least <= percent <= most):
            reason = f"its 90% interval over {span} covered {percent:.1f}%, outside {least}-{most}%"
            return verdict(False, reason)
    pairs = {name: (ours, theirs) for name, theirs in contest.held_out.items()}
    if champion:
        if (pair := _against_champion(contest, champion)) is None:
            return verdict(
                False, f"the champion, {champion.card.name}, was fitted to its test days"
            )
        pairs[f"the champion, {champion.card.name},"] = pair
    for rival, pair in pairs.items():
        if change(*pair, "return").low > 0:
            return verdict(False, f"{rival} forecast the hour's return clearly better")
    return verdict(True, f"its 90% intervals held on {stocks} held-out stocks over {days} days")


def _against_champion(contest: Contest, champion: StoredModel) -> tuple[Days, Days] | None:
    sample, fitted_until = contest.sample, champion.spec(PathsSpec).fitted_until
    days = sample.days[contest.origins.minutes]
    unseen = np.array([day > fitted_until for day in sample.dates])[days]
    if len(np.unique(days[unseen])) < GATE_DAYS:
        return None
    models = {"ours": contest.chosen.model, "theirs": PathsModel.load(champion)}
    judged = judge(models, sample, contest.origins.part(unseen))
    return judged["ours"], judged["theirs"]


def train_paths(name: str, sample: Sample, recipe: Recipe, pool: Pool) -> tuple[Card, Contest]:
    champion = Registry(pool.home).champion(KIND)
    contest = hold_contest(sample, recipe, pool)
    stored = contest.stored(name, contest.learner, gate(contest, champion))
    notes = {
        "data": sample.description,
        "days": {part: sample.span(days) for part, days in sample.split._asdict().items()},
        "held_out": np.compress(sample.held_out, sample.symbols).tolist(),
        "copula": contest.chosen.copula,
        "results": contest.tables,
    }
    card = msgspec.structs.replace(
        stored.card,
        parent=champion.card.name if champion else None,
        training=msgspec.to_builtins(notes),
    )
    return register(pool.home, card, stored.files, None), contest
