"""`costwall verdict`: does each book pay?"""

from dataclasses import astuple, fields

from ...journal.reader import read_journal
from ..app import RESULTS, app
from ..options import (
    ConfigOption,
    Format,
    FormatOption,
    JournalOption,
    RunOption,
    home_for,
    journal_path,
)
from ..output import console, print_rows

SHOWN = ("book", "days", "net_bps", "low_bps", "high_bps", "verdict", "evidence")


@app.command(rich_help_panel=RESULTS)
def verdict(
    journal: JournalOption = None,
    form: FormatOption = Format.TABLE,
    run: RunOption = None,
    config: ConfigOption = None,
) -> None:
    """Say whether each book pays, loses or is unproven. It is safe to ask every day."""
    from ...evaluation.verdict import Verdict, verdicts

    journal = journal_path(journal, config)
    home = home_for(journal, config)
    with read_journal(journal, run) as reader:
        books = verdicts(reader, home)
    rows = [
        [" ".join(cell) if isinstance(cell, list) else cell for cell in astuple(b)] for b in books
    ]
    print_rows([field.name for field in fields(Verdict)], rows, form, SHOWN)
    if form is Format.TABLE:
        out = console()
        for book in books:
            out.print(f"\n{book.book}", style="bold")
            out.print("\n".join(f"  {line}" for line in (book.headline, *book.notes)))
