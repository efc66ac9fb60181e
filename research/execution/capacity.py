"""`study capacity`: how large can the orders be, and how many, before the edge ends?"""

from typing import Annotated

import numpy as np
from pydantic import Field

from ...core.market.bars import RUPEE
from ...core.validation import Section
from ...evaluation.ledger import record_trials
from ...evaluation.means import mean_of
from ..results import Cell, Chart, Series, Sheet, StudyResult
from .figures import IMPACT_HEADING, Sums, cell, cells, in_bps, span
from .subject import Subject

MAX_STEPS = 50


class Ladders(Section):
    size: list[Annotated[float, Field(gt=0, le=1e9)]] = Field(
        [25e3, 50e3, 1e5, 2.5e5, 5e5, 1e6, 2.5e6, 5e6, 1e7, 2.5e7], max_length=MAX_STEPS
    )
    top: list[Annotated[int, Field(ge=1)]] = Field([1, 2, 4, 8, 16, 32], max_length=MAX_STEPS)


def study_capacity(subject: Subject, ladders: Ladders) -> StudyResult:
    book = subject.book
    sizes, tops = sorted({*ladders.size, book.notional}), sorted({*ladders.top, book.top})
    by_size, by_top = [(size, book.top) for size in sizes], [(book.notional, top) for top in tops]
    labels = {step: "{}, Rs {:,} x {}".format(subject.name, *step) for step in by_size + by_top}
    books = {
        label: {"fills": "market", "notional": float(size), "top": top}
        for (size, top), label in labels.items()
    }
    replay = subject.replay(books)
    replay.require_trades(*books)
    sums = {step: replay.tally[label] for step, label in labels.items()}
    trials = (replay.trial(label, "capacity", label) for label in labels.values())
    numbers = record_trials(subject.settings.home, trials)

    sized, topped = [sums[step] for step in by_size], [sums[step] for step in by_top]
    coefficient = book.impact_coefficient
    return StudyResult(
        study="capacity",
        subject=subject.name,
        data=replay.data,
        conclusion=replay.qualified(_conclusion(sizes, sized, coefficient)),
        trials=len(set(numbers) - {0}),
        tables=[
            _table(f"By order size, top {book.top}", "order Rs", sizes, sized, coefficient),
            _table(
                f"By picks a day, Rs {book.notional:,.0f} each", "top", tops, topped, coefficient
            ),
        ],
        charts=[_chart("order size, Rs", sizes, sized), _chart("picks a day", tops, topped)],
    )


def edge_ends(sizes: list[float], nets_bps: list[float]) -> float:
    """Return where net falls through zero past its peak: 0 if never above, inf if never below."""
    nets = np.nan_to_num(nets_bps, nan=0)
    peak = int(nets.argmax())
    if nets[peak] <= 0:
        return 0
    for step in range(peak + 1, len(sizes)):
        if nets[step] <= 0:
            # Impact grows with the square root of size, so net is straight on that scale.
            roots = np.sqrt([sizes[step], sizes[step - 1]])
            return float(np.interp(0, [nets[step], nets[step - 1]], roots) ** 2)
    return np.inf


def _table(
    title: str, heading: str, steps: list[float] | list[int], sums: list[Sums], coefficient: float
) -> Sheet:
    rows: list[list[Cell]] = [
        [
            f"{step:,.0f}",
            cell(mean_of(100 * each.traded, each.intended).value),
            cell(in_bps(each.gross, each.traded).value),
            cell(in_bps(each.gross - each.net, each.traded).value),
            *cells(in_bps(each.net, each.traded)),
            span(*each.net_range_bps(coefficient, each.traded)),
            cell(each.net.mean() / RUPEE),
        ]
        for step, each in zip(steps, sums, strict=True)
    ]
    columns = [heading, "traded %", "gross bps", "costs bps", "net bps", "95%"]
    note = "Bps are of the value that was entered and exited, which is traded % of that ordered."
    return Sheet(title, [*columns, IMPACT_HEADING, "net Rs a day"], rows, note)


def _chart(label: str, steps: list[float] | list[int], sums: list[Sums]) -> Chart:
    nets = [in_bps(each.net, each.traded) for each in sums]
    return Chart(
        f"Net against {label}",
        "line",
        label,
        "net, bps",
        [f"{step:,.0f}" for step in steps],
        [Series.of_means("net", nets)],
        "The edge ends where the line falls through zero. The band is the 95% interval.",
    )


def _conclusion(sizes: list[float], sums: list[Sums], coefficient: float) -> str:
    def ends(nets_bps: list[float]) -> str:
        size = edge_ends(sizes, nets_bps)
        if size == np.inf:
            return f"beyond Rs {sizes[-1]:,.0f}"
        return f"at about Rs {float(f'{size:.2g}'):,.0f}" if size else "before the smallest size"

    nets = [in_bps(each.net, each.traded) for each in sums]
    if not any(net.low > 0 for net in nets):
        best = int(np.nan_to_num([net.value for net in nets], nan=-np.inf).argmax())
        return (
            "No size nets above zero beyond chance, so there is no capacity to measure. The best "
            f"was Rs {sizes[best]:,.0f} an order, at {nets[best].text()}."
        )
    text = (
        f"The edge ends {ends([net.value for net in nets])} an order, and stops being clear of "
        f"chance {ends([net.low for net in nets])}."
    )
    if coefficient:
        ranges = [each.net_range_bps(coefficient, each.traded) for each in sums]
        light, heavy = (ends(list(values)) for values in zip(*ranges, strict=True))
        text += f" With the lightest plausible impact it ends {light}; with the heaviest, {heavy}."
    filled = [
        each.traded.sum() / each.intended.sum() if each.intended.any() else 1 for each in sums
    ]
    if capped := [size for size, share in zip(sizes, filled, strict=True) if share < 0.5]:
        text += f" From Rs {capped[0]:,.0f}, less than half of what is ordered gets traded."
    return text
