"""Grade scores on the slice that the book would trade, and decide the gate on that alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.market.bars import Floats
from ...core.trading.grading import rank_correlation
from ...core.trading.ranking import rank
from ...core.trading.settings import BookSettings
from ...evaluation.means import Mean, mean_of
from ...evaluation.sharpe import daily_sharpe
from ...evaluation.trials import Trial
from ...models.card import Gate
from ..training.pipeline import Incumbent
from .examples import Day

FEWEST_GATE_DAYS = 5


class Picks(NamedTuple):
    """One day's picks that traded. Moves are signed by side."""

    move_bps: Floats
    wall_bps: Floats
    ic: float


@dataclass(frozen=True)
class GradedPicks:
    days: list[Picks]

    def on(self, days: Iterable[int]) -> GradedPicks:
        return GradedPicks([self.days[day] for day in days])

    @property
    def picks(self) -> Floats:
        return np.array([len(day.move_bps) for day in self.days], float)

    @property
    def daily_net(self) -> Floats:
        """Each day's rupees, in bps of one pick's notional."""
        return np.array([(day.move_bps - day.wall_bps).sum() for day in self.days])

    @property
    def net_bps(self) -> Mean:
        return mean_of(self.daily_net, self.picks)

    @property
    def mean_move_bps(self) -> float:
        return mean_of([day.move_bps.sum() for day in self.days], self.picks).value

    @property
    def mean_wall_bps(self) -> float:
        return self.mean_move_bps - self.net_bps.value

    @property
    def median_move_bps(self) -> float:
        return _median(day.move_bps for day in self.days)

    @property
    def median_net_bps(self) -> float:
        return _median(day.move_bps - day.wall_bps for day in self.days)

    @property
    def ic(self) -> float:
        return mean_of([day.ic for day in self.days]).value

    def gain_over(self, other: GradedPicks) -> Mean:
        return mean_of(self.daily_net - other.daily_net, np.maximum(self.picks, other.picks))

    def trial(self, version: str, kind: str, name: str) -> Trial:
        """Its picks paid a predicted wall and met no barrier, so it has no series of marks."""
        nets = self.daily_net[self.picks > 0]
        return Trial((version,), kind, name, daily_sharpe(nets), len(nets))


def grade(scores: Sequence[Floats], days: Sequence[Day], book: BookSettings) -> GradedPicks:
    """Pick with the engine's own ranking. A pick that did not trade is not replaced."""

    def picks_of(scores: Floats, day: Day) -> Picks:
        picks = rank(scores, day.wall_bps, book).picks
        moves = np.array(list(picks.values())) * day.move_bps[list(picks)]
        traded, ic = np.isfinite(moves), rank_correlation(scores, day.move_bps)
        return Picks(moves[traded], day.wall_bps[list(picks)][traded], np.nan if ic is None else ic)

    return GradedPicks([picks_of(*pair) for pair in zip(scores, days, strict=True)])


def gate(model: GradedPicks, incumbent: Incumbent[GradedPicks] | None = None) -> Gate:
    """Pass a model whose picks clear their walls, and the champion's, beyond luck."""
    net = model.net_bps
    figures = {
        "days": int(np.count_nonzero(model.picks)),
        "median_move_bps": model.median_move_bps,
        "mean_move_bps": model.mean_move_bps,
        "mean_wall_bps": model.mean_wall_bps,
        "median_net_bps": model.median_net_bps,
        "net_bps": net.value,
        "net_low_bps": net.low,
        "net_high_bps": net.high,
    }
    fault = None
    if figures["days"] < FEWEST_GATE_DAYS:
        fault = f"it needs {FEWEST_GATE_DAYS} held-out days, and had {figures['days']}"
    elif not net.value > 0:
        fault = f"its mean pick fell {-net.value:.1f} bps short of the wall"
    elif not model.median_net_bps > 0:
        fault = f"its median pick fell {-model.median_net_bps:.1f} bps short of the wall"
    elif not net.low > 0:
        fault = f"its net of {net.text()} could be luck"
    reason = f"its picks netted {net.text()}"

    if incumbent:
        champion = f"the champion, '{incumbent.name}'"
        rival = GradedPicks([]) if isinstance(incumbent.result, str) else incumbent.result
        shared = model.on(range(len(model.days) - len(rival.days), len(model.days)))
        gain, median_gain = shared.gain_over(rival), shared.median_net_bps - rival.median_net_bps
        figures |= {
            "gain_bps": gain.value,
            "gain_low_bps": gain.low,
            "median_gain_bps": median_gain,
        }
        if isinstance(incumbent.result, str):
            fault = fault or f"{champion}, cannot score these days: {incumbent.result}"
        elif len(rival.days) < FEWEST_GATE_DAYS:
            fault = fault or (
                f"it needs {FEWEST_GATE_DAYS} held-out days that {champion}, was not fitted on, "
                f"and had {len(rival.days)}"
            )
        elif not (gain.low > 0 and median_gain > 0):
            fault = fault or (
                f"it did not beat {champion}: the mean gained {gain.text()}, and the median "
                f"{median_gain:+.1f}"
            )
        reason += f", which is {gain.value:.1f} more than {champion}"
    known = {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}
    return Gate(not fault, fault or reason, known)


def _median(days: Iterable[Floats]) -> float:
    values = np.concatenate([np.empty(0), *days])
    return float(np.median(values)) if len(values) else np.nan
