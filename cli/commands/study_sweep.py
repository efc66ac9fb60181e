"""`costwall study sweep`: a grid of settings, and how much of its best result is luck."""

from typing import Annotated

from typer import Option

from ..app import study
from ..history import HistoryCommand, reads_span
from ..pool import SchedulerOption, WorkersOption
lazy from ...research.grid import expand_grid
lazy from ...research.sweep import Span, sweep
lazy from ...research.sweep_result import sweep_result
lazy from ..output import progress_bar
lazy from ..studies import print_and_save


@study.command("sweep")
@reads_span
def study_sweep(
    run: HistoryCommand,
    axes: Annotated[
        list[str],
        Option("--set", metavar="KEY=A,B", help="A setting and its values. Repeat for a grid."),
    ],
    book: Annotated[
        str | None, Option(help="The book to vary.", show_default="the only one")
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Replay a grid of one book's settings, and measure how far the best is overfitted."""
    settings = run.settings
    book = settings.choose_book(book)
    variants = expand_grid(settings.books[book], axes)
    span = Span(run.paths, run.options, run.first, run.last)
    with progress_bar("Sweeping") as progress:
        swept = sweep(
            span, settings, variants, workers=workers, scheduler=scheduler, progress=progress
        )
    print_and_save(sweep_result(book, swept, settings.home), settings.home)
