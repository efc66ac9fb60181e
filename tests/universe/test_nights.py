"""A night changes no one's wealth by bookkeeping. Each figure was worked out on paper."""

from datetime import date

import pytest
from msgspec.structs import replace

from costwall.core.market.listing import Action
from costwall.journal.reader import read_journal
from costwall.replay.universe import lists
from costwall.replay.universe.lists import DatedList, Name
from costwall.replay.universe.store import Universe
from costwall.replay.universe.subjects import dividends_in
from costwall.report.summary import summarise_book
from support.daily_bars import daily_bars, trading_days, weights
from support.days import TUESDAY, WEDNESDAY, Day

DAYS = trading_days(date(2024, 2, 1), 30)
EX_DATE = DAYS[3]
# It buys 1,000 shares at 100 on the second day, and holds them.
HOLD = {"strategy": "hold", "hold_days": 99, "notional": 100_000, "symbols": ["A"]}


@pytest.fixture
def announce(tmp_path):
    def save(*actions, dividend=None):
        dividends = ((EX_DATE, (dividend,)),) if dividend else ()
        names = {"A": Name(actions=actions, dividends=dividends)}
        Universe(tmp_path / "home").save(DatedList(lists.ACTIONS, DAYS[0], names))

    return save


def bars(*prices, through=None):
    """A is at 100 for three days, and then at each price in turn."""
    days = daily_bars(DAYS[: 3 + len(prices)], A=[100] * 3 + list(prices), B=50)
    return [replace(day, adjusted_through={"A": through} if through else {}) for day in days]


def gains(journal, column="marked"):
    """Return each day's result from the ex-date on."""
    return [day[column] for day in journal("days")[3:]]


def notes(journal):
    with read_journal(journal.path) as reader:
        return " ".join(summarise_book(reader, "fade").notes)


def test_an_unlisted_split_costs_neither_the_book_nor_its_benchmark_and_fires_no_stop(replayed):
    journal = replayed(bars(20, 21), stop_bps=1000, **HOLD)
    assert gains(journal) == [0, 5000] and gains(journal, "excess") == [0, 0]
    assert journal.tuples("SELECT shares_after, cause FROM adjustments") == [
        (5000, "unexplained_jump")
    ]
    assert not journal("trades") and "across 1 jump" in notes(journal)


def test_a_day_of_bad_prints_and_the_jump_back_leave_the_holding_as_it_was(replayed):
    journal = replayed(bars(1000, 100, 101), target_bps=1000, **HOLD)
    assert gains(journal) == [0, 0, 1000] and journal.one("positions")["quantity"] == 1000


@pytest.mark.parametrize("ends_within_a_bar", [False, True])
def test_a_bad_print_that_ends_within_the_day_makes_no_money(replayed, ends_within_a_bar):
    day = Day({"A": 100}, DAYS[3], 300).price("A", "09:15", 10, "09:30")
    if ends_within_a_bar:
        day.bar("A", "09:30", 10, 100, 10, 100)
    journal = replayed([*(Day({"A": 100}, each, 300) for each in DAYS[:3]), day], **HOLD)
    assert gains(journal) == gains(journal, "market_bps") == [0]
    assert journal.one("positions")["quantity"] == 1000


def test_a_wild_open_that_its_day_contradicts_is_set_aside(replayed):
    journal = replayed(bars((10, 101), 102), stop_bps=1000, **HOLD)
    assert gains(journal) == [1000, 1000] and not journal("alarms")
    assert journal.tuples("SELECT reason, symbol FROM set_aside") == [("wild_open", "A")]


def test_a_bad_close_that_the_next_open_undoes_makes_no_money(replayed):
    journal = replayed(bars((100, 1000), 100), **HOLD)
    assert sum(gains(journal)) == 0 and not journal("adjustments")
    assert gains(journal, "market_bps") == pytest.approx([90_000, -9000])


@pytest.mark.parametrize("shares", [2, 19])
def test_a_bad_print_leaves_a_small_holding_its_size(replayed, shares):
    journal = replayed(bars(1000, 100, 110), **HOLD | {"notional": 100 * shares})
    assert gains(journal) == [0, 0, 10 * shares] and not journal("orders")[1:]


def test_a_split_applies_though_its_day_opens_at_the_old_price(replayed, announce):
    announce(Action(EX_DATE, "split", 1, 5))
    assert gains(replayed(bars((100, 20)), **HOLD)) == [0]


def test_a_dividend_as_large_as_a_jump_is_paid(replayed, announce):
    announce(dividend=30)
    assert gains(replayed(bars(72), **HOLD)) == [2000]


def test_a_fund_that_trades_in_single_paise_does_not_make_raw_prices_adjusted(replayed, announce):
    announce(Action(date(2024, 9, 2), "split", 1, 5), dividend=1)
    journal = replayed(daily_bars(DAYS[:4], A=[100, 100, 100, 99], FUND=512.33), **HOLD)
    assert gains(journal) == [0]


def test_a_crash_within_the_day_is_real(replayed):
    assert gains(replayed(bars((98, 45)), **HOLD)) == [-55_000]


def test_a_gap_across_missing_sessions_is_real_unless_an_action_fits_it(replayed, announce):
    journal = replayed(bars(None, 50), **HOLD)
    assert gains(journal) == [0, -50_000] and gains(journal, "market_bps") == [0, -5000]
    announce(Action(EX_DATE, "bonus", 1, 2))
    assert gains(replayed(bars(None, 50), **HOLD)) == [0, 0]


def test_a_listed_split_that_an_adjusted_source_missed_still_applies(replayed, announce):
    announce(Action(EX_DATE, "split", 1, 5))
    journal = replayed(bars(20.2, through=date(2025, 1, 1)), **HOLD)
    assert gains(journal) == [1000] and journal.one("adjustments")["ratio"] == 5


@pytest.mark.parametrize(("kind", "price"), [("demerger", 37.5), ("rights", 96)])
def test_a_demerger_or_a_rights_issue_keeps_the_holders_value(replayed, announce, kind, price):
    announce(Action(EX_DATE, kind))
    assert gains(replayed(bars(price), stop_bps=200, **HOLD)) == [0]


def test_a_holding_that_stops_trading_is_flagged_and_closed_after_twenty_sessions(replayed):
    journal = replayed(bars(80, *[None] * 22), fills="ideal", **HOLD)
    alarm, trade = journal.one("alarms"), journal.one("trades")
    assert (alarm["kind"], alarm["date"]) == ("not_trading", str(DAYS[4]))
    assert (trade["exit_date"], trade["gross"]) == (str(DAYS[23]), -20_000)
    assert trade["exit_reason"] == "stopped_trading" and not journal("positions")
    assert f"worth nothing, the book made Rs {trade['net'] - 80_000:+,.2f}" in notes(journal)


@pytest.mark.parametrize(
    ("weight", "product", "paid"),
    [(1, "delivery", 1500), (-1, "delivery", -1500), (1, "futures", 0), (-1, "futures", 0)],
)
def test_a_long_gets_a_dividend_a_short_pays_it_and_a_future_neither_gets_it_nor_falls(
    replayed, announce, tmp_path, weight, product, paid
):
    announce(dividend=1.5)
    book = HOLD | {"strategy": weights(tmp_path, [weight] * 4, DAYS), "hold_days": 1}
    journal = replayed(bars(98.5, 98.5, 98.5), product=product, **book)
    trade = journal.one("trades")
    assert (trade["dividends"], trade["gross"]) == (paid, 0)
    assert gains(journal, "market_bps")[0] == pytest.approx(0)
    assert journal("days")[-1]["equity"] == trade["net"]


def test_shares_bought_on_the_ex_date_get_no_dividend_and_those_sold_on_it_do(
    replayed, announce, tmp_path
):
    announce(dividend=1)
    books = {
        name: HOLD | {"strategy": weights(tmp_path, held, DAYS), "hold_days": 1}
        for name, held in (("buys", [0, 0, 1, 1]), ("sells", [1, 1, 0]))
    }
    journal = replayed(bars(99, 99), books=books)
    assert journal.tuples("SELECT book, cash FROM adjustments") == [("sells", 1000)]


def test_a_dividend_reaches_a_name_that_did_not_trade_on_its_ex_date_once(replayed, announce):
    announce(dividend=1)
    assert gains(replayed(bars(None, 99, 99), **HOLD)) == [0, 0, 0]


def test_a_dividend_is_restated_for_a_later_split_that_the_prices_hold(replayed, announce):
    announce(Action(date(2024, 9, 2), "split", 1, 5), dividend=5)
    assert replayed(bars(99, through=date(2025, 1, 1)), **HOLD).one("adjustments")["cash"] == 1000
    assert replayed(bars(95), **HOLD).one("adjustments")["cash"] == 5000


def test_a_split_that_left_no_jump_shows_that_the_prices_are_adjusted(replayed, announce):
    announce(Action(DAYS[2], "bonus", 1, 2), Action(date(2024, 9, 2), "split", 1, 5), dividend=5)
    assert replayed(bars(99), **HOLD).one("adjustments")["cash"] == 1000


def test_a_dividend_that_the_prices_already_hold_is_not_paid_again(replayed, announce):
    announce(dividend=6)
    assert gains(replayed(bars(100, through=date(2025, 1, 1)), **HOLD)) == [0]
    assert gains(replayed(bars(94, through=date(2025, 1, 1)), **HOLD)) == [0]
    announce(dividend=1)
    scaled_by_dividends = replayed(bars(100.00371), **HOLD)
    assert gains(scaled_by_dividends) == [3.71]
    assert "No dividend was credited" in notes(scaled_by_dividends)


@pytest.mark.parametrize(
    ("subject", "rupees"),
    [
        ("Annual General Meeting/Dividend - Re 0.45/- Per Share", [0.45]),
        ("Final Dividend Rs.7 Per Share And Special Dividend Rs.7 Per Share", [7, 7]),
        ("Int Div - Rs 3/- + Face Value Split (Sub-Division) - From Rs 10/- To Re 1/-", [3]),
        ("Distribution - Rs 4.2 Per Unit Comprising Dividend - Rs 1.2/Interest - Rs 3", [4.2]),
        ("Sub-Division From Rs 10 To Rs 2", []),
        ("Interim Dividend", None),
        ("Dividend 25%", None),
        ("Dividend - Rs 1,250 Per Share", None),
    ],
)
def test_a_dividends_amount_is_read_from_its_wording(subject, rupees):
    assert dividends_in(subject) == rupees


def test_an_import_adds_up_dividends_once_and_lists_those_with_no_amount(tmp_path, costwall):
    subjects = ["Dividend - Rs 2", "Dividend - Rs 2 (Revised)", "Interim Dividend Rs 2", "Dividend"]
    rows = [f"NEW,{subject},{EX_DATE}" for subject in subjects]
    (tmp_path / "actions.csv").write_text("\n".join(["SYMBOL,PURPOSE,EX-DATE", *rows]))
    changes = {"OLD": Name(changes=((date(2025, 1, 1), "NEW"),))}
    Universe(tmp_path / "home").save(DatedList(lists.SYMBOL_CHANGES, DAYS[0], changes))
    assert f"NEW on {EX_DATE}: Dividend\n" in costwall("universe", "import", "actions.csv").stderr
    (dividend,) = Universe(tmp_path / "home").listing_for(EX_DATE).dividends["OLD"]
    assert dividend.rupees == 4


@pytest.mark.parametrize(
    ("bid", "ask"), [(9.99, 10.01), (99.95, 1e18), (110, 110.05), (78, 100.05)]
)
def test_a_quote_that_is_far_from_its_bars_trades_is_set_aside(replayed, bid, ask):
    days = [Day({"A": 100}, TUESDAY), Day({"A": 100}, WEDNESDAY)]
    days[1].set("A", "09:44", "09:45", bid=bid, ask=ask)
    journal = replayed(days)
    assert journal.tuples("SELECT entry_ref, gross FROM trades") == [(100, 0)] * 2
    assert journal.tuples("SELECT reason, symbol FROM set_aside") == [("impossible_quote", "A")]
