import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.evaluation.ledger import read_trials
from costwall.models.paths.model import PathsModel
from costwall.models.registry import Registry
from costwall.replay.synthetic import SynthSettings, write_market
from costwall.research.paths import study, training
from costwall.research.paths.judging import COVERAGES, judge
from costwall.research.paths.origins import collect
from costwall.research.paths.scores import PATH_SCORES
from support.paths_models import QUICK, add_model, contest, few_origins, minute_market
from support.state_models import OneProcess

GARCH = QUICK._replace(learner="garch", origins=300)


def test_the_90_percent_interval_covers_88_to_92_on_a_fresh_synthetic_market():
    sample = collect(minute_market(days=100, names=8, seed=2))
    origins = sample.origins(range(1, 100), 3000)
    (days,) = judge({"": contest().chosen.model}, sample, origins).values()
    for span in COVERAGES:
        assert 88 <= days[span].mean() <= 92


def test_held_out_stocks_and_days_reach_no_weight_and_no_choice(tmp_path):
    def fitted(made):
        return made.learner, [(c.model.files(), c.model.copula) for c in made.candidates.values()]

    def trained(days):
        with few_origins():
            made = training.hold_contest(
                collect(days), QUICK._replace(origins=100), OneProcess(tmp_path)
            )
        return fitted(made)

    sample, days = contest().sample, []
    for number, day in enumerate(minute_market()):
        changed = sample.held_out | (number in sample.split.test)
        closes = day.columns["close"] * np.where(changed, 1 + np.arange(375)[:, None] % 2 / 100, 1)
        days.append(msgspec.structs.replace(day, columns=day.columns | {"close": closes}))
    assert sample.held_out.sum() == 10
    assert sample.held_out[contest().origins.names].all()
    assert trained(days) == fitted(contest())


def test_garch_is_kept_unless_a_rival_is_clearly_better_and_covers_no_worse():
    garch = dict.fromkeys(("return", "drawdown", "minute"), np.full(4, 100.0))
    garch |= dict.fromkeys(COVERAGES, np.full(4, 89.0))

    def chosen(covered=90, **scores):
        rival = garch | {name: score + np.array([1, -1, 1, -1]) for name, score in scores.items()}
        rival["60 minutes"] = np.full(4, covered)
        return training.choose_learner({"garch": garch, "transformer": rival})

    assert chosen(drawdown=95, **{"return": 95}) == "transformer"
    assert chosen(drawdown=95, covered=87, **{"return": 95}) == "garch"
    assert chosen(drawdown=99.5, minute=90, **{"return": 99.5}) == "garch"


def test_the_gate_fails_what_is_too_narrow_or_beaten_or_unjudged():
    made = contest()
    ours = {name: np.full(4, 90.0) for name in (*COVERAGES, "return")}

    def verdict(figures=ours, rival=ours, **changes):
        return training.gate(
            replace(made, held_out={made.learner: figures, "rival": rival}, **changes)
        )

    assert verdict().passed
    assert "covered 80.0%" in verdict(ours | {"30 minutes": np.full(4, 80.0)}).reason
    assert "rival forecast" in verdict(rival={"return": np.array([80.0, 81, 80, 79])}).reason
    unjudged = verdict(sample=replace(made.sample, held_out=np.zeros(40, bool)))
    assert not unjudged.passed
    assert "there were 0 on 4" in unjudged.reason


def test_a_challenger_is_judged_against_the_champion_and_stored_as_it_was_fitted(
    tmp_path, monkeypatch
):
    champion, registry = add_model(tmp_path, "old", learner="ewma"), Registry(tmp_path)
    registry.promote("old")
    monkeypatch.setattr(training, "hold_contest", lambda *_: contest())
    made = contest()
    card = training.train_paths("new", made.sample, QUICK, OneProcess(tmp_path)).card
    assert (card.gate.incumbent, card.parent) == (champion.hash, "old")
    assert read_trials(tmp_path).count == card.trial == 0  # nothing traded
    loaded, window = (
        PathsModel.load(registry.load("new")),
        made.origins.examples(made.sample.minutes)[0],
    )
    assert loaded.copula == made.chosen.model.copula
    np.testing.assert_array_equal(loaded.marginals(window), made.chosen.model.marginals(window))


def test_the_study_finds_planted_bounce(tmp_path):
    with few_origins():
        sample = collect(minute_market(days=20, names=8, spread_scale=10))
        result = study.study_paths(sample, GARCH, OneProcess(tmp_path))
    assert re.search(r"chose the AR\(1\).* clearly better on [^.]*drawdown", result.conclusion)
    assert "No-go for sizing" in result.conclusion
    assert result.charts[-1].series[0].high[0] < -0.1


def test_a_go_needs_a_clear_gain_and_no_clear_loss():
    base, noise = dict.fromkeys(PATH_SCORES, np.full(4, 100.0)), np.array([1, -1, 1, -1])

    def is_go(**changes):
        return study.go_or_no_go(base | {k: v + noise for k, v in changes.items()}, base)[0]

    assert is_go(energy=90, drawdown=101)
    assert not is_go(energy=98)
    assert not is_go(energy=90, drawdown=110)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bar_seconds": 300}, "cannot be made from 300-second"),
        ({"days": 5}, "5 usable days, and training needs at least 6"),
    ],
)
def test_data_that_cannot_train_it_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        collect(minute_market(names=2, **settings))


def test_the_command_trains_on_a_dirty_file_and_registers_the_model(costwall, tmp_path):
    write_market(SynthSettings(days=6, names=1, dirt=True), Rules(), tmp_path / "m.parquet")
    flags = "--name", "m", "--seeds", 1, "--epochs", 1, "--origins", 100, "--learner", "transformer"
    assert "failed the gate" in costwall("train", "paths", "m.parquet", *flags).stdout
    card = Registry(tmp_path / "home").load("m").card
    assert (card.kind, card.learner) == ("paths", "transformer")
