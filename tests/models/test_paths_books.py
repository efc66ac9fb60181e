import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from scipy.stats import norm

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.daemon.live.codec import decode_snapshot, encode
from costwall.journal.reader import read_journal
from costwall.models.paths.fan import endings, touched_with_chance
from costwall.models.paths.model import PathsModel
from costwall.replay.replaying import play
from costwall.report.pages.trade_chart import latest_trades
from costwall.research.paths.origins import collect
from costwall.runner.loop import Recorder
from support.days import TUESDAY
from support.journals import load_test_books, strategy_file
from support.paths_models import add_model, minute_market


@pytest.fixture
def home(tmp_path):
    add_model(tmp_path / "home")
    return tmp_path / "home"


def later(days=3, **settings):
    return minute_market(start=TUESDAY, days=days, **{"names": 12, "seed": 1} | settings)


def picks(journal):
    rows = journal("SELECT * FROM forecasts WHERE action = 'ordered' ORDER BY date, symbol")
    return [row | json.loads(row["columns"]) for row in rows]


def test_touches_of_a_brownian_path_follow_the_reflection_principle():
    gains = np.random.default_rng(0).normal(0, 10, (30, 40_000)).cumsum(0)
    expected = norm.isf(0.1) * 10 * 30**0.5
    assert touched_with_chance(gains, 0.2) == pytest.approx(expected, rel=0.02)
    exits, targeted = endings(gains / 0.25, stop_bps=60, target_bps=120)
    assert targeted.mean() == pytest.approx(1 / 3, abs=0.02)
    assert np.mean(exits == -60) == pytest.approx(2 / 3, abs=0.02)


def test_a_fan_reads_labelled_scores_by_label(home, replayed, tmp_path):
    series = "__import__('pandas').Series(past.last_close, past.symbols).sort_values()"
    book = {"strategy": strategy_file(tmp_path, f"return {series}"), "top": 2}
    assert replayed(later(1), paths="fan", **book)("trades") == replayed(later(1), **book)("trades")


def test_a_fan_changes_no_trade_and_only_picks_get_one(home, replayed):
    book = {"side": "both", "top": 2, "stop_bps": 50, "target_bps": 50}
    fanned, plain = replayed(later(), paths="fan", **book), replayed(later(), **book)
    assert fanned("trades") == plain("trades")
    assert {row["columns"] for row in fanned("forecasts") if row["action"] != "ordered"} == {"{}"}
    assert len(picks(fanned)) == 12
    for pick in picks(fanned):
        assert pick["fan_30_5"] < pick["fan_5_5"] < 0 < pick["fan_5_95"] < pick["fan_30_95"]
        assert 0 < pick["chance_of_target_first"] <= pick["chance_of_clearing_wall"] < 0.55
        assert pick["fan_30_95"] == (
            pick["high_bps"] if pick["side"] == "long" else -pick["low_bps"]
        )


def test_the_trade_chart_draws_the_fan_of_a_pick_that_has_one(home, replayed):
    books = {"fanned": {"paths": "fan"}, "plain": {}}
    with read_journal(replayed(later(1), books=books).path) as journal:
        fanned, plain = (latest_trades(journal, book)[0] for book in books)
    shapes = [mark.shape for mark in fanned.plot.marks]
    assert shapes == ["band", "band", *(mark.shape for mark in plain.plot.marks)]
    assert fanned.plot.y.low <= fanned.forecast["fan_30_5"] < 0


def test_a_book_reads_the_window_that_training_would(home, replayed, monkeypatch):
    days, seen, marginals = later(6, bar_seconds=30), [], PathsModel.marginals
    monkeypatch.setattr(PathsModel, "marginals", lambda m, w: seen.append(w) or marginals(m, w))
    pick = picks(replayed(days[:3], paths="fan", top=1))[-1]
    sample = collect(days)
    name, minute = sample.symbols.index(pick["symbol"]), 2 * 375 + 29
    trained_on = sample.minutes.window(np.array([name]), np.array([minute]))
    assert trained_on.breaks.sum() == 1
    for ours, theirs in zip(seen[-1], trained_on, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_warm_start_forecasts_as_a_whole_replay_and_nothing_later_matters(home, replayed):
    *earlier, day = later()
    columns = {name: np.vstack([rows[:30], rows[30:] * 1.1]) for name, rows in day.columns.items()}
    changed = [*earlier, msgspec.structs.replace(day, columns=columns)]
    query = "SELECT symbol, columns FROM forecasts WHERE date = ?", str(day.day)
    whole = replayed(later(), paths="fan")(*query)
    assert replayed(changed, first=day.day, paths="fan")(*query) == whole
    assert replayed([day], paths="fan")(*query) != whole


async def test_only_the_closes_that_are_asked_for_are_carried(tmp_path):
    async def carried(**asks):
        strategy = strategy_file(tmp_path, "return past.last_close", **asks)
        engine = play(later(), load_test_books(tmp_path, strategy=strategy), Recorder())
        return [day.closes for day in decode_snapshot(encode(engine.snapshot())).history]

    assert await carried() == [None] * 3
    none, part, whole = await carried(lookback_minutes=400)
    assert none is None
    np.testing.assert_array_equal(part.prices, later()[1].columns["close"][-25:])
    assert whole.ends[-1] == Rules().session(later()[2].day).close


def test_barriers_and_sizes_from_the_fan_keep_their_promises(home, replayed):
    days, book = later(12, names=40), {"paths": "fan", "top": 20, "side": "both", "fills": "ideal"}
    books = {"barred": book | {"stop_chance": 0.2}, "sized": book | {"risk_per_pick": 1500}}
    journal = replayed(days, first=days[2].day, books=books)
    barred = "SELECT avg(exit_reason = 'stop') AS share FROM trades WHERE book = 'barred'"
    assert journal.one(barred)["share"] == pytest.approx(0.2, abs=0.06)
    sized = journal.one(
        "SELECT avg(net < -1500) AS beyond, min(quantity * entry_ref) AS least, "
        "max(quantity * entry_ref) AS most FROM trades WHERE book = 'sized'"
    )
    assert sized["beyond"] == pytest.approx(0.05, abs=0.03)
    assert 1.5 * sized["least"] < sized["most"] < 252_000
    covered = [day["fan_covered"] for day in journal("days")]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)  # ten days, whose names move together


def test_a_column_sets_one_picks_barrier_and_leaves_the_rest_the_books(tmp_path, replayed):
    body = "return Forecast(-np.arange(12), {'stop_bps': [%s] + [np.nan] * 11})"
    journal = replayed(later(1), strategy=strategy_file(tmp_path, body % 1), top=2, stop_walls=90)
    exits = journal.tuples("SELECT exit_reason FROM trades ORDER BY symbol")
    assert exits == [("stop",), ("clock",)]
    with pytest.raises(InputError, match="stop_bps is a distance above 0"):
        replayed(later(1), strategy=strategy_file(tmp_path, body % -1))


def test_fans_that_stop_fitting_raise_an_alarm(tmp_path, replayed):
    days = minute_market(start=TUESDAY, days=100, names=12, bar_seconds=300)
    width = f"np.full(12, 100 if str(past.time) < '{days[75].day}' else 25)"
    body = f"return Forecast(past.tick, {{'low_bps': -{width}, 'high_bps': {width}}})"
    journal = replayed(days, strategy=strategy_file(tmp_path, body), top=1)
    alarm = journal("SELECT * FROM alarms WHERE subject = 'fan_error'")[0]
    assert alarm["direction"] == "up"
    assert alarm["date"] >= str(days[75].day)


def test_a_pick_too_new_for_a_fan_is_entered_only_if_nothing_is_read_off_it(home, replayed):
    early = {"paths": "fan", "decide_at": "09:20", "exit_at": "09:50"}
    assert len(replayed(later(1), **early)("trades")) == 8
    assert not replayed(later(1), stop_chance=0.2, **early)("trades")


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"paths": "failed", "risk_per_pick": 1000}, "did not pass its gate.*Remove risk_per_pick"),
        ({"paths": "failed", "target_chance": 0.3}, "did not pass its gate"),
        ({"paths": "fan", "exit_at": "10:46"}, "reaches 60 minutes"),
        ({"paths": "fna"}, "books.fade.paths: There is no model named 'fna'"),
    ],
)
def test_what_a_fan_cannot_serve_is_refused_before_trading(home, tmp_path, book, message):
    add_model(home, "failed", passed=False)
    assert load_test_books(tmp_path, paths="failed")
    with pytest.raises(InputError, match=message):
        load_test_books(tmp_path, **book)


def test_coarse_bars_seen_days_and_contradictions_are_refused(home, replayed):
    with pytest.raises(InputError, match="cannot be made from 300-second"):
        replayed(later(1, bar_seconds=300), paths="fan")
    with pytest.raises(InputError, match="forecasts only later ones"):
        replayed(minute_market()[-1:], paths="fan")
    with pytest.raises(ValueError, match="needs a paths model"):
        BookSettings(strategy="fade", stop_chance=0.1)
    with pytest.raises(ValueError, match="only one of stop_bps and stop_chance"):
        BookSettings(strategy="fade", paths="fan", stop_chance=0.1, stop_bps=50)


def test_a_books_version_follows_the_models_weights_and_not_its_name(home, tmp_path):
    add_model(home, "copy"), add_model(home, "other", learner="garch")
    books = {name: {"paths": name} for name in ("copy", "fan", "other")}
    copy, fan, other = load_test_books(tmp_path, books).configure.books.values()
    assert copy.version == fan.version != other.version


def test_a_book_without_a_fan_imports_no_torch():
    script = (
        "import sys; from costwall.daemon import settings; import costwall.replay.replaying;"
        "from costwall.cli.main import load_commands; load_commands();"
        "settings.Settings(books={'a': {'strategy': 'fade'}}).load_books();"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
