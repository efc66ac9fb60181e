import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from costwall.report.server import listen, make_app
from support.browser import PHONE, chromium, figure, overflows, visit
from support.days import Day
from support.journals import Queries, load_test_books
from support.open_day import OpenDay

BOOK, HELD, STOPPED = 'a "b"\\<i>', "M&M", "<script>alert(1)</script>"


@pytest.fixture
def today(tmp_path):
    day = Day({HELD: 100, STOPPED: 100, "=1+1": 1e6}).price(HELD, "09:48", 101)
    loaded = load_test_books(tmp_path, {BOOK: {"stop_bps": 200}})
    return OpenDay(tmp_path / "live.sqlite", loaded, day.price(STOPPED, "09:50", 97), "10:00")


@contextmanager
def client_of(journal):
    server = uvicorn.Server(uvicorn.Config(make_app(journal, Path("home")), log_config=None))
    with listen(0) as listener:
        url = "http://{}:{}/".format(*listener.getsockname())
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def client(today):
    with client_of(today.path) as connected:
        yield connected


def gauges(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


@contextmanager
def serving(journal):
    command = [sys.executable, "-m", "costwall.cli", "serve", "--journal", journal, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def test_the_pages_show_the_open_day_and_follow_the_journal(today):
    (closed,) = Queries(today.path)("trades")
    with chromium() as browser, serving(today.path) as url, visit(browser, url, PHONE) as page:
        assert urlsplit(url).hostname == "127.0.0.1"
        assert httpx.get(f"{url}healthz", trust_env=False).status_code == 200
        assert page.locator("h1").inner_text() == "Running, and all is well"
        assert page.locator(".book h3").inner_text() == BOOK
        assert page.locator(".positions td").all_inner_texts()[:3] == [HELD, "+2,500", "101.00"]
        names, nets = (page.locator(f".picks td:nth-child({n})").all_inner_texts() for n in (1, 5))
        picks = dict(zip(names, nets, strict=True))
        assert figure(picks.pop(STOPPED)) == round(closed["net"])
        assert picks == {HELD: "open", "=1+1": "no quantity"}
        assert not overflows(page)

        page.clock.install()
        page.reload()
        today.report_in(feed={"stale": True}, faults=["No bar from <b>the feed</b>."])
        page.clock.fast_forward(5000)
        expect(page.locator("h1")).to_have_text("The feed is stale")
        assert "No bar from <b>the feed</b>." in page.locator("main").inner_text()

        page.get_by_role("link", name="Report").click()
        expect(page.locator("#verdicts h2")).to_have_text(BOOK)


def test_the_served_report_has_a_working_slider(replayed):
    journal = replayed([Day({"A": 100}).price("A", "10:00", 101)])
    with (
        chromium() as browser,
        client_of(journal.path) as client,
        visit(browser, url := str(client.base_url)) as page,
    ):
        assert page.locator("h1").inner_text() == "No daemon has run on this journal"
        page.goto(f"{url}report")
        page.locator("#cost").press("Home")
        assert figure(page.locator(".net").inner_text()) == journal.one("trades")["gross"]


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({"seconds_ago": 600}, "The daemon is not answering"),
        ({"stopped": True}, "The daemon has stopped"),
        ({"feed": {"connected": False}}, "The feed is not connected"),
        ({"feed": {"stale": True}}, "The feed is stale"),
    ],
)
def test_health_fails_and_says_why(today, client, change, state):
    assert (client.get("/healthz").status_code, gauges(client)["costwall_healthy",]) == (200, 1)
    today.report_in(**change)
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json()) == (503, {"healthy": False, "state": state})
    assert gauges(client)["costwall_healthy",] == 0
    assert state in client.get("/").text


def test_metrics_parse_whatever_a_book_is_called(client):
    found = gauges(client)
    assert found["costwall_book_positions", BOOK] == 1
    assert found["costwall_book_paused", BOOK] == 0
    assert found["costwall_book_profit_rupees", BOOK] < -5000
    manual = (Path(__file__).parents[2] / "docs" / "report.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in manual for name, *_ in found)


@pytest.mark.parametrize("path", ["/", "/report", "/healthz", "/metrics"])
def test_only_reads_addressed_to_this_machine_are_answered(today, client, path):
    before = today.path.read_bytes()
    for host in ("localhost", "127.0.0.1:8915"):
        assert client.get(path, headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example:8915", ""):
        assert client.get(path, headers={"Host": host}).status_code == 400
    assert client.post(path).status_code == 405
    assert today.path.read_bytes() == before


def test_a_journal_that_goes_away_is_reported(today, client):
    today.path.rename("elsewhere.sqlite")
    for path in ("/", "/healthz"):
        answer = client.get(path)
        assert (answer.status_code, "There is no journal" in answer.text) == (503, True)


def test_a_port_in_use_or_a_missing_journal_is_refused(today, costwall):
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert (host, taken.family) == ("127.0.0.1", socket.AF_INET)
        done = costwall("serve", "--journal", today.path, "--port", port, code=2)
    assert "Pass another --port" in done.stderr
    assert "There is no journal" in costwall("serve", "--journal", "typo.sqlite", code=2).stderr
