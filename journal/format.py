"""What marks a file as a journal, and which format it is in."""

import sqlite3
from contextlib import closing
from pathlib import Path

from ..core.atomic import replacing
from ..core.errors import InputError

APPLICATION_ID = int.from_bytes(b"cwal")
FORMAT_VERSION = 2
LEDGER_NAME = "trials.sqlite"


def format_version(connection: sqlite3.Connection, path: Path) -> int:
    """Return the journal's format, or 0 for an empty database. Refuse anything else."""
    try:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        (objects,) = connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"Cannot read {path} as a journal: {error}. Check the path, or restore a backup."
        ) from None
    if objects and application != APPLICATION_ID:
        raise InputError(f"{path} is another program's database. Name a different journal.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is in journal format {version}, and this costwall reads up to "
            f"{FORMAT_VERSION}. Upgrade costwall."
        )
    return int(version)


def back_up(connection: sqlite3.Connection, path: Path) -> None:
    """Copy a journal as of one commit, even while it is being written."""
    with replacing(path) as draft, closing(sqlite3.connect(draft)) as copy:
        connection.backup(copy)
        if (found := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise InputError(
                f"The journal is damaged, so no copy was made: {found.splitlines()[-1]}. "
                "Restore it from an earlier backup."
            )
