"""`study exits`: does the clock exit throw money away?"""

from dataclasses import dataclass

from ...core.errors import InputError
from ...evaluation.ledger import record_trials
from ...evaluation.means import Mean
from ...evaluation.trials import Trial
from ..results import Cell, Chart, Series, Sheet, StudyResult
from .exit_grid import sums_of, variants_of
from .exit_rules import NO_BARRIERS, GridSettings, describe, exit_rules, own_rule
from .figures import IMPACT_HEADING, Sums, cell, cells, cells_unless_zero, in_bps, span
from .perfect_exit import PerfectExits
from .subject import Subject

LEAST_DAYS = 4
RULES_SHOWN = 5


@dataclass(frozen=True)
class Graded:
    """One rule, per rupee ordered. All but `earlier_bps` is of the later days."""

    name: str
    earlier_bps: float
    later: Sums
    net: Mean
    over_clock: Mean


def study_exits(subject: Subject, settings: GridSettings) -> StudyResult:
    rules = exit_rules(subject.book, settings)
    variants, perfect = variants_of(subject.book, rules), PerfectExits()
    replay = subject.replay({subject.name: NO_BARRIERS}, variants, perfect.add_day)
    replay.require_trades(subject.name)
    tally, dates = replay.tally, replay.tally.dates
    if len(dates) < LEAST_DAYS:
        raise InputError(
            f"Book {subject.name} traded on {len(dates)} of these days. Give at least "
            f"{LEAST_DAYS}: the earlier half chooses a rule and the later half grades it."
        )

    names, sums = list(map(describe, rules)), [sums_of(tally, rule) for rule in rules]
    version, clock = replay.versions[subject.name], replay.series[subject.name]
    trials = [
        Trial.of(
            f"{version}: {name}", "exits", f"{subject.name}: {name}", tally.series(name, clock)
        )
        for name in names
    ]
    numbers = record_trials(subject.settings.home, trials)

    split = len(dates) // 2
    graded = [_grade(name, each, sums[0], split) for name, each in zip(names, sums, strict=True)]
    ranked = sorted(graded, key=lambda rule: -rule.earlier_bps)
    always = {names[0], describe(own_rule(subject.book))}
    shown = [
        (place, rule)
        for place, rule in enumerate(ranked, start=1)
        if place <= RULES_SHOWN or rule.name in always
    ]
    note = (
        f"Ranked on the {split} days to {dates[split - 1]}, and graded on the "
        f"{len(dates) - split} after. Only rank 1 is a fair test. Bps are of the value ordered."
    )
    if len(replay.still_open):
        note += " Shares that were still held when the data ended count at their last price."
    return StudyResult(
        study="exits",
        subject=subject.name,
        data=replay.data,
        conclusion=replay.qualified(_conclusion(ranked[0], graded[0], len(rules), perfect)),
        trials=len(set(numbers) - {0}),
        tables=[
            _rules_table(shown, subject.book.impact_coefficient, note),
            _ambiguity_table(ranked),
            perfect.table(),
        ],
        charts=[_chart(ranked)],
    )


def _grade(name: str, sums: Sums, clock: Sums, split: int) -> Graded:
    earlier, later = sums.on(slice(split)), sums.on(slice(split, None))
    return Graded(
        name,
        in_bps(earlier.net, earlier.intended).value,
        later,
        in_bps(later.net, later.intended),
        in_bps(later.net - clock.net[split:], later.intended),
    )


def _rules_table(shown: list[tuple[int, Graded]], coefficient: float, note: str) -> Sheet:
    rows: list[list[Cell]] = [
        [
            *(place, rule.name, cell(rule.earlier_bps)),
            *(*cells(rule.net), *cells_unless_zero(rule.over_clock)),
            span(*rule.later.net_range_bps(coefficient, rule.later.intended)),
        ]
        for place, rule in shown
    ]
    columns = ["rank", "rule", "earlier net bps", "later net bps", "95%"]
    columns += ["over the clock bps", "95%", IMPACT_HEADING]
    return Sheet("Exit rules, chosen on earlier days and graded on later ones", columns, rows, note)


def _ambiguity_table(ranked: list[Graded]) -> Sheet:
    most = max(ranked, key=lambda rule: rule.later.ambiguous.sum())
    rows: list[list[Cell]] = []
    for rule in {each.name: each for each in (*ranked[:RULES_SHOWN], most)}.values():
        later = rule.later
        hopeful = in_bps(later.net + later.gain_if_target_first, later.intended)
        counts = int(later.trades.sum()), int(later.ambiguous.sum())
        rows.append([rule.name, *counts, cell(rule.net.value), cell(hopeful.value)])
    return Sheet(
        "Bars that reached both barriers, on the later days",
        ["rule", "trades", "ambiguous", "net bps, stop first", "net bps, target first"],
        rows,
        "The best rules, and the one with the most such bars. Every other figure takes the stop.",
    )


def _chart(ranked: list[Graded]) -> Chart:
    return Chart(
        "Each exit rule, before and after the choice",
        "scatter",
        "net on the earlier days, bps",
        "net on the later days, bps",
        [round(rule.earlier_bps, 2) for rule in ranked],
        [Series("rules", [cell(rule.net.value) for rule in ranked])],
        "The chosen rule is furthest right. It made money later only if it also stands above zero.",
    )


def _conclusion(chosen: Graded, clock: Graded, count: int, perfect: PerfectExits) -> str:
    text = (
        f"The earlier days chose {chosen.name}, out of {count:,} rules. On the later days it "
        f"netted {chosen.net.text()}, which is {chosen.net.side_of_zero}."
    )
    if chosen is not clock:
        lead = chosen.over_clock
        how = "better" if lead.low > 0 else "worse" if lead.high < 0 else "within chance"
        text += f" Against the clock alone that is {lead.text()}: {how}."
    return f"{text} {perfect.conclusion()}"
