"""What counts as a trial, and how much the other trials raise the proof that one of them needs.

A trial is whatever traded differently. The best of many worthless ones looks good, so each must
also make up what the others' wealth falls short of the proof (closed testing on the mean of
e-values, known as e-Holm). A worthless rival costs a whole proof, and one that works costs nothing.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .betting import PROOF, Bet, Hurdle, bet_on_profit, bet_on_skill
from .series import DailySeries
from .sharpe import daily_sharpe

# Rivals are read at means on this ladder, rounded up, so that a search needs few readings of each.
LOWEST_RUNG_BPS, RUNG_RATIO = 0.001, 1.1
HOPELESS_WEALTH = 0.01


@dataclass(frozen=True)
class Trial:
    versions: tuple[str, ...]
    """Every version that traded in just this way."""
    kind: str
    """How it was first tried: "replay", "sweep", "train" and so on."""
    name: str
    daily_sharpe: float | None = None
    days: int | None = None
    status: str = ""
    series: DailySeries | None = None
    wealth: float = 0
    """What its bet had grown to on its last day. Without a series, it counts as worthless."""

    @classmethod
    def of(cls, version: str, kind: str, name: str, series: DailySeries) -> Trial:
        trial = cls((version,), kind, name, daily_sharpe(series["net"]), len(series), "", series)
        return replace(trial, wealth=trial.wealth_on(series.last_date, 0)) if series else trial

    def wealth_on(self, date: str, mean_bps: float) -> float:
        """A book that needs both profit and skill is as sure as the less sure of the two."""
        if not self.series:
            return 0
        if not (series := self.series.through(date)):
            return 1
        is_whole = len(series) == len(self.series)
        wealth = (self._bet if is_whole else bet_on_profit(series)).wealth(mean_bps)
        return min(wealth, bet_on_skill(series).wealth()) if series.is_long_overnight else wealth

    def is_start_of(self, other: Trial) -> bool:
        """Say whether `other` did just what this did on all of this one's days."""
        assert self.series and other.series
        if not other._results.startswith(self._results):
            return False
        # The same trades against another benchmark are another try at showing skill.
        is_exact = not (self.series.is_estimated or other.series.is_estimated)
        excess = other.series["excess"][: len(self.series)]
        if is_exact and self.series.is_long_overnight and (excess != self.series["excess"]).any():
            return False
        next_date = other.series["date"][len(self.series) :][:1]
        return all(str(date) > self.series.last_date for date in next_date)

    @property
    def opening(self) -> object:
        """What two runs must share if they are one trial."""
        if not self.series:
            return self.versions[0]
        first = self.series.days[0]
        return first["date"], first["net"], self.series.worst_day_bps

    @cached_property
    def _results(self) -> bytes:
        assert self.series
        days = self.series.days
        return np.column_stack([days["date"].astype(float), days["net"]]).tobytes()

    @cached_property
    def _bet(self) -> Bet:
        assert self.series
        return bet_on_profit(self.series)


class Trials:
    def __init__(self, numbered: Mapping[int, Trial]) -> None:
        self.numbered = dict(numbered)
        self._by_opening: dict[object, list[int]] = defaultdict(list)
        self._shortfalls: dict[tuple[str, float], dict[int, float]] = {}
        for number, trial in self.numbered.items():
            self._by_opening[trial.opening].append(number)

    @property
    def count(self) -> int:
        """Format 1 of the ledger also listed what never traded."""
        return sum(bool(trial.days) for trial in self.numbered.values())

    def add(self, trial: Trial) -> int:
        """Return the trial's number, from 1, or 0 if it never traded and so is none.

        One that is tried again keeps its number, its latest status and its longest result.
        """
        if not trial.days:
            return 0
        if number := self._find(trial):
            known = self.numbered[number]
            self._by_opening[known.opening].remove(number)
            trial = replace(
                max(trial, known, key=_length),
                versions=tuple(dict.fromkeys(known.versions + trial.versions)),
                kind=known.kind,
                name=known.name,
                status=trial.status or known.status,
            )
        number = number or max(self.numbered, default=0) + 1
        self.numbered[number] = trial
        self._by_opening[trial.opening].append(number)
        self._shortfalls.clear()
        return number

    def hurdle(self, number: int, date: str) -> Hurdle:
        """Return what trial `number` must reach, with its rivals as they stood on `date`."""

        def wealth_needed(mean_bps: float) -> float:
            rung = 0.0
            if mean_bps > LOWEST_RUNG_BPS:
                rung = RUNG_RATIO ** math.ceil(math.log(mean_bps, RUNG_RATIO))
            shortfalls = self._shortfalls_at(date, rung)
            return PROOF + (sum(shortfalls.values()) - shortfalls.get(number, 0))

        return wealth_needed

    def _find(self, trial: Trial) -> int:
        for number in self._by_opening[trial.opening]:
            known = self.numbered[number]
            if not trial.series or known.is_start_of(trial) or trial.is_start_of(known):
                return number
        # Format 1 kept only a version's longest run. A shorter one is likely from another date.
        for number in self._by_opening[trial.versions[0]]:
            is_as_long = (trial.days or 0) >= (self.numbered[number].days or 0)
            if is_as_long or (trial.series and trial.series.is_estimated):
                return number
        # With no series to compare, the same Sharpe to the last digit shows the same trades.
        if trial.daily_sharpe and not trial.series:
            for number, known in self.numbered.items():
                if (known.daily_sharpe, known.days) == (trial.daily_sharpe, trial.days):
                    return number
        return 0

    def _shortfalls_at(self, date: str, mean_bps: float) -> dict[int, float]:
        def shortfall(trial: Trial) -> float:
            has_ended = not trial.series or trial.series.last_date <= date
            if has_ended and not mean_bps:
                return max(0, PROOF - trial.wealth)
            if has_ended and trial.wealth < HOPELESS_WEALTH:
                return PROOF
            return max(0, PROOF - trial.wealth_on(date, mean_bps))

        if (date, mean_bps) not in self._shortfalls:
            self._shortfalls[date, mean_bps] = {
                number: shortfall(trial) for number, trial in self.numbered.items() if trial.days
            }
        return self._shortfalls[date, mean_bps]


def _length(trial: Trial) -> tuple[str, int, bool]:
    if not trial.series:
        return "", trial.days or 0, False
    return trial.series.last_date, len(trial.series), not trial.series.is_estimated
