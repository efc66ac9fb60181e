"""`costwall upkeep`: the daily models' refits that the calendar makes due."""

from ..app import RESEARCH, app
from ..options import ConfigOption
from ..output import console
from ..pool import SchedulerOption, WorkersOption
from ..reading import History, reads_history
from .train_daily import ModelOption, choose_models, read_history
from .train_state import UntilOption


@app.command(rich_help_panel=RESEARCH)
@reads_history
def upkeep(
    history: History,
    model: ModelOption = None,
    config: ConfigOption = None,
    until: UntilOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Recalibrate daily models monthly, and train a challenger quarterly. It promotes nothing."""
    from ...daemon.settings import load_settings
    from ...research.daily.upkeep import keep_up
    from ...research.training.seeds import Pool

    settings, out = load_settings(config), console()
    for each in choose_models(settings, model):
        daily = read_history(history, settings, until, each.spec.inputs)
        out.print(f"{each.card.name}, as of {daily.market.days[-1]}", style="bold")
        for sentence in keep_up(each, daily, Pool(settings.home, workers, scheduler)):
            out.print(sentence)
