"""Which of a run's books is best, if the days can tell them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.errors import InputError
from ..core.market.bars import RUPEE
from ..core.validation import nearest
from ..journal.book_record import book_records
from ..journal.reader import Reader
from .bandit import chance_of_best_arm
from .resampling import FEWEST_DAYS, chance_of_highest_mean, confidence_set_p_values
from .series import side_by_side
from .verdict import evidence_of, series_of

SET_SIZE = 0.05


class Standing(NamedTuple):
    book: str
    days: int
    net_bps: float | None
    in_set: bool = True
    """Whether it is in the 95% model confidence set: the books that may be the best."""
    p_value: float | None = None
    chance_best: float | None = None
    """Of having the highest mean net."""
    chance_wins_most: float | None = None
    """Of having the highest share of winning days, whatever their size."""
    net: float = 0
    """In rupees, on those days."""


@dataclass(frozen=True)
class Comparison:
    standings: list[Standing]
    """From the highest mean net down, once there are days enough to rank them."""
    conclusion: str


def compare_books(journal: Reader, books: Sequence[str] = ()) -> Comparison:
    """Compare the books named, or all, on the days that their present versions share."""
    books = _choose(journal, books)
    records = book_records(journal, books)
    series = list(map(series_of, records))
    shared = set.intersection(*({day.date for day in record.days} for record in records))
    dates = sorted(shared & {date for book in series for date in book.dates})
    net_bps = side_by_side(series, dates)
    nets = [float(book.on(dates).sum()) / RUPEE for book in series]
    if len(dates) < FEWEST_DAYS:
        means = net_bps.mean(axis=0).tolist() if dates else [None] * len(books)
        return Comparison(
            [
                Standing(book, len(dates), mean, net=net)
                for book, mean, net in zip(books, means, nets, strict=True)
            ],
            f"None of the books can be told apart: that takes {FEWEST_DAYS} traded days in common, "
            f"and they have {len(dates)}. If one is new, leave it out with --book.",
        )
    p_values = confidence_set_p_values(net_bps)
    columns = (
        net_bps.mean(axis=0),
        p_values >= SET_SIZE,
        p_values,
        chance_of_highest_mean(net_bps),
        chance_of_best_arm((net_bps > 0).sum(axis=0), (net_bps < 0).sum(axis=0)),
    )
    rows = zip(books, [len(dates)] * len(books), *(c.tolist() for c in columns), nets, strict=True)
    standings = sorted(map(Standing._make, rows), key=lambda standing: -(standing.net_bps or 0))
    conclusion = _conclude(standings, evidence_of(journal))
    if any(book.is_long_overnight for book in series):
        conclusion += " A book that is long overnight may owe its place to the market's own rise."
    return Comparison(standings, conclusion)


def _choose(journal: Reader, named: Sequence[str]) -> list[str]:
    known = journal.books()
    for book in named:
        if book not in known:
            raise InputError(f"Run {journal.run} has no book '{book}'. {nearest(book, known)}")
    books = sorted(set(named)) or known
    if len(books) < 2:
        raise InputError(f"'{books[0]}' has no rival. Put two or more books in one run.")
    return books


def _conclude(standings: list[Standing], evidence: str) -> str:
    kept = [standing.book for standing in standings if standing.in_set]
    if len(kept) == len(standings):
        finding = "none of the books can be told apart"
    elif len(kept) == 1:
        finding = f"{kept[0]} is the best"
    else:
        finding = f"the best is one of {', '.join(kept)}, which cannot be told apart"
    return (
        f"On {standings[0].days:,} {evidence} days, at 95% confidence, {finding}. "
        "The best may still lose money: `costwall verdict` says whether it pays."
    )
