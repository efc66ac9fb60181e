"""Upkeep by the calendar, today's forecast, and sentiment."""

import csv
import io
import subprocess
import tomllib
from datetime import date

import numpy as np
import pytest

from costwall.core.errors import InputError
from costwall.core.rules.market import Rules
from costwall.daemon.settings import Settings
from costwall.models.daily.features import named_features
from costwall.models.daily.model import DailyModel
from costwall.models.registry import Registry
from costwall.replay.reading.options import ReadOptions
from costwall.replay.source import read_daily
from costwall.research.daily.outlook import Outlook
from costwall.research.daily.selection import choose_models
from costwall.research.daily.sentiment import Headline, daily_rows, read_headlines, score
from costwall.research.daily.training import train_daily
from costwall.research.daily.upkeep import keep_up, refits
from support import ROOT, program
from support.daily_bars import write_daily_csv
from support.daily_models import BRIEF, bars, changed, history
from support.state_models import OneProcess

DAYS = bars(800, stocks=5)


def until(day, days=DAYS):
    return history([each for each in days if str(each.day) <= day])


@pytest.fixture
def home(tmp_path):
    train_daily("nifty", until("2025-07-10"), BRIEF, OneProcess(tmp_path / "home"))
    return tmp_path / "home"


def test_refits_follow_the_calendar_once_each_and_promote_nothing(home):
    registry = Registry(home)
    model = DailyModel(registry.load("nifty"))

    def upkeep(day):
        return " ".join(keep_up(model, until(day), OneProcess(home)))

    assert upkeep("2025-07-31").count("not due") == 2
    before = Outlook(model, until("2025-08-01"), home)
    assert "refitted on" in upkeep("2025-08-14") and registry.names() == ["nifty"]
    assert upkeep("2025-08-29").count("not due") == 2
    # A refit changes the chances from its own day on, and never the signal that books trade.
    assert np.array_equal(Outlook(model, until("2025-08-01"), home).chances, before.chances)
    after = Outlook(model, until("2025-08-14"), home)
    assert after.refit.platt != model.spec.platt and min(after.refit.platt.slopes) >= 0

    assert "'nifty-2025q4' failed the gate" in upkeep("2025-10-03")
    assert upkeep("2025-10-31").count("not due") == 2
    assert registry.load("nifty-2025q4").card.trial == 2 and not registry.champions()
    assert [str(refit.day) for refit in refits(home, model)] == ["2025-08-14", "2025-10-03"]
    (shown,) = choose_models(Settings(books={"fade": {"strategy": "fade"}}), None)
    assert shown.card.name == "nifty"


def test_a_recalibration_waits_for_enough_days_that_the_network_never_saw(tmp_path):
    train_daily("young", until("2025-07-31"), BRIEF, pool := OneProcess(tmp_path))
    model = DailyModel(Registry(tmp_path).load("young"))
    assert "needs 120 days and there are 101" in next(keep_up(model, until("2025-08-01"), pool))


def test_alarms_lead_to_no_refit_and_the_commands_work(tmp_path, home, replayed, costwall):
    """A gap in a foreign series raises alarms, in the month that the model was made."""
    rows = [row for row, day in enumerate(DAYS) if "2025-07-07" <= str(day.day) <= "2025-07-15"]
    days = changed(DAYS[: rows[-1] + 10], rows, ["GSPC"], lambda _, values: np.nan)
    path = write_daily_csv(days, tmp_path / "daily.csv")
    (tmp_path / "config.toml").write_text(
        'books.timing = { strategy = "timing", model = "nifty", hold_days = 20, notional = 5e7 }'
    )
    books = tomllib.loads((tmp_path / "config.toml").read_text())["books"]
    journal = replayed(days, first=date(2025, 7, 11), books=books, journal="home/journal.sqlite")
    assert "stale_input" in {alarm["kind"] for alarm in journal("alarms")}
    assert costwall("upkeep", path).stdout.count("not due") == 2
    assert Registry(home).names() == ["nifty"] and not (home / "upkeep").exists()

    table = list(csv.DictReader(io.StringIO(costwall("forecast", path, "--format", "csv").stdout)))
    assert [int(row["horizon"]) for row in table] == list(range(1, 21))
    assert all(0 < float(row["chance"]) < 1 for row in table)
    assert table[0]["date"] == str(days[-1].day) and table[0]["effective_n"] == "119"


def test_no_import_leads_from_an_alarm_to_a_refit():
    import grimp

    folders = (
        "core",
        "journal",
        "evaluation",
        "replay",
        "models",
        "strategies",
        "daemon",
        "research",
    )
    graph = grimp.build_graph(*(f"costwall.{name}" for name in folders), cache_dir=None)
    for folder in folders[:-1]:
        assert not graph.chain_exists(f"costwall.{folder}", "costwall.research", as_packages=True)
    for module in graph.find_descendants("costwall.research.daily"):
        imported = graph.find_modules_directly_imported_by(module)
        assert not [name for name in imported if "journal" in name or "drift" in name]


def test_a_forecast_says_its_stance_and_when_it_is_out_of_date(home):
    model = DailyModel(Registry(home).load("nifty"))
    fresh = " ".join(Outlook(model, history(DAYS), home).sentences())
    assert "of the 250 days before" in fresh and "Stance: " in fresh and "out of date" not in fresh
    stale = history(changed(DAYS, range(795, 800), ["INDIAVIX"], lambda _, values: np.nan))
    assert "INDIAVIX" in stale.stale_since() and stale.market.days[-1] == DAYS[794].day
    assert "a book would enter nothing" in " ".join(Outlook(model, stale, home).sentences())
    with pytest.raises(InputError, match="was made from days up to 2025-07-10"):
        Outlook(model, until("2025-07-09"), home)


def test_the_timer_s_units_are_valid_and_hardened(tmp_path):
    analyze = program("systemd-analyze", "systemd")
    service, timer = (tmp_path / f"costwall-upkeep.{kind}" for kind in ("service", "timer"))
    for unit in (service, timer):
        text = (ROOT / "systemd" / unit.name).read_text()
        unit.write_text(text.replace("/opt/costwall/bin/costwall", "/bin/true"))
        unit.chmod(0o644)
    for check in (
        ["verify", "--recursive-errors=no", timer],
        ["security", "--offline=true", "--threshold=20"],
    ):
        done = subprocess.run([analyze, *check, service], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_sentiment_labels_are_read_by_name(tmp_path):
    transformers = pytest.importorskip("transformers", reason='pip install "costwall[sentiment]"')
    import torch

    def classifier(**chances):
        """Save a model that gives these chances to any text."""
        sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
        config = transformers.BertConfig(vocab_size=8, id2label=dict(enumerate(chances)), **sizes)
        model = transformers.BertForSequenceClassification(config).requires_grad_(False)
        model.classifier.weight.zero_()
        model.classifier.bias.copy_(torch.tensor(list(chances.values())).log())
        model.save_pretrained(folder := tmp_path / "".join(chances))
        (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
        return str(folder)

    for model in (
        classifier(positive=0.6, negative=0.1, neutral=0.3),
        classifier(Neutral=0.3, NEGATIVE=0.1, Positive=0.6),
    ):
        assert score(["up", "long " * 900], model, print) == pytest.approx([0.5, 0.5])
    with pytest.raises(InputError, match="has the labels a, b"):
        score(["up"], classifier(a=0.5, b=0.5), print)


def test_headlines_are_read_as_saved_or_refused(tmp_path):
    path = tmp_path / "news.csv"
    rows = '2024-01-15T20:00:00Z,"Up, a lot"\r\n'
    path.write_text(f"\ufeffTime, Headline\r\n{rows}\r\n{rows}2024-01-15 09:00,Down\r\n")
    expected = [(date(2024, 1, 16), "Up, a lot"), (date(2024, 1, 15), "Down")]
    assert read_headlines(path, ReadOptions()) == expected
    for text, message in (
        ("time,headline\n01/02/2024 09:00,Up", "--date-order"),
        ("time,headline\n2024-01-15 09:00,Up, a lot", "has 3 cells"),
        ("time,headline\n2024-01-15 09:00,Up\nsoon,Down", "'soon' is not a time"),
        ("when,what\n2024-01-15 09:00,Up", "headings time,headline"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_headlines(path, ReadOptions())


def test_a_day_s_sentiment_is_read_the_next_day_and_a_silent_day_stays_missing(tmp_path):
    friday, saturday, tuesday, today = (date(2025, 12, day) for day in (5, 6, 9, 11))
    scored = {friday: 1, saturday: 0, tuesday: -1, today: 1}
    rows = daily_rows([(Headline(day, ""), value) for day, value in scored.items()], Rules(), today)
    lines = ["date,symbol,close", *(",".join(map(str, row)) for row in rows)]
    (news := tmp_path / "news.csv").write_text("\n".join(lines))
    days = list(read_daily([write_daily_csv(DAYS[-30:], tmp_path / "daily.csv"), news], Rules()))
    market = history(days, sentiment=True).market
    found = named_features(market, False)
    known = np.flatnonzero(found["has_headlines"])
    assert {market.days[row].day: found["sentiment"][row, 0] for row in known} == {8: 0.5, 10: -1}
    assert np.isnan(found["sentiment"]).sum() == len(market.days) - 2
