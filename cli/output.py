"""Rows on standard output, as a table, CSV or JSON. Text from users stays text in each."""

import csv
import sqlite3
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

lazy from msgspec.json import encode
lazy from rich.box import SIMPLE_HEAD
lazy from rich.console import Console
lazy from rich.progress import Progress
lazy from rich.table import Table

from ..core.errors import InputError
from .options import Format

TABLE_ROWS = 200
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
UNLIMITED_WIDTH = 10_000


def console(stderr: bool = False) -> Console:
    """Return a console that reads no markup, and wraps lines only for a terminal."""
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if terminal else UNLIMITED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. The bar shows only at a terminal."""
    with Progress(
        console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


def print_rows(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    form: Format,
    table_columns: Sequence[str] = (),
) -> None:
    """Print rows. A table keeps only `table_columns`, if any are named, and the last rows."""
    if form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_spreadsheet_safe, columns))
        writer.writerows([_spreadsheet_safe(value) for value in row] for row in rows)
    elif form is Format.JSON:
        _print_json(columns, rows)
    else:
        _print_table(columns, rows, table_columns)


def print_cursor(cursor: sqlite3.Cursor, form: Format, table_columns: Sequence[str] = ()) -> None:
    print_rows([column[0] for column in cursor.description], cursor, form, table_columns)


def _spreadsheet_safe(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if len(set(columns)) < len(columns):
        raise InputError("Two columns share a name, and JSON would drop one. Rename it with AS.")
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        text = encode(dict(zip(columns, row, strict=True))).decode()
        sys.stdout.write(f"{',' if number else ''}\n{text}")
    sys.stdout.write("\n]\n")


def _print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], table_columns: Sequence[str]
) -> None:
    numbered = deque(enumerate(rows, start=1), maxlen=TABLE_ROWS)
    shown = [columns.index(name) for name in table_columns] or list(range(len(columns)))
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in shown:
        numeric = any(isinstance(row[column], int | float) for _, row in numbered)
        table.add_column(columns[column], justify="right" if numeric else "left", overflow="fold")
    for _, row in numbered:
        table.add_row(*(_cell(row[column]) for column in shown))
    console().print(table)
    if numbered and (total := numbered[-1][0]) > TABLE_ROWS:
        note = f"The last {TABLE_ROWS} of {total:,} rows. --format csv gives them all."
        console(stderr=True).print(note, style="dim")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}" if abs(value) >= 1 or not value else f"{value:.3f}"
    return "" if value is None else str(value)
