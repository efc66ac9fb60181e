import json
import math
import re
import runpy
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.journal.reader import read_journal
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.report.pages import report
from costwall.report.pages.axes import number_axis
from costwall.report.pages.charts import MOST_POINTS, outline
from costwall.research.results import Chart, Series, Sheet, StudyResult, save
from support.browser import DESKTOP, PHONE, chromium, figure, overflows, visit
from support.days import Day
from support.journals import replay_days

NAMES = ["M&M", "<script>alert(1)</script>", "=1+1", "'\"><img src=x>{{7*7}}"]
BOOKS = {"broad": {"top": 6, "side": "both"}, "midweek": {"top": 1, "weekdays": "tue-thu"}}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def replay_aside(folder, days, **settings):
    """Replay in another thread, because Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(replay_days, folder, days, **settings).result()


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    market = SynthSettings(days=20, names=12, reversal=0.1)
    days = synthetic_days(market, Rules())
    return replay_aside(tmp_path_factory.mktemp("month"), days, books=BOOKS)


def written(journal, books=None):
    with read_journal(journal) as reader:
        page = report.report_page(reader, Path("home"), books)
    Path("report.html").write_text(page, encoding="utf-8")
    return Path("report.html").resolve()


def card(page, section, book):
    return page.locator(f"#{section} .card", has=page.get_by_role("heading", name=book, exact=True))


def study(name="exits", x=(1.0, 2.0, 3.0), rows=2):
    values = [None, *np.linspace(-2, 5, len(x) - 1).tolist()]
    low, high = ([value and value + shift for value in values] for shift in (-1, 1))
    series = [Series(name, values, low, high), Series("other", values[::-1])]
    charts = [
        Chart(f"{kind} of {name}", kind, "minutes", "bps", list(x), series, f"Read the {kind}.")
        for kind in ("line", "bar", "scatter", "heat")
    ]
    table = Sheet(name, [name, "net, bps"], [[name, -1234.5], [None, 7]] * (rows // 2), name)
    return StudyResult("exits", name, "synthetic days", f"About {name}.", 3, [table], charts)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_first_screen_has_the_verdict_and_the_move_against_the_wall(browser, month, viewport):
    move, wall = month.tuples("SELECT avg(move_bps), avg(wall_bps) FROM trades WHERE book='broad'")[
        0
    ]
    with visit(browser, written(month.path).as_uri(), viewport, java_script_enabled=False) as page:
        first = card(page, "verdicts", "broad")
        box = first.bounding_box()
        assert box["y"] + box["height"] < viewport["height"]
        assert first.locator(".pill").inner_text() == "unproven"
        assert "Synthetic days" in page.locator("main .notice").first.inner_text()
        means = first.locator("tbody td:nth-child(3)").all_inner_texts()
        assert list(map(figure, means)) == pytest.approx([move, wall], abs=0.051)
        move_bar, wall_bar = (
            first.locator(f"i.{tone}").bounding_box() for tone in ("move", "wall")
        )
        assert move_bar["width"] / wall_bar["width"] == pytest.approx(abs(move) / wall, rel=0.03)
        assert not overflows(page)


def test_the_slider_gives_each_books_sharpe_net_and_curve_as_the_journal_does(browser, month):
    with visit(browser, written(month.path).as_uri()) as page:
        for percent in (0, 135, 200, 100):
            page.locator("#cost").fill(str(percent))
            for book in BOOKS:
                days = month("SELECT * FROM days WHERE book = ? AND trades ORDER BY date", book)
                nets = [day["gross"] - day["costs"] * percent / 100 for day in days]
                daily = statistics.mean(nets) / statistics.stdev(nets)
                shown = card(page, "slider", book)
                sharpe, net = (figure(shown.locator(s).inner_text()) for s in (".sharpe", ".net"))
                assert sharpe == pytest.approx(daily * math.sqrt(250 * len(days) / 20), abs=0.0051)
                assert net == pytest.approx(sum(nets), abs=0.51)
                drawn, span = read_curve(shown)
                assert drawn == pytest.approx(np.cumsum([0, *nets]), abs=span / 200)
        assert sharpe == round(month.metrics(book).sharpe, 2)


def read_curve(shown):
    """Read the slider's curve against its own axis labels, as a person would."""
    heights, values = zip(
        *(
            (
                float(label.get_attribute("style")[7:-1]),
                figure(label.inner_text().replace("k", "e3")),
            )
            for label in shown.locator(".y").all()
        ),
        strict=True,
    )
    downs = np.array(shown.locator("path.move").get_attribute("d")[1:].split()[1::2], float)
    slope, floor = np.polyfit(heights, values, 1)
    return floor + slope * (100 - downs), slope * 100


def test_the_waterfall_and_the_causes_each_add_up_to_the_journals_net(browser, month):
    totals = month.one("SELECT sum(net) net, sum(stt) stt FROM trades WHERE book = 'broad'")
    with visit(browser, written(month.path).as_uri()) as page:
        for section in ("causes", "waterfall"):
            rows = card(page, section, "broad").locator("tbody tr")
            labels, amounts = (rows.locator(s).all_inner_texts() for s in ("th", "td:nth-child(3)"))
            *steps, net = map(figure, amounts)
            assert net == pytest.approx(totals["net"], abs=0.51)
            assert sum(steps) == pytest.approx(net, abs=len(steps) / 2)
        assert figure(amounts[labels.index("STT")]) == pytest.approx(-totals["stt"], abs=0.51)


def test_pointing_at_a_curve_reads_out_its_day(browser, month):
    last = month.one("SELECT equity FROM days WHERE book = 'broad' ORDER BY date DESC LIMIT 1")
    with visit(browser, written(month.path).as_uri()) as page:
        plot = card(page, "equity", "broad").locator(".plot").first
        plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 20})
        day, net = page.locator(".reading").inner_text().removesuffix(" net").split(": ")
        assert (day, figure(net)) == ("30 Jan 2024", pytest.approx(last["equity"], abs=0.51))


def test_an_exit_in_an_ambiguous_bar_and_missing_bars_are_counted(browser, tmp_path):
    day = Day({"BOTH": 100, "CALM": 100}).bar("BOTH", "09:50", 100, 104, 97, 100)
    journal = replay_aside(
        tmp_path, [day.drop("CALM", "12:00", "12:07")], stop_bps=200, target_bps=300
    )
    with visit(browser, written(journal.path).as_uri()) as page:
        headings, cells = (page.locator(f"#data {s}").all_inner_texts() for s in ("th", "td"))
        assert dict(zip(headings, cells, strict=True))["Exits in ambiguous bars"] == "1"
        assert "7 missing" in page.locator("#data").inner_text()
        assert "stop exit in an ambiguous bar" in page.locator("#trades").inner_text()


def test_names_stay_text(browser, tmp_path):
    books = {name: {"hypothesis": {"claim": name}} for name in NAMES}
    journal = replay_aside(tmp_path, [Day(dict.fromkeys(NAMES, 100))], books=books)
    for name in NAMES:
        save(study(name, x=NAMES), Path("home"))
    with visit(browser, written(journal.path).as_uri(), PHONE) as page:
        assert page.locator("#verdicts h2").all_inner_texts() == sorted(NAMES)
        for name in NAMES:
            assert f"long {name}" in page.locator("#trades h4").all_text_contents()
            assert f'"{name}" is open' in card(page, "verdicts", name).inner_text()
            assert name in page.locator(".study td").all_text_contents()
        page.locator(".study .plot").first.hover(position={"x": 100, "y": 20})
        assert page.locator(".reading").inner_text().startswith(NAMES[1])
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert not overflows(page)


def test_every_kind_of_chart_in_a_saved_study_is_drawn_with_its_units(browser, month):
    save(study(), Path("home"))
    with visit(browser, written(month.path).as_uri(), PHONE) as page:
        line, bar, scatter, heat = page.locator(".study .grid > div").all()
        for chart, shape in ((line, "line"), (line, "band"), (bar, "fill"), (scatter, "dots")):
            assert chart.locator(f"path.{shape}.series-1").bounding_box()["width"] > 50
        assert heat.locator("tbody tr").first.locator("td").all_inner_texts()[1:] == [
            "\N{MINUS SIGN}2",
            "5",
        ]
        rising, falling = (row.get_attribute("d") for row in heat.locator(".curve .thin").all())
        heights = [[float(y) for y in re.findall(r"[\d.]+", d)[1::2]] for d in (rising, falling)]
        assert heights[0] == heights[1][::-1]
        assert heights[0][0] > 50 > heights[0][1]
        for chart in (line, bar, scatter, heat):
            assert all(word in chart.inner_text() for word in ("bps", "minutes", "Read the"))


def test_the_steps_to_net_end_at_the_verdicts_rupees(browser, tmp_path):
    day = Day({"A": 100, "B": 100}).price("A", "10:00", 101).price("B", "09:50", 90)
    journal = replay_aside(tmp_path, [day.drop("B", "10:00")])
    assert journal.one("trades")["net"] > 0 > (net := journal.verdict().net)
    with visit(browser, written(journal.path).as_uri()) as page:
        for section in ("#waterfall", "#causes"):
            text = page.locator(section).inner_text()
            assert "Still open" in text and f"\N{MINUS SIGN}{-net:,.0f}" in text


def test_a_run_without_a_trade_says_so(browser, tmp_path):
    journal = replay_aside(tmp_path, [Day({"A": 100})], weekdays="fri")
    with visit(browser, written(journal.path).as_uri()) as page:
        assert page.locator("h1").inner_text() == "After costs, fade is unproven"
        assert "no trade has opened yet" in page.locator("#verdicts").inner_text().lower()


def test_books_past_the_limit_keep_their_verdict_and_can_be_chosen(tmp_path):
    books = {f"book{top:02}": {"top": top} for top in range(1, report.BOOKS_IN_FULL + 3)}
    journal = replay_aside(tmp_path, [Day({"A": 100, "B": 200})], books=books)
    page = written(journal.path).read_text()
    assert page.count('class="card verdict"') == report.BOOKS_IN_FULL
    assert "<td>book12</td>" in page
    chosen = written(journal.path, ["book12"]).read_text()
    assert "<h2>book12</h2>" in chosen
    assert "shows 1 of the run's 12 books" in chosen
    with pytest.raises(InputError, match="Did you mean 'book12'"):
        written(journal.path, ["book12x"])


def test_ten_years_add_little_to_the_page(tmp_path):
    days = synthetic_days(SynthSettings(days=20, names=3), Rules())
    journal = replay_aside(tmp_path, days, top=1)
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "long_journal.py")
    benchmark["lengthen"](journal.path, benchmark["MONTHS"])
    page = written(journal.path)
    assert "over 2,500 days" in page.read_text()
    assert page.stat().st_size * report.BOOKS_IN_FULL < 3e6


def test_studies_that_do_not_fit_are_left_out_and_counted(month, monkeypatch):
    monkeypatch.setattr(report, "STUDIES_BYTES", 60_000)
    save(study("huge", x=np.arange(1000.0).tolist()), Path("home"))
    save(study("long", rows=5000), Path("home"))
    page = written(month.path).read_text()
    assert "About huge" not in page
    assert "Left out to keep this page small: 1." in page
    assert "The first 200 of 5,000 rows." in page


def test_a_thinned_curve_keeps_its_ends_and_extremes():
    values = np.random.default_rng(0).normal(size=2500).cumsum()
    kept = outline(values)
    assert len(kept) <= MOST_POINTS + 2
    assert {0, 2499, values.argmin(), values.argmax()} <= set(kept)


@given(st.lists(st.floats(-1e12, 1e12) | st.just(math.nan)))
def test_an_axis_holds_every_value_under_distinct_labels(values):
    axis = number_axis("", values)
    labels = [text for _, text in axis.ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert all(axis.low <= value <= axis.high for value in values if not math.isnan(value))


def test_the_command_will_not_write_over_the_journal(costwall, month):
    done = costwall("report", "--journal", month.path, "--out", month.path, code=2)
    assert "not an HTML file" in done.stderr
    assert month("trades")


def test_the_demo_ends_with_its_report_and_keeps_out_of_the_owners_home(costwall, tmp_path):
    folder = tmp_path / "demo"
    folder.mkdir()
    costwall("synth", folder / "synthetic.parquet", "--days", 3, "--names", 6)
    save(study("private"), tmp_path / "home")
    before = sorted((tmp_path / "home").rglob("*"))
    done = costwall("demo", folder, COSTWALL_BOOKS=json.dumps({"mine": {"strategy": "fade"}}))
    assert done.stdout.endswith(f"Report: {folder / 'report.html'}\n")
    page = (folder / "report.html").read_text()
    assert "<h2>narrow</h2>" in page
    assert not any(text in page for text in ("<h2>mine</h2>", "About private", str(tmp_path)))
    assert sorted((tmp_path / "home").rglob("*")) == before
    assert (folder / "trials.sqlite").exists()
