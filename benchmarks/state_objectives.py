"""Every objective and baseline on five synthetic markets whose true expected moves are known.

Markets are made directly as arrays of inputs, with no bars, so the network has one token. All else
is the product's own: objectives, fitting, baselines, calibration and ranking. Each seed is a new
market and a new fit. Picks are graded on their expected move, which leaves out the days' luck.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from costwall.core.trading.settings import BookSettings
from costwall.evaluation.means import mean_of
from costwall.models.state.features import InputLayout
from costwall.models.state.spec import Size
from costwall.research.state.ensembles import Plan, fit_ensembles
from costwall.research.state.examples import Day
from costwall.research.state.grading import grade
from costwall.research.state.learners import Recipe
from costwall.research.training.seeds import Pool
from costwall.research.training.splits import Split

NAMES, SIGNALS, NOISE_BPS, BROAD_BPS = 1049, 7, 60, 5
RARE_ABOVE = 2.054  # 2% of a standard normal
SPLIT = Split(range(40), range(40, 52), range(52, 82))
LAYOUT = InputLayout(30, 0, {}, [*(f"input {number}" for number in range(SIGNALS)), "wall"])
SIZE = Size(width=32, heads=1, hidden=32, layers=1)
BY_SCORE = BookSettings(strategy="state")
BY_NET = BookSettings(strategy="state", rank_by="net")

# The rare names' chance of a jump, its size, and how much of a name's extra wall it earns.
MARKETS = {
    "Rare jump": (0.25, 200, 0),
    "Rare +50": (1, 50, 0),
    "Rare +25": (1, 25, 0),
    "Costly edge": (0, 0, 0.5),
    "Broad only": (0, 0, 0),
}
# Those that predict the move itself have each name's wall taken off before ranking.
CONTENDERS = [
    (Recipe(objective="ic", size=SIZE), BY_SCORE),
    (Recipe(objective="decile_spread", size=SIZE), BY_SCORE),
    (Recipe(objective="top_k", size=SIZE), BY_SCORE),
    (Recipe(objective="regression", size=SIZE), BY_NET),
    (Recipe("ridge"), BY_NET),
    (Recipe("lightgbm"), BY_NET),
]


def market(name, seed):
    """Return the days as they happened, and the same days with each name's expected move."""
    chance, jump_bps, paid_share = MARKETS[name]
    rng = np.random.default_rng(seed)
    happened, expected = [], []
    for number in range(SPLIT.test.stop):
        inputs = rng.standard_normal((NAMES, SIGNALS + 1), np.float32)
        wall_bps = 5.4 + 6.6 * np.exp((1 if paid_share else 0.5) * inputs[:, -1].astype(float))
        steady = BROAD_BPS * inputs[:, 0] + paid_share * (wall_bps - 12)
        jumps = jump_bps * (inputs[:, 1] > RARE_ABOVE)
        moves = steady + jumps * (rng.random(NAMES) < chance) + rng.normal(0, NOISE_BPS, NAMES)
        happened.append(Day(date(2024, 1, 1) + timedelta(number), inputs, moves, wall_bps))
        expected.append(replace(happened[-1], move_bps=steady + chance * jumps))
    return happened, expected


def contest(name, seed, pool, contenders=CONTENDERS):
    """Return each contender's expected net in bps, and its IC, on the held-out days."""
    happened, expected = market(name, seed)
    plans = [Plan(recipe, SPLIT, range(seed, seed + 1)) for recipe, _ in contenders]
    ensembles = fit_ensembles(plans, happened, LAYOUT, BY_SCORE, pool)
    happened, expected = happened[SPLIT.test.start :], expected[SPLIT.test.start :]
    scored = {
        recipe.label: (ensemble.scores(), book)
        for (recipe, book), ensemble in zip(contenders, ensembles, strict=True)
    }
    scored["broad rule"] = [day.inputs[:, 0].astype(float) for day in happened], BY_SCORE
    scored["oracle"] = [day.move_bps for day in expected], BY_NET
    return {
        label: (grade(scores, expected, book).net_bps.value, grade(scores, happened, book).ic)
        for label, (scores, book) in scored.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--all-markets", action="store_true", help="not only the rare jump")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--home", type=Path, help="keep finished fits here, to resume")
    options = parser.parse_args()
    names = list(MARKETS) if options.all_markets else ["Rare jump"]

    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        pool = Pool(options.home or Path(scratch), options.workers)
        for name in names:
            for seed in range(options.seeds):
                for label, figures in contest(name, seed, pool).items():
                    results[label][name].append(figures)

    print(f"| Net bps ± SE (IC), {options.seeds} seeds | {' | '.join(names)} |")
    print(f"|---|{'--:|' * len(names)}")
    for label, markets in results.items():
        columns = [[*map(mean_of, np.transpose(markets[name]))] for name in names]
        cells = [f"{net.value:.1f} ± {net.error:.1f} ({ic.value:.3f})" for net, ic in columns]
        print(f"| {label} | {' | '.join(cells)} |")
    top_k, ic, oracle = (np.array(results[each]["Rare jump"]) for each in ("top_k", "ic", "oracle"))
    ic_gap = mean_of((top_k - ic)[:, 1])
    print(
        f"\nRare jump: top_k nets {top_k[:, 0].mean() / ic[:, 0].mean():.1f}x ic, and "
        f"{top_k[:, 0].mean() / oracle[:, 0].mean():.0%} of the oracle. Paired with ic, it gains "
        f"{mean_of((top_k - ic)[:, 0]).text()}, and its IC differs by {ic_gap.value:+.3f} "
        f"({ic_gap.low:+.3f} to {ic_gap.high:+.3f})."
    )


if __name__ == "__main__":
    main()
