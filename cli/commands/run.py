"""`costwall run`, and the commands that prepare for it and check on it afterwards."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated
lazy import asyncio
lazy import time

import typer

from ...core.errors import InputError
from ...daemon.home import CONFIG_NAME
from ..app import LIVE, app
from ..options import ConfigOption, JournalOption, journal_path
lazy from ...core.times import local
lazy from ...daemon.home import live_journal_path
lazy from ...daemon.live import verifying
lazy from ...daemon.live.doctor import examine
lazy from ...daemon.live.running import run_daemon
lazy from ...daemon.settings import load_settings
lazy from ...journal.format import back_up
lazy from ...journal.reader import read_journal
lazy from ..logs import start_logging


@app.command(rich_help_panel=LIVE)
def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path(CONFIG_NAME),
) -> None:
    """Write a commented settings file."""
    path = path / CONFIG_NAME if path.is_dir() else path
    if path.exists():
        raise InputError(f"{path} already exists. Move it away, or name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(files(__package__).joinpath(CONFIG_NAME).read_bytes())
    print(f"Wrote {path}. Edit it, then try `costwall doctor`.")


@app.command(rich_help_panel=LIVE)
def doctor(config: ConfigOption = None, journal: JournalOption = None) -> None:
    """Check the settings, models, feed, calendar, clock, disk, journal and alerts."""
    settings, failed = load_settings(config), False
    print(f"{'ok':<5} settings: valid")
    for diagnosis in examine(settings, live_journal_path(journal, config)):
        print(f"{diagnosis.level:<5} {diagnosis.check}: {diagnosis.detail}")
        failed |= diagnosis.level == "FAIL"
    raise typer.Exit(int(failed))


@app.command(rich_help_panel=LIVE)
def run(config: ConfigOption = None, journal: JournalOption = None) -> None:
    """Paper-trade a live feed until stopped, carrying on from wherever the journal ends."""
    start_logging()
    asyncio.run(run_daemon(load_settings(config), live_journal_path(journal, config)))


@app.command(rich_help_panel=LIVE)
def verify(journal: JournalOption = None, config: ConfigOption = None) -> None:
    """Replay the recorded inputs, and prove the live journal row for row."""
    with read_journal(live_journal_path(journal, config)) as reader:
        reader.require_live()
        result = verifying.verify(reader.connection, reader.run)
    span = (
        f" after {result.after_date}; earlier inputs are not retained" if result.after_date else ""
    )
    if result.difference:
        print(f"The journal differs from its recording. {result.difference.describe()}")
    else:
        print(f"Verified: {result.inputs:,} inputs give the journal's {result.rows:,} rows{span}.")
    print("\n".join(verifying.changes_since(result, config)))
    raise typer.Exit(int(bool(result.difference)))


@app.command(rich_help_panel=LIVE)
def backup(
    path: Annotated[
        Path | None, typer.Argument(help="The copy.", show_default="backups/, beside the journal")
    ] = None,
    journal: JournalOption = None,
    config: ConfigOption = None,
) -> None:
    """Copy the journal, safely, even while the daemon runs."""
    source = journal_path(journal, config)
    name = f"{source.stem}-{local(time.time()):%Y%m%d-%H%M%S}{source.suffix}"
    if path is None or path.is_dir():
        path = (path or source.parent / "backups") / name
    if path.exists():
        raise InputError(f"{path} already exists. Name a new file.")
    with read_journal(source) as reader:
        back_up(reader.connection, path)
    print(path)
