"""What a daily series shows, once the other trials are allowed for. "Pays" is decided only here."""

from dataclasses import dataclass
from typing import Literal

from .betting import PROOF, Bet, Hurdle, alone, bet_on_profit, bet_on_skill
from .series import DailySeries
from .trials import Trials

Answer = Literal["pays", "loses", "unproven"]
LONGEST_WAIT_DAYS = 25_000
FEWEST_DAYS_TO_PROJECT = 20


@dataclass(frozen=True)
class Finding:
    series: DailySeries
    profit: Bet
    skill: Bet | None
    """Asked only of a book that is long overnight."""
    hurdle: Hurdle

    @classmethod
    def of(cls, series: DailySeries, hurdle: Hurdle = alone) -> Finding:
        skill = bet_on_skill(series) if series.is_long_overnight else None
        return cls(series, bet_on_profit(series), skill, hurdle)

    @classmethod
    def among(cls, trials: Trials, number: int, series: DailySeries) -> Finding:
        return cls.of(series, trials.hurdle(number, series.last_date))

    @property
    def shows_profit(self) -> bool:
        return self.profit.rules_out(0, self.hurdle)

    @property
    def shows_skill(self) -> bool:
        return self.skill is None or (self.skill.rules_out(0, self.hurdle) and not self.is_beta)

    @property
    def is_beta(self) -> bool:
        """The benchmark matches only exposure, so wilder names lead it in a rising market."""
        return not self.is_early and 0 < (self.series.excess_bps or 0) < 2 * self.series.beta_bps

    @property
    def answer(self) -> Answer:
        if self.shows_profit and self.shows_skill:
            return "pays"
        return "loses" if self.profit.opposite().rules_out(0) else "unproven"

    @property
    def is_early(self) -> bool:
        """So few days say nothing of what more days would be like."""
        return len(self.series) < FEWEST_DAYS_TO_PROJECT

    def interval(self) -> tuple[float, float]:
        """Bound the true mean net. Nobody picks the unluckiest trial, so the top is not raised."""
        return self.profit.lower_bound(self.hurdle), -self.profit.opposite().lower_bound()

    def more_days(self) -> int | None:
        """Return how many more days like these an answer would take, if one is in sight."""
        if self.is_early or self.answer != "unproven":
            return None
        bets, hurdle = [self.profit.opposite()], PROOF
        if self.series.net > 0:
            if self.is_beta:
                return None
            bets, hurdle = [self.profit, *filter(None, [self.skill])], self.hurdle(0)
        waits = [bet.days_to_win(hurdle) for bet in bets]
        longest = max(LONGEST_WAIT_DAYS + 1 if wait is None else wait for wait in waits)
        return longest if longest <= LONGEST_WAIT_DAYS else None
