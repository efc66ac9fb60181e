"""`costwall study daily`: whether timing the index or ranking stocks has an edge."""

from typing import Annotated, Literal

from typer import Option

from ..app import study
from ..training import EpochsOption, ModelCommand, SeedsOption, fits_models
from .train_daily import SectorsOption, SentimentOption, read_history
lazy from ...models.daily.spec import DailyRecipe, panel_recipe
lazy from ...research.daily.study import study_cross_section, study_timing
lazy from ..studies import print_and_save


@study.command()
@fits_models
def daily(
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
