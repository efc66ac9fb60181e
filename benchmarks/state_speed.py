"""The state model against the same network on a stock `nn.TransformerEncoder`, on one thread.

Both sides have the same tokens, widths, objective, optimiser and days: a synthetic market of 1,049
names with 30-second bars, quotes and a planted reversal. Times are CPU times. `--seeds 8` also
trains both for the same number of steps, and compares what they net on later days.
"""

import argparse
import time
from functools import partial
from statistics import median

import numpy as np
import safetensors.numpy
import torch
from msgspec import to_builtins
from torch import nn

from costwall.core.rules.market import Rules
from costwall.core.trading.settings import BookSettings
from costwall.evaluation.means import mean_of
from costwall.models.card import Card, Gate, StoredModel
from costwall.models.state.model import SCALING_FILE, StateModel
from costwall.models.state.network import StateNetwork
from costwall.models.state.objectives import LossTarget, top_k
from costwall.models.state.spec import KIND, SIZES, Calibration, StateSpec
from costwall.models.weights import member_file, to_bytes
from costwall.replay.synthetic import SynthSettings, synthetic_days
from costwall.research.state.descent import sampled_loss, schedule_for
from costwall.research.state.ensembles import fit_scaling
from costwall.research.state.examples import collect
from costwall.research.state.grading import grade
from costwall.research.state.learners import Recipe, StateFitTask, training_days
from costwall.research.training.fitting import fit, start_seed
from costwall.strategies.state import State

BOOK, SIZE = BookSettings(strategy="state"), SIZES["full"]
TRAINING_DAYS, EPOCHS, HELD_OUT_DAYS = 20, 3, 20
TIMED_DAYS, ROUNDS = 6, 5


class StockNetwork(StateNetwork):
    def __init__(self, layout, size):
        super().__init__(layout, size)
        layer = nn.TransformerEncoderLayer(
            size.width, size.heads, size.hidden, 0.0, batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(layer, size.layers, enable_nested_tensor=False)

    def forward(self, inputs):
        return self.head(self.norm(self.blocks(self.tokens(inputs))[:, 0]))[:, 0]


def train_stock(network, days, epochs):
    schedule = schedule_for(Recipe())
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay
    )
    network.train()
    for inputs, target in days * epochs:
        optimiser.zero_grad()
        top_k(network(inputs), target).backward()
        nn.utils.clip_grad_norm_(network.parameters(), schedule.max_gradient_norm)
        optimiser.step()
    network.eval()


def train_ours(network, days, epochs):
    def losses():
        return (sampled_loss(network, top_k, *day) for day in days * epochs)

    fit(network, losses, lambda: 0.0, schedule_for(Recipe(epochs=1)))


def median_cpu_ms(ours, stock):
    """Take turns, so that a busy moment slows both."""

    def cpu_ms(work):
        started = time.process_time()
        work()
        return (time.process_time() - started) * 1000

    rounds = [(cpu_ms(ours), cpu_ms(stock)) for _ in range(1 + ROUNDS)]
    return [median(side) for side in zip(*rounds[1:], strict=True)]


def as_strategy(network, scaling, examples):
    before = examples.days[0].date.replace(year=2000)
    calibration = Calibration([0.0], [1.0], [-1.0, 1.0], [-10.0, 10.0])
    spec = to_builtins(StateSpec(examples.layout, SIZE, BOOK.decide_at, calibration, before))
    about = {"kind": KIND, "learner": "transformer", "cutoff": before, "fingerprint": ""}
    files = {
        SCALING_FILE: safetensors.numpy.save(scaling._asdict()),
        member_file(0): to_bytes(network),
    }
    card = Card(name="timed", gate=Gate(False, ""), spec=spec, **about)
    return State(StateModel(StoredModel(card, files)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=0, help="about half a minute each")
    seeds = parser.parse_args().seeds
    count = TRAINING_DAYS + HELD_OUT_DAYS if seeds else TIMED_DAYS
    market = SynthSettings(days=count, names=1049, bar_seconds=30, quotes=True, reversal=0.15)
    examples = collect(synthetic_days(market, Rules()), BOOK, Rules())
    layout, train, later = examples.layout, *np.split(np.array(examples.days), [TRAINING_DAYS])
    scaling = fit_scaling(train)
    taught, _ = training_days(
        StateFitTask(Recipe(), 0, layout, scaling, BOOK.top, (1,), train, [], [])
    )
    tensors = [[*map(torch.from_numpy, day)] for day in taught]
    days = [(inputs, LossTarget(moves, walls, BOOK.top, (1,))) for inputs, moves, walls in tensors]

    start_seed(0)
    ours, stock, timed = StateNetwork(layout, SIZE), StockNetwork(layout, SIZE), days[:TIMED_DAYS]
    steps = median_cpu_ms(
        partial(train_ours, ours, timed, 1), partial(train_stock, stock, timed, 1)
    )
    strategy, forward = as_strategy(ours, scaling, examples), torch.inference_mode()(stock)
    decisions = median_cpu_ms(
        lambda: [strategy.forecast(past) for past in examples.pasts[:TIMED_DAYS]],
        lambda: [forward(inputs) for inputs, _ in timed],
    )
    parameters = sum(parameter.numel() for parameter in ours.parameters())
    print(f"| 1,049 names, one network of {parameters:,} parameters | costwall | Stock | Ratio |")
    print("|---|--:|--:|--:|")
    rows = {"Training step": steps, "Whole decision, against the forward pass alone": decisions}
    for label, times in rows.items():
        our_ms, stock_ms = np.divide(times, TIMED_DAYS)
        print(f"| {label} | {our_ms:.1f} ms | {stock_ms:.1f} ms | {stock_ms / our_ms:.2f}x |")

    def held_out_net(kind, train_it, seed):
        start_seed(seed)
        train_it(network := kind(layout, SIZE), days, EPOCHS)
        with torch.inference_mode():
            scores = [network(torch.from_numpy(scaling.apply(day.inputs))) for day in later]
        return grade([day.double().numpy() for day in scores], later, BOOK).net_bps.value

    if seeds:
        sides = (StateNetwork, train_ours), (StockNetwork, train_stock)
        nets = np.array([[held_out_net(*side, seed) for seed in range(seeds)] for side in sides])
        print(
            f"| Held-out net after {TRAINING_DAYS * EPOCHS} steps, {seeds} seeds "
            f"| {nets[0].mean():.1f} bps | {nets[1].mean():.1f} bps "
            f"| {mean_of(nets[0] - nets[1]).text()} |"
        )


if __name__ == "__main__":
    main()
