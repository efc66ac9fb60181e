"""`costwall journal`: read what was recorded."""

from datetime import date
from typing import Annotated

import typer

from ..app import RESULTS, group
from ..options import (
    BookOption,
    ChosenRun,
    ConfigOption,
    Format,
    FormatOption,
    FromOption,
    JournalOption,
    ToOption,
    parse_date,
    shows_run,
)
from ..output import console, print_cursor
lazy from ...report.why import explain
lazy from ..summary import print_summary

app = group("journal", "Query the journal.", RESULTS)

# Each view's help, and the columns that fit a terminal.
VIEWS = {
    "trades": ("Closed trades.", "book date symbol side quantity gross net exit_reason"),
    "days": ("Each book's days.", "book date status trades gross costs net ic"),
    "costs": (
        "Each day's costs, line by line.",
        "book date spread impact brokerage stt exchange sebi stamp gst other cost_bps",
    ),
    "forecasts": (
        "Every ranked name, and how it then moved.",
        "book date symbol score rank action wall_bps move_bps",
    ),
    "orders": ("Orders and how they ended.", "book symbol time side quantity reason status cause"),
    "fills": ("Fills.", "book symbol time side quantity reference price"),
    "skipped": ("Names and picks that were left out, and why.", "book date symbol stage reason"),
    "adjustments": ("Splits and bonuses applied to open positions.", ""),
    "alarms": ("Drift and other alarms.", "id date kind message"),
}


def _add_view_command(view: str, summary: str, table_columns: str) -> None:
    @app.command(view, help=summary)
    @shows_run
    def command(
        run: ChosenRun,
        book: BookOption = None,
        first: FromOption = None,
        last: ToOption = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        with run.read() as reader:
            print_cursor(reader.view(view, book, first, last), form, table_columns.split())


for name, details in VIEWS.items():
    _add_view_command(name, *details)


@app.command()
def runs(
    journal: JournalOption = None, form: FormatOption = Format.TABLE, config: ConfigOption = None
) -> None:
    """Every run, with its settings, code version and data fingerprint."""
    with ChosenRun(journal, config=config).read() as reader:
        shown = "run mode first_date last_date books code_version data_fingerprint"
        print_cursor(reader.query("SELECT * FROM runs"), form, shown.split())


@app.command()
@shows_run
def summary(run: ChosenRun) -> None:
    """The summary that a replay ends with."""
    with run.read() as reader:
        print_summary(reader)


@app.command()
@shows_run
def why(
    run: ChosenRun,
    symbol: str,
    day: Annotated[date, typer.Argument(parser=parse_date, metavar="DATE")],
    book: BookOption = None,
) -> None:
    """Follow one name through one day, from its rank to its last paisa."""
    with run.read() as reader:
        for name, lines in explain(reader, symbol, day, book).items():
            console().print(f"{name}: {symbol} on {day}", style="bold")
            console().print("\n".join(f"  {line}" for line in lines))


@app.command()
def sql(
    query: str,
    journal: JournalOption = None,
    form: FormatOption = Format.TABLE,
    config: ConfigOption = None,
) -> None:
    """Run one read-only SQL query."""
    with ChosenRun(journal, config=config).read() as reader, reader.users_query(query) as rows:
        print_cursor(rows, form)
