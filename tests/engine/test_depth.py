import pytest

from costwall.journal.reader import read_journal
from costwall.report.summary import summarise_book
from support.days import Day

ASKS = {"ask": 100.05, "ask_qty": 1000, "ask2": 100.15, "ask_qty2": 1000}
ASKS |= {"ask3": 100.45, "ask_qty3": 1000}
BIDS = {"bid": 99.95, "bid_qty": 2000, "bid2": 99.90, "bid_qty2": 2000}


def day_with_depth(**changes):
    return Day({"A": 100}).set("A", "09:15", **ASKS | BIDS | changes)


def test_a_market_order_walks_its_side_of_the_book(replayed):
    buy, sell = replayed([day_with_depth()])("fills")
    assert buy["price"] == pytest.approx((1000 * 100.05 + 1000 * 100.15 + 500 * 100.45) / 2500)
    assert sell["price"] == pytest.approx((2000 * 99.95 + 500 * 99.90) / 2500)
    assert (buy["spread"], buy["impact"], buy["spread_source"]) == (125, 300, "depth")


def test_the_impact_coefficient_prices_only_what_the_book_cannot_hold(replayed):
    def buy(notional, coefficient):
        journal = replayed([day_with_depth()], notional=notional, impact_coefficient=coefficient)
        return journal.one("SELECT impact, spread_source FROM fills WHERE side = 'buy'")

    assert buy(250_000, 0) == buy(250_000, 5)
    assert buy(400_000, 0) == {"impact": 100 + 400 + 400, "spread_source": "quote"}
    assert buy(400_000, 1)["impact"] > 900


@pytest.mark.parametrize("side", ["long", "short"])
@pytest.mark.parametrize("notional", [50_000, 250_000, 900_000])
@pytest.mark.parametrize("volume", [1_000_000, 20_000])
def test_an_unchanged_book_charges_exactly_the_wall(replayed, side, notional, volume):
    trade = replayed([day_with_depth(volume=volume)], side=side, notional=notional).one("trades")
    assert (trade["gross"], trade["quantity"]) == (0, notional / 100)
    assert -trade["net_bps"] == pytest.approx(trade["wall_bps"], abs=1e-6)


def test_a_fill_walks_the_book_of_its_own_time(replayed):
    thinner = day_with_depth().set("A", "10:14", bid_qty=500)
    assert replayed([thinner])("fills")[1]["impact"] == 2000 * 0.05


@pytest.mark.parametrize("fault", [{"ask2": 0}, {"ask_qty2": float("nan")}, {"ask2": 99}])
def test_the_book_ends_at_a_level_that_is_empty_or_out_of_order(replayed, fault):
    buy, _ = replayed([day_with_depth(**fault)], impact_coefficient=0)("fills")
    assert (buy["impact"], buy["spread_source"]) == (0, "quote")


def test_a_name_with_no_depth_is_costed_by_the_law_beside_one_that_has_it(replayed):
    quotes = {"bid": 99.95, "ask": 100.05}
    mixed = Day({"A": 100, "B": 100}).set("A", "09:15", **ASKS | BIDS).set("B", "09:15", **quotes)
    alone = replayed([Day({"B": 100}).set("B", "09:15", **quotes)]).one("trades")
    beside = replayed([mixed]).one("SELECT * FROM trades WHERE symbol = 'B'")
    assert beside["impact"] == alone["impact"] > 0
    assert beside["wall_bps"] == alone["wall_bps"]


def test_the_summary_ranges_over_modelled_impact_and_not_over_walked(replayed):
    def net_by_impact(journal):
        with read_journal(journal.path) as reader:
            return summarise_book(reader, "fade").net_by_impact

    day = Day({"A": 100}, volume=50_000)
    nets = {y: replayed([day], impact_coefficient=y).one("trades")["net"] for y in (0.5, 1)}
    assert net_by_impact(replayed([day])) == pytest.approx(nets, abs=0.05)
    assert net_by_impact(replayed([day_with_depth()])) == {}
