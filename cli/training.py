"""What the commands that fit models share: their flags, their progress bars and their output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import wraps
from inspect import Signature, signature
from typing import Annotated, Any

from typer import Option

from .options import ConfigOption, parse_date
from .output import console, progress_bar
from .pool import SchedulerOption, WorkersOption
from .reading import History, reads_history
lazy from ..core.market.bars import DayBars
lazy from ..daemon.settings import load_settings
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


class ModelCommand:
    """One run of a command: its settings, the bars that it reads, and where its fits run."""

    def __init__(
        self,
        history: History,
        config: ConfigOption = None,
        until: UntilOption = None,
        workers: WorkersOption = None,
        scheduler: SchedulerOption = None,
    ) -> None:
        start_logging()
        self.history, self.until, self.workers, self.scheduler = history, until, workers, scheduler
        self.settings = load_settings(config)
        self.home, self.rules = self.settings.home, self.settings.load_rules()

    def check_free(self, name: str) -> None:
        """Refuse a model's name before the bars are read, which can take minutes."""
        Registry(self.home).check_free(name)

    @contextmanager
    def reading(self, read: Callable[..., Iterator[DayBars]]) -> Iterator[Iterator[DayBars]]:
        with progress_bar("Reading") as progress:
            paths = self.history.paths(self.home)
            yield read(paths, self.rules, self.history.options, last=self.until, progress=progress)

    @contextmanager
    def pool(self, label: str = "Training") -> Iterator[Pool]:
        with progress_bar(label) as progress:
            yield Pool(self.home, self.workers, self.scheduler, progress)


def fits_models(command: Callable[..., None]) -> Callable[..., None]:
    """Add the arguments of a `ModelCommand`, and pass one on as the first argument."""
    history, *shared = signature(ModelCommand).parameters.values()
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def with_run(history: History, **arguments: Any) -> None:
        command(ModelCommand(history, *(arguments.pop(each.name) for each in shared)), **arguments)

    vars(with_run)["__signature__"] = Signature([history, *own, *shared])
    return reads_history(with_run)


def print_trained(trained: Trained, how_to_use: str) -> None:
    out, card = console(), trained.card
    out.print(f"{card.name}: {trained.headline}", style="bold")
    out.print(f"It {'passed' if card.gate.passed else 'failed'} the gate: {card.gate.reason}.")
    print_tables(trained.tables)
    trial = f", trial {card.trial}" if card.trial else ""
    out.print(f"\nMade from {card.training['data']}. Hash {card.hash}{trial}.\n{how_to_use}")
    if card.gate.passed:
        out.print(f"`costwall models promote {card.name}` makes it the champion.")
