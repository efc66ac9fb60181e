"""`costwall train daily` and `train cross-section`: fit a daily model, gate it and register it."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ...core.errors import InputError
from ..app import train
from ..options import ConfigOption
from ..output import console, progress_bar
from ..pool import SchedulerOption, WorkersOption
from ..reading import History, reads_history
from .train_state import EpochsOption, SeedsOption, UntilOption

if TYPE_CHECKING:
    from ...daemon.settings import Settings
    from ...models.daily.market import Inputs
    from ...models.daily.model import DailyModel
    from ...models.daily.spec import Recipe
    from ...research.daily.history import DailyHistory

SECTORS_NAME = "sectors.csv"

NameOption = Annotated[str, Option(help="A new name for the model.", show_default=False)]
SectorsOption = Annotated[
    Path | None,
    Option(
        help="The stocks to use, with their sectors.",
        show_default=f"{SECTORS_NAME} in a folder given, else every stock",
    ),
]
SentimentOption = Annotated[
    bool, Option("--sentiment", help="Also read the series from `costwall data sentiment`.")
]
ModelOption = Annotated[
    str | None,
    Option(help="A daily model.", show_default="the champions and the books', else the newest"),
]


@train.command("daily")
@reads_history
def train_daily(
    history: History,
    name: NameOption,
    config: ConfigOption = None,
    until: UntilOption = None,
    seeds: SeedsOption = 3,
    epochs: EpochsOption = 40,
    sectors: SectorsOption = None,
    sentiment: SentimentOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train a model that forecasts the index's direction 1 to 20 days ahead."""
    from ...models.daily.spec import Recipe

    recipe = Recipe(seeds=seeds, epochs=epochs)
    _train(name, recipe, history, config, until, sectors, sentiment, workers, scheduler)


@train.command("cross-section")
@reads_history
def train_cross_section(
    history: History,
    name: NameOption,
    config: ConfigOption = None,
    until: UntilOption = None,
    seeds: SeedsOption = 3,
    epochs: EpochsOption = 40,
    target: Annotated[
        Literal["relative", "absolute"], Option(help="A move over the median stock's, or its own.")
    ] = "relative",
    head: Annotated[
        Literal["classification", "regression"], Option(help="Fit the move's sign, or its size.")
    ] = "classification",
    sectors: SectorsOption = None,
    sentiment: SentimentOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train a model that ranks stocks against each other 1 to 20 days ahead."""
    from ...models.daily.spec import panel_recipe

    recipe = panel_recipe(seeds, epochs, target, head)
    _train(name, recipe, history, config, until, sectors, sentiment, workers, scheduler)


def _train(
    name: str,
    recipe: Recipe,
    history: History,
    config: Path | None,
    until: date | None,
    sectors: Path | None,
    sentiment: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    from ...daemon.settings import load_settings
    from ...models.registry import Registry
    from ...research.daily.training import train_daily
    from ...research.training.seeds import Pool
    from ..studies import print_tables

    settings = load_settings(config)
    Registry(settings.home).check_free(name)
    daily = read_history(history, settings, until, sectors=sectors, sentiment=sentiment)
    with progress_bar("Training") as progress:
        pool = Pool(settings.home, workers, scheduler, progress)
        card, headline, tables = train_daily(name, daily, recipe, pool)

    out, strategy = console(), "profile" if recipe.cross_section else "timing"
    out.print(f"{name}: {headline}", style="bold")
    out.print(f"It {'passed' if card.gate.passed else 'failed'} the gate: {card.gate.reason}.")
    print_tables(tables)
    out.print(
        f"\nMade from {card.training['data']}. Hash {card.hash}, trial {card.trial or 'none'}."
    )
    out.print(
        f'A book with strategy = "{strategy}", model = "{name}" and hold_days = 20 trades it from '
        f"the close of {card.cutoff}."
    )
    if card.gate.passed:
        out.print(f"`costwall models promote {name}` makes it the champion.")


def read_history(
    history: History,
    settings: Settings,
    until: date | None,
    inputs: Inputs | None = None,
    sectors: Path | None = None,
    sentiment: bool = False,
) -> DailyHistory:
    """Read a model's `inputs`, or without them those that a new model would have."""
    from ...replay.source import read_daily
    from ...replay.universe.store import Universe
    from ...research.daily.history import DailyHistory, find_inputs, read_sectors
    from ..logs import start_logging

    start_logging()
    rules, paths = settings.load_rules(), history.paths(settings.home)
    with progress_bar("Reading") as progress:
        bars = list(read_daily(paths, rules, history.options, last=until, progress=progress))
    if not inputs:
        beside = (path / SECTORS_NAME for path in paths)
        sectors = sectors or next(filter(Path.is_file, beside), None)
        inputs = find_inputs(bars, read_sectors(sectors) if sectors else None, sentiment)
    daily = DailyHistory.of(bars, rules, inputs, Universe(settings.home))
    if stale := daily.stale_since():
        console(stderr=True).print(stale)
    return daily


def choose_models(settings: Settings, named: str | None) -> list[DailyModel]:
    from ...models.daily.model import DailyModel
    from ...models.registry import CHAMPION, Registry
    from ...research.daily.upkeep import CHALLENGER
    from ...strategies.daily_models import STRATEGIES

    registry, kinds = Registry(settings.home), [kind for _, kind in STRATEGIES.values()]
    names = [name for kind, name in registry.champions().items() if kind in kinds]
    if named and named != CHAMPION:
        names = [named]
    elif not named:
        books = (book for book in settings.books.values() if book.strategy in STRATEGIES)
        names += [book.model.partition("@")[0] for book in books if book.model]
    stored = [registry.load(name) for name in dict.fromkeys(names) if name != CHAMPION]
    if not (stored or named):
        # The last of each kind wins. Challengers sort first, or being newest would promote them.
        least_first = sorted(
            map(registry.load, registry.names()),
            key=lambda each: (not CHALLENGER.search(each.card.name), each.card.made),
        )
        stored = list({each.card.kind: each for each in least_first}.values())
    if not (daily := [DailyModel(each) for each in stored if each.card.kind in kinds]):
        found = f"'{named}' is no" if named else "There is no"
        raise InputError(f"{found} daily model. Make one with `costwall train daily`.")
    return daily
