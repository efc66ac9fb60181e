"""Bring a book's positions to its targets: which stay, change size, leave or begin."""

import numpy as np

from ..market.adjustments import NO_RATIO, UNEXPLAINED
from ..market.bars import Ints
from .candidates import Candidates
from .context import ExecutionContext
from .eligibility import NO_TRADE
from .execution import enter, leave_at_next_open
from .positions import Positions
from .risk_checks import RiskChecks
from .targets import Targets

UNUSABLE_BAR = (NO_TRADE, NO_RATIO, UNEXPLAINED)
ENTRY_LIFE_OPENS = 3  # in a name that has stopped trading, or it would tie up the limits for good


def rebalance(
    context: ExecutionContext, checks: RiskChecks, targets: Targets, candidates: Candidates
) -> list[str]:
    """Return what became of each target: "ordered", "kept", "resized" or why it was refused."""
    positions, settings = context.positions, candidates.spec.settings
    continued = _leave_the_rest(context, checks.rows, targets, candidates)
    more = targets.quantity.copy()
    is_kept = np.zeros(len(targets), np.bool_)
    if continued:
        picks, rows = np.array(list(continued.items())).T
        more[picks] -= positions.wanted[rows]
        is_kept[picks] = positions.notional[rows] == targets.notional[picks]

    actions, exposure = ["kept"] * len(targets), checks.exposure
    adds = [shares > 0 or pick not in continued for pick, shares in enumerate(more.tolist())]
    # What shrinks goes first, to free the margin that the rest may need.
    for pick in sorted((~is_kept).nonzero()[0].tolist(), key=adds.__getitem__):
        shares, row = more.item(pick), continued.get(pick)
        if adds[pick] and (refusal := checks.refusal(settings, targets, pick, shares, exposure)):
            actions[pick] = refusal
        elif row is None:
            actions[pick], percent = "ordered", targets.terms.margin_percent.item(pick)
            exposure = exposure.plus(shares * targets.last_price.item(pick), percent)
        else:
            actions[pick], committed = "resized", positions.committed.item(row)
            _resize(positions, row, targets, pick)
            rupees = (positions.committed.item(row) - committed) * positions.mark.item(row)
            exposure = exposure.plus(rupees, positions.terms.margin_percent.item(row))

    # The exit, when it comes, is priced by the latest estimates.
    if staying := {p: row for p, row in continued.items() if actions[p] in ("kept", "resized")}:
        for name, values in vars(positions.liquidity).items():
            values[list(staying.values())] = getattr(targets.liquidity, name)[list(staying)]
    if ordered := [pick for pick, action in enumerate(actions) if action == "ordered"]:
        enter(context, targets[np.array(ordered)])
    return actions


def _leave_the_rest(
    context: ExecutionContext, rows: Ints, targets: Targets, candidates: Candidates
) -> dict[int, int]:
    """Leave every position that no target continues, and return the others' rows by target.

    A name that could not be judged today, for want of a usable bar, stays as it is.
    """
    positions, renamed = context.positions, context.market.listing.renamed
    if not len(rows := rows[positions.is_standing[rows]]):
        return {}
    picks = {symbol: pick for pick, symbol in enumerate(targets.symbol.tolist())}
    judged = {symbol for symbol, why in candidates.left_out.items() if why not in UNUSABLE_BAR}
    judged.update(candidates.past.symbols)
    named = candidates.spec.settings.symbols
    never_filled = (positions.entered == 0) & (positions.orders.number >= ENTRY_LIFE_OPENS)
    notionals = positions.notional, targets.notional
    continued, leaving = {}, []
    for row, symbol in zip(rows.tolist(), positions.symbol[rows].tolist(), strict=True):
        symbol = symbol if symbol in judged else renamed.get(symbol, symbol)
        if (
            (pick := picks.get(symbol)) is not None
            and positions.side[row] == targets.side[pick]
            and positions.terms.product[row] == targets.terms.product[pick]
            and (targets.quantity[pick] > 0 or notionals[0][row] == notionals[1][pick])
        ):
            continued[pick] = row
        elif symbol in judged or (named and symbol not in named) or never_filled[row]:
            leaving.append(row)
    leave_at_next_open(positions, np.array(leaving, np.int64), "rebalance")
    return continued


def _resize(positions: Positions, row: int, targets: Targets, pick: int) -> None:
    """Take the target's size. Delay is measured from the price that each share's forecast saw."""
    entered, more = positions.entered[row], max(0, targets.quantity[pick] - positions.held[row])
    value = entered * positions.last_price[row] + more * targets.last_price[pick]
    positions.last_price[row] = value / (entered + more)
    positions.wanted[row], positions.weight[row] = targets.quantity[pick], targets.weight[pick]
    positions.terms.notional[row] = targets.terms.notional[pick]
