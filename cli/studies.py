"""How every study ends: its tables printed, and its result saved for the report."""

from collections.abc import Iterable
from pathlib import Path

from ..evaluation.ledger import read_trials
from ..research.results import Sheet, StudyResult, save
from .options import Format
from .output import console, print_rows


def print_tables(tables: Iterable[Sheet]) -> None:
    out = console()
    for table in tables:
        out.print(f"\n{table.title}", style="bold")
        print_rows(table.columns, table.rows, Format.TABLE)
        if table.note:
            out.print(table.note, style="dim")


def print_and_save(result: StudyResult, home: Path) -> None:
    out = console()
    out.print(f"{result.subject}: {result.data}", style="bold")
    print_tables(result.tables)
    out.print(f"\n{result.conclusion}")
    trials = f"Trials in the ledger: {read_trials(home).count:,}. " if result.trials else ""
    out.print(f"{trials}Saved for the report in {save(result, home)}")
