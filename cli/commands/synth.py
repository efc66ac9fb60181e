"""`costwall synth`: write a synthetic market to a file."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy from pydantic import ValidationError

from ...core.errors import InputError
from ..app import HISTORY, app
lazy from ...core.rules.market import Rules
lazy from ...core.validation import explain
lazy from ...replay.synthetic import SynthSettings, write_market


@app.command(rich_help_panel=HISTORY)
def synth(
    path: Annotated[Path, Argument(help="The file to write: .parquet or .csv.")],
    days: Annotated[int, Option(help="Trading days.")] = 60,
    names: Annotated[int, Option(help="Stocks.")] = 100,
    seed: Annotated[int, Option(help="The same seed gives the same market.")] = 0,
    start: Annotated[
        datetime, Option(formats=["%Y-%m-%d"], show_default="2024-01-02", help="The first day.")
    ] = datetime(2024, 1, 2),
    bar_seconds: Annotated[int, Option(help="30, 60 or 300.")] = 60,
    quotes: Annotated[bool, Option("--quotes", help="Add bid and ask columns.")] = False,
    dirt: Annotated[bool, Option("--dirt", help="Add gaps, repeats and bad rows.")] = False,
    volatility_scale: Annotated[float, Option(help="0 leaves only bid-ask bounce.")] = 1,
    spread_scale: Annotated[float, Option(help="Multiplies every spread.")] = 1,
    reversal: Annotated[
        float,
        Option(help="Share of a name's own 09:15-09:45 move undone by 10:15. Negative: momentum."),
    ] = 0,
    extreme_reversal: Annotated[
        float, Option(help="A further share for the 2% of names at each end of that move.")
    ] = 0,
    peak_minutes: Annotated[
        int | None, Option(help="The planted move peaks this long after 09:45, then decays.")
    ] = None,
    change_day: Annotated[
        int | None, Option(help="The first day of a new regime, counting from 0.")
    ] = None,
    change_volatility: Annotated[float, Option(help="Multiplies volatility from then on.")] = 1,
    change_ends_edge: Annotated[
        bool, Option("--change-ends-edge", help="The planted edge ends then.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a seeded, NSE-like synthetic market. It has no edge unless you plant one."""
    given = locals()  # each setting is the option of its name
    try:
        settings = SynthSettings(**{name: given[name] for name in SynthSettings.model_fields})
    except ValidationError as error:
        raise explain(error, SynthSettings, "synth") from None
    if path.is_file() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force.")
    write_market(settings, Rules(), path)
    print(f"Wrote {days} synthetic days of {names} names to {path}")
