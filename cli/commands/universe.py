"""`costwall universe`: the dated lists that say which names may be traded, and on what terms."""

import time
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ...core.errors import InputError
from ...daemon.home import find_home
from ..app import HISTORY, group
from ..options import ConfigOption, Format, FormatOption, parse_date
from ..output import console, print_rows
lazy from ...core.market.listing import Action, index_key
lazy from ...core.times import day_of
lazy from ...daemon.settings import load_settings
lazy from ...replay.universe.importing import ImportOptions, read_lists
lazy from ...replay.universe.store import Universe

universe = group("universe", "Import and inspect NSE's and Zerodha's lists of names.", HISTORY)

SHOWN = ("symbol", "intraday", "derivatives", "tick", "band_percent", "indices", "now", "actions")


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
    rows = [
        (str(path), dated.kind, str(dated.as_of), len(dated.names), store.save(dated))
        for path, dated in read_lists(paths, ImportOptions(as_of or _today(), index, date_order))
    ]
    print_rows(("file", "list", "as_of", "names", "saved"), rows, form)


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
        console(stderr=True).print(_no_lists(store.folder))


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
    settings, day = load_settings(config), day or _today()
    store = Universe(settings.home)
    if not store.dates():
        raise InputError(_no_lists(store.folder))
    store = Universe(settings.home, [*store.indices(), *filter(None, [index])])
    listing = store.listing_for(day).overruled_by(settings.load_rules().stocks(day))
    names = [symbol.strip().upper() for symbol in symbols or ()] or store.symbols(day)
    rows = (
        (
            symbol,
            listing.why_barred(symbol) or "yes",
            listing.derivatives.get(symbol),
            listing.ticks.get(symbol),
            listing.band_percents.get(symbol),
            " ".join(key for key, members in listing.indices.items() if symbol in members),
            listing.renamed.get(symbol),
            "; ".join(map(_describe, listing.actions.get(symbol, ()))),
        )
        for symbol in names
        if not index or symbol in listing.indices[index_key(index)]
    )
    print_rows(SHOWN, rows, form)
    if listing.lists_dated:
        note = f"Some of this comes from lists dated after {day}, up to {listing.lists_dated}."
        console(stderr=True).print(note)


def _describe(action: Action) -> str:
    ratio = f"{action.before} to {action.after} shares" if action.before else "no known ratio"
    return f"{action.ex_date} {action.kind}, {ratio}"


def _no_lists(folder: Path) -> str:
    return f"{folder} has no lists. `costwall universe import` adds them."


def _today() -> date:
    return day_of(time.time())
