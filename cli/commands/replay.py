"""`costwall replay`: run the books over files of history."""

from contextlib import nullcontext
from datetime import date
from pathlib import Path

from ...replay.reading.options import ReadOptions
from ..app import HISTORY, app
from ..options import ConfigOption, FromOption, JournalOption, ToOption
from ..reading import History, reads_history, showing_reading
lazy from ...daemon.home import JOURNAL_NAME
lazy from ...daemon.settings import Settings, load_settings
lazy from ...journal.reader import check_range, read_journal
lazy from ...replay.replaying import replay_files
lazy from ..logs import start_logging
lazy from ..output import progress_bar
lazy from ..summary import print_summary


@app.command(rich_help_panel=HISTORY)
@reads_history
def replay(
    history: History,
    config: ConfigOption = None,
    journal: JournalOption = None,
    first: FromOption = None,
    last: ToOption = None,
) -> None:
    """Replay history into the journal, and say whether the traded names cleared their costs."""
    settings = load_settings(config)
    journal = journal or settings.home / JOURNAL_NAME
    paths = history.paths(settings.home)
    replay_and_print(paths, settings, journal, history.options, first, last, shows_reading=True)


def replay_and_print(
    paths: list[Path],
    settings: Settings,
    journal: Path,
    options: ReadOptions,
    first: date | None = None,
    last: date | None = None,
    shows_reading: bool = False,
) -> None:
    start_logging()
    check_range(first, last)
    loaded = settings.load_books()
    reading = showing_reading if shows_reading else nullcontext
    with reading(options) as options, progress_bar("Replaying") as progress:
        run, is_new = replay_files(
            paths, options, loaded, journal, settings.home, first, last, progress
        )
    with read_journal(journal, run) as reader:
        print_summary(reader)
    if is_new:
        print(f"Journaled as run {run} in {journal}")
    else:
        print(f"Nothing was added: this is run {run} of {journal} again, and commands now show it")
