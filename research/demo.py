"""The demo's folder: a synthetic market, its settings, and a model trained on other days."""

import os
from collections.abc import Callable
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.rules.market import Rules
from ..daemon.home import CONFIG_NAME
from ..daemon.settings import Settings, load_settings
from ..models.registry import Registry
from ..replay.synthetic import SynthSettings, synthetic_days, write_market
lazy from ..models.state.spec import SIZES
lazy from .state.examples import collect
lazy from .state.learners import Recipe
lazy from .state.training import train_state
lazy from .training.seeds import Pool

MARKET_NAME, MODEL_NAME = "synthetic.parquet", "demo"
PLANTED: dict[str, Any] = {"reversal": 0.03, "extreme_reversal": 0.25}


def set_up(folder: Path, say: Callable[[str], None]) -> Settings:
    """Make the folder this process's home, and write the market and settings if it lacks them."""
    # The owner's variables stay out of the demo, and its trials out of the owner's ledger.
    for name in [name for name in os.environ if name.upper().startswith("COSTWALL_")]:
        del os.environ[name]
    os.environ["COSTWALL_HOME"] = str(folder.resolve())
    market, config = folder / MARKET_NAME, folder / CONFIG_NAME
    if not market.exists():
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        say(f"Writing a synthetic market to {market}")
        planted = SynthSettings(days=135, change_day=100, change_volatility=2, **PLANTED)
        write_market(planted, Rules(), market)
    if not config.exists():
        config.write_bytes(files(__package__).joinpath("demo.toml").read_bytes())
    return load_settings(config)


def train_if_needed(settings: Settings, say: Callable[[str], None]) -> str | None:
    """Train on earlier days of other stocks, which have the same edge planted in them."""
    books = [book for book in settings.books.values() if book.model == MODEL_NAME]
    if not books or MODEL_NAME in Registry(settings.home).names():
        return None
    say("Training a small model on an earlier synthetic market")
    rules = settings.load_rules()
    earlier = SynthSettings(days=100, seed=1, start=date(2023, 7, 3), **PLANTED)
    examples = collect(synthetic_days(earlier, rules), books[0], rules)
    recipe = Recipe(size=SIZES["small"], epochs=5)
    _, headline, _ = train_state(MODEL_NAME, examples, recipe, 2, Pool(settings.home))
    return f"Model {MODEL_NAME}: {headline}"
