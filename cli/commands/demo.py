"""`costwall demo`: a synthetic market, replayed with no set-up."""

import os
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from ...core.errors import InputError
from ..app import HISTORY, app
lazy from ...core.rules.market import Rules
lazy from ...daemon.home import CONFIG_NAME, JOURNAL_NAME
lazy from ...daemon.settings import Settings, load_settings
lazy from ...models.registry import Registry
lazy from ...models.state.spec import SIZES
lazy from ...replay.reading.options import ReadOptions
lazy from ...replay.synthetic import SynthSettings, synthetic_days, write_market
lazy from ...research.state.examples import collect
lazy from ...research.state.learners import Recipe
lazy from ...research.state.training import train_state
lazy from ...research.training.seeds import Pool
lazy from ..output import console
lazy from .replay import replay_and_print
lazy from .report import write_and_announce
lazy from .verdict import verdict

MARKET_NAME, REPORT_NAME, MODEL_NAME = "synthetic.parquet", "report.html", "demo"
PLANTED: dict[str, Any] = {"reversal": 0.03, "extreme_reversal": 0.25}


@app.command(rich_help_panel=HISTORY)
def demo(
    folder: Annotated[Path, Argument(help="Where the demo keeps its files.")] = Path(
        "costwall-demo"
    ),
) -> None:
    """Replay a synthetic market: a book that loses, one that pays, a trained model, a drift."""
    _move_home_to(folder)
    market, config, journal = (folder / name for name in (MARKET_NAME, CONFIG_NAME, JOURNAL_NAME))
    if not market.exists():
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        console(stderr=True).print(f"Writing a synthetic market to {market}")
        planted = SynthSettings(days=135, change_day=100, change_volatility=2, **PLANTED)
        write_market(planted, Rules(), market)
    if not config.exists():
        config.write_bytes(files(__package__).joinpath("demo.toml").read_bytes())
    settings = load_settings(config)
    _train_if_needed(settings)
    replay_and_print([market], settings, journal, ReadOptions())
    print()
    verdict(journal, config=config)
    print(f"\nNext: edit {config} and run the demo again. Any command reads its files if given")
    print(f"that --config, as in `costwall journal trades --book narrow --config {config}`\n")
    write_and_announce(journal, folder, folder / REPORT_NAME)


def _train_if_needed(settings: Settings) -> None:
    """Train on earlier days of other stocks, which have the same edge planted in them."""
    books = [book for book in settings.books.values() if book.model == MODEL_NAME]
    if not books or MODEL_NAME in Registry(settings.home).names():
        return
    console(stderr=True).print("Training a small model on an earlier synthetic market")
    rules = settings.load_rules()
    earlier = SynthSettings(days=100, seed=1, start=date(2023, 7, 3), **PLANTED)
    examples = collect(synthetic_days(earlier, rules), books[0], rules)
    recipe = Recipe(size=SIZES["small"], epochs=5)
    _, headline, _ = train_state(MODEL_NAME, examples, recipe, 2, Pool(settings.home))
    console().print(f"Model {MODEL_NAME}: {headline}\n")


def _move_home_to(folder: Path) -> None:
    """Keep the owner's variables out of the demo, and its trials out of the owner's ledger."""
    for name in [name for name in os.environ if name.upper().startswith("COSTWALL_")]:
        del os.environ[name]
    os.environ["COSTWALL_HOME"] = str(folder.resolve())
