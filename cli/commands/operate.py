"""Look at the running daemon, and tell it what to do."""

import time
from datetime import date
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer
lazy from rich.live import Live
lazy from rich.text import Text

from ...core.errors import InputError
from ..app import LIVE, app, group
from ..options import (
    BookOption,
    ConfigOption,
    Format,
    FormatOption,
    JournalOption,
    journal_path,
    parse_date,
)
from ..output import console, print_cursor
lazy from ...daemon import control
lazy from ...daemon.alerts.outbox import load_targets
lazy from ...daemon.home import live_journal_path
lazy from ...daemon.live.commands import BookAction, Request
lazy from ...daemon.settings import load_settings
lazy from ...journal.reader import read_journal
lazy from ...report.status import describe_status

WATCH_SECONDS = 2

alarms = group("alarms", "List, acknowledge and test alarms.", LIVE)
calendar = group("calendar", "Change the trading calendar at short notice.", LIVE)


@app.command(rich_help_panel=LIVE)
def status(
    journal: JournalOption = None,
    config: ConfigOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh until Ctrl-C.")] = False,
) -> None:
    """Show the daemon, its feed, its books and their positions."""

    def text() -> str:
        return "\n".join(describe_status(control.live_status(live_journal_path(journal, config))))

    if not watch:
        print(text())
        return
    with Live(Text(text()), console=console(), auto_refresh=False) as screen:
        while True:
            screen.update(Text(text()), refresh=True)
            time.sleep(WATCH_SECONDS)


def _add_book_command(action: BookAction, summary: str) -> None:
    @app.command(action, help=summary, rich_help_panel=LIVE)
    def command(
        book: BookOption = None, journal: JournalOption = None, config: ConfigOption = None
    ) -> None:
        _send(Request(action, book), live_journal_path(journal, config))


_add_book_command("pause", "Make no more entries. Forecasts and exits go on.")
_add_book_command("resume", "Allow entries again, after a pause or a drawdown limit.")
_add_book_command("flatten", "Exit every position at the next tradable price.")


@calendar.command()
def close(
    day: Annotated[date, typer.Argument(parser=parse_date, metavar="DATE")],
    journal: JournalOption = None,
    config: ConfigOption = None,
) -> None:
    """Declare a holiday that the calendar lacks."""
    path = live_journal_path(journal, config)
    _send(control.holiday_request(path, day), path)


@alarms.command("list")
def list_alarms(
    journal: JournalOption = None,
    config: ConfigOption = None,
    form: FormatOption = Format.TABLE,
    every: Annotated[bool, typer.Option("--all", help="Acknowledged ones too.")] = False,
) -> None:
    """List the alarms that nobody has acknowledged."""
    with read_journal(journal_path(journal, config)) as reader:
        waiting = f"SELECT * {control.UNACKNOWLEDGED}"
        rows = reader.view("alarms") if every else reader.query(waiting)
        print_cursor(rows, form, ["id", "time", "kind", "message"])


@alarms.command()
def ack(
    ids: Annotated[list[int] | None, typer.Argument(help="From `alarms list`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every alarm so far.")] = False,
    journal: JournalOption = None,
    config: ConfigOption = None,
) -> None:
    """Acknowledge alarms, which ends their reminders."""
    if not ids and not every:
        raise InputError("Name the alarms by id, or pass --all.")
    path = live_journal_path(journal, config)
    if request := control.acknowledgement(path, ids or ()):
        _send(request, path)
    else:
        print("No alarm is waiting.")


@alarms.command()
def test(config: ConfigOption = None) -> None:
    """Send a test notification to each of alerts.urls."""
    if not (targets := load_targets(load_settings(config).alerts.urls)):
        raise InputError("alerts.urls is empty. Add a URL to the settings or to secrets.toml.")
    failed = False
    for target in targets:
        sent = asyncio.run(target.send("costwall: test", "Alerts from costwall reach you here."))
        print(f"{target.name}: {'sent' if sent else 'NOT SENT. Check the URL and the network.'}")
        failed |= not sent
    raise typer.Exit(int(failed))


def _send(request: Request, journal: Path) -> None:
    if control.send(request, journal):
        print("Done, and journaled.")
    else:
        print("Queued. The daemon is not answering, and will do it first when it starts.")
