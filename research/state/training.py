"""The state model's part in training: its fit beside the baselines, and its gate's measure."""

from collections.abc import Mapping
from functools import partial

import safetensors.numpy

from ...core.errors import InputError
from ...core.trading.settings import BookSettings
from ...core.validation import nearest
from ...models.card import StoredModel
from ...models.state.model import SCALING_FILE, StateModel
from ...models.state.spec import KIND, StateSpec
from ...models.weights import member_file
from ...strategies.loading import MODEL_STRATEGIES
from ..results import Sheet
from ..training.pipeline import Challenger, Incumbent, Measured, Trained, train
from ..training.seeds import Pool
from ..training.splits import Split, split_days
from .ensembles import Plan, StateEnsemble, fit_ensembles
from .examples import Examples
from .grading import GradedPicks, gate, grade
from .learners import BASELINES, Recipe
from .tables import COLUMNS, HeldOut, comparison, figures, headline

VALIDATION_SHARE = TEST_SHARE = 0.2
FEWEST_DAYS_A_PART = 2


def choose_book(books: Mapping[str, BookSettings], named: str | None, model: str | None) -> str:
    """Return the book named, else one that names the model, else one with a model, else any."""
    if named and named not in books:
        raise InputError(f"There is no book named '{named}'. {nearest(named, list(books))}")
    modelled = [name for name in books if books[name].strategy in MODEL_STRATEGIES]
    naming = [name for name in modelled if books[name].model == model]
    return named or (*naming, *modelled, *books)[0]


def split_examples(examples: Examples) -> Split:
    return split_days(len(examples.days), VALIDATION_SHARE, TEST_SHARE, least=FEWEST_DAYS_A_PART)


def train_state(name: str, examples: Examples, recipe: Recipe, seeds: int, pool: Pool) -> Trained:
    return train(name, KIND, partial(_fit, name, examples, recipe, seeds, pool), pool.home)


def _fit(name: str, examples: Examples, recipe: Recipe, seeds: int, pool: Pool) -> Challenger:
    split, book = split_examples(examples), examples.book
    rivals = [rival for rival in BASELINES if rival.learner != recipe.learner]
    plans = [Plan(each, split, range(seeds)) for each in (recipe, *rivals)]
    ensembles = fit_ensembles(plans, examples.days, examples.layout, book, pool)
    held_out = HeldOut.of(examples, split.test)
    ours, *baselines = (held_out.model([ensemble]) for ensemble in ensembles)

    def measure(champion: StoredModel | None, trials: int) -> Measured:
        incumbent = Incumbent.of(champion, partial(_grade, held_out)) if champion else None
        contenders = [ours, *baselines, held_out.blend(ensembles[:1])]
        by_seed = [
            [seed, member.rounds, *figures(ours.seeds[seed])]
            for seed, member in enumerate(ensembles[0].members)
        ]
        return gate(ours.together, incumbent), [
            comparison(f"Held out: {examples.span(split.test)}", contenders, held_out.baseline()),
            Sheet(f"Each seed of {ours.label}", ["seed", "rounds", *COLUMNS], by_seed),
        ]

    model, *others = (_stored(ensemble, examples) for ensemble in ensembles)
    # The baselines were graded on the same days, so each is a trial too.
    trials = [
        each.together.trial(stored.card.hash, "train", each.label)
        for stored, each in zip(others, baselines, strict=True)
    ]
    trials.append(ours.together.trial(model.card.hash, "train", name))
    notes = {
        "objective": recipe.objective if recipe.learner == "transformer" else "regression",
        "data": examples.description,
        "days": split.described(examples.span),
        "book": book.model_dump(mode="json", exclude_defaults=True),
    }
    summary = f"On held-out days its picks {headline(ours.together)}."
    return Challenger(model, summary, notes, measure, trials)


def _stored(ensemble: StateEnsemble, examples: Examples) -> StoredModel:
    learner, size = ensemble.plan.recipe.learner, ensemble.plan.recipe.size
    calibration, last_fitted = ensemble.calibration(), ensemble.validation[-1].date
    spec = StateSpec(examples.layout, size, examples.book.decide_at, calibration, last_fitted)
    files = {SCALING_FILE: safetensors.numpy.save(ensemble.scaling._asdict())}
    files |= {member_file(n, learner): each.weights for n, each in enumerate(ensemble.members)}
    cutoff = examples.days[-1].date
    return StoredModel.unjudged(
        spec, files, kind=KIND, learner=learner, cutoff=cutoff, fingerprint=examples.fingerprint
    )


def _grade(held_out: HeldOut, champion: StoredModel) -> GradedPicks:
    """Grade the champion on the held-out days after those that it was fitted on."""
    model = StateModel(champion)
    days = [day for day in held_out.days if day.date > model.spec.fitted_until]
    pasts = held_out.pasts[len(held_out.days) - len(days) :]
    signals = (model.signal(model.inputs(past)) for past in pasts)
    return grade(list(map(model.spec.calibration.expected_bps, signals)), days, held_out.book)
