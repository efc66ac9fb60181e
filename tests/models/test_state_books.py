import json
import subprocess
import sys
import time

import msgspec
import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.daemon.live import service, status
from costwall.models.registry import Registry
from costwall.models.state.model import StateModel
from costwall.research.state.learners import Recipe
from costwall.strategies.blend import blended
from support.days import TUESDAY
from support.journals import load_test_books, strategy_file, trading_rows
from support.live import Rig, on_skipping_clock
from support.state_models import examples, market, train

STATE = {"strategy": "state", "model": "m", "top": 4}
RIDGE = Recipe("ridge")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "TICK_SECONDS", 60)
    monkeypatch.setattr(status, "REFRESH_SECONDS", 3600)
    return tmp_path / "home"


def later_days(days=1):
    return market(start=TUESDAY, days=days, names=12)


def test_a_replay_of_the_gates_days_picks_what_the_gate_graded(home, replayed):
    card, registry = train(home, "gated"), Registry(home)
    stored = registry.load("gated")
    fitted_until = msgspec.convert(card.spec["fitted_until"], type(card.cutoff))
    registry.add(msgspec.structs.replace(card, name="m", cutoff=fitted_until), stored.files)
    journal = replayed(market(), first=market()[32].day, **STATE)
    picked = journal.one(
        "SELECT avg(move_bps) AS move, avg(wall_bps) AS wall FROM forecasts WHERE rank <= 4"
    )
    assert picked["move"] == pytest.approx(card.gate.figures["mean_move_bps"])
    assert picked["wall"] == pytest.approx(card.gate.figures["mean_wall_bps"])


def test_nothing_after_the_decision_changes_it(home, replayed):
    train(home, "m")
    (day,) = later_days()

    def decided(change):
        columns = {
            name: np.vstack([rows[:6], rows[6:] * change]) for name, rows in day.columns.items()
        }
        journal = replayed([msgspec.structs.replace(day, columns=columns)], **STATE)
        forecasts = journal("SELECT symbol, score, rank, wall_bps, columns FROM forecasts")
        return forecasts, journal("SELECT symbol, quantity FROM orders WHERE reason = 'entry'")

    forecasts, orders = decided(1)
    assert (len(forecasts), len(orders)) == (12, 4)
    assert decided(1.5) == decided(np.nan) == (forecasts, orders)


def test_a_calibrated_book_sits_out_when_there_is_no_edge(home, replayed):
    train(home, "m", RIDGE), train(home, "null", RIDGE, examples(reversal=0.0))
    books = {name: STATE | {"model": name, "sit_out": True} for name in ("m", "null")}
    traded = replayed(later_days(3), books=books)("SELECT DISTINCT book FROM trades")
    assert traded == [{"book": "m"}]


@on_skipping_clock
async def test_slow_raising_and_nan_models_order_nothing_and_hold_up_nothing(
    home, tmp_path, monkeypatch
):
    faults = {"slow": lambda: time.sleep(3), "raises": lambda: 1 / 0, "nan": lambda: np.nan}
    for name in (*faults, "m"):
        train(home, name, RIDGE)
    rig = Rig(tmp_path, books={name: STATE | {"model": name} for name in (*faults, "m")})
    signal = StateModel.signal
    async with rig.daemon():
        monkeypatch.setattr(
            StateModel,
            "signal",
            lambda model, inputs: signal(model, inputs) + faults.get(model.card.name, int)(),
        )
        await rig.stream(later_days()[0], end="10:25")
    failed = dict(rig.journal.tuples("SELECT book, cause FROM log_decisions WHERE status='failed'"))
    assert failed.keys() == faults.keys() and "deadline" in failed["slow"]
    for view in ("orders", "forecasts"):
        assert rig.journal.tuples(f"SELECT DISTINCT book FROM {view}") == [("m",)]
    exits = rig.journal.tuples("SELECT DISTINCT substr(exit_time, 12, 5), late FROM trades")
    assert exits == [("10:15", 0)]
    assert rig.verify().difference is None


@on_skipping_clock
async def test_a_restart_keeps_the_forecast_with_its_time_and_hash(home, tmp_path, replayed):
    card, (day,) = train(home, "m"), later_days()
    rig = Rig(tmp_path, books={"b": STATE})
    for part in ({"end": "09:55"}, {"start": "09:55"}):
        async with rig.daemon():
            await rig.stream(day, **part)
    replay = replayed([day], books={"b": STATE})
    assert trading_rows(rig.journal) == trading_rows(replay)
    kept = rig.journal.one("SELECT due, settings FROM log_decisions JOIN log_books USING (version)")
    assert kept["due"] == rig.at("09:45")
    assert json.loads(kept["settings"])["model"] == f"m@{card.hash}"


def test_inputs_and_scores_that_drift_raise_an_alarm(home, replayed):
    train(home, "m", RIDGE)
    days = market(start=TUESDAY, days=130, names=12, change_day=100, change_volatility=3)
    alarms = dict(
        replayed(days, **STATE).tuples("SELECT subject, min(date) FROM alarms GROUP BY 1")
    )
    for series in ("the size of its economic inputs", "the spread of its model's signal"):
        assert alarms[series] >= str(days[100].day)


@on_skipping_clock
async def test_a_promotion_takes_effect_on_the_next_trading_day(home, tmp_path):
    cards = train(home, "old", RIDGE), train(home, "new", Recipe("lightgbm"))
    Registry(home).promote("old")
    rig, (today, tomorrow) = (
        Rig(tmp_path, books={"b": STATE | {"model": "champion"}}),
        later_days(2),
    )
    async with rig.daemon():
        await rig.stream(today, end="09:30")
        Registry(home).promote("new", force=True)
        await rig.stream(today, start="09:30")
        await rig.stream(tomorrow, end="09:55")
    used = rig.journal.tuples(
        "SELECT settings ->> 'model' FROM log_decisions JOIN log_books USING (version) ORDER BY due"
    )
    assert used == [(f"{card.name}@{card.hash}",) for card in cards]


def test_a_books_version_follows_the_weights_and_not_their_name(home, tmp_path):
    train(home, "m", RIDGE), train(home, "other", RIDGE, examples(reversal=0.0))
    Registry(home).promote("m")
    books = {name: STATE | {"model": name} for name in ("m", "champion", "other")}
    specs = load_test_books(tmp_path, books).configure.books
    assert specs["m"].version == specs["champion"].version != specs["other"].version


def test_a_blend_is_mostly_its_baseline(home, replayed):
    train(home, "m", RIDGE)
    params = {"baseline": "momentum", "weight": 0.2}
    rows = replayed(later_days(), strategy="blend", model="m", params=params)("forecasts")
    scores = [row["score"] for row in rows]
    baseline, signal = np.array([[*json.loads(row["columns"]).values()] for row in rows]).T
    assert scores == pytest.approx(blended(baseline, signal, 0.2))
    assert np.corrcoef(scores, baseline)[0, 1] > 0.9 and np.corrcoef(signal, baseline)[0, 1] < 0
    assert blended(np.array([10.0, -10]), np.array([-1.0, 1]), 0.2) == pytest.approx([6, -6])


def test_a_blend_reads_its_baselines_labelled_scores_by_label(home, replayed, tmp_path):
    train(home, "m", RIDGE)
    series = "__import__('pandas').Series(past.last_close, past.symbols).sort_values()"
    params = {"baseline": strategy_file(tmp_path, f"return {series}")}
    for row in replayed(later_days(), strategy="blend", model="m", params=params)("forecasts"):
        assert json.loads(row["columns"])["baseline"] == row["last_price"]


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"strategy": "state"}, "needs a model"),
        ({"strategy": "fade", "model": "m"}, "'fade' uses no model"),
        (STATE | {"model": "mm"}, "Did you mean 'm'"),
        (STATE | {"decide_at": "10:00"}, "decides at 09:45"),
        (STATE | {"strategy": "blend", "params": {"weight": 0.9}}, "up to 0.5"),
    ],
)
def test_a_book_that_cannot_use_its_model_is_refused_at_the_start(home, tmp_path, book, message):
    train(home, "m", RIDGE, seeds=1)
    with pytest.raises(InputError, match=message):
        load_test_books(tmp_path, **book)


def test_a_ridge_book_imports_neither_torch_nor_lightgbm(home):
    train(home, "m", RIDGE)
    script = (
        "import sys; from costwall.daemon.settings import Settings;"
        f"Settings(books={{'b': {STATE}}}).load_books();"
        "sys.exit(bool({'torch', 'lightgbm'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
