"""`costwall train daily|cross-section` and `study daily`: the models of the next 20 days."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..app import study, train
from ..output import console
from ..training import (
    EpochsOption,
    ModelCommand,
    NameOption,
    SeedsOption,
    fits_models,
    print_trained,
)
lazy from ...models.daily.market import Inputs
lazy from ...models.daily.spec import DailyRecipe, panel_recipe
lazy from ...replay.source import read_daily
lazy from ...replay.universe.store import Universe
lazy from ...research.daily.history import DailyHistory, find_inputs, find_sectors
lazy from ...research.daily.study import study_cross_section, study_timing
lazy from ...research.daily.training import train_daily
lazy from ..studies import print_and_save

SectorsOption = Annotated[
    Path | None,
    Option(
        help="The stocks to use, with their sectors.",
        show_default="sectors.csv in a folder given, else every stock",
    ),
]
SentimentOption = Annotated[
    bool, Option("--sentiment", help="Also read the series from `costwall data sentiment`.")
]
ModelOption = Annotated[
    str | None,
    Option(help="A daily model.", show_default="the champions and the books', else the newest"),
]


@train.command()
@fits_models
def daily(
    run: ModelCommand,
    name: NameOption,
    seeds: SeedsOption = 3,
    epochs: EpochsOption = 40,
    sectors: SectorsOption = None,
    sentiment: SentimentOption = False,
) -> None:
    """Train a model that forecasts the index's direction 1 to 20 days ahead."""
    _train(run, name, DailyRecipe(seeds=seeds, epochs=epochs), sectors, sentiment)


@train.command()
@fits_models
def cross_section(
    run: ModelCommand,
    name: NameOption,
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
) -> None:
    """Train a model that ranks stocks against each other 1 to 20 days ahead."""
    _train(run, name, panel_recipe(seeds, epochs, target, head), sectors, sentiment)


@study.command("daily")
@fits_models
def study_daily_model(
    run: ModelCommand,
    only: Annotated[
        Literal["timing", "cross-section"] | None, Option(help="One half.", show_default="both")
    ] = None,
    seeds: SeedsOption = 3,
    epochs: EpochsOption = 40,
    sectors: SectorsOption = None,
    sentiment: SentimentOption = False,
) -> None:
    """Replay the eight timing rules, walk eight folds forward, and try every way to rank stocks."""
    history = read_history(run, sectors=sectors, sentiment=sentiment)
    halves = {
        "timing": (study_timing, DailyRecipe(seeds=seeds, epochs=epochs)),
        "cross-section": (study_cross_section, panel_recipe(seeds, epochs)),
    }
    for half, (study_half, recipe) in halves.items():
        if only in (None, half):
            with run.pool(f"Training for {half}") as pool:
                result = study_half(history, recipe, pool)
            print_and_save(result, run.home)


def _train(
    run: ModelCommand, name: str, recipe: DailyRecipe, sectors: Path | None, sentiment: bool
) -> None:
    run.check_free(name)
    history = read_history(run, sectors=sectors, sentiment=sentiment)
    with run.pool() as pool:
        trained = train_daily(name, history, recipe, pool)
    strategy = "profile" if recipe.cross_section else "timing"
    keys = f'strategy = "{strategy}", model = "{name}" and hold_days = 20'
    print_trained(trained, f"A book with {keys} trades it from the close of {trained.card.cutoff}.")


def read_history(
    run: ModelCommand,
    inputs: Inputs | None = None,
    sectors: Path | None = None,
    sentiment: bool = False,
) -> DailyHistory:
    """Read a model's `inputs`, or without them those that a new model would have."""
    with run.reading(read_daily) as days:
        bars = list(days)
    inputs = inputs or find_inputs(bars, find_sectors(sectors, run.paths), sentiment)
    history = DailyHistory.of(bars, run.rules, inputs, Universe(run.home))
    if stale := history.stale_since():
        console(stderr=True).print(stale)
    return history
