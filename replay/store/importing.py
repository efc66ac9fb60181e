"""From files to the store."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.rules.market import Rules
from ..reading.basis import bases_in
from ..reading.history import Batch, read_batches, whole_days
from ..reading.options import ReadOptions
from ..source import no_bars
from .bar_store import FILE_ROWS, BarStore
from .merging import Added


class ImportedBars(NamedTuple):
    """What became of the rows, and each bar length and price basis that they had."""

    added: Added
    kinds: set[tuple[int, int]]


def import_files(
    paths: Sequence[Path],
    store: BarStore,
    rules: Rules,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> ImportedBars:
    kinds: set[tuple[int, int]] = set()

    def batches() -> Iterator[Batch]:
        for batch in read_batches(paths, rules, options):
            kinds.update((batch.rows.seconds, basis) for basis in bases_in(batch.rows))
            yield batch

    added = store.add_sorted(whole_days(batches(), progress, FILE_ROWS), rules, overwrite)
    if not added.new + added.repeated + added.conflicting:
        raise no_bars(paths, None, None, added.set_aside)
    return ImportedBars(added, kinds)
