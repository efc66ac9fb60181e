"""`costwall report`: a run as one HTML file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..app import RESULTS, app
from ..options import ConfigOption, JournalOption, RunOption, journal_path, read_run
lazy from ...daemon.home import home_for
lazy from ...report.pages.report import write_report


@app.command(rich_help_panel=RESULTS)
def report(
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    journal: JournalOption = None,
    books: Annotated[
        list[str] | None, Option("--book", help="Only this book. Repeat it for several.")
    ] = None,
    run: RunOption = None,
    config: ConfigOption = None,
) -> None:
    """Write the verdicts, charts and saved studies as one page that opens offline."""
    journal = journal_path(journal, config)
    home = home_for(journal, config)
    with read_run(journal, config, run) as reader:
        write_report(reader, home, out, books)
    print(f"Report: {out.resolve()}")
