from datetime import date, time

import pytest

from costwall.core.errors import InputError
from costwall.core.market.listing import index_key
from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.daemon.settings import load_settings
from costwall.evaluation.ledger import read_trials
from costwall.replay.reading.options import ReadOptions
from costwall.replay.source import read_days
from costwall.replay.synthetic import SynthSettings, write_market
from costwall.replay.universe.lists import INDEX_PREFIX, DatedList, Name
from costwall.replay.universe.store import Universe
from costwall.research.grid import expand_grid
from costwall.research.results import latest_results
from costwall.research.sweep import Span, sweep
from costwall.research.sweep_result import sweep_result
from support.daily_bars import daily_bars, trading_days, write_daily_csv
from support.days import TUESDAY, Day, write_csv
from support.journals import paise

BOOK = BookSettings(strategy="fade", stop_bps=50, params={"kept": 1})
READS_A_FILE = """
from pathlib import Path

class Signed:
    def forecast(self, past):
        return float(Path(__file__).with_name("sign").read_text()) * past.last_close
"""


def market(folder, days, **planted):
    path = folder / "bars.parquet"
    write_market(SynthSettings(days=days, names=20, bar_seconds=300, **planted), Rules(), path)
    return Span([path], ReadOptions())


def run(span, *axes, workers=1):
    settings = load_settings()
    return sweep(span, settings, expand_grid(settings.books["fade"], axes), workers=workers)


def test_a_grid_reads_values_as_people_type_them():
    axes = ["stop_bps = None, 80", "exit_at=11:00", 'weekdays=["tue,thu"]', "params.span=0.5"]
    unstopped, stopped = expand_grid(BOOK, axes).values()
    assert (unstopped.stop_bps, stopped.stop_bps) == (None, 80)
    assert (stopped.exit_at, stopped.weekdays) == (time(11), "tue,thu")
    assert stopped.params == {"kept": 1, "span": 0.5} and BOOK.params == {"kept": 1}


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["top"], "Write a setting and its values"),
        (["top=1,,2"], "Write a setting and its values"),
        (["tpo=1,2"], "Did you mean 'top'"),
        (["tpo=none"], "Did you mean 'top'"),
        (["top=0,1"], "--set top=0"),
        ([f"{key}={list(range(1, 101))}" for key in ("top", "seed", "notional")], "at most 1,000"),
    ],
)
def test_a_bad_grid_is_explained(axes, message):
    with pytest.raises(InputError, match=message):
        expand_grid(BOOK, axes)


def test_a_sweep_equals_replays_counts_its_trials_and_resumes(tmp_path, replayed):
    span, home = market(tmp_path, 24, reversal=0.6), tmp_path / "home"
    axes = "strategy=fade,momentum", "top=1,3,3"
    swept = run(span, *axes, workers=2)
    alone = replayed(read_days(span.paths, Rules()), top=3)
    nets = [paise(day["net"]) for day in alone("days")]
    assert swept.variants["strategy=fade top=3"]["net"].tolist() == nets
    assert alone.one("books")["version"] in read_trials(home).numbered[2].versions

    result = sweep_result("fade", swept, home)
    assert result.data.startswith("24 synthetic days") and result.trials == 4
    assert "is strategy=fade" in result.conclusion and "more than luck" in result.conclusion
    assert f"Its verdict is {result.tables[0].rows[-1][-1]}" in result.conclusion
    assert result.tables[1].rows[0][2] == 0

    saved = {path: path.stat().st_mtime_ns for path in home.glob("cache/*/*/*")}
    assert sweep_result("fade", run(span, *axes), home).tables == result.tables
    assert saved and saved == {path: path.stat().st_mtime_ns for path in home.glob("cache/*/*/*")}


def test_a_sweep_follows_the_universe_as_it_changes(tmp_path):
    span = market(tmp_path, 1)
    symbols = next(read_days(span.paths, Rules())).symbols
    for members in (2, 3):
        names = dict.fromkeys(symbols[:members], Name())
        index = DatedList(INDEX_PREFIX + index_key("mine"), date(2024, 1, 1), names)
        Universe(tmp_path / "home").save(index)
        swept = run(span, "index=none,mine")
        assert [round(each["size"].item() / 25e6) for each in swept.variants.values()] == [
            8,
            members,
        ]


def test_a_file_that_a_strategy_reads_is_never_stale(tmp_path):
    (tmp_path / "signed.py").write_text(READS_A_FILE)
    span, axes = market(tmp_path, 1), ("strategy=signed.py:Signed", "top=1,2")
    with pytest.raises(InputError, match=r"made no forecast.*FileNotFoundError"):
        run(span, *axes)
    nets = set()
    for sign in ("1", "-1"):
        (tmp_path / "sign").write_text(sign)
        nets.add(run(span, *axes).variants["strategy=signed.py:Signed top=1"].net)
    assert len(nets) == 2


def test_the_best_variant_comes_with_its_doubts(tmp_path):
    swept = run(market(tmp_path, 24, reversal=0.9), "top=1,2", "fills=ideal")
    conclusion = sweep_result("fade", swept, tmp_path / "home").conclusion
    assert "too well to be a forecast" in conclusion and "Ideal fills pay no spread" in conclusion


def test_a_sweep_names_stops_that_are_too_tight_for_its_bars(tmp_path):
    day = Day({"A": 100, "B": 100}, seconds=300).price("B", "10:00", 100.2)
    bars = write_csv([day.bar("A", "09:45", 100, 100, 99, 100)], tmp_path / "bars.csv")
    doubts = run(Span([bars], ReadOptions()), "stop_bps=5,500").doubts
    assert "too tight" in doubts["stop_bps=5"][0] and not doubts["stop_bps=500"]


def test_a_long_variants_lead_is_the_rupees_that_its_replay_gives(tmp_path, replayed):
    days = daily_bars(trading_days(TUESDAY, 4), A=[100, 100, 110, 120], B=100)
    span = Span([write_daily_csv(days, tmp_path / "daily.csv")], ReadOptions())
    swept = run(span, "strategy=hold", "hold_days=20", "top=1,2")
    excess = sum(
        day["excess"] for day in replayed(days, strategy="hold", hold_days=20, top=1)("days")
    )
    conclusion = sweep_result("fade", swept, tmp_path / "home").conclusion
    assert excess and f"Rs {excess:+,.0f} over its benchmark" in conclusion


def test_a_sweep_saves_its_own_count_of_trials_and_prints_the_ledgers(tmp_path, costwall):
    (bars,) = market(tmp_path, 1).paths
    for tops in ("1,2", "2,3,20,21"):
        done = costwall("study", "sweep", bars, "--set", f"top={tops}", "--workers", 1)
    assert "Trials in the ledger: 4." in done.stdout and "1 synthetic day," in done.stdout
    assert latest_results(tmp_path / "home")[0].trials == 3
