"""The studies on synthetic markets, where the right answer is known."""

from functools import cache

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.evaluation.ledger import read_trials
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.execution.capacity import Ladders, edge_ends, study_capacity
from costwall.research.execution.costs import study_costs
from costwall.research.execution.exit_grid import sums_of, variants_of
from costwall.research.execution.exit_rules import GridSettings, exit_rules
from costwall.research.execution.exits import study_exits
from costwall.research.execution.figures import in_bps
from costwall.research.results import latest_results
from support.daily_bars import trading_days
from support.days import TUESDAY, Day, write_csv
from support.studies import ends, rows, subject

BOUNCE_ONLY = {"volatility_scale": 0, "spread_scale": 10, "days": 8}


@cache
def market(**settings):
    usual = {"days": 40, "names": 40, "bar_seconds": 300}
    return list(synthetic_days(SynthSettings(**usual | settings), Rules()))


@pytest.mark.parametrize("settings", [{}, BOUNCE_ONLY])
def test_no_exit_rule_pays_without_an_edge(settings):
    studied = subject(market(**settings), side="both", top=4)
    rules = exit_rules(studied.book, GridSettings())
    tally = studied.replay({"fade": {}}, variants_of(studied.book, rules)).tally
    nets = [in_bps(sums.net, sums.intended) for sums in (sums_of(tally, rule) for rule in rules)]
    assert len(nets) == 100
    assert max(net.low for net in nets) < 0
    assert np.median([net.high for net in nets]) < 0


def test_a_perfect_exit_looks_rich_on_noise_and_no_richer_than_random_entries():
    result = study_exits(subject(market(), side="both", top=4), GridSettings(stop=[1]))
    picks, *random = rows(result, "A perfect exit")
    assert ends(picks["net bps 95%"])[0] > 10
    for entries in random:
        assert abs(entries["picks' lead bps"]) < picks["net bps"] / 5
        assert abs(entries["ever cleared the wall %"] - picks["ever cleared the wall %"]) < 8


def test_a_planted_peak_is_kept_on_later_days_where_the_clock_gives_it_back():
    days = market(reversal=0.4, peak_minutes=10)
    result = study_exits(subject(days, side="both", top=4), GridSettings())
    chosen, *_, clock = rows(result, "Exit rules")
    assert "exit_at 09:55" in chosen["rule"]
    assert ends(chosen["later net bps 95%"])[0] > 0 > clock["later net bps"]
    assert ends(chosen["over the clock bps 95%"])[0] > 0
    assert ends(rows(result, "A perfect exit")[2]["picks' lead bps 95%"])[0] > 0
    assert "above zero beyond chance" in result.conclusion and "pays" not in result.conclusion


def test_later_days_have_no_say_in_the_choice():
    days = market(reversal=0.4, peak_minutes=10)[:12]
    other_future = [*days[:6], *market(reversal=-0.8)[6:12]]
    grid = GridSettings(hold_minutes=[5, 10, 20], stop=[1])
    one, other = (
        rows(study_exits(subject(d), grid), "Exit rules")[0] for d in (days, other_future)
    )
    assert (one["rule"], one["earlier net bps"]) == (other["rule"], other["earlier net bps"])
    assert one["later net bps"] > other["later net bps"]


def test_no_resting_rule_pays_on_noise_because_it_fills_the_losers():
    result = study_costs(subject(market(days=25), side="both", top=6))
    assert all(ends(style["net bps 95%"])[1] < 0 for style in rows(result, "Crossing against"))
    filled, missed = rows(result, "What resting")
    assert filled["later move bps"] < 0 < ends(missed["later move bps 95%"])[0]


@pytest.mark.parametrize("quotes", [False, True])
def test_bounce_alone_does_not_pay_and_is_named_as_bounce(quotes):
    result = study_costs(subject(market(**BOUNCE_ONLY, quotes=quotes), side="both", top=4))
    assert all(style["net bps"] <= 0 for style in rows(result, "Crossing against"))
    naive, counted = rows(result, "Bid-ask bounce")
    assert naive["gross bps"] > 5
    assert naive["share of gross %"] > 80
    assert counted["share of gross %"] is None


def test_a_pick_that_never_fills_counts_as_zero_and_a_late_entry_pays_for_its_wait(replayed):
    day = Day({"FALLS": 100, "RUNS": 100}).price("FALLS", "09:47", 99).price("RUNS", "09:46", 102)
    result = study_costs(subject([day]))
    journal = replayed([day], entry="rest_then_cancel")
    resting = rows(result, "Crossing against")[2]
    assert resting["filled at rest %"] == 50
    assert resting["net bps"] == pytest.approx(journal.one("trades")["net"] / 50, abs=0.01)
    assert [each["later move bps"] for each in rows(result, "What resting")] == [-100, 200]
    assert rows(result, "The same picks")[1]["over on time bps"] == pytest.approx(-100, abs=0.5)
    assert {each["break-even cost bps"] for each in rows(result, "Crossing, under")} == {50}


def test_each_broker_and_impact_coefficient_gives_what_its_own_replay_does(replayed):
    days = market()[:3]
    brokers = rows(study_costs(subject(days, notional=30_000)), "Crossing, under")
    books = {each["broker"]: {"broker": each["broker"]} for each in brokers}
    books |= {str(y): {"impact_coefficient": y} for y in (0.5, 1)}
    journal = replayed(days, books={k: v | {"notional": 30_000} for k, v in books.items()})
    nets = dict(
        journal.tuples("SELECT book, 1e4 * sum(net) / sum(entry_value) FROM trades GROUP BY 1")
    )
    for each in brokers:
        assert each["net bps"] == pytest.approx(nets[each["broker"]], abs=0.006)
    assert len({each["net bps"] for each in brokers}) > 1
    zerodha = ends(brokers[-1]["net, impact 0.5 to 1.0"])
    assert zerodha == pytest.approx((nets["0.5"], nets["1"]), abs=0.06)


def test_capacity_finds_where_a_planted_edge_ends():
    studied = subject(market(reversal=0.3, days=20), side="both", top=4, participation=1)
    result = study_capacity(studied, Ladders(size=[4e6, 1e9], top=[20]))
    small, _, large = rows(result, "By order size")
    assert ends(small["net bps 95%"])[0] > 0 > large["net bps"]
    assert small["traded %"] > 99 > large["traded %"]
    narrow, broad = rows(result, "By picks")
    assert narrow["gross bps"] > broad["gross bps"]
    assert "The edge ends at about Rs" in result.conclusion
    assert "From Rs 1,000,000,000, less than half" in result.conclusion


@pytest.mark.parametrize(
    ("nets", "size"), [([-1, 5, -5], 625), ([-3, -1, -2], 0), ([3, 2, 1], np.inf)]
)
def test_the_edge_ends_past_the_peak_where_net_crosses_zero(nets, size):
    assert edge_ends([100, 400, 900], nets) == size


def test_the_costs_study_says_pays_only_by_the_verdict():
    result = study_costs(subject(market(reversal=0.6, days=12), side="both", top=4))
    assert ends(rows(result, "Crossing against")[0]["net bps 95%"])[0] > 0
    assert "pays" not in result.conclusion and "crossing is unproven" in result.conclusion


def test_every_study_counts_a_position_that_is_still_open(replayed):
    days = [Day({"A": 100}, day) for day in trading_days(TUESDAY, 4)]
    days[-1].price("A", "09:50", 90).drop("A", "10:00")
    net = replayed(days)("days")[-1]["equity"]
    capacity = rows(study_capacity(subject(days), Ladders(size=[], top=[])), "By order size")
    assert capacity[0]["net Rs a day"] == pytest.approx(net / 4, abs=0.01) and net < -25_000
    assert rows(study_costs(subject(days)), "Crossing against")[0]["net bps"] == round(net / 100, 2)
    exits = rows(study_exits(subject(days), GridSettings(stop=[99])), "Exit rules")
    assert [rule["later net bps"] < -500 for rule in exits] == [True] * len(exits)


def test_a_limit_does_not_cut_a_study_short():
    result = study_exits(subject(market()[:6], max_drawdown=1), GridSettings(stop=[1]))
    assert rows(result, "Bars that reached")[0]["trades"] == 3 * 8


@pytest.mark.parametrize(
    ("days", "grid", "message"),
    [
        (3, {}, "traded on 3 of these days"),
        (4, {"hold_minutes": [45]}, "longer than the book's hold of 30"),
        (4, {"unit": "bps"}, "Give distances in bps"),
        (4, {"stop": range(1, 50), "target": range(1, 50)}, "at most 2,000"),
    ],
)
def test_a_study_that_cannot_be_done_says_why(days, grid, message):
    with pytest.raises(InputError, match=message):
        study_exits(subject(market()[:days]), GridSettings(**grid))


def test_each_command_prints_saves_and_counts_its_trials(costwall, tmp_path):
    bars, home = write_csv(market(days=4, names=3), tmp_path / "bars.csv"), tmp_path / "home"
    exits = costwall("study", "exits", bars, "--stop", "20,40", "--target", "30", "--unit", "bps")
    assert "stop_bps 40" in exits.stdout
    assert read_trials(home).count == 6
    assert "synthetic" in costwall("study", "costs", bars).stdout
    costwall("study", "capacity", bars, "--size", "50000", "--top", "1")
    saved = {result.study: result.trials for result in latest_results(home)}
    assert saved == {"exits": 6, "costs": 7, "capacity": 3}
    costwall("replay", bars)
    assert read_trials(home).count == sum(saved.values()) - 2  # all hold the book as it is
    assert "stop" in costwall("study", "exits", bars, "--stop", "-1", code=2).stderr
