"""`costwall study exits|costs|capacity`: the levers that need no better forecast."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from typer import Option
lazy from pydantic import ValidationError

from ..app import study
from ..history import HistoryCommand, reads_span
lazy from ...core.validation import Section, explain
lazy from ...replay.source import read_days
lazy from ...research.execution.capacity import Ladders, study_capacity
lazy from ...research.execution.costs import study_costs
lazy from ...research.execution.exit_rules import GridSettings
lazy from ...research.execution.exits import study_exits
lazy from ...research.execution.subject import Subject
lazy from ...research.results import StudyResult
lazy from ..output import progress_bar
lazy from ..studies import print_and_save

GRID = "A grid of your own, in place of the usual 100 rules"

StudiedBook = Annotated[
    str | None, Option("--book", help="The book to study.", show_default="the only one")
]


def _values(help_text: str, panel: str | None = GRID) -> Any:
    return Option(help=help_text, metavar="A,B", rich_help_panel=panel, show_default=False)


@study.command()
@reads_span
def exits(
    run: HistoryCommand,
    book: StudiedBook = None,
    stop: Annotated[list[str] | None, _values("Stops.")] = None,
    target: Annotated[list[str] | None, _values("Targets.")] = None,
    trail: Annotated[list[str] | None, _values("Trailing stops.")] = None,
    breakeven: Annotated[list[str] | None, _values("Gains that lift the stop to entry.")] = None,
    hold_minutes: Annotated[list[str] | None, _values("Shorter holds.")] = None,
    unit: Annotated[
        Literal["bps", "sigmas", "walls"], Option(help="The barriers' unit.", rich_help_panel=GRID)
    ] = "sigmas",
) -> None:
    """Choose an exit rule on earlier days, and grade it on later ones."""
    barriers = {"stop": stop, "target": target, "trail": trail, "breakeven": breakeven}
    grid = _parse(GridSettings, barriers | {"hold_minutes": hold_minutes}, unit=unit)
    _run(lambda subject: study_exits(subject, grid), run, book)


@study.command()
@reads_span
def costs(run: HistoryCommand, book: StudiedBook = None) -> None:
    """Compare crossing with resting, brokers, a late entry, and the model with real quotes."""
    _run(study_costs, run, book)


@study.command()
@reads_span
def capacity(
    run: HistoryCommand,
    book: StudiedBook = None,
    size: Annotated[list[str] | None, _values("Order sizes to try, in rupees.", None)] = None,
    top: Annotated[list[str] | None, _values("Picks a day to try.", None)] = None,
) -> None:
    """Find the order size, and the number of picks, at which the edge ends."""
    ladders = _parse(Ladders, {"size": size, "top": top})
    _run(lambda subject: study_capacity(subject, ladders), run, book)


def _parse[Lists: Section](
    model: type[Lists], lists: dict[str, list[str] | None], **others: str
) -> Lists:
    values = {key: ",".join(texts).split(",") for key, texts in lists.items() if texts}
    try:
        return model.model_validate({**values, **others})
    except ValidationError as error:
        raise explain(error, model, "Options") from None


def _run(answer: Callable[[Subject], StudyResult], run: HistoryCommand, book: str | None) -> None:
    name, paths = run.settings.choose_book(book), run.paths
    with progress_bar("Studying") as progress:
        read = partial(read_days, paths, options=run.options, last=run.last, progress=progress)
        result = answer(
            Subject(run.settings, name, lambda rules, since: read(rules, first=since), run.first)
        )
    print_and_save(result, run.home)
