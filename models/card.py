"""What is recorded of a trained model, whatever its kind."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import msgspec
from msgspec import Struct

from ..core.errors import InputError

FORMAT_VERSION = 1
HASH_DIGITS = 16


class Gate(Struct, frozen=True):
    """The verdict on held-out days. Whatever could not be judged has not passed."""

    passed: bool
    reason: str
    figures: dict[str, float | None] = {}
    incumbent: str | None = None
    """The hash of the champion that it was compared with."""


class Card(Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    name: str
    kind: str
    """What it forecasts, such as "state". Each kind has its own champion."""
    learner: str
    cutoff: date
    """The day on which the last label became known that fitted, calibrated or gated it."""
    fingerprint: str
    """A hash of the data that it was made from."""
    parent: str | None = None
    trial: int = 0
    """Its number in the ledger of trials, or 0 if its training traded nothing."""
    gate: Gate
    spec: dict[str, Any]
    """All that inference needs besides the files."""
    training: dict[str, Any] = {}
    """How it was made, for people to read."""
    made: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    files: dict[str, str] = {}
    """Each file's SHA-256. The registry fills in this and `hash`."""
    hash: str = ""

    def refuse_seen(self, day: date) -> None:
        """Every forecast calls this first: a model's record on days it has seen means nothing."""
        if day <= self.cutoff:
            raise InputError(
                f"model '{self.name}' was made from days up to {self.cutoff}, and forecasts only "
                "later ones. Pass --from with a later day, or train with an earlier --until."
            )


@dataclass(frozen=True)
class StoredModel:
    """A card and the contents of its files, checked against each other."""

    card: Card
    files: Mapping[str, bytes]

    @classmethod
    def unjudged(cls, spec: Struct, files: Mapping[str, bytes], **fields: Any) -> StoredModel:
        """Hold a model that was just fitted. `fields` are the rest of its card."""
        gate = Gate(False, "it was not judged")
        card = Card(name="unjudged", gate=gate, spec=msgspec.to_builtins(spec), **fields)
        return cls(sealed(card, files), files)

    def with_cutoff(self, cutoff: date) -> StoredModel:
        card = msgspec.structs.replace(self.card, cutoff=cutoff)
        return StoredModel(sealed(card, self.files), self.files)

    def spec[Spec](self, form: type[Spec]) -> Spec:
        try:
            return msgspec.convert(self.card.spec, form)
        except msgspec.ValidationError as error:
            raise InputError(
                f"model '{self.card.name}' is not one that this costwall can run ({error}). "
                "Upgrade costwall, or train the model again."
            ) from None


def sealed(card: Card, files: Mapping[str, bytes]) -> Card:
    """Hash all that decides a model's forecasts. Its name and its history do not."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    spec = msgspec.json.decode(msgspec.json.encode(card.spec))  # as it will be read back
    identity = [card.kind, card.learner, card.cutoff.isoformat(), spec, digests]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return msgspec.structs.replace(card, spec=spec, files=digests, hash=digest[:HASH_DIGITS])
