"""`study costs`: where the costs go, and whether resting orders would save them."""

from collections import defaultdict

import numpy as np

from ...core.market.bars import Floats
from ...core.records import Fill, Outcome, PlacedOrder, Record
from ...core.trading.settings import Variant
from ...evaluation.ledger import Judged, record_and_judge
from ...evaluation.means import Mean, mean_of
from ...evaluation.trials import Trial
from ..results import Cell, Chart, Series, Sheet, StudyResult
from .bounce import Bounce
from .figures import IMPACT_HEADING, Sums, Tally, cell, cells, cells_unless_zero, in_bps, span
from .real_book import RealBook
from .subject import Changes, FinishedDay, Subject

STYLES = {
    f"{entry} / {exit_}": {"fills": "market", "entry": entry, "exit": exit_}
    for exit_ in ("cross", "rest_then_cross")
    for entry in ("cross", "rest_then_cross", "rest_then_cancel")
}
CROSSING, RESTING = "cross / cross", "rest_then_cancel / cross"
LATER = "one bar later"


class Measures:
    """What the study keeps of each day."""

    def __init__(self, subject: Subject) -> None:
        self.bounce, self.real_book = Bounce(), RealBook(subject.book)
        self.rested: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
        """By style: the rupees that rested to enter or at the clock, and those filled there."""
        self.later_moves: list[Floats] = []
        """Each day's resting entries: [unfilled or filled, their count or summed move]."""

    def add_day(self, day: FinishedDay) -> None:
        self.bounce.add_day(day)
        self.real_book.add_day(day.market)
        self._add_resting(day.records)

    def _add_resting(self, records: list[Record]) -> None:
        filled: dict[str, int] = defaultdict(int)
        for record in records:
            if type(record) is Fill:
                filled[record.order_id] += record.quantity
        moves = {r.symbol: r.move_bps for r in records if type(r) is Outcome and r.book == RESTING}
        today = np.zeros((2, 2))
        for order in records:
            if type(order) is PlacedOrder and order.limit_price and order.expires:
                shares = filled[order.order_id]
                self.rested[order.book] += order.limit_price * np.array([order.quantity, shares])
                if order.book == RESTING and order.symbol in moves:
                    today[int(shares > 0)] += 1, order.side * moves[order.symbol]
        self.later_moves.append(today)


def study_costs(subject: Subject) -> StudyResult:
    book, measures = subject.book, Measures(subject)
    brokers = {
        broker: CROSSING if broker == book.broker else f"{CROSSING} at {broker}"
        for broker in subject.settings.load_rules().brokers
    }
    books: dict[str, Changes] = dict(STYLES)
    books |= {label: STYLES[CROSSING] | {"broker": name} for name, label in brokers.items()}
    delayed = Variant(LATER, book.model_copy(update=STYLES[CROSSING]), delay_bars=1)
    replay = subject.replay(books, [delayed], measures.add_day)

    tally, tables = replay.tally, measures.real_book.tables()
    if tables and not tally[CROSSING].trades.any():
        conclusion = f"{replay.why_no_trade}. So only the cost model was tested."
        return StudyResult("costs", subject.name, replay.data, conclusion, 0, tables)

    replay.require_trades(CROSSING)
    trials = {label: replay.trial(label, "costs", f"{subject.name}: {label}") for label in books}
    later = tally.series(LATER, replay.series[CROSSING])
    version, name = f"{replay.versions[CROSSING]}: {LATER}", f"{subject.name}: {LATER}"
    trials[LATER] = Trial.of(version, "costs", name, later)
    answers = record_and_judge(subject.settings.home, trials)
    coefficient = book.impact_coefficient
    return StudyResult(
        study="costs",
        subject=subject.name,
        data=replay.data,
        conclusion=replay.qualified(_conclusion(tally, answers)),
        trials=len({number for number, _ in answers.values()} - {0}),
        tables=[
            _styles_table(tally, measures.rested, coefficient),
            _selection_table(np.array(measures.later_moves)),
            _brokers_table({name: tally[label] for name, label in brokers.items()}, coefficient),
            _lateness_table(tally, coefficient),
            measures.bounce.table(),
            *tables,
        ],
        charts=[_chart(tally)],
    )


def _against_crossing(sums: Sums, crossing: Sums, coefficient: float) -> list[Cell]:
    lead = in_bps(sums.net - crossing.net, crossing.intended)
    return [
        *cells(in_bps(sums.net, crossing.intended)),
        *cells_unless_zero(lead),
        span(*sums.net_range_bps(coefficient, crossing.intended)),
    ]


def _styles_table(tally: Tally, resting: dict[str, Floats], coefficient: float) -> Sheet:
    rows: list[list[Cell]] = []
    for style in STYLES:
        rested, filled = resting[style]
        figures = _against_crossing(tally[style], tally[CROSSING], coefficient)
        rows.append([style, cell(100 * filled / rested) if rested else None, *figures])
    columns = ["entry / exit", "filled at rest %", "net bps", "95%", "over crossing bps", "95%"]
    return Sheet(
        "Crossing against resting, per intended trade",
        [*columns, IMPACT_HEADING],
        rows,
        "Bps are of the value ordered, so a pick that never filled counts as zero.",
    )


def _selection_table(later_moves: Floats) -> Sheet:
    rows: list[list[Cell]] = []
    for label, filled in (("filled", 1), ("not filled", 0)):
        counts, moves = later_moves[:, filled].T
        rows.append([label, int(counts.sum()), *cells(mean_of(moves, counts))])
    return Sheet(
        "What resting entries caught, and what they missed",
        ["picks", "count", "later move bps", "95%"],
        rows,
        "The move that a crossing entry would have had, from the decision to the clock exit.",
    )


def _brokers_table(brokers: dict[str, Sums], coefficient: float) -> Sheet:
    rows: list[list[Cell]] = [
        [
            broker,
            *cells(in_bps(sums.gross, sums.traded)),
            cell(in_bps(sums.gross - sums.net, sums.traded).value),
            *cells(in_bps(sums.net, sums.traded)),
            span(*sums.net_range_bps(coefficient, sums.traded)),
        ]
        for broker, sums in brokers.items()
    ]
    return Sheet(
        "Crossing, under each broker's plan",
        ["broker", "break-even cost bps", "95%", "cost paid bps", "net bps", "95%", IMPACT_HEADING],
        rows,
        "Bps are of the value traded. The break-even cost of a round trip is its gross: below "
        "zero, the book would lose even if trading were free.",
    )


def _lateness_table(tally: Tally, coefficient: float) -> Sheet:
    return Sheet(
        "The same picks, crossing one bar later",
        ["entry", "net bps", "95%", "over on time bps", "95%", IMPACT_HEADING],
        [
            [label, *_against_crossing(tally[book], tally[CROSSING], coefficient)]
            for label, book in (("on time", CROSSING), (LATER, LATER))
        ],
    )


def _net_per_intended(tally: Tally) -> dict[str, Mean]:
    return {style: in_bps(tally[style].net, tally[CROSSING].intended) for style in STYLES}


def _chart(tally: Tally) -> Chart:
    nets = list(_net_per_intended(tally).values())
    return Chart(
        "Crossing against resting",
        "bar",
        "entry / exit",
        "net per intended trade, bps",
        list(STYLES),
        [Series.of_means("net", nets)],
        "Each interval is for one look. The best of several will look better than it is.",
    )


def _conclusion(tally: Tally, answers: dict[str, Judged]) -> str:
    crossing, nets = tally[CROSSING], _net_per_intended(tally)
    paid = in_bps(crossing.gross - crossing.net, crossing.traded).value
    best = max((style for style in STYLES if style != CROSSING), key=lambda s: nets[s].value)
    lead = in_bps(tally[best].net - crossing.net, crossing.intended)
    return (
        f"The book breaks even at a cost of {in_bps(crossing.gross, crossing.traded).text()}, and "
        f"crossing costs {paid:.1f}. Per intended trade, crossing nets {nets[CROSSING].text()}. "
        f"The best of {len(STYLES) - 1} ways to rest, in hindsight, is {best}. It changes net by "
        f"{lead.text()}, to {nets[best].text()}. Allowing for every trial, the verdict on crossing "
        f"is {answers[CROSSING].answer}, and on that way to rest {answers[best].answer}."
    )
