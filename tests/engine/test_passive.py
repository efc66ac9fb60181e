"""Every case is written for a long quoted 99.95 / 100.05, and mirrored around 100 for a short."""

import pytest

from costwall.journal.reader import read_journal
from costwall.report.summary import summarise_book
from support.days import Day


@pytest.fixture(params=["long", "short"])
def rested(request, replayed):
    sign = 1 if request.param == "long" else -1

    def mirror(price):
        return round(100 + sign * (price - 100), 4)

    def run(*bars, volumes=(), seconds=60, **settings):
        day = Day({"A": 100}, seconds=seconds).set("A", "09:15", bid=99.95, ask=100.05)
        for start, *prices in bars:
            open_, one, other, close = map(mirror, prices)
            day.bar("A", start, open_, max(one, other), min(one, other), close)
        for start, end, volume in volumes:
            day.set("A", start, end, volume=volume)
        journal = replayed([day], side=request.param, **settings)
        fills = journal.tuples("SELECT substr(time, 12, 5), quantity, reference FROM fills")
        journal.fills = sorted((time, shares, mirror(price)) for time, shares, price in fills)
        return journal

    return run


def test_a_touch_of_the_limit_fills_nothing_and_the_miss_is_journaled(rested):
    journal = rested(("09:46", 100, 100, 99.95, 100), entry="rest_then_cancel")
    order = journal.one("orders")
    assert (order["status"], order["cause"]) == ("expired", "no_trade_through")
    assert (order["unfilled"], order["end_time"][11:16], journal.fills) == (2500, "09:50", [])


def test_a_trade_through_fills_at_the_limit_with_no_spread_or_impact(rested):
    journal = rested(("09:46", 100, 100, 99.5, 100), entry="rest_then_cancel")
    assert journal.fills == [("09:46", 2500, 99.95), ("10:15", 2500, 100)]
    entry = journal.one("SELECT * FROM fills WHERE order_id LIKE '%/1'")
    assert (entry["spread"], entry["impact"]) == (0, 0)


def test_a_trade_through_after_the_deadline_is_too_late(rested):
    dip = ("09:47", 100, 100, 99.5, 100)
    assert rested(dip, entry="rest_then_cancel", rest_seconds=120).fills == []
    assert rested(dip, entry="rest_then_cancel", rest_seconds=180).fills != []


def test_an_order_rests_for_whole_bars(rested):
    journal = rested(entry="rest_then_cancel", rest_seconds=60, seconds=300)
    assert journal.one("orders")["expires"][11:16] == "09:50"


@pytest.mark.parametrize(
    ("entry", "later"),
    [
        ("rest_then_cancel", [("10:15", 1000, 100)]),
        ("rest_then_cross", [("09:50", 1500, 100), ("10:15", 2500, 100)]),
    ],
)
def test_what_volume_leaves_unfilled_is_cancelled_or_crosses(rested, entry, later):
    thin = [("09:46", "09:47", 10_000)]
    journal = rested(("09:46", 100, 100, 99.5, 100), volumes=thin, entry=entry)
    assert journal.fills == [("09:46", 1000, 99.95), *later]


def test_a_gain_that_may_have_come_before_the_fill_reaches_no_target(rested):
    journal = rested(("09:46", 100, 103, 99.5, 100), entry="rest_then_cancel", target_bps=100)
    assert journal.one("trades")["exit_reason"] == "clock"


def test_a_gap_through_the_limit_and_the_stop_loses_the_whole_gap(rested):
    journal = rested(("09:46", 95, 95.5, 94, 95), entry="rest_then_cancel", stop_bps=100)
    assert journal.fills == [("09:46", 2500, 95), ("09:46", 2500, 99.95)]


def test_a_resting_exit_fills_at_its_limit_or_crosses_at_the_deadline(rested):
    lifted = rested(("10:17", 100, 100.5, 100, 100), exit="rest_then_cross")
    assert lifted.fills[-1] == ("10:17", 2500, 100.05)
    assert rested(exit="rest_then_cross").fills[-1] == ("10:20", 2500, 100)


def test_a_resting_exit_is_filled_before_a_target_beyond_it(rested):
    journal = rested(("10:17", 100, 103, 100, 103), exit="rest_then_cross", target_bps=100)
    assert journal.fills[-1] == ("10:17", 2500, 100.05)


@pytest.mark.usefixtures("stops_at_their_level")
def test_a_stop_still_guards_a_resting_exit(rested):
    journal = rested(("10:17", 100, 100.5, 98, 100), exit="rest_then_cross", stop_bps=100)
    trade = journal.one("trades")
    assert (journal.fills[-1], trade["ambiguous"]) == (("10:17", 2500, 99), 1)


def test_without_quotes_the_limit_is_the_last_price_less_half_a_spread(replayed):
    order = replayed([Day({"A": 100})], entry="rest_then_cancel").one("orders")
    assert order["limit_price"] == 99.95


def summary_of(journal):
    with read_journal(journal.path) as reader:
        return summarise_book(reader, "fade")


def test_the_summary_is_per_intended_trade_and_shows_what_was_missed(replayed):
    day = Day({"FALLS": 100, "RUNS": 100}).price("FALLS", "09:47", 99).price("RUNS", "09:46", 102)
    journal = replayed([day], entry="rest_then_cancel")
    net_bps = journal.one("trades")["net"] / 500_000 * 1e4
    assert summary_of(journal).notes == [
        f"Resting entries filled 50% of their value. Net per intended trade: {net_bps:+.2f} bps.",
        "A pick's mean later move was -100.0 bps if it filled and +200.0 bps if it did not fill.",
        "Picks not traded: 1 no_trade_through.",
    ]


def test_a_pick_that_rested_and_then_crossed_was_traded(replayed):
    journal = replayed([Day({"A": 100})], entry="rest_then_cross", exit="rest_then_cross")
    notes = " ".join(summary_of(journal).notes)
    assert "entries filled 0%" in notes
    assert "exits filled 0%" in notes
    assert "not traded" not in notes
