"""The rows that training and the study both print. Each leads with the move against the wall."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.market.bars import Floats
from ...core.strategy import Past
from ...core.trading.settings import BookSettings
from ...strategies.blend import DEFAULT_WEIGHT, blended
from ...strategies.fade import Fade
from ..results import Cell, Sheet, number
from .ensembles import StateEnsemble
from .examples import Day, Examples
from .grading import GradedPicks, grade

BASELINE = "fade"
COLUMNS = ["median move", "mean move", "wall", "net", "low", "high", "IC"]
NOTE = "In bps, over the book's picks. Low and high bound the net at 95%, by day."


@dataclass(frozen=True)
class Contender:
    label: str
    together: GradedPicks
    seeds: list[GradedPicks]


@dataclass(frozen=True)
class HeldOut:
    """The days that one ensemble is judged on, or several in turn in a walk forward."""

    book: BookSettings
    days: list[Day]
    pasts: list[Past]

    @classmethod
    def of(cls, examples: Examples, days: range) -> HeldOut:
        part = slice(days.start, days.stop)
        return cls(examples.book, examples.days[part], examples.pasts[part])

    def grade(self, scores: Sequence[Floats]) -> GradedPicks:
        return grade(scores, self.days, self.book)

    def baseline(self) -> Contender:
        return Contender(BASELINE, self.grade(self._baseline_scores()), [])

    def model(self, folds: list[StateEnsemble]) -> Contender:
        together, *seeds = (
            self.grade([*fold.scores() for fold in each])
            for each in _together_then_each_seed(folds)
        )
        return Contender(folds[0].plan.recipe.label, together, seeds)

    def blend(self, folds: list[StateEnsemble]) -> Contender:
        baseline = self._baseline_scores()
        together, *seeds = (
            self.grade([*map(blended, baseline, [*fold.signals() for fold in each], strict=True)])
            for each in _together_then_each_seed(folds)
        )
        label = f"{BASELINE} + {DEFAULT_WEIGHT:.0%} {folds[0].plan.recipe.label}"
        return Contender(label, together, seeds)

    def _baseline_scores(self) -> list[Floats]:
        return [Fade().forecast(past) for past in self.pasts]


def comparison(title: str, contenders: list[Contender], baseline: Contender) -> Sheet:
    def row(contender: Contender) -> list[Cell]:
        nets = [seed.net_bps.value for seed in contender.seeds]
        counts = [
            f"{sum(net > bar for net in nets)} of {len(nets)}" if nets else None
            for bar in (0, baseline.together.net_bps.value)
        ]
        return [contender.label, *figures(contender.together), *counts]

    columns = ["forecast", *COLUMNS, "seeds above zero", f"seeds over {BASELINE}"]
    return Sheet(title, columns, [row(each) for each in (*contenders, baseline)], NOTE)


def figures(graded: GradedPicks) -> list[Cell]:
    net = graded.net_bps
    moves = graded.median_move_bps, graded.mean_move_bps, graded.mean_wall_bps
    return [*map(number, (*moves, net.value, net.low, net.high, graded.ic))]


def headline(graded: GradedPicks) -> str:
    return (
        f"moved a median {graded.median_move_bps:+.1f} bps (mean {graded.mean_move_bps:+.1f}) "
        f"against a wall of {graded.mean_wall_bps:.1f} bps"
    )


def _together_then_each_seed(folds: list[StateEnsemble]) -> list[Sequence[StateEnsemble]]:
    return [folds, *zip(*(fold.each_seed() for fold in folds), strict=True)]
