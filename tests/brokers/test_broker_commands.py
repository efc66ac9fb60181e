import ast
import os
import re
import ssl
import subprocess
import sys
import time
from datetime import date

import numpy as np
import pytest

from costwall.core.errors import InputError, Unavailable
from costwall.core.times import SECONDS_PER_DAY
from costwall.daemon.feeds.factory import make_feed
from costwall.daemon.feeds.intake import FeedDown
from costwall.daemon.feeds.kite.login import TokenFile, request_token_in
from costwall.daemon.settings import load_settings
from costwall.replay.reading.basis import BASIS
from support import FOLDERS, ROOT, program
from support.broker_rig import broker_rig, counts, fetch, stored
from support.brokers import (
    KEY,
    REQUEST_TOKEN,
    SECRET,
    TOKEN,
    Kite,
    OpenAlgo,
    Upstox,
    in_background,
    write_config,
)
from support.days import TUESDAY, WEDNESDAY, Day
from support.live import on_skipping_clock

MARCH = date(2024, 3, 4)
DAYS = [Day({"A": 100, "M&M": 200}, day) for day in (TUESDAY, WEDNESDAY, MARCH)]
both_brokers = pytest.mark.parametrize("kind", [Kite, OpenAlgo])
every_source = pytest.mark.parametrize("kind", [Kite, OpenAlgo, Upstox])


@both_brokers
@on_skipping_clock
async def test_a_fetch_keeps_the_limits_and_resumes_after_a_failure(tmp_path, kind):
    async with broker_rig(kind, tmp_path, DAYS) as (rig, broker):
        broker.faults = [429, "cut", None, 503, 503, 503, 503]
        with pytest.raises(Unavailable, match=r"HTTP 503, failed for \*\*\*.*carries on"):
            await fetch(rig, broker, TUESDAY, MARCH)
        assert counts(tmp_path) == [375, 375, 750]  # one name's failure holds up no other
        pauses = np.diff([request["at"] for request in broker.requests])
        assert pauses.min() > 1 / 3 and pauses[-5:-2].round().tolist() == [1, 2, 4]
        broker.faults = [503] * 99
        with pytest.raises(Unavailable):
            await fetch(rig, broker, TUESDAY, MARCH.replace(day=5), now=rig.now() + 86_400)
        assert len(broker.faults) == 99 - 3 * 4
        broker.faults = []
        result = await fetch(rig, broker, TUESDAY, MARCH)
    assert counts(tmp_path) == [750] * 3
    assert (result.added.new, result.added.repeated) == (750, 0)
    assert list(result.missing) == ["A", "M&M"]  # this broker has nothing for February


@every_source
@on_skipping_clock
async def test_an_empty_or_partial_reply_is_asked_for_again_and_a_whole_one_is_not(tmp_path, kind):
    async with broker_rig(kind, tmp_path, DAYS) as (rig, broker):
        broker.faults = ["empty", "partial"]
        results = [await fetch(rig, broker, TUESDAY, WEDNESDAY) for _ in range(3)]
    assert [(each.requests, each.added.new, list(each.missing)) for each in results] == [
        (2, 400, ["A", "M&M"]),
        (2, 1100, []),
        (0, 0, []),
    ]


@every_source
@on_skipping_clock
async def test_daily_bars_keep_their_dates_and_an_unfinished_day_is_left(tmp_path, kind):
    async with broker_rig(kind, tmp_path, DAYS) as (rig, broker):
        await fetch(rig, broker, TUESDAY, None, SECONDS_PER_DAY, rig.at("12:00", MARCH))
    (rows,) = stored(tmp_path, SECONDS_PER_DAY).values()
    midnights = {rig.at("00:00", day) for day in (TUESDAY, WEDNESDAY)}
    assert {time - (time + 19_800) % SECONDS_PER_DAY for time in rows.times.tolist()} == midnights
    assert rows.columns["close"].tolist() == [100, 200] * 2
    assert set(rows.columns["volume"]) == {375e6}
    assert bool(rows.columns[BASIS].all()) == (kind is Kite)  # only Kite's is known to be adjusted


@on_skipping_clock
async def test_a_fetch_without_a_login_or_a_paid_plan_says_so(tmp_path):
    async with broker_rig(Kite, tmp_path, DAYS) as (rig, broker):
        broker.paid = False
        with pytest.raises(InputError, match="paid Kite Connect plan"):
            await fetch(rig, broker, TUESDAY, MARCH)
        broker.token = "newer"
        with pytest.raises(InputError, match="costwall login kite"):
            await fetch(rig, broker, TUESDAY, MARCH)


def test_log_in_with_no_browser_and_then_fetch(tmp_path, costwall):
    def log_in(pasted):
        command = [sys.executable, "-m", "costwall.cli", "login", "kite"]
        environment = os.environ | {"COSTWALL_FEED__API_SECRET": SECRET}
        return subprocess.run(
            command, input=pasted, capture_output=True, text=True, env=environment
        )

    with in_background(Kite(DAYS[:2], time.time)) as broker:
        write_config(tmp_path, {k: v for k, v in broker.feed.items() if k != "api_secret"})
        refused = log_in("http://127.0.0.1/?request_token=usedbefore\n")
        assert refused.returncode == 2 and "log in again" in refused.stderr
        done = log_in(
            f"http://127.0.0.1/?action=login&request_token={REQUEST_TOKEN}&status=success\n"
        )
        assert done.returncode == 0 and f"/login?v=3&api_key={KEY}" in done.stdout
        span = "--from", TUESDAY, "--to", WEDNESDAY
        fetched = costwall("data", "fetch", "a,m&m", "NOSUCH", *span, code=2)
    token_file = TokenFile(tmp_path / "home")
    assert (token_file.read(), token_file.path.stat().st_mode & 0o777) == (TOKEN, 0o600)
    shown = refused.stderr + done.stderr + fetched.stdout + fetched.stderr
    assert not any(secret in shown for secret in (KEY, SECRET, TOKEN, "usedbefore"))
    assert SECRET not in str(broker.requests) and TOKEN not in done.stdout
    assert "1,500 new" in fetched.stdout and "refused NOSUCH" in fetched.stderr
    assert counts(tmp_path) == [750, 750]


def test_the_redirect_is_read_as_people_paste_it():
    address = "https://127.0.0.1/back?request_token=Ab1&status=success"
    for pasted in (address, f" '{address}#/'\r\n", "Ab1\n", "request_token=Ab1"):
        assert request_token_in(pasted) == "Ab1"
    for pasted in ("", "https://127.0.0.1/back?status=cancelled"):
        with pytest.raises(InputError, match="paste the whole address"):
            request_token_in(pasted)


@both_brokers
async def test_a_certificate_is_refused_until_its_authority_is_named(tmp_path, kind, monkeypatch):
    monkeypatch.setattr("costwall.daemon.feeds.link.ATTEMPTS", 1)
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out ca.pem -addext"
    command = [program("openssl"), *options.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)  # noqa: ASYNC221
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain("ca.pem", "key.pem")
    TokenFile(tmp_path / "home").write(TOKEN)
    async with kind(DAYS[:1], time.time, tls, pause_seconds=0.01) as broker:
        with pytest.raises(FeedDown, match="certificate verify failed"):
            await make_feed(load_settings(write_config(tmp_path, broker.feed)), "").check()
        assert broker.requests == broker.handshakes == []
        trusting = broker.feed | {"ca_file": "ca.pem", "symbols": ["A", "NOSUCH"]}
        with pytest.raises(InputError, match="no data for NOSUCH"):
            await make_feed(load_settings(write_config(tmp_path, trusting)), "").check()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"api_url": "http://kite.invalid"}, "sent in the clear"),
        ({"url": f"wss://127.0.0.1:1?api_key={KEY}"}, "wss://HOST"),
        ({"api_key": f"{KEY} {SECRET}"}, "copy it again"),
        ({"clock": "data"}, "feed.clock"),
        ({"bar_seconds": 45}, "choose from 10, 15"),
        ({"symbols": []}, "Give .feed. symbols"),
        ({"index": "NIFTY 100"}, "never imported"),
    ],
)
def test_bad_settings_are_explained_without_their_secrets(tmp_path, change, words):
    nowhere = {"url": "ws://127.0.0.1:1"} | dict.fromkeys(
        ("api_url", "login_url"), "http://127.0.0.1:1"
    )
    feed = {"kind": "kite", "api_key": KEY, "symbols": ["A"]} | nowhere | change
    with pytest.raises(InputError, match=words) as error:
        make_feed(load_settings(write_config(tmp_path, feed)), "")
    assert KEY not in str(error.value)


def test_the_code_names_no_endpoint_but_those_for_market_data():
    trading = re.compile(
        r"/(orders|gtt|portfolio|margins)\b|(place|modify|cancel|basket)\w*order\b"
    )
    paths, actions = set(), set()
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")):
        source = path.read_text()
        texts = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
        assert not trading.search("\n".join(map(str, texts))), path
        if re.search(r"(?m)^\s*(import|from) (httpx|websockets|kiteconnect|openalgo)", source):
            assert "feeds" in path.parts, path
        if "feeds" in path.parts:
            paths |= {text for text in map(str, texts) if re.match(r"/\w\w", text)}
            actions |= set(re.findall(r'"(?:a|action)": "(\w+)"', source))
    assert paths - {"/bars/#", "/bars/", "/bars", "/status"} == {
        "/session/token",
        "/instruments/",
        "/instruments/historical/",
        "/quote",
        "/api/v1/history",
        "/v3/historical-candle/",
    }
    assert actions == {"authenticate", "subscribe", "mode"}
