import json
import random
import re
import struct
from datetime import date, datetime

import numpy as np
import pytest

from costwall.core.market.ticks import BOOK_COLUMNS
from costwall.core.rules.market import Rules
from costwall.daemon.feeds.kite.api import KiteApi
from costwall.daemon.feeds.kite.frames import FrameParser
from costwall.daemon.feeds.messages import BadMessage
from costwall.daemon.feeds.openalgo.updates import Updates, decode
from costwall.daemon.feeds.settings import KiteSettings
from costwall.daemon.feeds.whole_bars import WholeBars
from support import shared
from support.brokers import NIFTY, Kite, frame, index_packet, stock_packet
from support.days import TUESDAY, Day

SESSION = Rules().session(TUESDAY)
TOKENS = [513, 257, NIFTY, 2**32 - 255]


def rows(ticks):
    columns = [ticks.columns[name] for name in ("price", "total_volume", *BOOK_COLUMNS)]
    return sorted(np.array([ticks.names, ticks.milliseconds // 1000, *columns]).T.tolist())


def read_plainly(data):
    """Return what a frame holds, packet by packet, or None if it does not add up."""
    found, at = [], 2
    for _ in range(int.from_bytes(data[:2])):
        size = int.from_bytes(data[at : at + 2])
        packet, at = data[at + 2 : at + 2 + size], at + 2 + size
        if at > len(data):
            return None
        if size in (32, 184) and (words := struct.unpack(f">{size // 4}I", packet))[0] in TOKENS:
            if size == 32:
                values = [words[7], words[1] / 100, *[0] * 21]
            else:
                values = [words[15], words[1] / 100, words[4]]
                for bid, ask in zip(range(16, 31, 3), range(31, 46, 3), strict=True):
                    values += [words[bid + 1] / 100, words[ask + 1] / 100, words[bid], words[ask]]
            found.append([TOKENS.index(words[0]), *values])
    return sorted(found) if at == len(data) else None


def test_any_frame_is_read_as_a_plain_loop_reads_it_or_is_refused():
    rng, parser, outcomes = random.Random(4), FrameParser(TOKENS), []
    for _ in range(1500):
        sizes = rng.choices([184, 184, 184, 32, 8, 28, 44, 0, 186], k=rng.randrange(9))
        tokens = (rng.choice([*TOKENS, 0, 999, 2**32 - 1]).to_bytes(4) for _ in sizes)
        packets = ((token + rng.randbytes(n))[:n] for token, n in zip(tokens, sizes, strict=True))
        data = bytearray(frame(*packets))
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 999])] = rng.randbytes(rng.choice([0, 1, 1]))
        if len(data) < 2:
            assert parser.parse(bytes(data)) is None
        elif (expected := read_plainly(data)) is None:
            with pytest.raises(BadMessage):
                parser.parse(bytes(data))
            outcomes.append("refused")
        else:
            ticks = parser.parse(bytes(data))
            assert rows(ticks) == expected
            WholeBars("ABC", 60, SESSION, SESSION.open).add(ticks)
            outcomes.append("read")
    assert min(outcomes.count("read"), outcomes.count("refused")) > 300


def test_zerodhas_own_packet_gives_the_values_of_its_own_json():
    facts = shared("reference/nse-facts.md").read_text()
    packet = bytes.fromhex(re.search(r"```\n(00063a01[^`]*)```", facts)[1])
    tick = json.loads(shared("data/formats/kite_mock_ticker_full.json").read_text())
    ((_, time, *values),) = rows(FrameParser([tick["instrument_token"]]).parse(frame(packet)))
    levels = zip(tick["depth"]["buy"], tick["depth"]["sell"], strict=True)
    book = [side[key] for both in levels for key in ("price", "quantity") for side in both]
    assert time == datetime.fromisoformat(tick["timestamp"]).timestamp()
    assert values == [tick["last_price"], tick["volume"], *book]


async def test_kites_own_replies_are_read_with_their_values(tmp_path):
    files = {
        "/instruments/NSE": "kite_instruments_NSE.csv",
        "/quote": "kite_mock_quote.json",
        "/instruments/historical/408065/minute": "kite_mock_historical_minute.json",
    }
    texts = {path: shared(f"data/formats/{name}").read_text() for path, name in files.items()}
    async with Kite([Day({"A": 1})], lambda: 0) as broker:
        broker.answer = lambda request, most: (200, texts[request["path"]])
        api = KiteApi(KiteSettings(**broker.feed), tmp_path, tmp_path)
        api.token_file.write("any")
        async with api.link.opened():
            candles = await api.candles("INFY", 60, date(2017, 12, 15), date(2017, 12, 15))
            limits = await api.circuit_limits(["INFY", "PRAXIS"])
    quote = json.loads(texts["/quote"])["data"]["NSE:INFY"]
    assert limits == {"INFY": (quote["lower_circuit_limit"], quote["upper_circuit_limit"])}
    assert broker.requests[-1]["query"] == {"i": ["NSE:INFY", "NSE:PRAXIS-BE"]}
    expected = json.loads(texts["/instruments/historical/408065/minute"])["data"]["candles"]
    assert np.array([candles.starts, *candles.columns.values()]).T.tolist() == [
        [datetime.fromisoformat(start).timestamp(), *values] for start, *values in expected
    ]


def test_a_name_that_is_quiet_after_a_silence_gets_none_of_its_volume():
    parser = FrameParser([257, NIFTY])
    builder, made = WholeBars(["A"], 60, SESSION, SESSION.open - 99), []
    trades = {5: 100, 190: 9000, 200: 9007}
    for second in [*range(70), *range(130, 242)]:
        at = SESSION.open + second
        packets = [stock_packet(257, at, 10, trades[second])] if second in trades else []
        made += builder.add(parser.parse(frame(index_packet(NIFTY, at, 21_000), *packets)))
    volumes = {bars.start - SESSION.open: bars.columns["volume"].item() for bars in made}
    assert volumes == {0: 100, 180: 7}


def test_openalgos_duplicates_and_yesterdays_volume_make_no_tick():
    updates, opens = Updates(["A"], SESSION.open), SESSION.open
    book = {"buy": [{"price": 9.95, "quantity": 5}], "sell": []}
    for data in (
        {"ltp": 9, "volume": 9_000_000, "timestamp": opens - 600},
        {"ltp": 9.5, "depth": book, "timestamp": opens},
        {"ltp": 10, "volume": 30, "timestamp": (opens + 1) * 1000},
        {"ltp": 10, "volume": 30, "depth": book, "timestamp": (opens + 1) * 1000},
        {"ltp": "11", "volume": 40, "timestamp": "this morning"},
    ):
        message = {"type": "market_data", "symbol": "A", "exchange": "NSE", "data": data}
        updates.add(decode(json.dumps(message)), now=opens + 2)
    assert [[at - opens, *row[:4]] for _, at, *row in rows(updates.take())] == [
        [-600, 9, 9_000_000, 0, 0],
        [1, 10, 30, 9.95, 0],
        [2, 11, 40, 9.95, 0],
    ]
