"""The live run's inputs and snapshots: what recovery and `verify` rebuild the engine from."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import DecodeError

from ...core.engine import EngineState
from ...core.errors import InputError
from ...core.events import Event
from .codec import RECORDING_FORMAT, decode_event, decode_snapshot, encode

DAMAGED = "The journal's recording is damaged ({}). Restore the journal from a backup."


class Snapshot(NamedTuple):
    """What one day's close left for the next to open with."""

    after_input: int
    after_date: str
    after_discard: int
    state: EngineState


class Recording:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add_input(self, event: Event, arrived: float) -> None:
        self._connection.execute(
            "INSERT INTO live_inputs (arrived, kind, event) VALUES (?, ?, ?)",
            (arrived, type(event).__name__, encode(event)),
        )

    def add_snapshot(self, after_date: str, state: bytes) -> None:
        self._connection.execute(
            "INSERT INTO live_snapshots "
            "VALUES (?, ?, (SELECT coalesce(max(rowid), 0) FROM log_discards), ?, ?)",
            (self.last_input(), after_date, RECORDING_FORMAT, state),
        )

    def last_input(self) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'live_inputs'"
        return int(self._connection.execute(sql).fetchone()[0])

    def prune(self, days: int) -> None:
        """Keep `days` closed days. The snapshot that recovery needs is always the newest."""
        oldest = self._connection.execute(
            "SELECT after_input FROM live_snapshots ORDER BY 1 DESC LIMIT 1 OFFSET ?", [days]
        ).fetchone()
        if oldest:
            self._connection.execute("DELETE FROM live_snapshots WHERE after_input < ?", oldest)
            self._connection.execute("DELETE FROM live_inputs WHERE number <= ?", oldest)

    def snapshot(self, *, newest: bool, by_input: float = math.inf) -> Snapshot:
        row = self._connection.execute(
            "SELECT after_input, after_date, after_discard, format, state FROM live_snapshots "
            f"WHERE after_input = (SELECT {'max' if newest else 'min'}(after_input) "
            "FROM live_snapshots WHERE after_input <= ?)",
            [by_input],
        ).fetchone()
        if row is None:
            raise InputError(DAMAGED.format("it has no snapshot"))
        after_input, after_date, after_discard, version, state = row
        if version > RECORDING_FORMAT:
            raise InputError(
                f"The journal's recording is in format {version}, and this costwall reads up to "
                f"{RECORDING_FORMAT}. Upgrade costwall."
            )
        try:
            return Snapshot(after_input, after_date, after_discard, decode_snapshot(state, version))
        except DecodeError as error:
            raise InputError(DAMAGED.format(f"a snapshot: {error}")) from None

    def inputs(self, after: int) -> Iterator[Event]:
        rows = self._connection.execute(
            "SELECT number, event FROM live_inputs WHERE number > ? ORDER BY number", [after]
        )
        for expected, (number, event) in enumerate(rows, start=after + 1):
            if number != expected:
                raise InputError(DAMAGED.format(f"input {expected} is missing"))
            try:
                yield decode_event(event)
            except DecodeError as error:
                raise InputError(DAMAGED.format(f"input {number}: {error}")) from None

    def upgrades(self) -> set[int]:
        """Return the input that ends each snapshot which another version carried on from."""
        rows = self._connection.execute(
            """SELECT (SELECT max(after_input) FROM live_snapshots WHERE after_input <= resumed)
            FROM (SELECT after_input AS resumed, code_version,
                lag(code_version) OVER (ORDER BY rowid) AS earlier FROM log_starts)
            WHERE code_version != earlier"""
        )
        return {number for (number,) in rows}

    def code_versions(self, after: int) -> list[str]:
        """Return the versions of costwall that took the inputs after `after`."""
        rows = self._connection.execute(
            "SELECT DISTINCT code_version FROM log_starts WHERE after_input >= (SELECT "
            "coalesce(max(after_input), 0) FROM log_starts WHERE after_input <= ?) ORDER BY rowid",
            [after],
        )
        return [version for (version,) in rows]
