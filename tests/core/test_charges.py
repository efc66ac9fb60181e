"""Every expected figure here was worked out from the published rates, in paise."""

import csv
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.core.rules.charges import Charges
from costwall.core.rules.market import Rules
from costwall.core.rules.tables import parse_tables, shipped_tables
from support import shared

RULES = Rules()
TODAY = "2026-10-01"
BROKERS = ["zerodha", "dhan", "upstox", "groww", "angelone"]
PRODUCTS = ["intraday", "delivery", "futures"]
CRORE = 10**7


def paise(rupees):
    return int(Decimal(rupees) * 100)


def bill(product="intraday", *, buy=0, sell=0, broker="zerodha", day=TODAY, rules=RULES):
    return rules.tariff(broker, product, date.fromisoformat(day)).bill(paise(buy), paise(sell))


@pytest.mark.parametrize(
    ("product", "order", "expected"),
    [
        # Exchange 12.28 = 4 lakh x 307/crore. GST 5.88 = 18% of (20 + 12.28 + 0.40).
        ("intraday", {"buy": 400_000}, Charges(2000, 0, 1228, 40, 1200, 588, 0)),
        ("intraday", {"sell": 400_000}, Charges(2000, 10_000, 1228, 40, 0, 588, 0)),
        # Under the cap: 0.03% of 30,000 is 9. Stamp duty of 0.90 goes up to a rupee.
        ("intraday", {"buy": 30_000}, Charges(900, 0, 92, 3, 100, 179, 0)),
        # GST 2.28 = 18% of 12.68. The depository's 15.34 is 13 with its GST.
        ("delivery", {"buy": 400_000}, Charges(0, 40_000, 1228, 40, 6000, 228, 0)),
        ("delivery", {"sell": 400_000}, Charges(0, 40_000, 1228, 40, 0, 228, 1534)),
        # Exchange 36.60 = 20 lakh x 183/crore. GST 10.55 = 18% of 58.60.
        ("futures", {"buy": 2_000_000}, Charges(2000, 0, 3660, 200, 4000, 1055, 0)),
        ("futures", {"sell": 2_000_000}, Charges(2000, 100_000, 3660, 200, 0, 1055, 0)),
    ],
)
def test_each_line_of_one_order(product, order, expected):
    assert bill(product, **order) == expected


def test_a_round_trip_rounds_once_on_one_bill_and_twice_on_two():
    together = bill(buy=250_000, sell=250_000)
    apart = Charges(*np.add(bill(buy=250_000), bill(sell=250_000)))
    assert together == Charges(4000, 6300, 1535, 50, 800, 1005, 0)
    assert apart == Charges(4000, 6300, 1536, 50, 800, 1006, 0)  # 7.675 goes up twice
    assert Charges(*np.subtract(apart, together)) == Charges(exchange=1, gst=1)


@pytest.mark.parametrize(
    ("line", "order", "expected"),
    [
        ("stt", {"sell": 250_000}, 6300),  # 62.50, which rounding to even would take down
        ("stt", {"sell": "249999.99"}, 6200),
        ("stt", {"sell": 1999}, 0),
        ("stamp", {"buy": 150_000}, 500),  # 4.50
        ("stamp", {"buy": "149999.99"}, 400),
        ("exchange", {"buy": 50_000}, 154),  # 1.535
        ("sebi", {"buy": 25_000}, 3),  # 0.025
        ("brokerage", {"buy": 150}, 5),  # 0.045
    ],
)
def test_a_half_rounds_up(line, order, expected):
    assert getattr(bill(**order), line) == expected


@pytest.mark.parametrize(
    ("broker", "product", "on_2_000", "on_10_000", "on_500_000"),
    [
        ("zerodha", "intraday", 60, 300, 2000),
        ("zerodha", "delivery", 0, 0, 0),
        ("zerodha", "futures", 60, 300, 2000),
        ("dhan", "intraday", 60, 300, 2000),
        ("dhan", "delivery", 0, 0, 0),
        ("dhan", "futures", 2000, 2000, 2000),
        ("upstox", "intraday", 200, 1000, 2000),
        ("upstox", "delivery", 2000, 2000, 2000),
        ("upstox", "futures", 100, 500, 2000),
        ("groww", "intraday", 500, 1000, 2000),
        ("groww", "delivery", 500, 1000, 2000),
        ("groww", "futures", 2000, 2000, 2000),
        ("angelone", "intraday", 500, 1000, 2000),
        ("angelone", "delivery", 500, 1000, 2000),
        ("angelone", "futures", 2000, 2000, 2000),
    ],
)
def test_each_brokers_plan(broker, product, on_2_000, on_10_000, on_500_000):
    for side in ("buy", "sell"):
        bills = [bill(product, broker=broker, **{side: v}) for v in (2_000, 10_000, 500_000)]
        assert [each.brokerage for each in bills] == [on_2_000, on_10_000, on_500_000]
    assert bill(product, broker=broker) == Charges()


@pytest.mark.parametrize(
    ("broker", "fee"), list(zip(BROKERS, [1534, 1475, 2360, 2360, 2360], strict=True))
)
def test_the_depository_charges_only_a_delivery_sale(broker, fee):
    assert bill("delivery", sell=10_000, broker=broker).other == fee
    assert bill("delivery", buy=10_000, broker=broker).other == 0
    assert bill("intraday", sell=10_000, broker=broker).other == 0
    assert bill("futures", sell=10_000, broker=broker).other == 0


CASH = ["intraday", "delivery"]


@pytest.mark.parametrize(
    ("line", "products", "side", "day", "before", "after"),
    [
        ("stt", ["futures"], "sell", "2023-04-01", 1000, 1250),
        ("stt", ["futures"], "sell", "2024-10-01", 1250, 2000),
        ("stt", ["futures"], "sell", "2026-04-01", 2000, 5000),
        ("exchange", CASH, "both", "2021-01-01", "325.01", "345.01"),
        ("exchange", CASH, "both", "2023-04-01", "345.01", 335),
        ("exchange", CASH, "both", "2024-04-01", 335, 332),
        ("exchange", CASH, "both", "2024-10-01", 332, 307),
        ("exchange", CASH, "both", "2026-03-01", 307, 307),  # money only moved between two lines
        ("exchange", ["futures"], "both", "2021-01-01", "190.01", "200.01"),
        ("exchange", ["futures"], "both", "2023-04-01", "200.01", 200),
        ("exchange", ["futures"], "both", "2024-04-01", 200, 198),
        ("exchange", ["futures"], "both", "2024-10-01", 198, 183),
        ("sebi", PRODUCTS, "both", "2017-04-01", 20, 15),
        ("sebi", PRODUCTS, "both", "2019-04-01", 15, 10),
        ("sebi", PRODUCTS, "both", "2020-06-01", 10, 5),
        ("sebi", PRODUCTS, "both", "2021-04-01", 5, 10),
        ("stamp", ["intraday"], "buy", "2020-07-01", 200, 300),
        ("stamp", ["delivery"], "buy", "2020-07-01", 1000, 1500),
        ("stamp", ["futures"], "buy", "2020-07-01", 200, 200),
    ],
)
def test_a_levy_on_one_crore_changes_on_its_day(line, products, side, day, before, after):
    for product in products:
        for when, rupees in ((eve_of(day), before), (day, after)):
            for order in ("buy", "sell"):
                charged = getattr(bill(product, day=when, **{order: CRORE}), line)
                assert charged == (paise(rupees) if side in (order, "both") else 0)


def eve_of(day):
    return str(np.datetime64(day) - np.timedelta64(1, "D"))


@pytest.mark.parametrize(
    ("line", "product", "value", "day", "before", "after"),
    [
        # The tax is on brokerage of 20 and an exchange charge of 325.01.
        ("gst", "intraday", CRORE, "2015-06-01", 4264, 4830),
        ("gst", "intraday", CRORE, "2015-11-15", 4830, 5003),
        ("gst", "intraday", CRORE, "2016-06-01", 5003, 5175),
        ("gst", "intraday", CRORE, "2017-07-01", 5175, 6210),
        # 18% of 365.01, and then of that and the SEBI fee of 10.
        ("gst", "intraday", CRORE, "2022-07-18", 6570, 6750),
        ("brokerage", "intraday", 50_000, "2020-07-01", 500, 1500),
        ("brokerage", "futures", 50_000, "2020-07-01", 500, 1500),
        ("other", "delivery", 50_000, "2024-06-01", 1593, 1534),
    ],
)
def test_taxes_and_plans_change_on_their_day(line, product, value, day, before, after):
    assert getattr(bill(product, sell=value, day=eve_of(day)), line) == before
    assert getattr(bill(product, sell=value, day=day), line) == after


@pytest.mark.parametrize("broker", BROKERS)
@pytest.mark.parametrize("product", PRODUCTS)
def test_an_array_of_orders_is_billed_as_each_is_alone(broker, product):
    tariff = RULES.tariff(broker, product, date.fromisoformat(TODAY))
    values = np.append((10 ** np.random.default_rng(0).uniform(0, 11, 100)).astype(np.int64), 0)
    for side in ("bought", "sold"):
        lines = np.array(np.broadcast_arrays(*tariff.bill(**{side: values})))
        assert lines.dtype == np.int64
        assert lines.T.tolist() == [list(tariff.bill(**{side: v})) for v in values.tolist()]


def with_rows(text):
    return Rules(shipped_tables().overlaid_with(parse_tables(text, "mine.toml")))


def test_a_new_rate_is_one_row_and_leaves_the_past_alone():
    rules = with_rows(
        '[[levies]]\nfrom = 2027-04-01\nline = "stt"\nproduct = "intraday"\n'
        "buy_per_crore = 0\nsell_per_crore = 3000"
    )
    assert bill(sell=CRORE, day="2027-03-31", rules=rules) == bill(sell=CRORE)
    assert bill(sell=CRORE, day="2027-04-01", rules=rules) == bill(sell=CRORE)._replace(stt=300_000)


def test_a_users_broker_has_its_own_plan_whatever_the_case_of_its_name():
    rules = with_rows(
        '[[brokerage]]\nfrom = 2024-01-01\nbroker = "Mine"\nproduct = "intraday"\npercent = 0.05'
    )
    for broker in ("mine", "Mine"):
        assert bill(buy=CRORE, broker=broker, rules=rules).brokerage == 500_000
    with pytest.raises(InputError, match=r"no delivery plan. Add a \[\[brokerage\]\] row"):
        bill("delivery", broker="mine", rules=rules)


def test_a_misspelt_broker_is_refused_with_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'zerodha'"):
        bill(broker="zeroda")


def published(use):
    """Yield each outside example with our bill for it, which like a calculator's omits `other`."""
    with shared("reference/charges-golden.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["use"] == use]
    assert rows
    for row in rows:
        values = {
            side: row[f"{side}_value"]
            or int(row["quantity"] or 0) * Decimal(row[f"{side}_price"] or 0)
            for side in ("buy", "sell")
        }
        day = row["rates_as_of"] if len(row["rates_as_of"]) == len(TODAY) else TODAY
        ours = bill(row["segment"], broker=row["broker"], day=day, **values)._replace(other=0)
        row["exchange"] = row["exchange_incl_ipft"]
        yield row, {**ours._asdict(), "total": sum(ours)}


@pytest.mark.parametrize("use", ["exact", "stt_only"])
def test_calculators_and_contract_notes_are_matched_to_the_paisa(use):
    for row, ours in published(use):
        theirs = {line: paise(row[line]) for line in ours if row.get(line)}
        assert theirs
        assert {line: ours[line] for line in theirs} == theirs, row["id"]


def test_a_brokers_unrounded_figures_round_to_ours():
    for row, ours in published("unrounded"):
        for line in ("brokerage", "stt", "exchange", "sebi", "stamp", "gst"):
            unit = Decimal(1 if line in ("stt", "stamp") else "0.01")
            assert ours[line] == paise(Decimal(row[line]).quantize(unit, "ROUND_HALF_UP")), line
