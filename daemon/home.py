"""Where state and settings live. Light to import, because every query starts here."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from ..core.errors import InputError
from ..core.toml import parse_toml
lazy from ..journal.format import LEDGER_NAME

CONFIG_NAME = "config.toml"
JOURNAL_NAME, LIVE_JOURNAL_NAME = "journal.sqlite", "live.sqlite"
MAX_FILE_BYTES = 10_000_000


def default_home() -> Path:
    named = os.environ.get("COSTWALL_HOME") or os.environ.get("STATE_DIRECTORY")
    return Path(named).expanduser() if named else user_data_path("costwall")


def find_config(path: Path | None) -> Path | None:
    if named := path or os.environ.get("COSTWALL_CONFIG"):
        return Path(named)
    usual = Path(CONFIG_NAME), default_home() / CONFIG_NAME
    return next((path for path in usual if path.is_file()), None)


def find_home(config: Path | None) -> Path:
    """Return `home` without checking the other settings, so that a typo never blocks a query."""
    if not os.environ.get("COSTWALL_HOME") and (path := find_config(config)):
        home = read_toml(path).get("home")
        if isinstance(home, str):
            return path.parent / Path(home).expanduser()
    return default_home()


def live_journal_path(journal: Path | None, config: Path | None) -> Path:
    return journal or find_home(config) / LIVE_JOURNAL_NAME


def journals_by_age(config: Path | None) -> list[Path]:
    """Return the two journals in `home`, with the one that was written last at the end."""
    home = find_home(config)
    return sorted([home / LIVE_JOURNAL_NAME, home / JOURNAL_NAME], key=_last_written)


def home_for(journal: Path, config: Path | None) -> Path:
    """A journal that lies beside a ledger of trials is in a home, and is judged by that ledger."""
    in_a_home = config is None and (journal.parent / LEDGER_NAME).exists()
    return journal.parent if in_a_home else find_home(config)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Name a TOML settings file.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def _last_written(journal: Path) -> float:
    # A reader leaves an empty write-ahead log behind, which is no sign of writing.
    stats = [path.stat() for path in (journal, Path(f"{journal}-wal")) if path.exists()]
    return max((stat.st_mtime for stat in stats if stat.st_size), default=0)
