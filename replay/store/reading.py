"""Read the store in date order, opening only the files that are asked for."""

import logging
from collections.abc import Iterator
from datetime import date

from ...core.errors import InputError
from ..reading.basis import with_basis
from ..reading.history import Batch
from ..reading.options import ReadOptions
from ..reading.rows import DAILY, date_of, day_numbers
from .folder import StoreFolder, spell_length
from .tables import read_file


def stored_batches(
    folder: StoreFolder, seconds: int, options: ReadOptions, first: date, last: date
) -> Iterator[Batch]:
    files = folder.files(seconds, first, last)
    for done, path in enumerate(files, start=1):
        if rows := read_file(path, seconds).between(first, last):
            earliest = date_of(int(day_numbers(rows.times[:1])[0]))
            yield Batch(with_basis(rows, options), earliest, done / len(files))


def choose_length(
    folder: StoreFolder, asked: int | None, first: date = date.min, last: date = date.max
) -> int:
    """Take the length asked for, else the intraday one with the most days, else daily bars."""
    held = require_length(folder, asked)
    if asked or held == [DAILY]:
        return asked or DAILY
    days = {
        seconds: len({path.name.partition(".")[0] for path in folder.files(seconds, first, last)})
        for seconds in held
        if seconds < DAILY
    }
    chosen = max(days, key=days.__getitem__)
    if len(days) > 1:
        logging.getLogger(__name__).warning(
            f"The bar store holds {_listed(held)}. Reading the {chosen}-second bars, which cover "
            "the most days. Choose others with --bar-seconds."
        )
    return chosen


def require_length(folder: StoreFolder, seconds: int | None) -> list[int]:
    """Return the lengths held, if `seconds` is among them or None."""
    held = folder.lengths()
    if not held:
        raise InputError(folder.empty_notice)
    if seconds and seconds not in held:
        raise InputError(
            f"The bar store holds {_listed(held)}, but no {_listed([seconds])}. Choose one of "
            "those with --bar-seconds, or add more with 'costwall data import PATH'."
        )
    return held


def _listed(lengths: list[int]) -> str:
    return ", ".join(map(spell_length, lengths)) + " bars"
