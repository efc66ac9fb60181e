"""`data fetch --source upstox`. Every test names the stand-in's two addresses."""

import gzip
import json
import time
from datetime import date

import numpy as np
import pytest

from costwall.core.errors import InputError, Unavailable
from costwall.daemon.settings import load_settings
from support.broker_rig import broker_rig, counts, fetch, stored
from support.brokers import UPSTOX_TOKEN, Upstox, in_background
from support.days import THURSDAY, TUESDAY, WEDNESDAY, Day
from support.live import on_skipping_clock

DAYS = [Day({"A": 100, "M&M": 200}, day) for day in (TUESDAY, WEDNESDAY, THURSDAY)]


def tokens_sent(broker):
    return ["authorization" in request["headers"] for request in broker.requests]


def point_at(broker, monkeypatch):
    for key, url in broker.settings.items():
        monkeypatch.setenv(f"COSTWALL_UPSTOX__{key.upper()}", url)


def test_a_first_result_needs_no_feed_and_no_account(tmp_path, costwall, monkeypatch):
    days = [Day({"A": 100, "M&M": 200}, each.day).price("A", "09:30", 95) for each in DAYS]
    with in_background(Upstox(days, time.time)) as broker:
        point_at(broker, monkeypatch)
        command = "data", "fetch", "--source", "Upstox", "--from", TUESDAY, "--to", "2024-01-05"
        fetched = costwall(*command, "a", "m&m", "NOSUCH", code=2)
        assert "Name the symbols" in costwall(*command, code=2).stderr
    assert "from Upstox. Requests: 2. Bars: 2,250 new" in fetched.stdout
    assert "did not come, or came cut short: A (1, from 2024-01-05), M&M" in fetched.stdout
    assert "refused NOSUCH (Upstox lists no such symbol on NSE). Check the" in fetched.stderr
    path = "/v3/historical-candle/NSE_EQ%7CINE000000000/minutes/1/2024-01-05/2024-01-02"
    assert broker.requests[1]["path"] == path and not any(tokens_sent(broker))
    costwall("replay")
    assert "A" in costwall("journal", "trades", "--format", "csv").stdout.replace(",", " ").split()


def test_the_command_says_what_is_not_on_offer(costwall, monkeypatch):
    with in_background(Upstox(DAYS, time.time)) as broker:
        point_at(broker, monkeypatch)
        command = "data", "fetch", "A", "--from", "2015-01-01", "--to"
        assert "--source upstox" in costwall(*command, "2015-02-01", code=2).stderr
        for source, words in {"yahoo": "data import", "upstox": "before 2022-01-01"}.items():
            assert words in costwall(*command, "2015-02-01", "--source", source, code=2).stderr
        assert broker.requests == []
        clipped = costwall(*command, "2022-01-04", "--source", "upstox")
    assert "Upstox has no 1m bars before 2022-01-01" in clipped.stdout
    assert [each["path"][-21:] for each in broker.asked("candle")] == ["2022-01-04/2022-01-03"]


@on_skipping_clock
async def test_a_long_range_keeps_the_limits_and_today_comes_from_its_own_address(tmp_path):
    days = [DAYS[0], Day({"A": 100, "M&M": 200}, march := date(2024, 3, 4))]
    async with broker_rig(Upstox, tmp_path, days) as (rig, broker):
        broker.faults = [429]
        result = await fetch(rig, broker, TUESDAY, march)
    assert counts(tmp_path) == [750, 750] and result.refused == {}
    assert len(broker.asked("intraday/")) == 2 and len(broker.asked("NSE.json")) == 1
    assert np.diff([each["at"] for each in broker.asked("candle")]).min() >= 1800 / 2000


@on_skipping_clock
async def test_a_token_is_sent_only_once_it_is_asked_for_and_is_never_shown(tmp_path):
    async with broker_rig(Upstox, tmp_path, DAYS) as (rig, broker):
        await fetch(rig, broker, TUESDAY, TUESDAY, token=UPSTOX_TOKEN)
        assert tokens_sent(broker) == [False] * 3
        broker.token = UPSTOX_TOKEN
        with pytest.raises(InputError, match=r"asks for a token .*COSTWALL_UPSTOX__TOKEN"):
            await fetch(rig, broker, TUESDAY, WEDNESDAY)
        with pytest.raises(InputError, match=r"refused the token \(HTTP 401.*Bearer \*\*\*\)"):
            await fetch(rig, broker, TUESDAY, WEDNESDAY, token="yesterdays.token")
        broker.requests.clear()
        await fetch(rig, broker, TUESDAY, WEDNESDAY, token=f"Bearer {UPSTOX_TOKEN}\n")
    assert tokens_sent(broker) == [False, False, True, True] and counts(tmp_path) == [750, 750]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f'token = "{UPSTOX_TOKEN} x"', "copy it again"),
        ('api_url = "http://upstox.invalid"', "sent in the clear"),
        ('instruments_url = "NSE.json.gz"', "https://HOST"),
    ],
)
def test_bad_settings_are_explained_without_the_token(tmp_path, line, words):
    (tmp_path / "config.toml").write_text(f"[upstox]\n{line}")
    with pytest.raises(InputError, match=words) as error:
        load_settings()
    assert UPSTOX_TOKEN not in str(error.value)


@on_skipping_clock
async def test_a_name_finds_its_share_or_index_and_never_its_issuers_bond(tmp_path):
    day = Day({"share": 100, "moved": 200, "bond": 1000, "index": 21_000})
    async with broker_rig(Upstox, tmp_path, [day]) as (rig, broker):
        broker.keys = {f"NSE_EQ|{name}": name for name in day.symbols}
        broker.keys["NSE_INDEX|Nifty 50"] = "index"
        broker.instruments = [
            broker.instrument("NSE_EQ|share", "A"),
            broker.instrument("NSE_EQ|moved", "B", "BE"),
            *(broker.instrument("NSE_EQ|bond", symbol, "D1") for symbol in "ABC"),
            broker.instrument("NSE_FO|7", "A", "FUT", name=None),
            broker.instrument("NSE_INDEX|Nifty 50", "NIFTY", "INDEX", name="Nifty 50"),
        ]
        expected = {"A": 100, "B": 200, "C-D1": 1000, "NIFTY 50": 21_000, "NSE_INDEX:NIFTY": 21_000}
        result = await fetch(rig, broker, TUESDAY, TUESDAY, symbols=[*expected, "C"])
    (rows,) = stored(tmp_path).values()
    symbols = (rows.symbols[name] for name in rows.names)
    assert dict(zip(symbols, rows.columns["close"], strict=True)) == expected
    assert result.refused == {"C": "it is listed only with its series, as C-D1"}


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        (b"<html>", "Not a gzipped file"),
        (gzip.compress(b"[]" * 999)[:-9], "unreadable"),
        (gzip.compress(b'{"status": 1}'), "Expected `array`"),
        (
            gzip.compress(json.dumps([Upstox.instrument("BSE_EQ|1", "A")]).encode()),
            "no share of NSE",
        ),
        (gzip.compress(b" " * 3_000_000), "unpacks to over 2 MB"),
        (bytes(3_000_000), "reply is over 2 MB"),
    ],
    ids=["not gzip", "cut", "not a list", "empty", "bomb", "huge"],
)
@on_skipping_clock
async def test_a_bad_list_of_instruments_is_refused(tmp_path, monkeypatch, listed, words):
    for limit in ("link.MAX_REPLY_BYTES", "upstox.MAX_LIST_BYTES"):
        monkeypatch.setattr(f"costwall.daemon.feeds.{limit}", 2_000_000)
    async with broker_rig(Upstox, tmp_path, DAYS) as (rig, broker):
        broker.instruments = listed
        with pytest.raises(Unavailable, match=words):
            await fetch(rig, broker, TUESDAY, TUESDAY)
    assert broker.asked("candle") == []


def test_a_token_written_in_place_of_the_section_is_not_echoed(tmp_path):
    (tmp_path / "config.toml").write_text(f'upstox = "{UPSTOX_TOKEN}"')
    with pytest.raises(InputError, match="upstox: this must be a section") as error:
        load_settings()
    assert UPSTOX_TOKEN not in str(error.value)


def test_a_share_is_stored_under_one_name_however_it_is_typed(tmp_path, costwall, monkeypatch):
    with in_background(Upstox(DAYS, time.time)) as broker:
        point_at(broker, monkeypatch)
        span = "--from", TUESDAY, "--to", TUESDAY
        costwall("data", "fetch", "--source", "upstox", "A", "NSE:A", "a-eq", "M&M.NS", *span)
    assert [list(rows.symbols) for rows in stored(tmp_path).values()] == [["A", "M&M"]]


@on_skipping_clock
async def test_a_list_of_instruments_that_arrives_unpacked_is_read(tmp_path):
    async with broker_rig(Upstox, tmp_path, DAYS) as (rig, broker):
        broker.instruments = json.dumps(broker.instruments).encode()
        assert (await fetch(rig, broker, TUESDAY, TUESDAY)).added.new == 750


@on_skipping_clock
async def test_a_firewalls_page_is_not_taken_for_a_demand_for_a_token(tmp_path):
    async with broker_rig(Upstox, tmp_path, DAYS) as (rig, broker):
        answer, page = broker.answer, (403, "<html>Access denied</html>")
        broker.answer = lambda request, most: (
            page if "candle" in request["path"] else answer(request, most)
        )
        with pytest.raises(Unavailable, match="HTTP 403, Forbidden, in a page that is not its API"):
            await fetch(rig, broker, TUESDAY, TUESDAY)
