"""The docs' links, settings, commands and examples are real."""

import re
import shlex
import tomllib

import pytest
from typer.main import get_command

from costwall.cli.main import load_commands
from costwall.core.rules.tables import Tables, parse_tables
from costwall.core.trading.settings import BookSettings
from costwall.daemon.feeds.settings import KiteSettings, MqttFeedSettings
from costwall.daemon.settings import AlertSettings, LiveSettings, load_settings
from costwall.journal.views import VIEWS
from support import ROOT
from support.days import Day, write_csv

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()
    )
    found = (re.search(r"(?:^|bin/|sudo )costwall(?:ctl)? ([^|>&]*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@each_page
def test_commands_and_their_options_exist(page):
    root = get_command(load_commands())
    for words in commands(page):
        command = root
        while hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known | {
            "--help",
            "--install-completion",
        }


@each_page
def test_settings_and_rules_examples_are_valid(page, tmp_path):
    for text in blocks(page, "toml"):
        if tomllib.loads(text).keys() <= Tables.model_fields.keys():
            assert parse_tables(text, page.name) != Tables()
        else:
            (tmp_path / "config.toml").write_text(text)
            assert load_settings().books


def test_every_setting_and_view_is_documented():
    def named_on(*pages):
        return set(
            re.findall(r"[`.](\w+)`", "".join((ROOT / "docs" / p).read_text() for p in pages))
        )

    sections = [BookSettings, MqttFeedSettings, KiteSettings, AlertSettings, LiveSettings]
    keys = {key for section in sections for key in section.model_fields}
    assert keys - named_on("configuration.md", "brokers.md") == set()
    assert VIEWS.keys() - named_on("journal.md") == set()


def test_the_strategy_example_trades_and_the_pandas_example_reads_it(tmp_path, costwall):
    page, bars = ROOT / "docs/strategies.md", Day({"A": 100}).price("A", "09:40", 95)
    (tmp_path / "below_vwap.py").write_text(source := blocks(page, "python")[0])
    (tmp_path / "config.toml").write_text(blocks(page, "toml")[0])
    assert source in (ROOT / "examples/below_vwap.py").read_text()
    costwall("replay", write_csv([bars], tmp_path / "bars.csv"), "--journal", "journal.sqlite")
    exec(blocks(ROOT / "docs/journal.md", "python")[0], names := {})
    assert names["trades"].symbol.tolist() == ["A"]


def test_the_readmes_walk_from_files_to_a_verdict_runs(tmp_path, costwall):
    (tmp_path / "bars").mkdir()
    write_csv([Day({"INFY": 100}, seconds=300)], tmp_path / "bars/2024.csv")
    walk = [
        words
        for words in commands(ROOT / "README.md")
        if words[0] in ("replay", "verdict", "journal", "report")
    ]
    assert "unproven" in "".join(costwall(*words).stdout for words in walk)
