"""Where the store's files lie. Light to import, since every command that reads bars starts here.

`bars/store.toml` holds the format. `bars/60s/2024-01-02.parquet` is one day of one bar length,
and `bars/daily/2024-01.parquet` is a month of daily bars. A very wide day has more names in
`2024-01-02.part2.parquet` and so on. A name's day is always in one file.
"""

import os
import re
import tomllib
from datetime import date
from pathlib import Path

from ...core.atomic import replacing
from ...core.errors import InputError
from ...core.times import SECONDS_PER_DAY

FORMAT = 1
FOLDER_NAME = "bars"
MARKER_NAME = "store.toml"
DAILY_NAME = "daily"


def is_store(path: Path) -> bool:
    return (path / MARKER_NAME).is_file()


def spell_length(seconds: int) -> str:
    return DAILY_NAME if seconds == SECONDS_PER_DAY else f"{seconds}-second"


class StoreFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if is_store(path):
            self._check_format()
        elif self.lengths() and not is_store(path):  # another process may just have made it
            raise InputError(
                f"{path} holds bars but no {MARKER_NAME}. Restore that file from a backup, or move "
                "the folder aside and import it."
            )

    @property
    def empty_notice(self) -> str:
        return f"The bar store {self.path} is empty. Fill it with 'costwall data import PATH'."

    def create(self) -> None:
        if not is_store(self.path):
            with replacing(self.path / MARKER_NAME) as draft:
                draft.write_text(f"# costwall's bar store\nformat = {FORMAT}\n")

    def lengths(self) -> list[int]:
        """Return the bar lengths that have files, in seconds, shortest first."""
        names = (path.name for path in self.path.glob("*/") if any(path.glob("[0-9]*.parquet")))
        return sorted(
            SECONDS_PER_DAY if name == DAILY_NAME else int(name[:-1])
            for name in names
            if re.fullmatch(rf"{DAILY_NAME}|[1-9]\d*s", name)
        )

    def period(self, seconds: int, day: date) -> Path:
        """Return the path, less its endings, of the files that hold a day."""
        if seconds == SECONDS_PER_DAY:
            return self.path / DAILY_NAME / day.isoformat()[:7]
        return self.path / f"{seconds}s" / day.isoformat()

    def files(self, seconds: int, first: date = date.min, last: date = date.max) -> list[Path]:
        """Return the files that may hold days from `first` to `last`, in date order."""
        lowest, highest = self.period(seconds, first), self.period(seconds, last)
        width = len(lowest.name)
        named = re.compile(re.sub(r"\d", r"\\d", lowest.name) + r"(\.part\d+)?\.parquet")
        names = filter(named.fullmatch, os.listdir(lowest.parent) if lowest.parent.is_dir() else ())  # noqa: PTH208
        return [
            lowest.parent / n for n in sorted(names) if lowest.name <= n[:width] <= highest.name
        ]

    def _check_format(self) -> None:
        marker = self.path / MARKER_NAME
        try:
            found = tomllib.loads(marker.read_text(encoding="utf-8-sig")).get("format")
        except OSError as error:
            raise InputError(f"Cannot read {marker}: {error.strerror}. Check its owner.") from None
        except ValueError:
            found = None
        if not isinstance(found, int):
            raise InputError(
                f"{marker} is damaged: it should read 'format = {FORMAT}' if this release made the "
                "store. Restore it from a backup, or write that line."
            )
        if found > FORMAT:
            raise InputError(
                f"The bar store {self.path} is in format {found}, and this costwall reads up to "
                f"{FORMAT}. Upgrade costwall."
            )
