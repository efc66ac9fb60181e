"""`costwall compare`: which book is best?"""

from typing import Annotated

from typer import Option

from ..app import RESULTS, app
from ..options import ChosenRun, Format, FormatOption, shows_run
from ..output import console, print_rows
lazy from ...evaluation.compare import Standing, compare_books


@app.command(rich_help_panel=RESULTS)
@shows_run
def compare(
    run: ChosenRun,
    books: Annotated[
        list[str] | None, Option("--book", help="Repeat for each book.", show_default="all")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Say which books may be the best, and the chance that each is."""
    with run.read() as reader:
        comparison = compare_books(reader, books or ())
    print_rows(Standing._fields, comparison.standings, form)
    if form is Format.TABLE:
        console().print(f"\n{comparison.conclusion}")
