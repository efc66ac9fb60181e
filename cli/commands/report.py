"""`costwall report`: a run as one HTML file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...core.errors import InputError
from ..app import RESULTS, app
from ..options import ConfigOption, JournalOption, RunOption, home_for, journal_path, read_run
lazy from ...core.atomic import replacing
lazy from ...report.pages.report import report_page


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
    write_and_announce(journal, home_for(journal, config), out, run, books)


def write_and_announce(
    journal: Path, home: Path, out: Path, run: int | None = None, books: list[str] | None = None
) -> None:
    # A slip such as `--out journal.sqlite` must not replace the journal with a page.
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"--out {out} is not an HTML file's name. Name one such as report.html.")
    with read_run(journal, run) as reader:
        page = report_page(reader, home, books)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")
    print(f"Report: {out.resolve()}")
