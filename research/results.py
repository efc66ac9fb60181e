"""A study's result: printed when it is made, and saved under `home` for the report."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..core.atomic import replacing
from ..core.errors import InputError
from ..evaluation.means import Mean

FORMAT_VERSION = 1
FOLDER = "studies"

Cell = str | int | float | None


class Sheet(Struct):
    title: str
    columns: list[str]
    """Headings, with their units."""
    rows: list[list[Cell]]
    note: str = ""


class Series(Struct):
    name: str
    values: list[float | None]
    low: list[float | None] = []
    high: list[float | None] = []
    """With `low`, an interval around each value."""

    @classmethod
    def of_means(cls, name: str, means: Sequence[Mean]) -> Series:
        figures = (
            [number(getattr(each, end)) for each in means] for end in ("value", "low", "high")
        )
        return cls(name, *figures)


class Chart(Struct):
    """Each series has a value for each `x`. In a heat map, each series is a row."""

    title: str
    kind: Literal["line", "bar", "scatter", "heat"]
    x_label: str
    y_label: str
    x: list[str | float]
    series: list[Series]
    how_to_read: str


class StudyResult(Struct):
    study: str
    subject: str
    """The book or model that was studied."""
    data: str
    """Which days, and whether they are synthetic."""
    conclusion: str
    trials: int
    tables: list[Sheet]
    charts: list[Chart] = []
    made: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    format: int = FORMAT_VERSION


def number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def save(result: StudyResult, home: Path) -> Path:
    path = home / FOLDER / f"{result.made:%Y%m%d-%H%M%S-%f}-{result.study}.json"
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(result))
    return path


def latest_results(home: Path) -> list[StudyResult]:
    """Return the newest saved result of each study of each subject on each set of data."""
    results = (_load(path) for path in sorted((home / FOLDER).glob("*.json")))
    return list({(each.study, each.subject, each.data): each for each in results}.values())


def _load(path: Path) -> StudyResult:
    try:
        result = msgspec.json.decode(path.read_bytes(), type=StudyResult)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a saved study: {error}. Move it away.") from None
    if result.format > FORMAT_VERSION:
        raise InputError(f"{path} was saved by a newer costwall. Upgrade costwall.")
    return result
