from costwall.core.rules.market import Rules
from costwall.evaluation.ledger import read_trials
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.execution.costs import study_costs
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
