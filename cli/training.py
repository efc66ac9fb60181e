"""What the commands that fit models share: their flags, their progress bars and their output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Annotated

from typer import Option

from .history import HistoryCommand
from .options import Command, ConfigOption, parse_date, with_options_of
from .output import console, progress_bar
from .pool import SchedulerOption, WorkersOption
from .reading import History, reads_history
lazy from ..core.market.bars import DayBars
lazy from ..models.registry import Registry
lazy from ..research.training.pipeline import Trained
lazy from ..research.training.seeds import Pool
lazy from .logs import start_logging
lazy from .studies import print_tables

NameOption = Annotated[str, Option(help="A new name for the model.", show_default=False)]
UntilOption = Annotated[
    date | None, Option(parser=parse_date, metavar="DATE", help="Last day to read, inclusive.")
]
SeedsOption = Annotated[int, Option(min=1, max=100, help="Fits to average.")]
EpochsOption = Annotated[int, Option(min=1, max=1000, help="The most passes over the days.")]


class ModelCommand(HistoryCommand):
    """It reads from the first day there is, and says where its fits run."""

    def __init__(
        self,
        history: History,
        config: ConfigOption = None,
        until: UntilOption = None,
        workers: WorkersOption = None,
        scheduler: SchedulerOption = None,
    ) -> None:
        start_logging()
        super().__init__(history, config, last=until)
        self.workers, self.scheduler = workers, scheduler

    def check_free(self, name: str) -> None:
        """Refuse a model's name before the bars are read, which can take minutes."""
        Registry(self.home).check_free(name)

    @contextmanager
    def reading(self, read: Callable[..., Iterator[DayBars]]) -> Iterator[Iterator[DayBars]]:
        with progress_bar("Reading") as progress:
            yield read(self.paths, self.rules, self.options, last=self.last, progress=progress)

    @contextmanager
    def pool(self, label: str = "Training") -> Iterator[Pool]:
        with progress_bar(label) as progress:
            yield Pool(self.home, self.workers, self.scheduler, progress)


def fits_models(command: Command) -> Command:
    return reads_history(with_options_of(ModelCommand, command))


def print_trained(trained: Trained, how_to_use: str) -> None:
    out, card = console(), trained.card
    out.print(f"{card.name}: {trained.headline}", style="bold")
    out.print(f"It {'passed' if card.gate.passed else 'failed'} the gate: {card.gate.reason}.")
    print_tables(trained.tables)
    trial = f", trial {card.trial}" if card.trial else ""
    out.print(f"\nMade from {card.training['data']}. Hash {card.hash}{trial}.\n{how_to_use}")
    if card.gate.passed:
        out.print(f"`costwall models promote {card.name}` makes it the champion.")
