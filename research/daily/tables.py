"""The tables and sentences that training, studies and forecasts share."""

from collections.abc import Sequence

import numpy as np

from ...core.market.bars import Floats
from ...evaluation.resampling import sharpe_interval
from ...evaluation.sharpe import ANNUAL, daily_sharpe
from ...models.daily.spec import Skill
from ..results import Cell, Sheet
from .replays import Money

SKILL_COLUMNS = ["horizon", "auc", "low", "high", "effective_n", "skill"]
SKILL_NOTE = (
    "AUC on held-out days, where 0.5 is a coin. The 95% interval counts h overlapping days as one. "
    "Skill is an AUC above 0.5 that survives testing all 20 horizons."
)


def skill_row(skill: Skill) -> list[Cell]:
    verdict = "yes" if skill.is_skill else "no"
    return [skill.horizon, skill.auc, skill.low, skill.high, skill.effective_n, verdict]


def skill_table(skill: list[Skill], title: str) -> Sheet:
    return Sheet(title, SKILL_COLUMNS, list(map(skill_row, skill)), SKILL_NOTE)


def skill_sentence(skill: list[Skill]) -> str:
    count = sum(each.is_skill for each in skill)
    return f"Skill shows at {count or 'none'} of the {len(skill)} horizons."


def yearly_sharpe(daily_bps: Floats) -> list[float | None]:
    """Return the Sharpe and its 95% interval. A book that never traded has none."""
    figures = daily_sharpe(daily_bps), *(sharpe_interval(daily_bps) or (None, None))
    return [None if figure is None else figure * ANNUAL for figure in figures]


def money_table(title: str, books: Sequence[Money]) -> Sheet:
    columns = ["book", "invested %", "closed", "costs %", "net %", "Sharpe", "low", "high"]
    rows: list[list[Cell]] = [
        [
            book.name,
            round(100 * np.count_nonzero(book.net_bps) / len(book.net_bps)),
            book.trades,
            book.cost_bps / 100,
            float(book.net_bps.sum()) / 100,
            *yearly_sharpe(book.net_bps),
            float(book.excess_bps.sum()) / 100,
            *yearly_sharpe(book.excess_bps),
        ]
        for book in books
    ]
    note = (
        "Replays through the engine. Net is a share of the notional. Excess is the verdict's: net "
        "less its benchmark's. Sharpes are yearly, with 95% intervals."
    )
    return Sheet(title, [*columns, "excess %", "excess Sharpe", "low", "high"], rows, note)
