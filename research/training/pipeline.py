"""Train, gate and register: the steps that every family of models goes through."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64

from ...core.errors import InputError
from ...evaluation.ledger import read_trials, record_trials
from ...evaluation.trials import Trial
from ...models.card import Card, Gate, StoredModel
from ...models.registry import Registry
from ..results import Sheet

type Measured = tuple[Gate, list[Sheet]]


@dataclass(frozen=True)
class Challenger:
    """What a family's fit returns."""

    model: StoredModel
    """Its cutoff is the data's last day, since the gate reads every day."""
    headline: str
    notes: Mapping[str, object]
    """How it was made, for its card."""
    measure: Callable[[StoredModel | None, int], Measured]
    """Judges it on the held-out days, given the champion and the number of trials."""
    trials: Sequence[Trial] = ()
    """Whatever traded on the held-out days: any baselines, and last the model itself."""


class Incumbent[Result](NamedTuple):
    """The champion's result on the challenger's held-out days, or the reason that it has none."""

    name: str
    result: Result | str

    @classmethod
    def of(cls, champion: StoredModel, run: Callable[[StoredModel], Result]) -> Incumbent[Result]:
        try:
            return cls(champion.card.name, run(champion))
        except InputError as error:
            return cls(champion.card.name, str(error).partition(". ")[0])


class Trained(NamedTuple):
    card: Card
    headline: str
    tables: list[Sheet]


def train(name: str, kind: str, fit: Callable[[], Challenger], home: Path) -> Trained:
    """Store the model whatever its gate says, and count its trials. Nothing is promoted."""
    registry = Registry(home)
    registry.check_free(name)
    champion = registry.champion(kind)
    challenger = fit()

    ledger = read_trials(home)
    for trial in challenger.trials:
        ledger.add(trial)
    gate, tables = challenger.measure(champion, ledger.count)

    number = 0
    if challenger.trials:
        *baselines, own = challenger.trials
        own = replace(own, status="passed" if gate.passed else "rejected")
        *_, number = record_trials(home, [*baselines, own])
    card = msgspec.structs.replace(
        challenger.model.card,
        name=name,
        parent=champion.card.name if champion else None,
        trial=number,
        gate=msgspec.structs.replace(gate, incumbent=champion.card.hash if champion else None),
        training=msgspec.to_builtins({**challenger.notes, "results": tables}),
    )
    return Trained(registry.add(card, challenger.model.files), challenger.headline, tables)


def fingerprint(arrays: Iterable[ArrayLike]) -> str:
    digest = xxh3_64()
    for array in map(np.ascontiguousarray, arrays):
        digest.update(repr((array.dtype.str, array.shape)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
