"""`costwall demo`: a synthetic market, replayed with no set-up."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ..app import HISTORY, app
from ..history import HistoryCommand
from ..output import console
from ..reading import History
lazy from ...daemon.home import CONFIG_NAME, JOURNAL_NAME
lazy from ...replay.reading.options import ReadOptions
lazy from ...research.demo import MARKET_NAME, set_up, train_if_needed
lazy from .replay import replay_and_print
lazy from .report import report
lazy from .verdict import verdict

FOLDER, REPORT_NAME = Path("costwall-demo"), "report.html"


@app.command(rich_help_panel=HISTORY)
def demo(
    folder: Annotated[Path, Argument(help="Where the demo keeps its files.")] = FOLDER,
) -> None:
    """Replay a synthetic market: a book that loses, one that pays, a trained model, a drift."""
    config, journal, say = folder / CONFIG_NAME, folder / JOURNAL_NAME, console(stderr=True).print
    settings = set_up(folder, say)
    if headline := train_if_needed(settings, say):
        print(f"{headline}\n")
    market = History([folder / MARKET_NAME], ReadOptions())
    replay_and_print(HistoryCommand(market, config), journal)
    print()
    verdict(journal=journal, config=config)
    print(f"\nNext: edit {config} and run the demo again. Any command reads its files if given")
    print(f"that --config, as in `costwall journal trades --book narrow --config {config}`\n")
    report(out=folder / REPORT_NAME, journal=journal, config=config)
