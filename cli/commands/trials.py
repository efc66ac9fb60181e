"""`costwall trials`: everything that was ever tried."""

from ...daemon.home import find_home
from ..app import RESULTS, app
from ..options import ConfigOption, Format, FormatOption
from ..output import print_rows


@app.command(rich_help_panel=RESULTS)
def trials(form: FormatOption = Format.TABLE, config: ConfigOption = None) -> None:
    """List every version that was replayed, swept or trained. Verdicts allow for them all."""
    from ...evaluation.ledger import Trial, read_trials

    ledger = enumerate(read_trials(find_home(config)), start=1)
    print_rows(["trial", *Trial._fields], ([number, *trial] for number, trial in ledger), form)
