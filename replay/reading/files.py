"""Find the files under the given paths, inside archives too."""

import bz2
import csv
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from ...core.errors import InputError

MAX_FILES = 200_000
ENCRYPTED = 1  # a flag of a zip archive's member
PARQUET = {".parquet", ".pq"}
JSON = {".json", ".jsonl", ".ndjson"}
COMPRESSED: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOK = ".xlsx"
READABLE = frozenset({".csv", ".tsv", ".txt", ".zip", *PARQUET, *JSON})
_NOTHING_READABLE = "it holds no Parquet, CSV, text or JSON files. Check the path, or save as CSV."
DAMAGED = (
    OSError,
    EOFError,
    NotImplementedError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    pa.ArrowException,
)


class Unreadable(Exception):
    """What is wrong with a file and the remedy. `blame` adds the file's name."""


class NotPrices(Unreadable):
    """No table of times and prices was found. A folder may hold a list, such as of sectors."""

    is_list = False


@contextmanager
def blame(path: PurePath) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{path}: there is no such file or folder. Check the path.") from None
    except PermissionError:
        raise InputError(f"{path}: permission denied. Make it readable by this user.") from None
    except DAMAGED as error:
        raise InputError(
            f"{path}: the file is damaged or cut short ({str(error).strip()[:200]}). "
            "Download or export it again."
        ) from None


@dataclass(frozen=True)
class File:
    """A file on disk or in a zip archive. `named` is false for one found in a folder or archive."""

    path: PurePath
    size: int
    named: bool
    open_raw: Callable[[], AbstractContextManager[IO[bytes]]]
    sheet: str = ""

    @property
    def plain_path(self) -> PurePath:
        return _uncompressed(self.path)

    @property
    def suffix(self) -> str:
        return self.plain_path.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_raw() as raw:
            if decompress := COMPRESSED.get(self.path.suffix.lower()):
                with decompress(raw) as stream:
                    yield stream
            else:
                yield raw


def find_files(
    paths: Sequence[Path], archives: ExitStack, endings: frozenset[str] = READABLE
) -> list[File]:
    """List each file once. Zip archives stay open until `archives` closes."""
    files: dict[Path, list[File]] = {}
    for path in paths:
        with blame(path):
            found = sorted(islice(_walk(path, endings), MAX_FILES + 1)) if path.is_dir() else [path]
            if len(found) > MAX_FILES:
                raise Unreadable(f"it holds more than {MAX_FILES:,} files. Name a smaller folder.")
            if not found:
                raise Unreadable(_NOTHING_READABLE)
        for each in found:
            with blame(each):
                if (real := each.resolve()) not in files:
                    files[real] = _expand(each, each is path, archives, endings)
    return [file for members in files.values() for file in members]


def _uncompressed(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _hidden(name: str) -> bool:
    return name.lower().startswith((".", "~$", "__macosx", "readme", "license", "licence"))


def _walk(folder: Path, endings: frozenset[str]) -> Iterator[Path]:
    for path in folder.iterdir():
        if _hidden(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, endings)
        elif _uncompressed(path).suffix.lower() in endings:
            yield path


def _expand(path: Path, named: bool, archives: ExitStack, endings: frozenset[str]) -> list[File]:
    size = path.stat().st_size
    if not path.is_file():
        raise Unreadable("it is a pipe or a device. Save the data to a file first.")
    if not size:
        raise Unreadable("the file is empty. Export it again, or remove it.")
    if path.suffix.lower() != ".zip":
        return [File(path, size, named, lambda: path.open("rb"))]
    with zipfile.ZipFile(path) as listing:
        members = [
            member
            for member in listing.infolist()
            if not any(map(_hidden, PurePath(member.filename).parts))
            and _uncompressed(PurePath(member.filename)).suffix.lower() in endings
        ]
    if not members:
        raise Unreadable(_NOTHING_READABLE)
    if any(m.flag_bits & ENCRYPTED or m.filename.lower().endswith(".zip") for m in members):
        raise Unreadable("it is locked, or holds other archives. Unpack it first.")
    # Opening an archive reads its whole index, so one with many members is opened only once.
    shared = archives.enter_context(zipfile.ZipFile(path)) if len(members) > 50 else None

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        if shared:
            return shared.open(member)
        with zipfile.ZipFile(path) as archive:
            return archive.open(member)

    alone = named and len(members) == 1
    return [
        File(path / m.filename.lstrip("/"), m.compress_size, alone, partial(open_member, m))
        for m in members
    ]
