"""Small paths models, trained in this process on synthetic markets."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec.structs import replace

from costwall.models.card import Gate
from costwall.models.registry import Registry
from costwall.research.paths import training
from costwall.research.paths.origins import collect

from .state_models import OneProcess, market

QUICK = training.PathsRecipe(seeds=1, epochs=1, origins=600)


def minute_market(**settings):
    return market(**{"days": 14, "names": 40, "bar_seconds": 60, "reversal": 0.0} | settings)


def few_origins():
    sizes = {"FITTING_ORIGINS": 600, "VALIDATION_ORIGINS": 400, "TRAINING_ORIGINS": 2000}
    return patch.multiple(training, **sizes)


@cache
def contest():
    with few_origins(), TemporaryDirectory() as home:
        return training.hold_contest(collect(minute_market()), QUICK, OneProcess(Path(home)))


def add_model(home, name="fan", passed=True, learner="transformer"):
    stored, gate = contest().stored(learner), Gate(passed, "it was told to")
    return Registry(home).add(replace(stored.card, name=name, gate=gate), stored.files)
