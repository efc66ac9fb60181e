"""`costwall verdict`: does each book pay?"""

from dataclasses import astuple, fields

from ..app import RESULTS, app
from ..options import ChosenRun, Format, FormatOption, shows_run
from ..output import console, print_rows
lazy from ...evaluation.verdict import Verdict, verdicts

SHOWN = ("book", "days", "net", "net_bps", "low_bps", "high_bps", "verdict", "evidence")


@app.command(rich_help_panel=RESULTS)
@shows_run
def verdict(run: ChosenRun, form: FormatOption = Format.TABLE) -> None:
    """Say whether each book pays, loses or is unproven. It is safe to ask every day."""
    with run.read() as reader:
        books = verdicts(reader, run.home)
    rows = [
        [" ".join(cell) if isinstance(cell, list) else cell for cell in astuple(b)] for b in books
    ]
    shown = [*SHOWN, *["excess_bps"] * any(book.excess_bps is not None for book in books)]
    print_rows([field.name for field in fields(Verdict)], rows, form, shown)
    if form is Format.TABLE:
        out = console()
        for book in books:
            out.print(f"\n{book.book}", style="bold")
            out.print(f"  {book.headline}")
            for doubt in book.doubts:
                out.print(f"  {doubt}", style="yellow")
            out.print("\n".join(f"  {line}" for line in (book.next_step, *book.notes) if line))
