"""What a daily model says after the latest close, beside what that has been worth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.market.bars import Floats
from ...models.daily.model import DailyModel
from ...strategies.profiles import PROFILES, weights
from ...strategies.timing import HIGH_PERCENTILE, TimingRules
from ..results import Cell
from .history import DailyHistory
from .tables import SKILL_COLUMNS, skill_row, skill_sentence
from .upkeep import refits

COLUMNS = ["model", "date", "symbol", "chance", *SKILL_COLUMNS]


class Outlook:
    """A model's forecast as of the last day that had every input."""

    def __init__(self, model: DailyModel, history: DailyHistory, home: Path) -> None:
        model.check(history.market)
        self.model, self.history, self.day = model, history, history.market.days[-1]
        spec, outputs = model.spec, model.outputs(history.market, [0])[0]
        self.refit = [None, *(each for each in refits(home, model) if each.day <= self.day)][-1]
        platt = self.refit.platt if self.refit else spec.platt
        self.chances, self.signals = (
            platt.chances(spec.outputs.scores(outputs)),
            spec.signal(outputs),
        )
        self.best_first = np.argsort(-self.signals)[: np.isfinite(self.signals).sum()]
        is_panel = spec.recipe.cross_section
        self.symbols = spec.inputs.stocks if is_panel else (spec.inputs.symbols["index"],)

    def rows(self) -> Iterator[list[Cell]]:
        for symbol, chances in zip(self.symbols, self.chances.tolist(), strict=True):
            for chance, skill in zip(chances, self.model.spec.skill, strict=True):
                if np.isfinite(chance):
                    yield [self.model.card.name, str(self.day), symbol, chance, *skill_row(skill)]

    def sentences(self) -> Iterator[str]:
        spec = self.model.spec
        yield skill_sentence(spec.skill)
        if self.refit:
            yield f"The chances were recalibrated on {self.refit.day}."
        if spec.recipe.cross_section:
            for profile in PROFILES:
                yield f"{profile.capitalize()}: {basket(profile, self.symbols, self.signals)}."
        else:
            reading = TimingRules(self.model, self.history.market)
            trailing = reading.trailing()
            yield (
                f"The signal, {reading.signal:+.2f}, is at percentile "
                f"{100 * np.mean(trailing <= reading.signal):.0f} of the {len(trailing)} days "
                f"before. The rule is long from percentile {HIGH_PERCENTILE}, with or without "
                f"skill. Stance: {'long' if reading.rolling() else 'flat'}."
            )
        if self.history.stale_since():
            yield "This is out of date: an input is stale, so today a book would enter nothing."


def basket(profile: str, symbols: tuple[str, ...], signals: Floats) -> str:
    held = weights(profile, signals)
    if profile == "conservative":
        return f"all {np.count_nonzero(held)} stocks"
    sides = {"long": np.flatnonzero(held > 0), "short": np.flatnonzero(held < 0)}
    named = {side: " ".join(symbols[name] for name in names) for side, names in sides.items()}
    return "; ".join(f"{side} {names}" for side, names in named.items() if names)
