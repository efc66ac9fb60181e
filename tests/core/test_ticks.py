from datetime import date, time

import numpy as np
import pytest

from costwall.core.market.ticks import BarBuilder, Ticks
from costwall.core.times import instant

OPENS = instant(date(2024, 1, 15), time(9, 15))


def ticks(*rows, **book):
    """Make ticks from (name, seconds after the open, price, running total)."""
    names, seconds, price, total = np.array(rows, float).T
    columns = {"price": price, "total_volume": total}
    columns |= {name: np.array(values, float) for name, values in book.items()}
    return Ticks(names.astype(int), ((OPENS + seconds) * 1000).astype(int), columns)


def built(*rows, **book):
    builder = BarBuilder(3, 60, OPENS)
    assert builder.add(ticks(*rows, **book)) == {}
    return {name: v.tolist() for name, v in builder.finish(OPENS + 30_000).columns.items()}


def test_volume_is_the_rise_in_the_running_total():
    bars = built((0, 59, 10, 1000), (0, 61, 11, 1200), (0, 70, 13, 1200), (0, 119, 9, 1500))
    assert bars == {
        "open": [10, 11],
        "high": [10, 13],
        "low": [10, 9],
        "close": [10, 9],
        "volume": [1000, 500],
        "n_ticks": [1, 3],
    }


def test_a_first_tick_after_a_midday_start_only_sets_the_baseline():
    assert built((0, 9000, 10, 70_000), (0, 9010, 10, 70_040))["volume"] == [40]


def test_a_stale_total_takes_no_volume_back():
    bars = built((0, 1, 10, 500), (0, 61, 10, 450), (0, 121, 10, 520))
    assert bars["volume"] == [500, 0, 20]


def test_yesterdays_total_before_the_open_is_ignored():
    assert built((0, -600, 10, 9_000_000), (0, 1, 10, 300))["volume"] == [0, 300]


def test_the_running_total_orders_ticks_with_one_timestamp():
    bars = built((0, 5, 12, 200), (0, 5, 11, 100))
    assert (bars["open"], bars["close"]) == ([11], [12])


def test_a_bar_keeps_its_last_book_and_an_empty_side_is_missing():
    bars = built((0, 1, 10, 1), (0, 2, 10, 2), bid=[9.9, 9.95], ask=[10, 0], bid_qty5=[7, 8])
    assert (bars["bid"], bars["bid_qty5"]) == ([9.95], [8])
    assert np.isnan(bars["ask"]).all()


def test_an_interval_comes_out_once_it_has_ended_and_later_ticks_for_it_are_refused():
    builder = BarBuilder(3, 60, OPENS)
    builder.add(ticks((2, 10, 10, 100), (0, 20, 50, 7), (2, 65, 11, 130)))
    assert list(builder.finish(OPENS + 59).intervals("ABC")) == []
    (bars,) = builder.finish(OPENS + 70).intervals("ABC")
    assert (bars.start, bars.symbols, bars.columns["volume"].tolist()) == (
        OPENS,
        ("A", "C"),
        [7, 100],
    )
    refused = builder.add(ticks((2, 59, 99, 120), (2, 66, 0, 140), (2, 67, np.nan, 150)))
    assert {reason: rows.tolist() for reason, rows in refused.items()} == {
        "late": [0],
        "price_not_positive": [1],
        "missing_value": [2],
    }
    assert builder.finish(OPENS + 120).columns["volume"].tolist() == [30]


def test_volume_from_an_outage_lands_in_no_bar():
    builder = BarBuilder(1, 60, OPENS)
    builder.add(ticks((0, 10, 10, 100)))
    builder.finish(OPENS + 60)
    builder.forget_totals()
    builder.add(ticks((0, 900, 10, 9000), (0, 910, 10, 9005)))
    assert builder.finish(OPENS + 960).columns["volume"].tolist() == [5]


def test_a_live_bar_starts_at_its_first_trade_and_not_at_a_repeat_of_the_last():
    builder = BarBuilder(1, 60, OPENS, trades_only=True)
    builder.add(
        ticks((0, 1, 50, 0), (0, 2, 10, 5), (0, 61, 10, 5), (0, 62, 12, 9), (0, 121, 12, 9))
    )
    bars = builder.finish(OPENS + 180).columns
    assert [bars[name].tolist() for name in ("open", "high", "low", "close")] == [[10, 12, 12]] * 4
    assert (bars["volume"].tolist(), bars["n_ticks"].tolist()) == ([5, 4, 0], [2, 2, 1])


@pytest.mark.parametrize("seed", range(5))
def test_batches_of_any_size_match_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    totals, rows, expected = [0, 0, 0], [], {}
    for second in [0, 1, 2, *np.sort(rng.choice(np.arange(3, 900), 200, replace=False))]:
        name = second if second < 3 else rng.integers(3)
        price, quantity = rng.integers(90, 110), rng.integers(50)
        totals[name] += quantity
        rows.append((name, second, price, totals[name]))
        o, h, low, _, v, n = expected.get((second // 60, name), (price, price, price, 0, 0, 0))
        expected[second // 60, name] = o, max(h, price), min(low, price), price, v + quantity, n + 1

    builder, found = BarBuilder(3, 60, OPENS), []
    for batch in np.split(np.array(rows), np.sort(rng.choice(np.arange(1, 200), 9, replace=False))):
        builder.add(ticks(*rng.permutation(batch)))
        found += zip(*builder.finish(OPENS + int(batch[-1, 1])).columns.values(), strict=True)
    found += zip(*builder.finish(OPENS + 900).columns.values(), strict=True)
    assert found == [expected[key] for key in sorted(expected)]
