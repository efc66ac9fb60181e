import pytest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Scrip Code,FIRM,ISIN No.,Close Price\n500001,Acme Ltd,INE000A01011,27.1\n",
            "'Close Price'",
        ),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
    ],
)
def test_a_file_that_is_not_bars_is_refused_in_its_own_terms(tmp_path, costwall, text, cause):
    (tmp_path / "ACME.csv").write_text(text)
    assert cause in costwall("data", "import", "ACME.csv", code=2).stderr


def test_ticks_with_no_volume_are_not_said_to_have_a_running_total(tmp_path, costwall):
    rows = [f"2024-01-02 10:00:{second:02},{21000 + second}" for second in (1, 3, 4, 9, 17)]
    (tmp_path / "NIFTY.csv").write_text("\n".join(["time,ltp", *rows]))
    done = costwall("data", "import", "NIFTY.csv")
    assert ": ticks, in India's time" in done.stdout + done.stderr
