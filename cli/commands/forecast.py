"""`costwall forecast`: what the daily models say today, and what that is worth."""

from ..app import RESULTS, app
from ..options import ConfigOption, Format, FormatOption
from ..output import console, print_rows
from ..reading import History, reads_history
from ..training import ModelCommand, UntilOption
from .daily import ModelOption, read_history
lazy from ...research.daily.outlook import COLUMNS, Outlook
lazy from ...research.daily.selection import choose_models
lazy from ...research.daily.tables import SKILL_COLUMNS, SKILL_NOTE

SHOWN_HORIZONS = (1, 5, 10, 20)


@app.command(rich_help_panel=RESULTS)
@reads_history
def forecast(
    history: History,
    model: ModelOption = None,
    config: ConfigOption = None,
    until: UntilOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show a daily model's chances at each horizon beside its held-out skill, and its stance."""
    run = ModelCommand(history, config, until)
    outlooks = [
        Outlook(each, read_history(run, each.spec.inputs), run.home)
        for each in choose_models(run.settings, model)
    ]
    if form is Format.TABLE:
        for outlook in outlooks:
            _print(outlook)
    else:
        print_rows(COLUMNS, (row for outlook in outlooks for row in outlook.rows()), form)


def _print(outlook: Outlook) -> None:
    out, rows = console(), list(outlook.rows())
    out.print(f"{outlook.model.card.name}, after the close of {outlook.day}", style="bold")
    if outlook.model.spec.recipe.cross_section:
        out.print("The chance of beating the median stock, from the highest signal down:")
        stocks = (
            [outlook.symbols[name], *(outlook.chances[name, days - 1] for days in SHOWN_HORIZONS)]
            for name in outlook.best_first
        )
        print_rows(["symbol", *(f"{days} d" for days in SHOWN_HORIZONS)], stocks, Format.TABLE)
        print_rows(COLUMNS, rows[: len(outlook.model.spec.skill)], Format.TABLE, SKILL_COLUMNS)
    else:
        out.print(f"The chance that {outlook.symbols[0]} closes higher:")
        print_rows(COLUMNS, rows, Format.TABLE, ["horizon", "chance", *SKILL_COLUMNS[1:]])
    out.print(SKILL_NOTE, style="dim")
    out.print("\n".join(outlook.sentences()), end="\n\n")
