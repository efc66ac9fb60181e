"""Varied books on seeded synthetic bars give the rows that are kept here as text, to the paisa.

A change that is meant to alter a result writes the files anew with `KEEP_RESULTS=1 pytest
tests/kept`, and its diff shows what moved.
"""

import csv
import io
import os
from datetime import date
from pathlib import Path

import msgspec
import numpy as np
import pytest

from costwall.core.market.listing import Action
from costwall.core.rules.market import Rules
from costwall.models.card import Card, Gate
from costwall.models.paths.model import KIND, PathsModel, PathsSpec
from costwall.models.paths.networks import Ewma
from costwall.models.registry import Registry
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.replay.universe.lists import ACTIONS, DatedList, Name
from costwall.replay.universe.store import Universe
from support.daily_bars import daily_bars, random_walk, trading_days
from support.journals import strategy_file

VIEWS = [
    "days",
    "trades",
    "orders",
    "fills",
    "positions",
    "adjustments",
    "forecasts",
    "skipped",
    "alarms",
]
# Prose, and figures that are not money and whose last digits follow the processor.
NOT_KEPT = {"run", "book", "version", "message", "path", "columns", "fan_error"}
NEWER = {
    "orders": {"kind"},
    "forecasts": {"decision"},
    "adjustments": {"cause"},
    "trades": {"dividends"},
}
DATES = trading_days(date(2024, 1, 1), 42)
SPLIT_ROW = 12
BY_STRENGTH = "s = past.last_close / past.first_open - 1; "
BY_STRENGTH += "return Forecast(s, {'weight': np.clip(np.round(s * 200), -2, 2)})"


def minutes(**settings):
    return list(synthetic_days(SynthSettings(days=4, names=6, seed=7, **settings), Rules()))


def with_depth():
    days = minutes(quotes=True)
    for columns in (day.columns for day in days):
        for side, away in (("bid", -0.1), ("ask", 0.1)):
            columns[f"{side}_qty"] = np.ceil(1e5 / columns[side])
            columns[f"{side}2"] = columns[side] + away
            columns[f"{side}_qty2"] = 2 * columns[f"{side}_qty"]
    return days


def with_halts():
    """Half of the names stop trading during the second day's hold."""
    days = minutes()
    for values in days[1].columns.values():
        values[45:, ::2] = np.nan
    return days


def daily(split=False):
    walks = {name: random_walk(len(DATES), 900, seed) for seed, name in enumerate("ABCD")}
    walks["D"][20:23] = [None] * 3
    if split:
        walks["A"][SPLIT_ROW:] = [(o / 2.5, c / 2.5) for o, c in walks["A"][SPLIT_ROW:]]
    return daily_bars(DATES, NIFTY=random_walk(len(DATES), 21_000, 9), **walks)


BOTH = {"side": "both", "top": 2}
RESTING = {"entry": "rest_then_cross", "exit": "rest_then_cross", "rest_seconds": 120}
LIMITS = {"capital": 2e5, "max_exposure": 8e5, "max_daily_loss": 1000, "max_drawdown": 3000}
FUTURES = {"product": "futures", "notional": 2.5e6, "hold_days": 5}
BOOKS = {
    "plain": (minutes, {"top": 3}),
    "two_sides_ideal": (minutes, BOTH | {"fills": "ideal", "exit_at": "15:25", "broker": "groww"}),
    "stop_and_target": (minutes, BOTH | {"stop_bps": 15, "target_bps": 15}),
    "trail_and_breakeven": (minutes, BOTH | {"trail_sigmas": 0.6, "breakeven_walls": 1}),
    "resting": (minutes, BOTH | RESTING | {"stop_bps": 40}),
    "resting_or_cancel": (lambda: minutes(quotes=True), BOTH | {"entry": "rest_then_cancel"}),
    "depth": (with_depth, BOTH),
    "volume_cap": (minutes, {"top": 1, "notional": 2e7, "target_bps": 20}),
    "carried": (with_halts, {"side": "both", "top": 3}),
    "limits": (minutes, LIMITS | {"top": 5, "rank_by": "net"}),
    "fans": (minutes, BOTH | {"paths": "fan", "stop_chance": 0.3, "risk_per_pick": 600}),
    "daily": (daily, {"strategy": "momentum", "hold_days": 4, "top": 2, "stop_bps": 150}),
    "daily_weights": (daily, {"strategy": BY_STRENGTH, "hold_days": 6}),
    "daily_on_minutes": (minutes, {"strategy": "momentum", "hold_days": 1, "top": 2}),
    "futures": (daily, FUTURES | {"strategy": "hold", "symbols": ["NIFTY"], "trail_bps": 400}),
    "stock_futures": (daily, FUTURES | {"side": "both", "top": 1, "hold_days": 10}),
    "splits": (lambda: daily(split=True), {"strategy": "hold", "hold_days": 20}),
}


def add_fan(home):
    """An unfitted model, so that no training run has a say in the result."""
    model, before = PathsModel([Ewma()]), date(2023, 1, 2)
    spec = msgspec.to_builtins(PathsSpec(model.copula, before))
    card = Card(
        name="fan",
        kind=KIND,
        learner="ewma",
        cutoff=before,
        fingerprint="",
        gate=Gate(True, "it was told to"),
        spec=spec,
    )
    Registry(home).add(card, model.files())


def as_text(journal):
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for view in VIEWS:
        if rows := journal(view):
            left_out = NOT_KEPT | NEWER.get(view, set())
            columns = [
                c for c in rows[0] if c not in left_out and any(r[c] is not None for r in rows)
            ]
            out.write(f"# {view}\n{','.join(columns)}\n")
            writer.writerows(sorted([cell(row[c]) for c in columns] for row in rows))
    return out.getvalue()


def cell(value):
    if isinstance(value, float):
        return f"{value:z.2f}" if abs(value) > 1e4 else f"{value:z.4f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)


@pytest.mark.parametrize("name", BOOKS)
def test_a_book_gives_the_rows_that_were_kept(name, replayed, tmp_path):
    bars, book = BOOKS[name]
    if "paths" in book:
        add_fan(tmp_path / "home")
    if name == "splits":
        split = {"A": Name(actions=(Action(DATES[SPLIT_ROW], "split", 2, 5),))}
        Universe(tmp_path / "home").save(DatedList(ACTIONS, DATES[0], split))
    if book.get("strategy") == BY_STRENGTH:
        book = book | {"strategy": strategy_file(tmp_path, BY_STRENGTH)}
    text, kept = as_text(replayed(bars(), **book)), Path(__file__).with_name(f"{name}.txt")
    if os.environ.get("KEEP_RESULTS"):
        kept.write_text(text)
    assert text.splitlines() == kept.read_text().splitlines()
