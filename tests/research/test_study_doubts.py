from costwall.core.rules.market import Rules
from costwall.evaluation.ledger import read_trials, record_trials
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.execution.costs import study_costs
from costwall.research.execution.exit_rules import GridSettings
from costwall.research.execution.exits import study_exits
from support.journals import strategy_file
from support.studies import subject


def test_a_study_names_hindsight_and_each_variant_that_it_tried(tmp_path):
    days = list(synthetic_days(SynthSettings(days=8, names=8, bar_seconds=300), Rules()))
    moves = {
        str(day.day): dict(zip(day.symbols, (opens[12] / opens[6]).tolist(), strict=True))
        for day in days
        for opens in [day.columns["open"]]
    }
    peek = f"return np.array([{moves}[str(past.time.date())][s] for s in past.symbols])"
    studied = subject(days, strategy=strategy_file(tmp_path, peek), top=2)
    assert "too well to be a forecast" in study_costs(studied).conclusion
    names = {trial.name for trial in read_trials(studied.settings.home).numbered.values()}
    assert {"fade: cross / cross", "fade: one bar later"} <= names
    assert "too well" not in study_costs(subject(days, top=2)).conclusion


def test_exit_rules_replace_the_strategys_own_stops(tmp_path):
    days = list(synthetic_days(SynthSettings(days=6, names=8, bar_seconds=300), Rules()))
    scores = "(1 - past.last_close / past.first_open) * 1e4"
    own = strategy_file(tmp_path, f"return Forecast({scores}, {{'stop_bps': past.tick * 0 + 5}})")
    grid = GridSettings(unit="bps", stop=[50])
    with_stops, plain = (study_exits(subject(days, strategy=s), grid) for s in (own, "fade"))
    assert with_stops.tables[0].rows == plain.tables[0].rows


def test_a_rule_that_trades_as_the_book_did_is_its_trial_even_if_shares_were_carried(replayed):
    days = list(synthetic_days(SynthSettings(days=5, names=3, bar_seconds=300), Rules()))
    days[1].columns["volume"][9:] = 0
    studied, journal = subject(days), replayed(days)
    assert journal("SELECT * FROM trades WHERE exit_reason = 'carried'")
    record_trials(
        studied.settings.home, [studied.replay({"fade": {}}, (), id).trial("fade", "", "")]
    )
    study_exits(studied, GridSettings(unit="bps", stop=[9000]))
    assert read_trials(studied.settings.home).count == 1
