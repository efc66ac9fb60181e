"""Do stopped trades gain over the same trades held to the clock, where no pick has an edge?

Under a fair fill model they do not. Give a folder or file of real daily bars to test those too.
"""

import sys
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np

from costwall.core.rules.market import Rules
from costwall.daemon.settings import Settings
from costwall.evaluation.means import mean_of
from costwall.replay.replaying import replay_in_memory
from costwall.replay.source import read_daily
from costwall.replay.synthetic import SynthSettings, synthetic_days

RANDOM = {"strategy": "random", "side": "both", "notional": 20_000}
DAILY = {"top": 20, "hold_days": 1}


def lead(days, book, stop):
    """Return the stopped trades' count, and their gross less that of the same trades unstopped."""
    books = {"stop": RANDOM | book | stop}
    with replay_in_memory(days, Settings(books=books).load_books()) as journal:
        trades = journal.query("SELECT * FROM trades WHERE exit_reason = 'stop'").fetchall()
        moves = journal.query("SELECT * FROM forecasts WHERE book = 'stop' AND side IS NOT NULL")
        held_bps = {(row["date"], row["symbol"]): row["move_bps"] for row in moves}
    leads = defaultdict(list)
    for trade in trades:
        if (move_bps := held_bps.get((trade["date"], trade["symbol"]))) is not None:
            side = 1 if trade["side"] == "long" else -1
            leads[trade["date"]].append(trade["move_bps"] - side * move_bps)
    totals, counts = (np.array(list(map(each, leads.values())), float) for each in (sum, len))
    return f"{counts.sum():,.0f} | {mean_of(totals, counts).text()}"


def main():
    print("| Bars | Stop | Fills | Stopped | Lead over the clock |\n|---|---|---|--:|---|")
    synthetic = list(synthetic_days(SynthSettings(days=240, names=100, seed=17), Rules()))
    cases = [("Synthetic, 1-minute", synthetic, {"top": 50}, {"stop_sigmas": 0.5})]
    for path in sys.argv[1:]:
        for first, last in ((2011, 2014), (2021, 2024)):
            dates = {"first": date(first, 1, 1), "last": date(last, 12, 31)}
            real, name = list(read_daily([Path(path)], Rules(), **dates)), f"Daily, {first}-{last}"
            cases += [(name, real, DAILY, {"stop_bps": bps}) for bps in (1, 50)]
    for name, days, book, stop in cases:
        for fills in ("ideal", "market"):
            (key, size), figures = *stop.items(), lead(days, book | {"fills": fills}, stop)
            print(f"| {name} | `{key} = {size}` | {fills} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
