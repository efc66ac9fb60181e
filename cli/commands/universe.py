"""`costwall universe`: the dated lists that say which names may be traded, and on what terms."""

import time
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..app import HISTORY, group
from ..options import ConfigOption, Format, FormatOption, parse_date
from ..output import console, print_rows
lazy from ...core.times import day_of
lazy from ...daemon.home import find_home
lazy from ...daemon.settings import load_settings
lazy from ...replay.universe.importing import ImportOptions, read_lists
lazy from ...replay.universe.store import Universe
lazy from ...replay.universe.terms import COLUMNS, terms_on

universe = group("universe", "Import and inspect NSE's and Zerodha's lists of names.", HISTORY)


@universe.command("import")
def import_lists(
    paths: Annotated[list[Path], Argument(help="Files, folders or zips.", show_default=False)],
    as_of: Annotated[
        date | None,
        Option(
            parser=parse_date,
            metavar="DATE",
            help="The date of a list that does not give its own.",
            show_default="today",
        ),
    ] = None,
    index: Annotated[str | None, Option(help="The index that a list of members is of.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read a date such as 01/02/2024.")
    ] = None,
    config: ConfigOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Recognise lists by their columns, and keep each under its date."""
    store = Universe(find_home(config))
    found = read_lists(paths, ImportOptions(as_of or day_of(time.time()), index, date_order))
    rows = [
        (str(path), dated.kind, str(dated.as_of), len(dated.names), store.save(dated))
        for path, dated, _ in found
    ]
    print_rows(("file", "list", "as_of", "names", "saved"), rows, form)
    if unread := [row for each in found for row in each.unread]:
        heading = "These dividends give no amount in rupees, so they are not paid:"
        console(stderr=True).print("\n  ".join([heading, *unread]))


@universe.command("list")
def list_lists(config: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """List what has been imported."""
    store = Universe(find_home(config))
    rows = [
        (kind, str(as_of), len(store.load(kind, as_of).names))
        for kind, dates in store.dates().items()
        for as_of in dates
    ]
    print_rows(("list", "as_of", "names"), rows, form)
    if not rows:
        console(stderr=True).print(store.empty_notice)


@universe.command()
def show(
    symbols: Annotated[list[str] | None, Argument(help="Only these.", show_default=False)] = None,
    day: Annotated[
        date | None,
        Option("--date", parser=parse_date, metavar="DATE", help="The day.", show_default="today"),
    ] = None,
    index: Annotated[str | None, Option(help="Only this index's members.")] = None,
    config: ConfigOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show what books are told of each name on one day."""
    settings, day = load_settings(config), day or day_of(time.time())
    rows, later = terms_on(day, settings.home, settings.load_rules(), symbols or (), index)
    print_rows(COLUMNS, rows, form)
    if later:
        console(stderr=True).print(
            f"Some of this comes from lists dated after {day}, up to {later}."
        )
