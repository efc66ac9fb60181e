"""Refits that the calendar makes due. Nothing here reads a journal, so no alarm can start one."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from ...core.atomic import replacing
from ...core.errors import InputError
from ...models.daily.features import HORIZONS
from ...models.daily.market import DailyMarket
from ...models.daily.model import DailyModel
from ...models.daily.spec import Platt
from ...models.registry import Registry
from ..training.seeds import Pool
from .history import DailyHistory, later_moves
from .skill import fit_platt
from .training import train_daily

FOLDER = "upkeep"
CHALLENGER = re.compile(r"-\d{4}q\d$")
PLATT_DAYS, FEWEST_PLATT_DAYS = 250, 120


class Refit(Struct, frozen=True):
    day: date
    """The last day whose close it used."""
    platt: Platt


def refits(home: Path, model: DailyModel) -> list[Refit]:
    """Return the model's monthly calibrations, oldest first."""
    found = []
    for path in sorted((home / FOLDER / model.card.hash).glob("*.json")):
        try:
            found.append(msgspec.json.decode(path.read_bytes(), type=Refit))
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged: {error}. Remove it.") from None
    return found


def keep_up(model: DailyModel, history: DailyHistory, pool: Pool) -> Iterator[str]:
    """Do what is due on the last day that has every input, and say what was done."""
    yield f"Calibration: {_recalibrate(model, history.market, pool.home)}."
    yield f"Challenger: {_challenge(model, history, pool)}."


def _recalibrate(model: DailyModel, market: DailyMarket, home: Path) -> str:
    today, spec = market.days[-1], model.spec
    last = max([model.card.cutoff, *(refit.day for refit in refits(home, model))])
    if (today.year, today.month) <= (last.year, last.month):
        return f"not due until the month after {last}"
    # Only days whose every label is known, and that the network never fitted or stopped on.
    rows = np.arange(len(market.days))[-PLATT_DAYS - HORIZONS : -HORIZONS]
    rows = rows[market.fresh()[rows] & (np.array(market.days)[rows] > spec.fitted_until)]
    if len(rows) < FEWEST_PLATT_DAYS:
        return f"not refitted, since that needs {FEWEST_PLATT_DAYS} days and there are {len(rows)}"
    cross_section = spec.recipe.cross_section
    scores = spec.outputs.scores(model.outputs(market, len(market.days) - 1 - rows))
    moves = later_moves(market, cross_section, relative=cross_section)[rows]
    known = np.isfinite(scores + moves).all(axis=-1)
    with replacing(home / FOLDER / model.card.hash / f"{today}.json") as draft:
        draft.write_bytes(msgspec.json.encode(Refit(today, fit_platt(scores[known], moves[known]))))
    return f"refitted on {len(rows)} days, {market.days[rows[0]]} to {market.days[rows[-1]]}"


def _challenge(model: DailyModel, history: DailyHistory, pool: Pool) -> str:
    quarter = _quarter(history.market.days[-1])
    if quarter <= _quarter(model.card.cutoff):
        return f"not due until the quarter after {model.card.cutoff}"
    name = CHALLENGER.sub("", model.card.name)[:90] + f"-{quarter}"
    if name in Registry(pool.home).names():
        return f"not due, since this quarter's is '{name}'"
    gate = train_daily(name, history, model.spec.recipe, pool).card.gate
    if not gate.passed:
        return f"'{name}' failed the gate: {gate.reason}"
    return f"'{name}' passed the gate: {gate.reason}. `costwall models promote {name}` promotes it"


def _quarter(day: date) -> str:
    return f"{day.year}q{(day.month + 2) // 3}"
