"""Each variant of the grid must give what a book with its rule gives, to the paisa."""

from datetime import time

import numpy as np
import pytest

from costwall.core.rules.market import Rules
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.execution.exit_grid import sums_of, variants_of
from costwall.research.execution.exit_rules import GridSettings, describe, exit_rules
from support.days import THURSDAY, WEDNESDAY, Day
from support.studies import subject


def tally_of(days, rules, **book):
    studied = subject(days, **book)
    return studied.replay({"fade": {}}, variants_of(studied.book, rules)).tally


def assert_equal_to_replays(replayed, days, rules, **book):
    tally = tally_of(days, rules, **book)
    journal = replayed(days, books={describe(rule): book | rule for rule in rules})
    replays = journal.tuples(
        "SELECT book, date, sum(entry_value_paise), sum(gross_paise), sum(net_paise), count(*), "
        "sum(ambiguous) FROM log_trades GROUP BY book, date"
    )
    cells = []
    for rule in rules:
        sums = sums_of(tally, rule)
        by_day = zip(
            tally.dates,
            sums.traded,
            sums.gross,
            sums.net,
            sums.trades,
            sums.ambiguous,
            strict=True,
        )
        cells += [(describe(rule), *day) for day in by_day if day[4]]
    assert sorted(cells) == replays
    return journal


def market(**settings):
    return list(synthetic_days(SynthSettings(**{"days": 2, "names": 6} | settings), Rules()))


def test_every_cell_of_the_usual_grid_equals_a_replay_of_its_rule(replayed):
    days = market(bar_seconds=300)
    rules = exit_rules(subject(days).book, GridSettings())
    journal = assert_equal_to_replays(replayed, days, rules, top=4, notional=2e6)
    assert len(rules) == 100
    reasons = {trade["exit_reason"] for trade in journal("trades")}
    assert reasons == {"clock", "stop", "target", "trail", "breakeven"}
    assert journal("SELECT * FROM trades WHERE ambiguous")
    assert journal("SELECT order_id FROM fills GROUP BY 1 HAVING count(*) > 1")


MIXED_RULES = [
    {},
    {"stop_bps": 20},
    {"stop_bps": 20, "target_bps": 20},
    {"stop_bps": 20, "target_walls": 2},
    {"target_walls": 1, "exit_at": time(9, 52)},
    {"stop_bps": 60, "exit_at": time(9, 47)},
    {"target_bps": 60, "exit_at": time(9, 47)},
    {"trail_sigmas": 0.7, "breakeven_bps": 15},
    {"trail_sigmas": 0.7, "exit_at": time(9, 50)},
]


@pytest.mark.parametrize(
    ("synthetic", "book"),
    [
        ({"quotes": True}, {"side": "both", "notional": 2e6}),
        ({"bar_seconds": 300}, {"side": "short", "entry": "rest_then_cross", "notional": 2e6}),
        ({}, {"entry": "rest_then_cancel", "exit": "rest_then_cross"}),
        ({"bar_seconds": 300}, {"fills": "ideal", "decide_at": time(9, 42)}),
    ],
)
def test_cells_equal_replays_however_the_book_trades(replayed, synthetic, book):
    assert_equal_to_replays(replayed, market(**synthetic), MIXED_RULES, **book)


def test_cells_equal_replays_when_shares_are_carried_into_the_next_pick(replayed):
    days = market(days=3, names=3, bar_seconds=300)
    for day, until in zip(days[:2], (None, 7), strict=True):
        day.columns["volume"][9:] = 0
        day.columns["volume"][:until] = np.minimum(day.columns["volume"][:until], 400)
    journal = assert_equal_to_replays(replayed, days, MIXED_RULES, notional=5e6)
    assert journal("SELECT * FROM trades WHERE exit_reason = 'carried'")
    assert journal("SELECT * FROM trades WHERE exit_date = date")


def test_an_ambiguous_bar_is_also_priced_as_if_the_target_came_first(replayed):
    def day(low, date):
        return Day({"A": 100}, date).bar("A", "09:50", 100, 104, low, 100)

    rule = {"stop_bps": 200, "target_bps": 300}
    sums = sums_of(tally_of([day(97, WEDNESDAY), day(99, THURSDAY)], [rule], fills="ideal"), rule)
    assert list(sums.ambiguous) == [1, 0]
    assert sums.net[0] < 0 < sums.net[1]
    assert list(sums.net + sums.gain_if_target_first) == [sums.net[1]] * 2
