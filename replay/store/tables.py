"""Rows as Arrow tables, and one file of the store."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from ...core.atomic import replacing
from ...core.errors import InputError
from ...core.market.bars import REQUIRED_COLUMNS
from ..reading.basis import BASIS, read_basis, spell_basis
from ..reading.cells import as_arrow, as_words, distinct, view
from ..reading.files import Unreadable
from ..reading.rows import Rows

KEYS = ("ts", "symbol", BASIS)
TIME = pa.timestamp("ms", "Asia/Kolkata")


def as_table(rows: Rows) -> pa.Table:
    values = dict(rows.columns)
    codes = values.pop(BASIS).astype(np.int32)
    lowest = int(codes.min())
    used = np.bincount(codes - lowest) > 0
    bases = [spell_basis(lowest + code) for code in np.flatnonzero(used).tolist()]
    columns = {
        "ts": as_arrow(rows.times * 1000).view(TIME),
        "symbol": as_words(rows.symbols, rows.names),
        **{name: as_arrow(values.pop(name)) for name in REQUIRED_COLUMNS},
        **{name: as_arrow(values[name]) for name in sorted(values)},
        BASIS: as_words(bases, (used.cumsum(dtype=np.int32) - 1).take(codes - lowest)),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def write_file(path: Path, rows: Rows) -> None:
    present = np.bincount(rows.names, minlength=len(rows.symbols)) > 0
    if not present.all():
        places = present.cumsum(dtype=np.int32) - 1
        rows = replace(
            rows, symbols=list(compress(rows.symbols, present)), names=places[rows.names]
        )
    table = as_table(rows).replace_schema_metadata({"symbols": json.dumps(list(rows.symbols))})
    with replacing(path) as draft:
        pq.write_table(table, draft, write_statistics=["ts"], write_page_checksum=True)


def read_file(path: Path, seconds: int, prices: bool = True) -> Rows:
    """Without `prices`, the rows have only the `BASIS` column."""
    with _opened(path) as file:
        (batch,) = file.read(None if prices else list(KEYS)).combine_chunks().to_batches()
        symbols, names = distinct(batch["symbol"])
        times = view(batch["ts"].cast(TIME), np.int64) // 1000
        columns = {BASIS: read_basis(batch[BASIS])}
        for name in _values(file) if prices else ():
            columns[name] = view(batch[name].cast(pa.float64()), np.float64, np.nan)
    return Rows(str(path), seconds, symbols, names, times, columns)


def summary(path: Path) -> tuple[int, set[str]]:
    """Return a file's count of rows and its symbols, from its footer."""
    with _opened(path) as file:
        return file.metadata.num_rows, set(json.loads(file.schema_arrow.metadata[b"symbols"]))


def value_columns(path: Path) -> list[str]:
    with _opened(path) as file:
        return _values(file)


def _values(file: pq.ParquetFile) -> list[str]:
    return [
        name for name in dict.fromkeys([*REQUIRED_COLUMNS, *file.schema.names]) if name not in KEYS
    ]


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pa.OSFile(str(path)) as source:
            yield pq.ParquetFile(source, page_checksum_verification=True)
    except PermissionError:
        raise InputError(f"{path}: permission denied. Make it readable by this user.") from None
    except (OSError, pa.ArrowException, KeyError, TypeError, ValueError, Unreadable) as error:
        raise InputError(
            f"{path}: this file of the bar store is damaged ({str(error).strip()[:200]}). "
            "Restore it from a backup, or delete it and import its bars again."
        ) from None
