"""`costwall report`: a run as one HTML file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..app import RESULTS, app
from ..options import ChosenRun, shows_run
lazy from ...report.pages.report import write_report


@app.command(rich_help_panel=RESULTS)
@shows_run
def report(
    run: ChosenRun,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    books: Annotated[
        list[str] | None, Option("--book", help="Only this book. Repeat it for several.")
    ] = None,
) -> None:
    """Write the verdicts, charts and saved studies as one page that opens offline."""
    with run.read() as reader:
        write_report(reader, run.home, out, books)
    print(f"Report: {out.resolve()}")
