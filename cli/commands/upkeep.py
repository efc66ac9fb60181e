"""`costwall upkeep`: the daily models' refits that the calendar makes due."""

from ..app import RESEARCH, app
from ..output import console
from ..training import ModelCommand, fits_models
from .daily import ModelOption, read_history
lazy from ...research.daily.selection import choose_models
lazy from ...research.daily.upkeep import keep_up
lazy from ...research.training.seeds import Pool


@app.command(rich_help_panel=RESEARCH)
@fits_models
def upkeep(run: ModelCommand, model: ModelOption = None) -> None:
    """Recalibrate daily models monthly, and train a challenger quarterly. It promotes nothing."""
    out = console()
    for each in choose_models(run.settings, model):
        history = read_history(run, each.spec.inputs)
        out.print(f"{each.card.name}, as of {history.market.days[-1]}", style="bold")
        for sentence in keep_up(each, history, Pool(run.home, run.workers, run.scheduler)):
            out.print(sentence)
