"""Yahoo gives the opening bar prices and no volume."""

import json

import pytest

from support.price_files import bars, write_csv


def replay(tmp_path, costwall, rows, settings=""):
    (tmp_path / "config.toml").write_text(f'[books.fade]\nstrategy = "fade"\n{settings}')
    said = costwall("replay", write_csv(tmp_path / "bars.csv", rows)).stdout
    return said, json.loads(costwall("journal", "forecasts", "--format", "json").stdout)


def test_a_first_bar_that_moved_counts_as_traded_and_gives_the_open(tmp_path, costwall):
    (first, *rest), flat = (bars([name], count=75, seconds=300) for name in ("INFY", "FLAT"))
    rows = [(*first[:6], 0), *rest, (*flat[0][:2], *[1200] * 4, 0), *flat[1:]]
    _, (ranked,) = replay(tmp_path, costwall, rows)
    assert ranked["symbol"] == "INFY"
    assert ranked["score"] == pytest.approx((1 - rest[4][5] / first[2]) * 10_000, abs=0.01)


@pytest.mark.parametrize(
    ("volume", "settings", "advice"),
    [
        (0, "", "every name was incomplete; it needs volume in the day's first bar"),
        (500, "min_price = 5000", "every name was below_min_price; lower min_price"),
    ],
)
def test_a_day_with_nothing_ranked_says_what_to_change(
    tmp_path, costwall, volume, settings, advice
):
    rows = [(*row[:6], volume) for row in bars(count=75, seconds=300)]
    said, ranked = replay(tmp_path, costwall, rows, settings)
    assert not ranked
    assert advice in said
