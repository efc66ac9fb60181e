"""History that is wrong, has holes, or is not on offer."""

import json
from datetime import date, timedelta

import numpy as np
import pytest

from costwall.core.errors import Unavailable
from costwall.core.rules.market import Rules
from costwall.core.times import SECONDS_PER_DAY, day_of
from costwall.replay.reading.rows import long_rows
from costwall.replay.store.bar_store import BarStore
from support.broker_rig import alarms, broker_rig, column, counts, fetch, stored
from support.brokers import OHLCV, Kite, OpenAlgo, Upstox
from support.days import THURSDAY, TUESDAY, WEDNESDAY, Day
from support.live import on_skipping_clock

FRIDAY = date(2024, 1, 5)
WEEK = [Day({"A": 100}, day) for day in (TUESDAY, WEDNESDAY, THURSDAY, FRIDAY)]
every_source = pytest.mark.parametrize("kind", [Kite, OpenAlgo, Upstox])


def late_by(hours):
    return lambda rows: [[start + int(hours * 3600), *rest] for start, *rest in rows]


def without(*days):
    return lambda rows: [row for row in rows if day_of(row[0]) not in days]


def mark_as_fetched(folder, broker, first, last):
    """Write the marks as the first release did: every day from a reply's first to its last."""
    bits = (1 << (last - first).days + 1) - 1 << (first - date(1990, 1, 1)).days
    (marks := folder / "home/bars/.fetched").mkdir()
    (marks / f"{broker.kind}-60s.json").write_text(json.dumps({"A": f"{bits:x}"}))


def store(folder, day):
    BarStore(folder / "home").add(long_rows(day.bars()), Rules(), adjusted=None)


@every_source
@pytest.mark.parametrize(("hours", "words"), [(5.5, "5.5 hours late"), (-2.5, "2.5 hours early")])
@on_skipping_clock
async def test_a_reply_on_another_clock_is_refused_whole(tmp_path, kind, hours, words):
    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        broker.distort = late_by(hours)
        with pytest.raises(Unavailable, match=f"for A: .*{words}.*TZ=Asia/Kolkata"):
            await fetch(rig, broker, TUESDAY, WEDNESDAY)
        assert counts(tmp_path) == []
        broker.distort = late_by(0)
        assert (await fetch(rig, broker, TUESDAY, WEDNESDAY)).added.new == 750


@on_skipping_clock
async def test_a_reply_that_no_time_zone_explains_is_refused_if_most_of_it_is_outside(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, WEEK) as (rig, broker):
        broker.distort = lambda rows: [*late_by(-8)(rows), *rows, *late_by(8)(rows)]
        with pytest.raises(Unavailable, match="67% of its bars lie outside the session"):
            await fetch(rig, broker, TUESDAY, TUESDAY)
    assert counts(tmp_path) == []


@on_skipping_clock
async def test_a_thin_share_stamped_late_is_refused_though_most_of_it_lands_inside(tmp_path):
    day = Day({"A": 100}).drop("A", "09:20", "13:00").drop("A", "13:01")
    async with broker_rig(OpenAlgo, tmp_path, [day, *WEEK[1:]]) as (rig, broker):
        broker.distort = late_by(5.5)
        with pytest.raises(Unavailable, match=r"5\.5 hours late"):
            await fetch(rig, broker, TUESDAY, TUESDAY)


@on_skipping_clock
async def test_an_outage_is_not_filled_with_the_mornings_prices(tmp_path):
    day = Day({"A": 100}).price("A", "12:00", 120)
    async with broker_rig(OpenAlgo, tmp_path, [day], "14:50:30") as (rig, broker):
        broker.distort = late_by(5.5)
        async with rig.daemon():
            await rig.until("14:53:05")
            assert column(rig, "close") == {"14:51": 120, "14:52": 120}
    assert "outage_not_filled" in alarms(rig) and rig.inbox.about("5.5 hours late")


@every_source
@on_skipping_clock
async def test_whatever_a_reply_holds_is_stored_or_counted(tmp_path, kind):
    def with_strays(rows):
        (opens, *values), (closes, *_) = rows[0], rows[-1]
        auctions = [*range(opens - 900, opens, 60), *range(closes + 60, closes + 1860, 60)]
        strays = [[at, *values] for at in (*auctions, opens + 7, opens - SECONDS_PER_DAY)]
        fuller, impossible = [opens, *values[:4], 2e6], [closes, 100, 99, 101, 100, 5]
        return [*rows, *strays, rows[9], fuller, impossible]

    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        broker.distort = with_strays
        result = await fetch(rig, broker, WEDNESDAY, WEDNESDAY)
    added, (rows,) = result.added, stored(tmp_path).values()
    assert (added.new, added.repeated, added.conflicting, result.missing) == (375, 1, 1, {})
    once = dict.fromkeys(["off_grid", "outside_dates", "outside_high_low"], 1)
    assert added.set_aside == once | {"outside_hours": 45}
    assert rows.columns["volume"][0] == 2e6


@on_skipping_clock
async def test_a_bad_candle_in_an_outage_is_counted(tmp_path):
    day = Day({"A": 100}).set("A", "09:16", "09:17", low=101)
    async with broker_rig(Kite, tmp_path, [day], "09:18:30") as (rig, broker):
        broker.distort = lambda rows: [rows[0], *rows]
        async with rig.daemon():
            await rig.until("09:18:50")
            assert list(column(rig, "close")) == ["09:15", "09:17"]
    assert rig.discards() == {"duplicate": 1, "outside_high_low": 1}


@every_source
@pytest.mark.parametrize("seconds", [60, SECONDS_PER_DAY])
@on_skipping_clock
async def test_days_skipped_inside_a_reply_are_reported_and_asked_for_again(
    tmp_path, kind, seconds
):
    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        broker.distort = without(WEDNESDAY, THURSDAY)
        results = [await fetch(rig, broker, TUESDAY, FRIDAY, seconds)]
        broker.distort = without()
        results += [await fetch(rig, broker, TUESDAY, FRIDAY, seconds) for _ in range(2)]
    two_days = 750 if seconds == 60 else 2
    assert [(r.requests, r.added.new, r.added.repeated, r.missing) for r in results] == [
        (1, two_days, 0, {"A": [WEDNESDAY, THURSDAY]}),
        (1, two_days, 0, {}),
        (0, 0, 0, {}),
    ]


@on_skipping_clock
async def test_a_day_that_is_cut_at_a_gap_or_has_only_bad_bars_is_not_marked(tmp_path):
    days = [Day({"A": 100, "B": 100}, each.day) for each in WEEK]
    days[0].drop("A", "12:00")
    days[1].drop("A", "09:15").set("B", "09:15", low=0)
    days[2].drop("A", "09:15", "12:00")
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        result = await fetch(rig, broker, TUESDAY, FRIDAY)
    assert result.missing == {"A": [TUESDAY, WEDNESDAY, THURSDAY], "B": [WEDNESDAY]}


@on_skipping_clock
async def test_before_the_calendar_a_short_gap_is_a_holiday_and_a_long_one_is_missing(tmp_path):
    weekdays = [date(2012, 1, 2) + timedelta(days=n) for n in range(19) if n % 7 < 5]
    holiday, skipped = weekdays[2], weekdays[7:12]
    days = [Day({"A": 100}, day) for day in weekdays if day not in (holiday, skipped[0])]
    span = weekdays[0], weekdays[-1], SECONDS_PER_DAY
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        broker.distort = without(*skipped)
        assert (await fetch(rig, broker, *span)).missing == {"A": skipped}
        broker.distort = without()
        results = [await fetch(rig, broker, *span) for _ in range(2)]
    assert [(r.requests, r.added.new, r.missing) for r in results] == [(1, 4, {}), (0, 0, {})]


@pytest.mark.parametrize("kind", [Kite, OpenAlgo])
@on_skipping_clock
async def test_a_day_that_is_marked_but_not_in_the_store_is_fetched(tmp_path, kind):
    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        store(tmp_path, WEEK[0])
        store(tmp_path, WEEK[3])
        mark_as_fetched(tmp_path, broker, TUESDAY, FRIDAY)
        # A fetch of some days keeps the marks of the others.
        results = [await fetch(rig, broker, *span) for span in [(WEDNESDAY, THURSDAY)] * 2]
        results.append(await fetch(rig, broker, TUESDAY, FRIDAY))
    assert [(each.requests, each.added.new) for each in results] == [(1, 750), (0, 0), (0, 0)]


@on_skipping_clock
async def test_a_day_that_was_stored_five_and_a_half_hours_late_is_replaced(tmp_path):
    days = [Day({"A": 100}, each.day).price("A", "12:00", 101) for each in WEEK]
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        for day in (TUESDAY, WEDNESDAY):  # with the open's volume, they would win any conflict
            store(tmp_path, Day({"A": 100}, day, volume=9e6).drop("A", "09:15", "14:45"))
        mark_as_fetched(tmp_path, broker, TUESDAY, TUESDAY)
        broker.distort = late_by(5.5)
        with pytest.raises(Unavailable):
            await fetch(rig, broker, TUESDAY, WEDNESDAY)
        broker.distort = late_by(0)
        results = [await fetch(rig, broker, TUESDAY, WEDNESDAY) for _ in range(2)]
    assert [(each.requests, each.added.replaced) for each in results] == [(1, 45), (0, 0)]
    closes = [rows.columns["close"][-1] for rows in stored(tmp_path).values()]
    assert closes == [101, 100]  # Wednesday's came from an import, and no fetch may drop those


@pytest.mark.parametrize("minutes", [3, 10, 30])
@on_skipping_clock
async def test_a_length_that_the_broker_lacks_is_built_from_its_minutes(tmp_path, minutes):
    day, random = Day({"A": 100, "B": 100}), np.random.default_rng(minutes)
    for name, spread in zip(OHLCV, [0, 3, -3, 0, 0], strict=True):
        day.columns[name] += spread + random.integers(-100, 100, (375, 2)) / 100
    async with broker_rig(OpenAlgo, tmp_path, [day.drop("A", "09:15", "09:16")]) as (rig, broker):
        broker.behind = "dhan"
        broker.distort = lambda rows: [*rows, [rows[-1][0] + 60, 900, 900, 900, 900, 1]]
        result = await fetch(rig, broker, TUESDAY, TUESDAY, minutes * 60)
    asked = [json.loads(request["body"])["interval"] for request in broker.requests]
    assert asked == [f"{minutes}m", "1m", "1m"] and result.missing == {}
    assert result.added.set_aside == {"outside_hours": 2}
    (rows,) = stored(tmp_path, minutes * 60).values()
    rows, expected = rows.take(rows.names == 0), []
    for first in range(0, 375, minutes):
        opens, highs, lows, closes, volumes = (
            day.columns[name][max(first, 1) : first + minutes, 0] for name in OHLCV
        )
        values = opens[0], max(highs), min(lows), closes[-1], sum(volumes)
        expected.append(pytest.approx([day.start + 60 * first, *values], rel=1e-12))
    assert np.array([rows.times, *(rows.columns[name] for name in OHLCV)]).T.tolist() == expected


@on_skipping_clock
async def test_an_outage_in_three_minute_bars_is_filled_from_minutes(tmp_path):
    day, feed = Day({"A": 100}).bar("A", "09:19", 100, 101, 98, 99), {"bar_seconds": 180}
    async with broker_rig(OpenAlgo, tmp_path, [day], "09:22", feed) as (rig, broker):
        broker.behind = "dhan"
        async with rig.daemon():
            await rig.until("09:22:20")
            assert column(rig, "low") == {"09:15": 100, "09:18": 98}
            assert set(column(rig, "volume").values()) == {3e6}
    assert "outage_not_filled" not in alarms(rig)


@on_skipping_clock
async def test_bars_of_another_length_refuse_that_name_and_not_the_rest(tmp_path):
    day = Day({"A": 100, "B": 100})
    for name in OHLCV:
        day.columns[name][np.arange(375) % 5 > 0, 0] = np.nan
    async with broker_rig(Kite, tmp_path, [day]) as (rig, broker):
        result = await fetch(rig, broker, TUESDAY, TUESDAY)
    assert list(result.refused) == ["A"] and "60-second bars" in result.refused["A"]
    assert counts(tmp_path) == [375]


@on_skipping_clock
async def test_history_follows_a_share_into_series_be_and_looks_only_once(tmp_path):
    days = [WEEK[0], Day({"A": 100}, march := date(2024, 3, 4))]
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        broker.listed["A"] = "A-BE"
        result = await fetch(rig, broker, TUESDAY, march, symbols=["A", "NOSUCH"])
    assert [rows.symbols for rows in stored(tmp_path).values()] == [["A"], ["A"]]
    assert result.refused == {"NOSUCH": "HTTP 400, Symbol 'NOSUCH' not found"}
    asked = [json.loads(request["body"])["symbol"] for request in broker.requests]
    assert asked[:2] + asked[-2:] == ["A", "A-BE", "A-BE", "NOSUCH"]


@on_skipping_clock
async def test_a_thin_shares_morning_is_not_stored_as_its_afternoon(tmp_path):
    day = Day({"A": 100, "B": 100, "C": 100}).drop("A", "09:20").drop("B", "09:15", "15:20")
    async with broker_rig(OpenAlgo, tmp_path, [day]) as (rig, broker):
        broker.distort = late_by(5.5)
        with pytest.raises(Unavailable, match=r"for A: .*5\.5 hours late"):
            await fetch(rig, broker, TUESDAY, TUESDAY, symbols=["A"])
        assert counts(tmp_path) == []
        broker.distort = late_by(0)
        assert (await fetch(rig, broker, TUESDAY, TUESDAY, symbols=["A", "B"])).added.new == 15


@pytest.mark.parametrize("kind", [Kite, Upstox])
@on_skipping_clock
async def test_another_source_also_replaces_a_day_that_openalgo_stored_late(tmp_path, kind):
    store(tmp_path, Day({"A": 99}, volume=9e6).drop("A", "09:15", "14:45"))
    mark_as_fetched(tmp_path, OpenAlgo, TUESDAY, TUESDAY)
    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        results = [await fetch(rig, broker, TUESDAY, TUESDAY) for _ in range(2)]
    assert [(each.requests, each.added.replaced) for each in results] == [(1, 45), (0, 0)]
    (rows,) = stored(tmp_path).values()
    assert rows.columns["close"].tolist() == [100] * 375
    assert (rows.columns["price_basis"] > 0).all() == (kind is Kite)


@on_skipping_clock
async def test_a_busy_names_short_day_is_asked_for_again_and_a_thin_ones_is_not(tmp_path):
    days = [Day({"A": 100, "B": 100}, each.day).drop("B", "10:00", "15:00") for each in WEEK]
    days[1].drop("A", "11:00").drop("B", "11:00")
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        assert (await fetch(rig, broker, TUESDAY, FRIDAY)).missing == {"A": [WEDNESDAY]}


@on_skipping_clock
async def test_one_day_of_another_length_does_not_cost_the_other_days(tmp_path):
    async with broker_rig(Upstox, tmp_path, WEEK) as (rig, broker):
        broker.distort = lambda rows: [
            r for r in rows if day_of(r[0]) != THURSDAY or r[0] % 300 == 0
        ]
        result = await fetch(rig, broker, TUESDAY, FRIDAY)
    assert (result.missing, result.added.set_aside) == ({"A": [THURSDAY]}, {"other_length": 75})
    assert counts(tmp_path) == [375] * 3


@on_skipping_clock
async def test_an_honest_afternoon_is_not_replaced_by_a_reply_with_no_morning(tmp_path):
    store(tmp_path, Day({"A": 100}).drop("A", "09:15", "15:00"))
    mark_as_fetched(tmp_path, OpenAlgo, TUESDAY, TUESDAY)
    shorter = Day({"A": 100}).drop("A", "09:15", "15:28")
    async with broker_rig(Upstox, tmp_path, [shorter]) as (rig, broker):
        await fetch(rig, broker, TUESDAY, TUESDAY)
    assert counts(tmp_path) == [30]


@every_source
@pytest.mark.parametrize(
    ("distort", "words"),
    [
        (late_by(1 / 60), "stamped with their ends"),
        (lambda rows: [[*row[:5], 70 * (1 + n % 375)] for n, row in enumerate(rows)], "total"),
        (lambda rows: [[row[0], 100, 101, 99, 100, 0] for row in rows], "no bar has any volume"),
    ],
)
@on_skipping_clock
async def test_bars_that_would_be_stored_wrong_are_refused(tmp_path, kind, distort, words):
    async with broker_rig(kind, tmp_path, WEEK) as (rig, broker):
        broker.distort = distort
        assert words in (await fetch(rig, broker, TUESDAY, WEDNESDAY)).refused["A"]
        broker.distort = late_by(0)
        assert (await fetch(rig, broker, TUESDAY, WEDNESDAY)).added.new == 750


@on_skipping_clock
async def test_an_index_needs_no_volume(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, WEEK) as (rig, broker):
        broker.distort = lambda rows: [[row[0], 100, 101, 99, 100, 0] for row in rows]
        result = await fetch(rig, broker, TUESDAY, TUESDAY, symbols=["NSE_INDEX:NIFTY"])
    assert result.added.new == 375


@pytest.mark.parametrize(("hours", "word"), [(-24, "early"), (24, "late")])
@on_skipping_clock
async def test_daily_bars_that_are_a_day_out_are_refused(tmp_path, hours, word):
    days = [*WEEK, Day({"A": 100}, monday := FRIDAY + timedelta(3))]
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        broker.distort = late_by(hours)
        with pytest.raises(Unavailable, match=f"dated a day {word}"):
            await fetch(rig, broker, TUESDAY, monday, SECONDS_PER_DAY)
    assert counts(tmp_path, SECONDS_PER_DAY) == []


@on_skipping_clock
async def test_a_saturday_session_is_not_taken_for_a_day_out(tmp_path):
    days = [Day({"A": 100}, date(2024, 1, day)) for day in (19, 20)]
    async with broker_rig(OpenAlgo, tmp_path, days) as (rig, broker):
        result = await fetch(rig, broker, days[0].day, days[1].day, SECONDS_PER_DAY)
    assert result.added.new == 2


@on_skipping_clock
async def test_hourly_bars_are_not_stored_as_daily_ones(tmp_path):
    async with broker_rig(OpenAlgo, tmp_path, WEEK) as (rig, broker):
        broker.distort = lambda rows: [row for n in range(9, 16) for row in late_by(n)(rows)]
        result = await fetch(rig, broker, TUESDAY, FRIDAY, SECONDS_PER_DAY)
    assert "several bars a day" in result.refused["A"]


@on_skipping_clock
async def test_a_busy_names_day_with_a_hole_is_asked_for_again(tmp_path):
    noon = WEEK[1].at("12:00")
    async with broker_rig(OpenAlgo, tmp_path, WEEK) as (rig, broker):
        broker.distort = lambda rows: [row for row in rows if not noon <= row[0] < noon + 3600]
        assert (await fetch(rig, broker, TUESDAY, FRIDAY)).missing == {"A": [WEDNESDAY]}
        broker.distort = late_by(0)
        result = await fetch(rig, broker, TUESDAY, FRIDAY)
    assert (result.added.new, result.missing) == (60, {})
