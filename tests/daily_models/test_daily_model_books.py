"""Daily models from training to a verdict: the rules, the profiles, the gate and the studies."""

import json
import tomllib

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from costwall.core.errors import InputError
from costwall.evaluation.ledger import read_trials
from costwall.evaluation.verdict import verdicts
from costwall.journal.reader import read_journal
from costwall.models.daily.model import DailyModel
from costwall.models.daily.spec import DailyRecipe, Skill, panel_recipe
from costwall.models.registry import Registry
from costwall.research.daily.replays import Money
from costwall.research.daily.study import bandit_table, study_cross_section, study_timing
from costwall.research.daily.training import gate, train_daily
from costwall.research.training.pipeline import Incumbent
from costwall.strategies.profiles import weights
from costwall.strategies.timing import RULES, TimingRules
from support import ROOT
from support.daily_models import BRIEF, bars, changed, fitted, history
from support.journals import load_test_books
from support.state_models import OneProcess
from support.studies import rows

TIMING = {"strategy": "timing", "model": "nifty", "hold_days": 20, "notional": 5e7}
PANEL = replace(panel_recipe(1, 1), stride=40)


@pytest.fixture(scope="module")
def ensembles():
    return {"nifty": fitted(bars()), "stocks": fitted(bars(), PANEL)}


@pytest.fixture
def first_day(tmp_path, ensembles):
    """Register both models, and return the first day that they may trade."""
    for name, each in ensembles.items():
        Registry(tmp_path / "home").add(replace(each.stored.card, name=name), each.stored.files)
    return bars()[ensembles["nifty"].split.test[0]].day


def test_a_planted_signal_is_found_beats_a_champion_is_promoted_and_pays(tmp_path, replayed):
    days, pool = bars(4000, edge_bps=60, stocks=5), OneProcess(home := tmp_path / "home")
    taught, registry = history(days[:2800]), Registry(home)
    train_daily("weak", taught, replace(BRIEF, stride=1000), pool)
    registry.promote("weak", force=True)
    card = train_daily("strong", taught, DailyRecipe(seeds=1, epochs=3), pool).card
    assert card.gate.passed and "more than the champion, 'weak'" in card.gate.reason
    assert card.gate.figures["trials"] == card.trial == 2 and card.cutoff == days[2799].day
    assert registry.champions() == {"daily": "weak"}
    registry.promote("strong")
    journal = replayed(days, first=days[2800].day, **TIMING | {"model": "champion"})
    with read_journal(journal.path) as reader:
        assert verdicts(reader, home)[0].verdict == "pays"


def test_the_gate_needs_skill_and_money_and_gets_harder_with_every_trial():
    skill, none = [Skill(1, 0.6, 0.55, 0.65, 600, True)], [Skill(1, 0.5, 0.45, 0.55, 600, False)]
    excess = np.tile([-90.0, 110], 320)
    money, flat = (Money("book", "", each, each, 0, 0, None) for each in (excess, 0 * excess))
    assert "its book lost 10.0" in gate(skill, money._replace(net_bps=-excess), 1).reason
    assert gate(skill, money, 1).passed
    assert "allowing for 50 trials" in gate(skill, money, 50).reason
    assert not gate(skill, money, 50).passed
    assert gate(none, money, 1).reason == "no horizon shows skill"
    assert "never traded" in gate(skill, flat, 1).reason
    for rival in (money, "it was fitted on these days"):
        assert not gate(skill, money, 1, Incumbent("old", rival)).passed


def test_the_example_s_books_trade_the_signals_that_training_graded(ensembles, first_day, replayed):
    books = tomllib.loads((ROOT / "examples/daily_models.toml").read_text())["books"]
    journal, (nifty, stocks) = replayed(bars(), first=first_day, books=books), ensembles.values()
    assert not journal("SELECT * FROM alarms WHERE kind != 'drift'")
    assert {book["params"]["rule"] for book in books.values() if "rule" in str(book)} == set(RULES)

    def scores(book):
        sql = "SELECT score FROM forecasts WHERE book = ? ORDER BY date, symbol"
        return np.array(journal.tuples(sql, book))[:, 0]

    signals, best = nifty.spec.signal(nifty.outputs)[:, 0], nifty.spec.thresholds.best_horizon
    for rule in RULES:
        np.testing.assert_allclose(
            scores(rule), signals[:: best if rule == "best" else 20], atol=1e-3
        )
    panel = stocks.spec.signal(stocks.outputs)[::20]
    np.testing.assert_allclose(scores("balanced"), panel.ravel(), atol=1e-3)
    sides = "SELECT DISTINCT book, side FROM trades WHERE book IN ('balanced', 'aggressive')"
    expected = {("balanced", "long"), ("aggressive", "long"), ("aggressive", "short")}
    assert set(journal.tuples(sides)) == expected


def test_each_rule_follows_its_definition(ensembles):
    nifty, market = ensembles["nifty"], history(bars()).market
    model, frozen, test = DailyModel(nifty.stored), nifty.spec.thresholds, nifty.split.test
    outputs = model.outputs(market, range(600))[::-1, 0]
    signal = dict(zip(range(650, 1250), nifty.spec.signal(outputs), strict=True))
    close, seen = market.closes("index"), {rule: set() for rule in RULES}

    def rolling(row):
        return signal[row] >= np.percentile([signal[day] for day in range(row - 250, row)], 70)

    for row in test[::6]:
        output, best = outputs[row - 650], frozen.best_horizon - 1
        decided = [signal[day] for day in range(row - 20, test[0] - 1, -20)]
        periods = [rolling(d) * (close[d + 20] / close[d] - 1) for d in range(row - 120, row, 20)]
        volatility = np.std(periods, ddof=1) * np.sqrt(12.5)
        expected = {
            "rolling": rolling(row),
            "expanding": signal[row] >= np.percentile(frozen.signals + decided, 70),
            "ensemble": signal[row] >= np.percentile(frozen.signals, 70),
            "h20": output[19] >= frozen.highs[19],
            "best": output[best] >= frozen.highs[best],
            "quantile": int(output[19] >= frozen.highs[19]) - int(output[19] <= frozen.lows[19]),
            "sign": np.sign(output[19]),
            "risk_targeted": rolling(row) * (min(2, 0.15 / volatility) if volatility else 1),
        }
        reading = TimingRules(model, market.through(row))
        for rule, weight in expected.items():
            assert RULES[rule](reading) == pytest.approx(float(weight)), (rule, row)
            seen[rule].add(float(weight))
    assert all(len(found) > 1 for rule, found in seen.items() if rule != "sign")


def test_profiles_share_the_notional_and_skip_a_name_with_no_signal():
    signals = np.array([np.nan, 9, 8, 7, 6, 5, 4, 3, 2, 1])
    assert weights("conservative", signals).tolist() == [0] + [0.1] * 9
    assert weights("balanced", signals).tolist() == [0, 0.5, 0.5] + [0] * 7
    assert weights("aggressive", signals).tolist() == [0, 0.5, 0.5, 0, 0, 0, 0, 0, -0.5, -0.5]


@pytest.mark.parametrize(
    ("missing", "kind"),
    [(["GSPC"], "stale_input"), ([f"SYNTH00{n}" for n in range(6)], "forecast_failed")],
)
def test_a_stale_input_blocks_entry_with_an_alarm_until_it_is_back(
    first_day, replayed, missing, kind
):
    days = changed(bars(), range(1200, 1212), missing, lambda _, values: np.nan)[850:1215]
    journal = replayed(days, first=bars()[1210].day, **TIMING, params={"rule": "sign"})
    assert {alarm["kind"] for alarm in journal("alarms")} == {kind}
    assert journal("fills")[0]["date"] >= str(bars()[1212].day)


def test_a_models_signal_is_watched_every_day_held_or_not_and_alarms_on_a_change(
    first_day, replayed
):
    days = changed(bars(), range(1170, 1250, 2), ["NIFTY", "INDIAVIX"], lambda _, each: 1.1 * each)
    journal = replayed(days[750:], first=first_day, **TIMING, params={"rule": "h20"})
    marks = journal("days")
    assert all(day["mean_score"] is not None for day in marks) and not all(d["held"] for d in marks)
    decided = [day for day in marks if day["status"] != "no_decision"]
    assert decided == marks[::20] and len(journal("forecasts")) == len(decided)
    scores = journal.tuples("SELECT score FROM forecasts ORDER BY date")
    assert [(day["mean_score"],) for day in decided] == scores
    alarm = journal("SELECT date FROM alarms WHERE subject = 'mean_score'")[0]
    assert str(bars()[1170].day) <= alarm["date"] <= str(bars()[1220].day)


def test_a_book_is_told_what_it_got_wrong(tmp_path, first_day, replayed):
    for change, message in (
        ({"hold_days": None}, "Add hold_days = 20"),
        ({"params": {"rule": "roling"}}, "no timing rule 'roling'.*rolling"),
        ({"symbols": ["INFY"]}, "sets its own symbols"),
        ({"model": "stocks"}, "is a cross-section model"),
    ):
        with pytest.raises(InputError, match=message):
            load_test_books(tmp_path, **TIMING | change)
    with pytest.raises(InputError, match="was made from days up to"):
        replayed(bars()[500:1002], first=bars()[1000].day, **TIMING)


def test_the_bandit_scores_every_arm_on_the_calendar_and_sitting_out_is_no_loss():
    def arm(name, *periods):
        return Money(name, "", np.concatenate([[0], *periods]), np.zeros(61), 0, 0, None)

    up, flat, leaving = np.ones(20), np.zeros(20), np.append(-1, np.zeros(19))
    table = bandit_table(
        [arm("a", up, -up, up), arm("b", up, leaving, flat), arm("c", *[flat] * 3)]
    )
    assert [row[:3] for row in table.rows] == [["a", 2, 1], ["b", 1, 0], ["c", 0, 0]]
    assert "No rule stands out" in table.note


def test_the_studies_show_and_count_everything_and_find_nothing_in_noise(tmp_path, monkeypatch):
    monkeypatch.setattr("costwall.evaluation.resampling.DRAWS", 50)
    monkeypatch.setattr("costwall.research.daily.ensembles.FOLDS", 2)
    pool, taught = OneProcess(tmp_path), history(bars())
    timing = study_timing(taught, replace(BRIEF, stride=30), pool)
    assert [row["book"] for row in rows(timing, "The eight")] == [*RULES, "buy and hold"]
    assert len(rows(timing, "The rolling rule")) == 3
    # Rules that traded alike are one trial, and one that never traded is none.
    books = [*rows(timing, "The eight")[:-1], *rows(timing, "The rolling rule")[:-1]]
    assert timing.trials == len({book["net %"] for book in books} - {0})
    assert "none of the 20" in timing.conclusion and "no book pays" in timing.conclusion
    assert [round(row["usual"], 2) for row in rows(timing, "A round trip")] == [9.58, 12.58]
    attention = timing.charts[-1].series
    assert [sum(each.values) for each in attention] == pytest.approx([100, 100], abs=1e-3)

    ranking = study_cross_section(history(bars(620, stocks=5)), PANEL, pool)
    assert len(rows(ranking, "Every variant")) == 4 and len(rows(ranking, "The profiles")) == 9
    assert (
        timing.trials + ranking.trials == read_trials(tmp_path).count
        and "synthetic" in ranking.data
    )
    profiles = {book["net %"] for book in rows(ranking, "The profiles")}
    assert ranking.trials == len(profiles)
    assert np.array([each.values for each in ranking.charts[-1].series]).shape == (5, 20)
    assert json.loads(msgspec.json.encode([timing, ranking]))


def test_a_planted_ranking_is_found_by_either_head():
    for head in ("classification", "regression"):
        recipe = replace(panel_recipe(1, 2, head=head), stride=4, batch=32)
        skill = fitted(bars(700, edge_bps=100), recipe).spec.skill
        assert skill[4].is_skill and skill[4].low > 0.6
