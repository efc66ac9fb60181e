"""`costwall trials`: everything that was ever tried."""

from ..app import RESULTS, app
from ..options import ConfigOption, Format, FormatOption
from ..output import print_rows
lazy from ...daemon.home import find_home
lazy from ...evaluation.ledger import read_trials

COLUMNS = (
    *("trial", "version", "kind", "name", "daily_sharpe", "days", "status"),
    *("first_date", "last_date", "net"),
)


@app.command(rich_help_panel=RESULTS)
def trials(form: FormatOption = Format.TABLE, config: ConfigOption = None) -> None:
    """List everything that traded in a replay, a study or a live run. Verdicts allow for all."""
    rows = [
        (
            *(number, " ".join(trial.versions), trial.kind, trial.name),
            *(trial.daily_sharpe, trial.days, trial.status),
            *((s.dates[0], s.last_date, s.net) if (s := trial.series) else [None] * 3),
        )
        for number, trial in read_trials(find_home(config)).numbered.items()
    ]
    print_rows(COLUMNS, rows, form)
