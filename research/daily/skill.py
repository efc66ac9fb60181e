"""Whether outputs rank what follows, given that overlapping labels repeat one another."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import false_discovery_control, norm, rankdata, t

from ...core.market.bars import Floats
from ...evaluation.means import mean_of
from ...models.daily.spec import Platt, Skill

FALSE_DISCOVERY_RATE = 0.05
FEWEST_EFFECTIVE = 10


@np.errstate(invalid="ignore")
def auc(scores: Floats, moves: Floats) -> Floats:
    """Return the chance that a rise outranks a fall, along the last axis. Ties count a half."""
    known = np.isfinite(scores) & np.isfinite(moves)
    ranks, rose = rankdata(np.where(known, scores, np.inf), axis=-1), known & (moves > 0)
    rises = rose.sum(axis=-1)
    wins = (ranks * rose).sum(axis=-1) - rises * (rises + 1) / 2
    return np.asarray(wins / (rises * (known.sum(axis=-1) - rises)))


def auc_error(area: float, rises: float, falls: float) -> float:
    """Return Hanley and McNeil's (1982) standard error."""
    two_rises, two_falls = area / (2 - area), 2 * area**2 / (1 + area)
    spread = (rises - 1) * (two_rises - area**2) + (falls - 1) * (two_falls - area**2)
    return math.sqrt((area * (1 - area) + spread) / (rises * falls))


def skill_by_horizon(outputs: Floats, moves: Floats) -> list[Skill]:
    """Grade [day, name, horizon]: one name across days, or several against each other each day."""
    horizons = range(1, outputs.shape[-1] + 1)
    is_index = outputs.shape[1] == 1
    graded = [
        _across_days(outputs[:, 0, horizon - 1], moves[:, 0, horizon - 1], horizon)
        if is_index
        else mean_of(auc(outputs[..., horizon - 1], moves[..., horizon - 1]), overlap=horizon)[:3]
        for horizon in horizons
    ]
    areas, errors, counts = np.array(graded).T
    law = norm if is_index else t(np.maximum(counts - 1, 1))
    p_values = np.nan_to_num(2 * law.sf(np.abs(areas - 0.5) / np.maximum(errors, 1e-9)), nan=1)
    found = false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    found &= (areas > 0.5) & (counts >= FEWEST_EFFECTIVE)
    reach = law.ppf(0.975) * errors
    figures = np.clip([areas, areas - reach, areas + reach], 0, 1)
    areas, lows, highs = np.where(np.isnan(figures), np.array(None), figures).tolist()
    columns = horizons, areas, lows, highs, counts.astype(int).tolist(), found.tolist()
    return list(map(Skill, *columns, strict=True))


def _across_days(scores: Floats, moves: Floats, horizon: int) -> tuple[float, float, float]:
    moves = np.where(np.isfinite(scores), moves, np.nan)
    rises, falls = (moves > 0).sum() / horizon, (moves <= 0).sum() / horizon
    if min(rises, falls) < 1:
        return math.nan, math.nan, rises + falls
    area = float(auc(scores, moves))
    return area, auc_error(area, rises, falls), rises + falls


def fit_platt(scores: Floats, moves: Floats) -> Platt:
    """Fit [sample, horizon], with Platt's softened labels so that no chance is 0 or 1."""

    def curve(scores: Floats, rose: Floats) -> Floats:
        labels = np.where(rose, 1 - 1 / (rose.sum() + 2), 1 / (len(rose) - rose.sum() + 2))
        design = np.column_stack([scores, np.ones(len(scores))])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits = design @ weights
            gradient = (expit(logits) - labels) @ design / len(labels)
            return float(np.mean(np.logaddexp(0, logits) - labels * logits)), gradient

        return np.asarray(minimize(loss, [0, 0], jac=True, bounds=[(0, None), (None, None)]).x)

    curves = [curve(each, move > 0) for each, move in zip(scores.T, moves.T, strict=True)]
    return Platt(*np.transpose(curves).tolist())
