"""Put a trained model on record: in the ledger of trials, and in the registry."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64

from ...evaluation.ledger import Trial, record_trials
from ...models.card import Card, sealed
from ...models.registry import Registry


def fingerprint(arrays: Iterable[ArrayLike]) -> str:
    digest = xxh3_64()
    for array in map(np.ascontiguousarray, arrays):
        digest.update(repr((array.dtype.str, array.shape)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def register(
    home: Path,
    card: Card,
    files: Mapping[str, bytes],
    daily_sharpe: float | None = None,
    days: int | None = None,
) -> Card:
    """Count the model as a trial and store it, whatever its gate said. Nothing is promoted."""
    status = "passed" if card.gate.passed else "rejected"
    trial = Trial(sealed(card, files).hash, "train", card.name, daily_sharpe, days, status)
    (number,) = record_trials(home, [trial])
    return Registry(home).add(msgspec.structs.replace(card, trial=number), files)
