"""Arrow tables as one long Parquet or CSV file, written whole or not at all."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter

from ..core.atomic import replacing
from ..core.errors import InputError

WRITERS = {".parquet": ParquetWriter, ".csv": CSVWriter}


def write_tables(tables: Iterator[pa.Table], path: Path) -> int:
    """Write a table at a time, and return the count of rows. With no table, write no file."""
    if (open_writer := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"Cannot tell what to write to {path}. End its name in .parquet or .csv.")
    if (first := next(tables, None)) is None:
        return 0
    count = 0
    try:
        with replacing(path) as draft, open_writer(str(draft), first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table, len(table))
                count += len(table)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose a writable folder with room."
        ) from None
    return count
