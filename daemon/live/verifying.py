"""Feed the recorded inputs to a new engine, and compare what it makes with the journal."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ...core.engine import Engine
from ...core.errors import InputError
from ...core.events import Configure
from ...core.records import (
    ENGINE_ALARMS,
    Alarm,
    BookDay,
    DiscardedRows,
    Outcome,
    Outranked,
    OutrankedMoves,
    RankedName,
)
from ...journal.database import Database
from ...journal.format_1 import NOT_AS_NOW
from ...journal.writer import TABLES, Journal
from ...runner.loading import code_version
from ..settings import load_settings
from .codec import encode
from .recording import Recording, Snapshot

Row = dict[str, Any]

# Which names have a row of their own depends on the journal's format, so their view is compared.
IN_FORECASTS = (RankedName, Outcome, Outranked, OutrankedMoves)
COMPARED = ("all_forecasts", *(table for kind, table in TABLES.items() if kind not in IN_FORECASTS))


class Difference(NamedTuple):
    table: str
    journal: Row | None
    replayed: Row | None

    @property
    def date(self) -> str:
        return str(min(row["date"] for row in (self.journal, self.replayed) if row))

    def describe(self) -> str:
        if not (self.journal and self.replayed):
            holder, row = ("journal", self.journal) if self.journal else ("replay", self.replayed)
            return f"On {self.date}, only the {holder} has this row of {self.table}: {row}"
        changes = [
            f"{column} is {value!r} in the journal and {self.replayed[column]!r} in the replay"
            for column, value in self.journal.items()
            if not _same(value, self.replayed[column])
        ]
        names = [
            str(self.journal[key]) for key in ("book", "symbol", "order_id") if key in self.journal
        ]
        return f"On {self.date}, in {self.table} ({', '.join(names)}): {'; '.join(changes)}."


class Verification(NamedTuple):
    after_date: str
    inputs: int
    rows: int
    difference: Difference | None
    code_versions: list[str]
    setup: Configure
    """The last settings that the recording holds."""


def verify(connection: sqlite3.Connection, run: int, *, whole: bool = True) -> Verification:
    """Check all that is retained or, if not `whole`, only what followed the last close."""
    recording = Recording(connection)
    snapshot = recording.snapshot(newest=not whole)
    engine, inputs, upgrades = Engine(snapshot.state), 0, recording.upgrades()
    with closing(Database("")) as scratch:  # a temporary file, so memory stays flat
        replayed = Journal(scratch)
        scratch.execute("PRAGMA foreign_keys = OFF")
        with replayed.db.atomic():
            for event in recording.inputs(snapshot.after_input):
                inputs += 1
                replayed.add_records(run, engine.step(event))
                # An upgrade knew only what the older version had kept, and so must its proof.
                if (number := snapshot.after_input + inputs) in upgrades:
                    engine = Engine(recording.snapshot(newest=True, by_input=number).state)

        rows, differences = 0, []
        for table in COMPARED:
            columns = _columns(connection, table)
            kept = _rows(connection, table, columns, run, snapshot, snapshot.after_discard)
            for pair in zip_longest(kept, _rows(scratch, table, columns, run, snapshot, 0)):
                rows += 1
                if not _agree(table, *pair):
                    differences.append(Difference(table, *pair))
                    break
    return Verification(
        after_date=snapshot.after_date,
        inputs=inputs,
        rows=rows,
        difference=min(differences, key=lambda difference: difference.date, default=None),
        code_versions=recording.code_versions(snapshot.after_input),
        setup=engine.setup,
    )


def _columns(connection: sqlite3.Connection, table: str) -> list[str]:
    """Leave out an alarm's number, since the daemon's own alarms are numbered among them."""
    columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
    return [column for column in columns if column not in ("run", "id")]


def _rows(
    connection: sqlite3.Connection,
    table: str,
    names: list[str],
    run: int,
    snapshot: Snapshot,
    discard: int,
) -> Iterator[Row]:
    since, order = "date > :date", f"date, {', '.join(names)}"
    if table == TABLES[DiscardedRows]:  # a late copy of a bar is dated by a day that has closed
        since, order = "rowid > :discard", "rowid"
    elif table == TABLES[Alarm]:  # the daemon's own alarms, of the feed or the disk, have no inputs
        since += f" AND kind IN {ENGINE_ALARMS}"
    rows = connection.execute(
        f"SELECT {', '.join(names)} FROM {table} WHERE run = :run AND {since} ORDER BY {order}",
        {"run": run, "date": snapshot.after_date, "discard": discard},
    )
    return (dict(zip(names, row, strict=True)) for row in rows)


def _agree(table: str, kept: Row | None, replayed: Row | None) -> bool:
    if kept == replayed or not (kept and replayed):
        return kept == replayed
    unlike = {column for column, value in kept.items() if not _same(value, replayed[column])}
    if table == TABLES[BookDay] and kept.get("risk_paise") is None:
        return unlike <= set(NOT_AS_NOW)
    # A trade's path is a sketch, and the advice on a day with nothing ranked is prose.
    return unlike <= {"path"} or (unlike == {"cause"} and kept["status"] == "nothing_ranked")


def _same(kept: Any, replayed: Any) -> bool:
    """Money is in whole paise. A float's last digits follow the processor and the libraries."""
    if isinstance(kept, float) and isinstance(replayed, float):
        return math.isclose(kept, replayed, rel_tol=1e-13, abs_tol=1e-8)
    return bool(kept == replayed)


def changes_since(result: Verification, config: Path | None) -> Iterator[str]:
    """Say whether today's code and settings are the ones that made the recording."""
    if others := [version for version in result.code_versions if version != code_version()]:
        yield f"The code has changed: recorded by {', '.join(others)}, now {code_version()}."
    else:
        yield "The code is unchanged."
    try:
        now, then = load_settings(config).load_books().configure, result.setup
    except InputError as error:
        yield f"Today's settings could not be compared: {error}"
        return
    versions = [{name: spec.version for name, spec in s.books.items()} for s in (now, then)]
    changed = [
        f"book {name}"
        for name in sorted({name for name, _ in versions[0].items() ^ versions[1].items()})
    ]
    changed += ["the rules"] if encode(now.rules) != encode(then.rules) else []
    if changed:
        yield f"The settings have changed ({', '.join(changed)}). The recorded ones were used."
    else:
        yield "The settings are unchanged."
