"""Trained models under `home`, and which of them is each kind's champion.

A model is a folder that never changes: a JSON card, and weights as safetensors or LightGBM's text.
Nothing in it is run or unpickled. docs/models.md describes the files.
"""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock
from msgspec import Struct

from ..core.atomic import replacing
from ..core.errors import InputError
from ..core.validation import nearest
from .card import FORMAT_VERSION, Card, StoredModel, sealed

FOLDER = "models"
CARD_FILE = "card.json"
CHAMPION = "champion"
MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
WEIGHTS_NAME = re.compile(r"[a-z0-9_-]{1,100}\.(safetensors|txt)")
MAX_ARCHIVE_BYTES = 1_000_000_000
Action = Literal["promote", "force", "rollback"]


class Move(Struct, frozen=True):
    """A change of champion. `name` is the champion after it."""

    time: datetime
    kind: str
    name: str
    action: Action


class _Versioned(Struct):
    format: int


class _Moves(_Versioned):
    moves: list[Move]


class Registry:
    def __init__(self, home: Path) -> None:
        self.folder = home / FOLDER
        self._moves_path = self.folder / "_champions.json"

    def names(self) -> list[str]:
        folders = (path for path in self.folder.glob("*") if path.is_dir())
        return sorted(path.name for path in folders if MODEL_NAME.fullmatch(path.name))

    def check_free(self, name: str) -> None:
        """Refuse a name that `add` would refuse. Call it before training."""
        if not MODEL_NAME.fullmatch(name) or name.lower() == CHAMPION:
            raise InputError(
                f"{name!r} cannot name a model. Use up to 100 letters, digits, '-', '_' and '.', "
                f"starting with a letter or digit, and not '{CHAMPION}'."
            )
        if name.lower() in map(str.lower, self.names()):
            raise InputError(
                f"There is already a model named '{name}', and a model is never replaced. "
                "Choose another --name."
            )

    def add(self, card: Card, files: Mapping[str, bytes]) -> Card:
        """Store a model, whole or not at all, and return its card with the hashes filled in."""
        assert all(map(WEIGHTS_NAME.fullmatch, files)), f"not names of weights: {list(files)}"
        card = sealed(card, files)
        with self._lock(), tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
            self.check_free(card.name)
            draft = Path(scratch, card.name)
            for name, content in {**files, CARD_FILE: _as_json(card)}.items():
                with replacing(draft / name) as path:
                    path.write_bytes(content)
            draft.rename(self.folder / card.name)
        return card

    def load(self, name: str) -> StoredModel:
        if name not in (names := self.names()):
            advice = nearest(name, names) if names else "Make one with `costwall train`."
            if name == CHAMPION:
                advice = "Each kind has its own, which `costwall models list` names."
            raise InputError(f"There is no model named '{name}' in {self.folder}. {advice}")
        folder = self.folder / name
        model = _checked(lambda file: (folder / file).read_bytes(), folder)
        return StoredModel(msgspec.structs.replace(model.card, name=name), model.files)

    def resolve(self, reference: str, kind: str) -> StoredModel:
        """Load what a book names: "NAME", "NAME@HASH" or "champion"."""
        name, _, pinned = reference.partition("@")
        model = self.champion(kind) if name == CHAMPION else self.load(name)
        if model is None:
            raise InputError(
                f"No {kind} model has been promoted, so there is no champion. Name a model, or "
                "run `costwall models promote NAME`."
            )
        if model.card.kind != kind:
            raise InputError(
                f"'{name}' is a {model.card.kind} model. Name one made by `costwall train {kind}`."
            )
        if pinned and pinned != model.card.hash:
            raise InputError(
                f"'{name}' has the hash {model.card.hash}, not {pinned}. Import the model that "
                "was meant, or name this one without a hash."
            )
        return model

    def moves(self) -> list[Move]:
        if not self._moves_path.exists():
            return []
        return _decode(self._moves_path.read_bytes(), _Moves, self._moves_path).moves

    def champions(self) -> dict[str, str]:
        """Return the name of each kind's champion."""
        return {move.kind: move.name for move in self.moves()}

    def champion(self, kind: str) -> StoredModel | None:
        name = self.champions().get(kind)
        return self.load(name) if name else None

    def promote(self, name: str, force: bool = False) -> Move:
        """Make a model its kind's champion, if its gate passed against the present one."""
        card = self.load(name).card
        with self._lock():
            if self.champions().get(card.kind) == name:
                raise InputError(f"'{name}' is already the {card.kind} champion.")
            if not force:
                self._refuse_ungated(card)
            return self._record(card.kind, name, "force" if force else "promote")

    def roll_back(self, kind: str) -> Move:
        """Undo the last promotion that still stands."""
        with self._lock():
            standing: list[str] = []
            for move in self.moves():
                if move.kind == kind:
                    undone = move.action == "rollback"
                    standing = standing[:-1] if undone else [*standing, move.name]
            if len(standing) < 2:
                raise InputError(
                    f"There is no earlier {kind} champion to go back to. Promote another model."
                )
            return self._record(kind, self.load(standing[-2]).card.name, "rollback")

    def export(self, name: str, path: Path) -> None:
        model = self.load(name)
        with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, content in {CARD_FILE: _as_json(model.card), **model.files}.items():
                archive.writestr(file, content)

    def import_(self, path: Path, name: str | None = None) -> Card:
        """Add an exported model. Only the files that its card lists are read, and into memory."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
                    raise InputError(
                        f"{path} holds over {MAX_ARCHIVE_BYTES:,} bytes, which no model does. "
                        "Name a file made by `costwall models export`."
                    )
                model = _checked(archive.read, path)
        except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise InputError(
                f"Cannot read {path} ({error}). Name a file made by `costwall models export`."
            ) from None
        card = msgspec.structs.replace(model.card, name=name or model.card.name)
        return self.add(card, model.files)

    def _refuse_ungated(self, card: Card) -> None:
        remedy = "A book can still name it, and --force promotes it all the same."
        if not card.gate.passed:
            raise InputError(f"'{card.name}' did not pass its gate: {card.gate.reason}. {remedy}")
        champion = self.champion(card.kind)
        if champion and champion.card.hash != card.gate.incumbent:
            raise InputError(
                f"'{card.name}' was never compared with the champion, '{champion.card.name}'. "
                f"Train it again under a new name. {remedy}"
            )

    def _record(self, kind: str, name: str, action: Action) -> Move:
        move = Move(datetime.now(UTC), kind, name, action)
        with replacing(self._moves_path) as draft:
            draft.write_bytes(_as_json(_Moves(FORMAT_VERSION, [*self.moves(), move])))
        return move

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock")


def _checked(read: Callable[[str], bytes], source: Path) -> StoredModel:
    def content(file: str) -> bytes:
        try:
            return read(file)
        except FileNotFoundError, KeyError:
            raise _damaged(source, f"it has no {file}") from None

    card = _decode(content(CARD_FILE), Card, source / CARD_FILE)
    if strange := [file for file in card.files if not WEIGHTS_NAME.fullmatch(file)]:
        raise _damaged(source, f"its card lists {strange[0]!r}, which is not a file of weights")
    files = {file: content(file) for file in card.files}
    found = sealed(card, files)
    if changed := [file for file in files if found.files[file] != card.files[file]]:
        raise _damaged(source, f"{changed[0]} has changed since it was saved")
    if found.hash != card.hash:
        raise _damaged(source, f"{CARD_FILE} has changed since it was saved")
    return StoredModel(card, files)


def _decode[Document](content: bytes, form: type[Document], path: Path) -> Document:
    try:
        if msgspec.json.decode(content, type=_Versioned).format > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer costwall. Upgrade costwall.")
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: Path, how: str) -> InputError:
    return InputError(f"{path} is damaged: {how}. Restore it from a backup or a fresh export.")


def _as_json(document: Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
