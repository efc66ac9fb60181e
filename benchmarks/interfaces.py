"""Every command, as a whole process, on a small input and on ten times as much.

The floor is a process that imports what the job cannot do without and reads its input, once.
Name some words on the command line to run only the rows that hold one.
"""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import COSTWALL, measure, print_table

NAMES, DAYS, SEED = 311, 7, 41
FADE = '[books.fade]\nstrategy = "fade"\n'
BOOKS = {
    "plain": FADE,
    "twenty": "".join(f'[books.b{n}]\nstrategy = "random"\nseed = {n}\n' for n in range(20)),
    "barriers": FADE + "stop_sigmas = 1\ntarget_sigmas = 1.5\ntrail_sigmas = 1",
    "passive": FADE + 'entry = "rest_then_cross"\nexit = "rest_then_cross"',
    "state": '[books.state]\nstrategy = "state"\nmodel = "state"',
    "fan": FADE + 'paths = "paths"',
    "hold": '[books.hold]\nstrategy = "fade"\nhold_days = 5',
}
READ = (
    "import sys, typer, pydantic, numpy, pyarrow.dataset as d; path = sys.argv[1]\n"
    "for batch in d.dataset(path, format=path.split('.')[1]).to_batches(): pass"
)
QUERY = "import sqlite3, typer, pydantic.type_adapter, pydantic.types"
BRIEFLY = "--seeds 1 --epochs 1"

# Each row: its label, its command, and what its floor reads.
ROWS = [
    ("`replay`, Parquet by time", "replay bars.parquet", "bars.parquet"),
    ("`replay`, Parquet by symbol", "replay by_symbol.parquet", "by_symbol.parquet"),
    ("`replay`, CSV", "replay bars.csv", "bars.csv"),
    ("`replay`, 30-second bars with quotes", "replay fine.parquet", "fine.parquet"),
    ("`replay`, barriers", "replay bars.parquet --config barriers.toml", "bars.parquet"),
    ("`replay`, passive fills", "replay bars.parquet --config passive.toml", "bars.parquet"),
    ("`replay`, the 09:45 model", "replay bars.parquet --config state.toml", "bars.parquet"),
    ("`replay`, fans of paths", "replay bars.parquet --config fan.toml", "bars.parquet"),
    ("`replay`, a daily book", "replay daily.parquet --config hold.toml", "daily.parquet"),
    ("`replay`, 20 books", "replay bars.parquet --config twenty.toml", "bars.parquet"),
    ("`--help`", "--help", f"{QUERY}, typer.rich_utils"),
    ("`journal trades`, one day", "journal trades --to 2024-01-02 --format csv", QUERY),
    ("`journal why`", "journal why SYNTH0001 2024-01-02", f"{QUERY}, rich.console"),
    ("`journal forecasts`, all as CSV", "journal forecasts --format csv", QUERY),
    ("`verdict`", "verdict", f"{QUERY}, numpy, rich.table"),
    ("`metrics`", "metrics", f"{QUERY}, arch.bootstrap"),
    ("`compare`", "compare", f"{QUERY}, arch.bootstrap"),
    ("`report`", "report --out report.html", f"{QUERY}, arch.bootstrap, jinja2"),
    ("`data import`", "data import bars.parquet", "bars.parquet"),
    ("`data check`", "data check", "bars.parquet"),
    ("`data export`", "data export out.parquet", "bars.parquet"),
    ("`replay`, the bar store", "replay --journal store.db", "bars.parquet"),
    ("`study exits`", "study exits bars.parquet", "bars.parquet"),
    ("`study costs`", "study costs bars.parquet", "bars.parquet"),
    ("`study capacity`", "study capacity bars.parquet", "bars.parquet"),
    (
        "`study sweep`, 8 variants",
        "study sweep long.parquet --set top=1,2,3,4,5,6,7,8",
        "long.parquet",
    ),
    ("`train state`, one epoch", f"train state long.parquet --name s {BRIEFLY}", "torch"),
    (
        "`train paths`, one epoch",
        f"train paths few.parquet --name p {BRIEFLY} --origins 500",
        "torch",
    ),
    ("`train daily`, one epoch", f"train daily daily.parquet --name d {BRIEFLY}", "torch"),
    ("`forecast`", "forecast daily.parquet --model d", "torch"),
    ("`study state`, one epoch", f"study state narrow.parquet {BRIEFLY} --size small", "torch"),
    ("`study paths`, one epoch", f"study paths few.parquet {BRIEFLY} --origins 500", "torch"),
    ("`study daily`, one epoch", f"study daily daily.parquet {BRIEFLY} --only timing", "torch"),
]


def costwall(command):
    return measure([*COSTWALL, *command.split()])


def make_inputs(scale, models):
    import pyarrow.csv
    import pyarrow.parquet as pq

    from costwall.core.rules.market import Rules
    from costwall.replay.synthetic_file import write_days
    from support.synthetic_daily import synthetic_daily

    def synth(name, days, names, more=""):
        costwall(f"synth {name}.parquet --days {days} --names {names} --seed {SEED} {more}")

    synth("bars", DAYS * scale, NAMES, "--dirt")
    synth("fine", DAYS * scale, NAMES // 2, "--bar-seconds 30 --quotes")
    synth("long", 30 * scale, 60, "--bar-seconds 300")
    synth("narrow", 90, 15 * scale, "--bar-seconds 300")
    synth("few", 30, 10 * scale)
    write_days(iter(synthetic_daily(1500, Rules(), stocks=10 * scale)), Path("daily.parquet"), None)
    pq.write_table(pq.read_table("daily.parquet"), "daily.parquet")  # not a row group a day
    table = pq.read_table("bars.parquet")
    pyarrow.csv.write_csv(table, "bars.csv")
    pq.write_table(table.sort_by("symbol"), "by_symbol.parquet")
    for name, text in BOOKS.items():
        Path(f"{name}.toml").write_text(text)
    if not models.exists():  # trained on the year before, so that they may trade these days
        synth("earlier", 30, 30, "--start 2023-01-02")
        costwall(f"train state earlier.parquet --name state {BRIEFLY}")
        costwall(f"train paths earlier.parquet --name paths {BRIEFLY} --origins 500")
        shutil.copytree("models", models)
    shutil.copytree(models, "models", dirs_exist_ok=True)


def floor(reads):
    if reads.endswith((".parquet", ".csv")):
        return measure([sys.executable, "-c", READ, reads])
    return measure([sys.executable, "-c", reads if " " in reads else f"{QUERY}, {reads}"])


def main():
    rows = [row for row in ROWS if any(word in row[0] for word in sys.argv[1:] or [""])]
    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        for scale in (1, 10):
            (folder := Path(scratch, str(scale))).mkdir()
            os.chdir(folder)
            os.environ["COSTWALL_HOME"] = str(folder)
            # Apart, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(make_inputs, scale, Path(scratch, "models")).result()
            for label, command, reads in rows:
                times[label, scale] = costwall(command), floor(reads)
    table = []
    for label, *_ in rows:
        (small, _), (large, least) = times[label, 1], times[label, 10]
        seconds = (f"{usage.seconds:.2f}" for usage in (small, large, least))
        ratios = large.seconds / small.seconds, large.seconds / least.seconds
        table.append(
            [label, *seconds, *(f"{ratio:.1f}x" for ratio in ratios), f"{large.megabytes:.0f}"]
        )
    print_table(
        ["Command", "Small, s", "Ten times, s", "Floor, s", "Growth", "Over floor", "Peak MB"],
        table,
    )


if __name__ == "__main__":
    main()
