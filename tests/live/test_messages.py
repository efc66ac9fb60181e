import json
import random

import numpy as np
import pytest

from costwall.core.market.bars import MAX_NAMES, Bars
from costwall.daemon.feeds.messages import MAX_MESSAGE_BYTES, BadMessage, as_events, parse

MESSAGE = {
    "start": "2024-01-02T09:44:00+05:30",
    "seconds": 60,
    "seq": 30,
    "symbol": ["INFY", "M&M"],
    **{column: [1540.0, 1702.5] for column in ("open", "high", "low", "close", "bid")},
    "volume": [8211, 1904],
}
ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    "x",
    [],
    [[1]],
    {},
    [None, "2"],
    "9999-12-31T00:00:00",
]


def bars_of(*messages):
    parsed = [parse(json.dumps(message).encode()) for message in messages]
    return [event for event in as_events(parsed) if isinstance(event, Bars)]


@pytest.mark.parametrize("start", ["2024-01-02T04:14:00Z", "2024-01-02 09:44:00", 1704168840])
def test_a_start_may_be_in_utc_in_exchange_time_or_an_epoch(start):
    assert bars_of(MESSAGE | {"start": start})[0].start == bars_of(MESSAGE)[0].start


def test_a_nan_spoils_one_bar_and_not_the_message():
    (bars,) = bars_of(MESSAGE | {"low": [float("nan"), 1702.5]})
    assert np.isnan(bars.columns["low"]).tolist() == [True, False]


def test_of_two_copies_in_one_message_the_fuller_comes_first():
    fuller, other = bars_of(MESSAGE | {"symbol": ["INFY", "INFY"], "volume": [1, 2]})
    assert (fuller.columns["volume"].tolist(), other.columns["volume"].tolist()) == ([2], [1])


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b" " * (MAX_MESSAGE_BYTES + 1), "over 8,000,000 bytes"),
        (json.dumps(MESSAGE | {"symbol": ["A"] * (MAX_NAMES + 1)}).encode(), "length <= 20000"),
        (json.dumps(MESSAGE | {"close": [1]}).encode(), "`close` has 1 for 2 symbols"),
        (b'{"unknown": ' + b"[" * 1_000_000, "recursion|overflow"),
    ],
    ids=["bytes", "names", "ragged", "nested"],
)
def test_a_message_past_a_limit_is_refused(payload, cause):
    with pytest.raises(BadMessage, match=cause):
        parse(payload)


def test_a_mutated_message_gives_whole_bars_or_is_refused():
    rng, refused = random.Random(1), 0
    for _ in range(3000):
        payload = bytearray(
            json.dumps(MESSAGE | {rng.choice([*MESSAGE]): rng.choice(ODD_VALUES)}).encode()
        )
        for _ in range(rng.choice([0, 0, 1, 3])):
            payload[rng.randrange(len(payload))] = rng.randrange(256)
        try:
            events = list(as_events([parse(bytes(payload))]))
        except BadMessage:
            refused += 1
            continue
        for bars in (event for event in events if isinstance(event, Bars)):
            assert {len(values) for values in bars.columns.values()} == {len(bars.symbols)}
    assert 0 < refused < 3000
