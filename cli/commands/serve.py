"""`costwall serve`: the pages, live and read-only."""

from typing import Annotated

from typer import Option

from ..app import LIVE, app
from ..options import ConfigOption, JournalOption, journal_path
lazy from ...daemon.home import home_for
lazy from ...journal.reader import read_journal
lazy from ...report.server import listen, make_app, run


@app.command(rich_help_panel=LIVE)
def serve(
    journal: JournalOption = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8915,
    config: ConfigOption = None,
) -> None:
    """Serve today's page, the report, /healthz and /metrics, to this machine only."""
    journal = journal_path(journal, config)
    home = home_for(journal, config)
    with read_journal(journal):
        pass  # a mistyped path is refused now, and not on each page
    with listen(port) as listener:
        host, port = listener.getsockname()
        print(f"Serving {journal} at http://{host}:{port}/", flush=True)
        run(make_app(journal, home), listener)
