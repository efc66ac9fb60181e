"""Does training find a planted edge, and does the gate stay shut without one?

Synthetic markets of 100 names and one-minute bars go through the engine and `train state`'s own
code. Each seed is a new market. Without an edge the book pays charges only, the lowest wall there
is, and so the hardest test of the gate.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from daily_gate import OneProcess

from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.models.state.spec import SIZES
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.state.ensembles import Plan, fit_ensembles
from costwall.research.state.examples import collect
from costwall.research.state.grading import gate
from costwall.research.state.learners import Recipe
from costwall.research.state.tables import HeldOut
from costwall.research.state.training import split_examples

DAYS, LATER_DAYS, DEFAULT_SEEDS = 60, 100, 4


def make_examples(book, **market):
    return collect(synthetic_days(SynthSettings(**market), Rules()), book, Rules())


def trained(examples, recipe, split, seeds):
    plan = Plan(recipe, split, seeds)
    return fit_ensembles([plan], examples.days, examples.layout, examples.book, OneProcess(Path()))


def planted(reversal, seed):
    """Return the mean move of the default model's picks, and of fade's, on later days."""
    book = BookSettings(strategy="state")
    examples = make_examples(book, days=DAYS + LATER_DAYS, reversal=reversal, seed=seed)
    split = split_examples(replace(examples, days=examples.days[:DAYS]))
    split = split._replace(test=range(DAYS, DAYS + LATER_DAYS))
    later = HeldOut.of(examples, split.test)
    model = later.model(trained(examples, Recipe(), split, range(DEFAULT_SEEDS)))
    return model.together.mean_move_bps, later.baseline().together.mean_move_bps


def passes(seed, reversal=0.0, shuffled=False):
    book = BookSettings(strategy="state", fills="ideal")
    examples = make_examples(book, days=DAYS, reversal=reversal, seed=seed)
    if shuffled:
        rng = np.random.default_rng(seed)
        days = [replace(day, move_bps=rng.permutation(day.move_bps)) for day in examples.days]
        examples = replace(examples, days=days)
    split, recipe = split_examples(examples), Recipe(size=SIZES["small"], epochs=3)
    ensembles = trained(examples, recipe, split, range(seed, seed + 1))
    return gate(HeldOut.of(examples, split.test).model(ensembles).together).passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markets", type=int, default=1, help="for each planted reversal")
    parser.add_argument("--seeds", type=int, default=4, help="for each test of the gate")
    options = parser.parse_args()
    print("| Market | Result |\n|---|---|")
    for reversal in (0.15, 0.3):
        moves = np.array([planted(reversal, seed) for seed in range(options.markets)])
        model, rule = moves.mean(axis=0)
        each = ", ".join(f"{share:.0%}" for share in moves[:, 0] / moves[:, 1])
        print(
            f"| Reversal of {reversal} | The picks moved {model:.1f} bps and fade's "
            f"{rule:.1f}: {model / rule:.0%} (each market: {each}) |"
        )
    cases = {
        "No edge": {},
        "Reversal of 0.3, labels shuffled": {"reversal": 0.3, "shuffled": True},
        "Reversal of 0.3": {"reversal": 0.3},
    }
    for label, case in cases.items():
        count = sum(passes(seed, **case) for seed in range(options.seeds))
        print(f"| {label} | The gate passed {count} of {options.seeds} seeds |")


if __name__ == "__main__":
    main()
