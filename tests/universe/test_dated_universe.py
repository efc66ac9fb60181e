import asyncio
import json
from datetime import date

import pytest

from costwall.core.errors import InputError
from costwall.daemon.live import service
from costwall.journal.reader import read_journal
from costwall.replay.universe.importing import ImportOptions, read_lists
from costwall.replay.universe.store import Universe
from costwall.report.summary import describe_data
from support.days import THURSDAY, TUESDAY, WEDNESDAY, Day, write_csv
from support.journals import strategy_file, trading_rows
from support.live import Rig, on_skipping_clock

LATER = date(2025, 6, 2)
MEMBERS = "Industry,Symbol\n"
BANDS = "Symbol,Series,Band,Remarks\n"
EQUITIES = "Symbol,Series,Date of Listing\n"
INSTRUMENTS = "tradingsymbol,name,tick_size,segment\n"


@pytest.fixture
def universe(tmp_path):
    return Universe(tmp_path / "home")


@pytest.fixture
def add(tmp_path, universe):
    def import_text(text, as_of=TUESDAY, index=None):
        (tmp_path / "list.csv").write_text(text)
        found = read_lists([tmp_path / "list.csv"], ImportOptions(as_of, index))
        return [universe.save(dated) for _, dated, _ in found]

    return import_text


def day_of(*symbols, day=TUESDAY, price=100):
    return Day(dict.fromkeys(symbols, price), day, 300)


def skipped(journal):
    return dict(journal.tuples("SELECT symbol, reason FROM skipped"))


def notes(journal):
    with read_journal(journal.path) as reader:
        return [line for line in describe_data(reader) if line.startswith("Survivorship")]


def test_only_shares_that_may_be_traded_intraday_are_ranked(replayed, add):
    days = [day_of("OK", "FUND", "T2T", "SME", "GSM", "CASH", "FULL", "GONE", "SYNTH1")]
    assert skipped(replayed(days)) == {}
    add(EQUITIES + "".join(f"{s},EQ,-\n" for s in ("OK", "GSM", "CASH", "FULL")) + "T2T,BE,-\n")
    add("Symbol,Underlying\nFUND,Gold\n")
    add(BANDS + "OK,EQ,20,-\nSME,SM,5,-\nGSM,EQ,5,GSM STAGE - I\n")
    add("Symbol,MIS Margin(%)\nOK,20\nGSM,20\nT2T,20\nFULL,100\nGONE,20\n")
    journal = replayed(days)
    assert skipped(journal) == {
        "FUND": "etf",
        "T2T": "trade_for_trade",
        "SME": "not_series_eq",
        "GSM": "surveillance",
        "CASH": "no_mis",
        "FULL": "no_mis",
        "GONE": "not_listed",
    }
    assert journal.tuples("SELECT symbol FROM trades ORDER BY 1") == [("OK",), ("SYNTH1",)]
    assert notes(journal) == []


def test_floors_leave_out_cheap_and_thin_names(replayed):
    day = Day({"CHEAP": 19.95, "EDGE": 20, "THIN": 500}).set("THIN", "09:15", volume=10)
    journal = replayed([day], min_price=20, min_turnover=1e7)
    assert skipped(journal) == {"CHEAP": "below_min_price", "THIN": "below_min_turnover"}


def test_a_book_ranks_its_indexs_members_as_they_were_on_each_day(replayed, add):
    add(MEMBERS + "x,A\n", WEDNESDAY, "nifty100")
    add(MEMBERS + "x,B\n", THURSDAY, "nifty100")
    days = [day_of("A", "B", day=day) for day in (TUESDAY, WEDNESDAY, THURSDAY)]
    journal = replayed(days, index="NIFTY 100")
    assert journal.tuples("SELECT symbol FROM trades ORDER BY date") == [("A",), ("A",), ("B",)]
    assert set(skipped(journal).values()) == {"not_in_index"}
    (note,) = notes(journal)
    assert "on 1 day" in note and "2024-01-03" in note
    assert notes(replayed(days)) == []  # no book uses that list


def test_an_index_that_was_never_imported_is_an_error(replayed, add):
    add(MEMBERS + "x,A\n", index="NIFTY 500")
    with pytest.raises(InputError, match=r"'NIFTY 50' was never imported.*NIFTY500"):
        replayed([day_of("A")], index="NIFTY 50")


def test_the_lists_are_part_of_a_replays_identity(replayed, add):
    def runs():
        return len(replayed([day_of("A")], journal="same.sqlite")("runs"))

    assert (runs(), runs()) == (1, 1)
    assert add("Symbol,Underlying\nFUND,Gold\n") == ["new"]
    assert runs() == 2
    assert add("Symbol,Underlying\nFUND,Gold\n") == ["unchanged"]
    assert runs() == 2
    assert add("Symbol,Underlying\nOTHER,Gold\n") == ["replaced"]
    assert runs() == 3


def test_the_users_own_rows_overrule_the_lists(replayed, add):
    add(BANDS + "A,EQ,5,-\n", WEDNESDAY)
    days = [day_of("A"), day_of("A", day=WEDNESDAY, price=110)]
    assert skipped(replayed(days)) == {}
    rules = '[[stocks]]\nfrom = 2024-01-01\nsymbol = "A"\nband_percent = 10'
    assert skipped(replayed(days, rules=rules)) == {"A": "circuit_locked"}


def test_a_mornings_circuit_limits_lock_a_name_that_has_no_history(replayed, universe):
    universe.save_circuit_limits(TUESDAY, {"A": (80, 100)})
    universe.save_circuit_limits(TUESDAY, {"B": (90, 110)})
    assert skipped(replayed([day_of("A", "B")])) == {"A": "circuit_locked"}
    assert universe.listing_for(WEDNESDAY).circuit_limits == {}


def test_a_listed_tick_holds_for_its_month_and_a_band_for_a_few_days(
    tmp_path, replayed, add, universe
):
    add(INSTRUMENTS + "A,A,0.25,NSE\n")
    add(BANDS + "A,EQ,5,-\nB,EQ,No Band,-\n")
    days = [day_of("A"), day_of("A", day=date(2024, 2, 1))]
    journal = replayed(days, strategy=strategy_file(tmp_path, "return past.tick"))
    assert journal.tuples("SELECT score FROM forecasts ORDER BY date") == [(0.25,), (0.05,)]
    assert universe.listing_for(WEDNESDAY).band_percents == {"A": 5}
    stale = universe.listing_for(date(2024, 1, 20))
    assert (stale.band_percents, stale.derivatives) == ({}, {"A": False, "B": True})


def test_the_list_nearest_the_day_gives_the_series(add, universe):
    add(EQUITIES + "A,EQ,-\n")
    row = {"tradingsymbol": "A-BE", "name": "A", "tick_size": "0.01", "segment": "NSE"}
    universe.save_instruments(THURSDAY, [row])
    reasons = [universe.listing_for(day).why_barred("A") for day in (WEDNESDAY, THURSDAY)]
    assert reasons == ["", "trade_for_trade"]


def test_history_membership_and_a_position_follow_a_change_of_symbol(tmp_path, replayed, add):
    add("Some Ltd,OLD,NEW,03-JAN-2024\n", LATER)
    add(MEMBERS + "x,NEW\n", LATER, "mine")
    days = [day_of("OLD").drop("OLD", "09:50"), day_of("NEW", day=WEDNESDAY, price=101)]
    strategy = strategy_file(tmp_path, "return np.nan_to_num(past.previous_close)")
    journal = replayed(days, index="mine", strategy=strategy)
    assert journal.tuples("SELECT symbol, score FROM forecasts") == [("OLD", 0), ("NEW", 100)]
    trades = journal.tuples("SELECT symbol, exit_ref FROM trades ORDER BY date")
    assert trades == [("OLD", 101), ("NEW", 101)]


def test_a_symbol_given_to_another_company_inherits_nothing(add, universe):
    add("Some Ltd,OLD,NEW,03-JAN-2020\n")
    add("Symbol,Purpose,Ex-Date\nNEW,Bonus 1:1,03-Jan-2024\n")
    assert set(universe.listing_for(TUESDAY).actions) == {"OLD", "NEW"}
    add(EQUITIES + "OLD,EQ,-\nNEW,EQ,-\n")
    assert set(universe.listing_for(TUESDAY).actions) == {"NEW"}


def test_an_action_in_several_files_counts_once(add, universe):
    head, bonus = "Symbol,Purpose,Ex-Date\n", "A,Bonus 1:1,03-Jan-2024\n"
    add(head + bonus)
    assert add(head + "A,Split From Rs 10 To Rs 2,03-Jan-2024\n") == ["extended"]
    add(head + bonus, LATER)
    listing = universe.listing_for(TUESDAY)
    assert [action.ratio for action in listing.actions["A"]] == [2, 5]
    assert listing.lists_dated is None


@pytest.mark.parametrize(
    ("text", "remedy"), [('{"format": 99}', "newer costwall"), ("{", "import that list again")]
)
def test_a_stored_list_that_cannot_be_read_names_its_remedy(add, universe, text, remedy):
    add(BANDS + "A,EQ,5,-\n")
    next(universe.folder.iterdir()).write_text(text)
    with pytest.raises(InputError, match=remedy):
        universe.listing_for(TUESDAY)


@on_skipping_clock
async def test_a_list_saved_mid_morning_counts_and_survives_a_restart(
    tmp_path, monkeypatch, replayed, add, universe
):
    monkeypatch.setattr(service, "TICK_SECONDS", 60)
    rig, day = Rig(tmp_path), day_of("A", "FUND")
    async with rig.daemon():
        await rig.stream(day, end="09:30")
        add("Symbol,Underlying\nFUND,Gold\n")
        await rig.stream(day, start="09:30", end="09:55")
    async with rig.daemon():
        await rig.stream(day, start="09:55")
    assert skipped(rig.journal) == {"FUND": "etf"}
    assert trading_rows(rig.journal) == trading_rows(await asyncio.to_thread(replayed, [day]))
    assert len(rig.journal("SELECT * FROM live_inputs WHERE kind = 'Listing'")) == 1
    next(universe.folder.iterdir()).unlink()
    assert rig.verify().difference is None


@on_skipping_clock
async def test_a_damaged_list_stops_entries_but_not_the_daemon(
    tmp_path, monkeypatch, add, universe
):
    monkeypatch.setattr(service, "TICK_SECONDS", 60)
    add(BANDS + "A,EQ,5,-\n")
    next(universe.folder.iterdir()).write_text("{")
    rig = Rig(tmp_path)
    async with rig.daemon():
        await rig.stream(day_of("A"), end="09:55")
    assert skipped(rig.journal) == {"A": "lists_unreadable"}
    assert rig.inbox.about("import that list again")


def test_the_commands_import_list_and_show_and_a_replay_says_what_it_used(tmp_path, costwall):
    assert "universe import" in costwall("universe", "show", code=2).stderr
    (lists := tmp_path / "lists").mkdir()
    (lists / "ind_nifty50list.csv").write_text(MEMBERS + "x,A\n")
    (lists / "sec_list_03022025.csv").write_text(BANDS + "A,EQ,5,-\nB,BE,2,-\n")
    (lists / "bad.csv").write_text("nothing here\n")
    assert "bad.csv" in costwall("universe", "import", lists, code=2).stderr
    assert not (tmp_path / "home" / "universe").exists()

    (lists / "bad.csv").unlink()
    costwall("universe", "import", lists, "--as-of", "2025-01-01")
    assert costwall("universe", "list", "--format", "csv").stdout.split() == [
        "list,as_of,names",
        "bands,2025-02-03,2",
        "index-NIFTY50,2025-01-01,1",
    ]
    shown = costwall("universe", "show", "--date", "2025-02-03", "--format", "json").stdout
    assert [
        (row["intraday"], row["band_percent"], row["indices"]) for row in json.loads(shown)
    ] == [
        ("yes", 5, "NIFTY50"),
        ("trade_for_trade", 2, ""),
    ]
    bars = write_csv([day_of("A", "B")], tmp_path / "bars.csv")
    assert "Survivorship: on 1 day" in costwall("replay", bars).stdout
