"""Train one state model beside its baselines, put it through the gate, and register it."""

from typing import NamedTuple

import msgspec
import safetensors.numpy

from ...core.errors import InputError
from ...evaluation.ledger import record_trials
from ...models.card import Card, Gate, StoredModel, sealed
from ...models.registry import Registry
from ...models.state.model import SCALING_FILE, StateModel, member_file
from ...models.state.spec import KIND, StateSpec
from ..results import Table
from ..training.recording import register
from ..training.seeds import Pool
from ..training.splits import Split, split_days
from .ensembles import Ensemble, Plan, fit_ensembles
from .examples import Examples
from .grading import Graded, Incumbent, gate, grade
from .learners import BASELINES, Recipe
from .tables import COLUMNS, HeldOut, comparison, figures, headline

VALIDATION_SHARE = TEST_SHARE = 0.2
FEWEST_DAYS_A_PART = 2


class Trained(NamedTuple):
    card: Card
    headline: str
    tables: list[Table]


def split_examples(examples: Examples) -> Split:
    return split_days(len(examples.days), VALIDATION_SHARE, TEST_SHARE, least=FEWEST_DAYS_A_PART)


def train_state(name: str, examples: Examples, recipe: Recipe, seeds: int, pool: Pool) -> Trained:
    split, book = split_examples(examples), examples.book
    champion = Registry(pool.home).champion(KIND)
    rivals = [rival for rival in BASELINES if rival.learner != recipe.learner]
    plans = [Plan(each, split, range(seeds)) for each in (recipe, *rivals)]
    ensembles = fit_ensembles(plans, examples.days, examples.layout, book, pool)

    held_out = HeldOut.of(examples, split.test)
    contenders = [held_out.model([ensemble]) for ensemble in ensembles]
    ours, members = contenders[0], ensembles[0].members
    verdict = gate(ours.together, _as_incumbent(champion, held_out) if champion else None)
    by_seed = [
        [seed, member.rounds, *figures(graded)]
        for seed, (member, graded) in enumerate(zip(members, ours.seeds, strict=True))
    ]
    tables = [
        comparison(
            f"Held out: {examples.span(split.test)}",
            [*contenders, held_out.blend(ensembles[:1])],
            held_out.baseline(),
        ),
        Table(f"Each seed of {ours.label}", ["seed", "rounds", *COLUMNS], by_seed),
    ]

    stored, *others = (_as_stored(name, each, examples, verdict) for each in ensembles)
    # The baselines were looked at on the same days, so each is a trial too.
    record_trials(
        pool.home,
        [
            each.together.trial(sealed(other.card, other.files).hash, "train", each.label)
            for other, each in zip(others, contenders[1:], strict=True)
        ],
    )
    notes = {
        "objective": recipe.objective if recipe.learner == "transformer" else "regression",
        "data": examples.description,
        "days": {part: examples.span(days) for part, days in split._asdict().items()},
        "book": book.model_dump(mode="json", exclude_defaults=True),
        "results": tables,
    }
    card = msgspec.structs.replace(
        stored.card,
        fingerprint=examples.fingerprint,
        parent=champion.card.name if champion else None,
        training=msgspec.to_builtins(notes),
    )
    trial = ours.together.trial(sealed(card, stored.files).hash, "train", name)
    card = register(pool.home, card, stored.files, trial)
    return Trained(card, f"On held-out days its picks {headline(ours.together)}.", tables)


def _as_stored(name: str, ensemble: Ensemble, examples: Examples, verdict: Gate) -> StoredModel:
    recipe, calibration = ensemble.plan.recipe, ensemble.calibration()
    last_fitted = ensemble.validation[-1].date
    spec = StateSpec(
        examples.layout, recipe.size, examples.book.decide_at, calibration, last_fitted
    )
    files = {SCALING_FILE: safetensors.numpy.save(ensemble.scaling._asdict())}
    for number, member in enumerate(ensemble.members):
        files[member_file(recipe.learner, number)] = member.weights
    card = Card(
        name=name,
        kind=KIND,
        learner=recipe.learner,
        cutoff=examples.days[-1].date,
        fingerprint="",
        gate=verdict,
        spec=msgspec.to_builtins(spec),
    )
    return StoredModel(card, files)


def _as_incumbent(stored: StoredModel, held_out: HeldOut) -> Incumbent:
    name, digest = stored.card.name, stored.card.hash
    try:
        model = StateModel(stored)
        days = [day for day in held_out.days if day.date > model.spec.fitted_until]
        pasts = held_out.pasts[len(held_out.days) - len(days) :]
        signals = [model.signal(model.inputs(past)) for past in pasts]
    except InputError as error:
        return Incumbent(name, digest, Graded([]), str(error).partition(". ")[0])
    scores = [model.spec.calibration.expected_bps(signal) for signal in signals]
    return Incumbent(name, digest, grade(scores, days, held_out.book))
