"""`costwall data sentiment`: the user's own headlines as a daily series."""

from pathlib import Path
from typing import Annotated
lazy from datetime import datetime

from typer import Argument, Option

from ..app import data
from ..options import ConfigOption, Format
from ..output import print_rows, progress_bar
from ..reading import DateOrderOption, TimezoneOption
lazy from ...core.times import IST
lazy from ...daemon.settings import load_settings
lazy from ...replay.reading.options import ReadOptions
lazy from ...research.daily.sentiment import daily_rows, read_headlines, score


@data.command()
def sentiment(
    headlines: Annotated[Path, Argument(help="CSV with time and headline.", show_default=False)],
    model: Annotated[str, Option(help="A Hugging Face name, or a folder.")] = "ProsusAI/finbert",
    config: ConfigOption = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Score headlines, and print a daily price file for `train daily --sentiment`."""
    rules = load_settings(config).load_rules()
    news = read_headlines(headlines, ReadOptions(timezone=timezone, date_order=date_order))
    with progress_bar("Scoring") as progress:
        scores = score([headline.text for headline in news], model, progress)
    rows = daily_rows(zip(news, scores, strict=True), rules, datetime.now(IST).date())
    print_rows(("date", "symbol", "close"), rows, Format.CSV)
