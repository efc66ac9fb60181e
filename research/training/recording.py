"""Put a trained model on record: in the ledger of trials, and in the registry."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64

from ...evaluation.ledger import record_trials
from ...evaluation.trials import Trial
from ...models.card import Card
from ...models.registry import Registry


def fingerprint(arrays: Iterable[ArrayLike]) -> str:
    digest = xxh3_64()
    for array in map(np.ascontiguousarray, arrays):
        digest.update(repr((array.dtype.str, array.shape)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def register(home: Path, card: Card, files: Mapping[str, bytes], trial: Trial | None) -> Card:
    """Store the model whatever its gate said, and count it if it traded. Nothing is promoted."""
    if trial:
        status = "passed" if card.gate.passed else "rejected"
        (number,) = record_trials(home, [replace(trial, status=status)])
        card = msgspec.structs.replace(card, trial=number)
    return Registry(home).add(card, files)
