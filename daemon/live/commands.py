"""An operator's requests. They wait as files beside the journal until its writer takes them."""

import os
import time
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec

from ...core.atomic import replacing

BookAction = Literal["pause", "resume", "flatten"]


class Request(msgspec.Struct, frozen=True):
    action: BookAction | Literal["close_day", "acknowledge"]
    book: str | None = None
    day: date | None = None
    alarms: list[int] = []


def queue(journal: Path, request: Request) -> Path:
    path = folder(journal) / f"{time.time_ns()}-{os.getpid()}.json"
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(request))
        draft.chmod(0o644)  # the daemon must read it even if root wrote it
    return path


def queued(journal: Path) -> list[Path]:
    return sorted(folder(journal).glob("*.json"))


def folder(journal: Path) -> Path:
    return Path(f"{journal.resolve()}.commands")
