from datetime import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from costwall.core.errors import InputError
from costwall.core.trading.settings import BookSettings
from costwall.daemon.home import find_home
from costwall.daemon.settings import load_settings
from support import ROOT

BOOK = '[books.fade]\nstrategy = "fade"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_text(text, encoding=encoding)
        return load_settings()

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOOK + "notinal = 1", "unknown key 'books.fade.notinal'. Did you mean 'notional'"),
        ("[book.fade]\nstrategy = 'fade'", "unknown key 'book'. Did you mean 'books'"),
        (BOOK + "[live]\nretention = 1", "Did you mean 'retention_days'"),
        (BOOK + "[feed]\nurl = 'mqtt://host'", "'feed.kind' is missing"),
        (BOOK + "top = 0", "books.fade.top = 0"),
        (BOOK + "top = true", "top cannot be true"),
        (BOOK + "notional = nan", "finite"),
        (BOOK + "notional = 2,50,000", "numbers take no commas"),
        (BOOK + "decide_at = 9.45", 'such as "09:45"'),
        (BOOK + "exit_at = '3:15'", "24-hour clock"),
        (BOOK + "weekdays = '1-5'", "name the days"),
        (BOOK + "stop_bps = 9\nstop_walls = 1", "only one of stop_bps and stop_walls"),
        (BOOK + "broker = 'zeroda'", "Did you mean 'zerodha'"),
        ("[books.a]\nstrategy = 'fad'", "Did you mean 'fade'"),
        ("[books.a]\nstrategy = 'gone.py:X'", "gone.py does not exist"),
        (f"[books.a]\nstrategy = '{ROOT}/examples/below_vwap.py:BelowVwp'", "mean 'BelowVwap'"),
        ("rules = 'gone.toml'\n" + BOOK, "Cannot read"),
        ("[books.a]\ntop = 1", "'books.a.strategy' is missing"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text).load_books()


def test_a_file_from_windows_with_loosely_typed_values_reads_the_same(load):
    typed = BOOK + 'decide_at = "9:30"\nexit_at = 10:00:00\ntop = "4"\nside = "Short"\n'
    book = load(typed.replace("\n", "\r\n"), encoding="utf-8-sig").books["fade"]
    assert (book.decide_at, book.exit_at, book.top, book.side) == (
        time(9, 30),
        time(10),
        4,
        "short",
    )


def test_the_environment_overrides_one_key_and_keeps_the_rest(load, monkeypatch):
    monkeypatch.setenv("COSTWALL_BOOKS__FADE__TOP", "3")
    book = load(BOOK + "top = 5\nnotional = 1000").books["fade"]
    assert (book.top, book.notional) == (3, 1000)
    monkeypatch.setenv("COSTWALL_BOOKS__FADE__TPO", "3")
    with pytest.raises(InputError, match=r"COSTWALL_BOOKS__FADE__TPO.*Did you mean 'top'"):
        load(BOOK)


def test_home_comes_from_the_environment_then_the_file_then_systemd(load, tmp_path, monkeypatch):
    def homes(text):
        return {load(text + BOOK).home.resolve(), find_home(None).resolve()}

    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    assert homes('home = "mine"\n') == {tmp_path / "home"}
    monkeypatch.delenv("COSTWALL_HOME")
    assert homes('home = "mine"\n') == {tmp_path / "mine"}
    assert homes("") == {tmp_path / "state"}


def test_a_version_follows_a_books_own_settings_and_source_alone(load, tmp_path):
    def version(text):
        return (
            load("[books.a]\nstrategy = 'own.py:BelowVwap'\n" + text)
            .load_books()
            .configure.books["a"]
            .version
        )

    source = (ROOT / "examples/below_vwap.py").read_text()
    (tmp_path / "own.py").write_text(source)
    first = version("")
    assert version("top = 8\n" + BOOK) == first != version("top = 7")
    (tmp_path / "own.py").write_text(source.replace("0.1", "0.2"))
    assert version("") != first
    assert len(source.splitlines()) <= 15


@given(
    st.dictionaries(
        st.sampled_from(sorted(BookSettings.model_fields)),
        st.sampled_from(
            ["1", "-1", "1e400", "''", "'9:75'", "[]", "{}", "true", "2024-01-02", "'x'"]
        ),
        max_size=3,
    )
)
def test_no_value_gives_a_traceback(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("fuzz") / "config.toml"
    lines = (f"{key} = {value}" for key, value in ({"strategy": "'fade'"} | values).items())
    path.write_text("[books.a]\n" + "\n".join(lines))
    try:
        assert list(load_settings(path).load_books().strategies) == ["a"]
    except InputError as error:
        assert "books.a" in str(error)
