"""The command, and the groups that several modules add to."""

from typing import Annotated
lazy from importlib.metadata import version

from typer import Exit, Option, Typer

app = Typer(
    help="Paper trading for India's NSE that says whether a forecast clears its costs.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

RESULTS, LIVE, RESEARCH, HISTORY = "Results", "Running live", "Research", "History"


def _print_version(asked: bool) -> None:
    if asked:
        print(version("costwall"))
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def group(name: str, summary: str, panel: str) -> Typer:
    commands = Typer(help=summary, no_args_is_help=True)
    app.add_typer(commands, name=name, rich_help_panel=panel)
    return commands


data = group("data", "Import, fetch and check history.", HISTORY)
study = group("study", "Ask one question of history, and save the answer.", RESEARCH)
train = group("train", "Train a model and register it.", RESEARCH)
