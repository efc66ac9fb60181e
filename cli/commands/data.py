"""`costwall data import|list|check|export`: the bar store."""

from collections import Counter
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...core.errors import InputError
from ...core.times import SECONDS_PER_DAY, local
from ...replay.store.folder import FOLDER_NAME, StoreFolder, spell_length
from ..app import data
from ..history import HistoryCommand, reads_span
from ..options import ConfigOption, Format, FormatOption, FromOption, ToOption
from ..output import print_rows, progress_bar
from ..reading import History, reads_history, showing_reading
lazy from ...daemon.home import find_home
lazy from ...daemon.settings import load_settings
lazy from ...journal.reader import check_range
lazy from ...replay.checking import Check, Finding
lazy from ...replay.reading.basis import UNKNOWN, spell_basis
lazy from ...replay.source import read_each_length
lazy from ...replay.store import contents
lazy from ...replay.store.bar_store import BarStore
lazy from ...replay.store.importing import import_files
lazy from ...replay.store.merging import Added
lazy from ...replay.store.reading import choose_length
lazy from ...replay.universe.store import Universe

SHOWN = 10
HEADINGS = {
    "coverage": ("Names with bars missing", "percent_present"),
    "missing_days": ("Gaps of whole days", "days"),
    "missing_minutes": ("Stretches with no bar of any name", "minutes"),
    "jump": ("Jumps", "percent"),
    "no_jump": ("Ex-dates with no jump", "percent"),
}


@data.command("import")
@reads_history
def import_(
    history: History,
    config: ConfigOption = None,
    overwrite: Annotated[
        bool, Option("--replace", help="Take the place of stored bars of these names and days.")
    ] = False,
) -> None:
    """Check bars, ticks or quotes, and add them to the bar store."""
    if not history.given:
        raise InputError("Name the files or folders to import.")
    settings = load_settings(config)
    store, rules = BarStore(settings.home), settings.load_rules()
    with showing_reading(history.options) as options, progress_bar("Importing") as progress:
        added, kinds = import_files(
            history.given, store, rules, options, overwrite=overwrite, progress=progress
        )
    for seconds, basis in sorted(kinds):
        prices = f"adjusted through {spell_basis(basis)}" if basis > 0 else spell_basis(basis)
        print(f"Read {spell_length(seconds)} bars. Price basis: {prices}.")
    print(f"{added.new:,} new, {added.repeated:,} repeated, {added.conflicting:,} conflicting.")
    _print_set_aside(added.set_aside)
    _print_conflicts(added)
    if any(basis == UNKNOWN for _, basis in kinds):
        print(
            "Some files do not show whether they are adjusted for splits and bonuses. If you "
            "know, repeat this with --adjusted or --unadjusted."
        )


@data.command("list")
def list_(config: ConfigOption = None, form: FormatOption = Format.TABLE) -> None:
    """Show what the bar store holds, for each bar length."""
    folder = StoreFolder(find_home(config) / FOLDER_NAME)
    holdings = [contents.describe(folder, seconds) for seconds in folder.lengths()]
    if holdings or form is not Format.TABLE:
        print_rows(contents.Holding._fields, holdings, form)
    else:
        print(folder.empty_notice)


@data.command()
@reads_span
def check(run: HistoryCommand, form: FormatOption = Format.TABLE) -> None:
    """Show coverage, gaps and suspect jumps, in the bar store or in files."""
    rules = run.rules
    actions = Universe(run.home).listing_for(rules.last_day).actions
    reading = showing_reading if form is Format.TABLE else nullcontext
    with reading(run.options) as options, progress_bar("Checking") as progress:
        days = read_each_length(run.paths, rules, options, run.first, run.last, progress)
        checks: dict[int, Check] = {}
        for day in days:
            checks.setdefault(day.seconds, Check(day.seconds, rules, actions)).add(day)
    done = [checks[seconds] for seconds in sorted(checks) if checks[seconds].days]
    if form is Format.TABLE:
        for each in done:
            _print_check(each)
            print()
    else:
        print_rows(Finding._fields, (row for each in done for row in each.findings()), form)


@data.command()
def export(
    out: Annotated[Path, Argument(help="The file to write: .parquet or .csv.")],
    config: ConfigOption = None,
    symbols: Annotated[
        list[str] | None, Option("--symbol", help="Only this name. Repeat it for more.")
    ] = None,
    bar_seconds: Annotated[
        int | None,
        Option(help="The bars' length; 86400 for daily.", show_default="that with the most days"),
    ] = None,
    first: FromOption = None,
    last: ToOption = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write stored bars to one long file."""
    check_range(first, last)
    if out.exists() and not force:
        raise InputError(f"{out} already exists. Choose another name, or pass --force.")
    folder = StoreFolder(find_home(config) / FOLDER_NAME)
    span = first or date.min, last or date.max
    seconds = choose_length(folder, bar_seconds, *span)
    names = {symbol.strip().upper() for symbol in symbols or ()}
    count = contents.export(folder, seconds, out, names, *span)
    print(f"Wrote {count:,} {spell_length(seconds)} bars to {out}")


def _print_set_aside(reasons: Counter[str]) -> None:
    if reasons:
        print(f"Set aside: {', '.join(f'{n:,} {reason}' for reason, n in reasons.most_common())}.")


def _print_conflicts(added: Added) -> None:
    if not added.conflicting:
        return
    named = [
        f"{row.symbol} {local(row.start):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
        for row in added.conflicts[:SHOWN]
        if row.start
    ]
    print(f"Conflicts: {', '.join(named)}{', ...' if added.conflicting > SHOWN else '.'}")
    print(f"Stored bars that gave way: {added.replaced:,}.")
    if added.other_scale:
        print(
            f"{added.other_scale:,} were left out because the stored day is adjusted differently. "
            "To keep these prices instead, repeat this with --replace."
        )


def _print_check(check: Check) -> None:
    findings = check.findings()
    names = sum(row.finding == "coverage" for row in findings)
    length, span = spell_length(check.seconds).capitalize(), f"{check.days[0]} to {check.days[-1]}"
    print(f"{length} bars from {span}. Days: {len(check.days):,}. Names: {names:,}.")
    _print_set_aside(check.set_aside)
    for kind, (heading, unit) in HEADINGS.items():
        rows = [row for row in findings if row.finding == kind and row.severity]
        if not rows:
            if kind != "no_jump" and (kind != "missing_minutes" or check.seconds < SECONDS_PER_DAY):
                print(f"{heading}: none.")
            continue
        more = f", of which the worst {SHOWN} (--format csv gives all)" if len(rows) > SHOWN else ""
        print(f"{heading}: {len(rows):,}{more}")
        worst = sorted(rows, key=lambda row: -row.severity)[:SHOWN]
        columns = ["symbol", "first", "last", unit, *(["note"] * any(row.note for row in worst))]
        cells = [(r.symbol or "every name", r.first, r.last, r.value, r.note) for r in worst]
        print_rows(columns, [row[: len(columns)] for row in cells], Format.TABLE)
