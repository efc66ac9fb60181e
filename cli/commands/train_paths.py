"""`costwall train paths`: fit the next hour's distribution, gate it and register it."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ..app import train
from ..options import ConfigOption
from ..output import console, progress_bar
from ..pool import SchedulerOption, WorkersOption
from ..reading import History, reads_history
from .train_state import SeedsOption, UntilOption

if TYPE_CHECKING:
    from ...daemon.settings import Settings
    from ...research.paths.origins import Sample

EpochsOption = Annotated[
    int, Option(min=1, max=1000, help="The transformer's most rounds of 100 steps.")
]
OriginsOption = Annotated[
    int, Option(min=100, max=10_000_000, help="The most held-out forecasts to score.")
]
LearnerOption = Annotated[
    Literal["transformer", "garch", "ewma"] | None,
    Option(help="What forecasts each minute.", show_default="garch, unless clearly beaten"),
]


@train.command("paths")
@reads_history
def train_paths(
    history: History,
    name: Annotated[str, Option(help="A new name for the model.", show_default=False)],
    config: ConfigOption = None,
    until: UntilOption = None,
    seeds: SeedsOption = 2,
    learner: LearnerOption = None,
    epochs: EpochsOption = 20,
    origins: OriginsOption = 10_000,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train a model of the next hour's path, for fans, sizes and barriers."""
    from ...daemon.settings import load_settings
    from ...models.registry import Registry
    from ...research.paths.training import Recipe, train_paths
    from ...research.training.seeds import Pool
    from ..studies import print_tables

    settings = load_settings(config)
    Registry(settings.home).check_free(name)
    sample = read_sample(history, settings, until)
    with progress_bar("Training") as progress:
        pool = Pool(settings.home, workers, scheduler, progress)
        card, contest = train_paths(name, sample, Recipe(seeds, epochs, origins, learner), pool)

    out = console()
    out.print(f"{name}: {card.learner} marginals, {contest.chosen.copula} copula.", style="bold")
    out.print(f"It {'passed' if card.gate.passed else 'failed'} the gate: {card.gate.reason}.")
    print_tables(contest.tables)
    out.print(f"\nMade from {sample.description}. Hash {card.hash}.")
    use = "can size them and set their barriers" if card.gate.passed else "nothing more"
    out.print(
        f'After {card.cutoff}, a book with paths = "{name}" gives its picks a fan, and {use}.'
    )


def read_sample(history: History, settings: Settings, until: date | None) -> Sample:
    from ...replay.source import read_days
    from ...research.paths.origins import collect

    with progress_bar("Reading") as progress:
        paths, rules = history.paths(settings.home), settings.load_rules()
        sample = collect(read_days(paths, rules, history.options, last=until, progress=progress))
    console(stderr=True).print(
        f"Fitting to {sample.description}. If stopped, the same command carries on."
    )
    return sample
