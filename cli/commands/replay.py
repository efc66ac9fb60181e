"""`costwall replay`: run the books over files of history."""

from contextlib import nullcontext
from pathlib import Path

from ..app import HISTORY, app
from ..history import HistoryCommand, reads_span
from ..options import JournalOption
from ..reading import showing_reading
lazy from ...daemon.home import JOURNAL_NAME
lazy from ...journal.reader import read_journal
lazy from ...replay.replaying import replay_files
lazy from ..logs import start_logging
lazy from ..output import progress_bar
lazy from ..summary import print_summary


@app.command(rich_help_panel=HISTORY)
@reads_span
def replay(run: HistoryCommand, journal: JournalOption = None) -> None:
    """Replay history into the journal, and say whether the traded names cleared their costs."""
    replay_and_print(run, journal or run.home / JOURNAL_NAME, shows_reading=True)


def replay_and_print(command: HistoryCommand, journal: Path, shows_reading: bool = False) -> None:
    start_logging()
    paths, loaded = command.paths, command.settings.load_books()
    reading = showing_reading if shows_reading else nullcontext
    with reading(command.options) as options, progress_bar("Replaying") as progress:
        run, is_new = replay_files(
            paths, options, loaded, journal, command.home, command.first, command.last, progress
        )
    with read_journal(journal, run) as reader:
        print_summary(reader)
    if is_new:
        print(f"Journaled as run {run} in {journal}")
    else:
        print(f"Nothing was added: this is run {run} of {journal} again, and commands now show it")
