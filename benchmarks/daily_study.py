"""The eight folds of `study daily`, against the same network in a stock torch loop.

Both start from the same weights and take the same batches, on one thread, timed in CPU seconds. The
market is synthetic with a planted signal, so that the held-out loss shows what was learned. Ours
also makes the features and calibrates; the stock loop is handed its tensors.
"""

import copy
import re
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from daily_gate import OneProcess
from timing import print_table
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from costwall.core.rules.market import Rules
from costwall.models.daily.model import windows
from costwall.models.daily.network import DailyNetwork
from costwall.models.daily.spec import DailyRecipe
from costwall.research.daily.ensembles import DailyExamples, fit_ensembles, fold_plans
from costwall.research.daily.history import DailyHistory, find_inputs
from support.synthetic_daily import synthetic_daily

DAYS, EPOCHS, EDGE_BPS, REPEATS = 1800, 4, 40, 3


STOCK_NAMES = {
    "blocks": "encoder.layers",
    "query_key_value.": "self_attn.in_proj_",
    "attended": "self_attn.out_proj",
    "attention_norm": "norm1",
    "feed_norm": "norm2",
    "expand": "linear1",
    "contract": "linear2",
}


class PlainTorch(nn.Module):
    """Torch's own layers, starting from the weights that ours start from."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        ours = DailyNetwork(19)
        layer = nn.TransformerEncoderLayer(64, 4, 128, 0.0, layer_norm_eps=1e-6, batch_first=True)
        layer.self_attn.dropout = 0.4
        self.embed, self.encoder = nn.Linear(19, 64), nn.TransformerEncoder(layer, 2)
        self.pool, self.head, self.positions = nn.Linear(64, 1), nn.Linear(64, 20), ours.positions
        self.load_state_dict(
            {
                re.sub("|".join(STOCK_NAMES), lambda found: STOCK_NAMES[found[0]], name): weights
                for name, weights in ours.state_dict().items()
            }
        )

    def forward(self, inputs):
        tokens = self.encoder(self.embed(inputs) + self.positions)
        return self.head((self.pool(tokens).softmax(1) * tokens).sum(1))


def stock_fold(train, validation, test):
    network, criterion, best = PlainTorch(), nn.BCEWithLogitsLoss(), (np.inf, None)
    optimiser, random = torch.optim.Adam(network.parameters(), 3e-4), np.random.default_rng(0)
    for _ in range(EPOCHS):
        network.train()
        order = random.permutation(len(train[0])).tolist()
        for inputs, labels in DataLoader(TensorDataset(*train), 32, sampler=order):
            optimiser.zero_grad()
            criterion(network(inputs), labels).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            if (loss := criterion(network(validation[0]), validation[1]).item()) < best[0]:
                best = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best[1])
    with torch.no_grad():
        return network(test[0]).numpy()


def tensors(task, samples):
    labels = (task.moves[*samples.T] > 0).astype(np.float32)
    return torch.from_numpy(windows(task.inputs, *samples.T)), torch.from_numpy(labels)


def held_out_loss(logits, moves):
    return np.mean((np.logaddexp(0, logits) - (moves > 0) * logits)[np.isfinite(moves)])


def main():
    torch.set_num_threads(1)
    bars = synthetic_daily(DAYS, rules := Rules(), edge_bps=EDGE_BPS)
    history = DailyHistory.of(bars, rules, find_inputs(bars, None))
    plans, examples = fold_plans(history, DailyRecipe(epochs=EPOCHS)), DailyExamples(history, False)
    tasks = [task for plan in plans for task in examples.tasks(plan)]
    parts = [[tensors(t, part) for part in (t.train, t.validation, t.test)] for t in tasks]
    moves = [task.moves[*task.test.T] for task in tasks]
    torch.optim.Adam(PlainTorch().parameters())  # keep its first imports out of the timings

    def ours():
        return [fold.outputs[:, 0] for fold in fit_ensembles(history, plans, OneProcess(Path()))]

    runs = {
        "Stock torch loop": lambda: [stock_fold(*fold) for fold in parts],
        "costwall": ours,
        "costwall, without bfloat16": patch("torch.cpu.get_capabilities", dict)(ours),
    }
    measured = {}
    for name, run in [*runs.items()] * REPEATS:  # in turns, so that all meet the same machine
        started, logits = time.process_time(), run()
        seconds = min(time.process_time() - started, measured.get(name, [np.inf])[0])
        measured[name] = seconds, np.array(list(map(held_out_loss, logits, moves, strict=True)))
    stock_seconds, stock_losses = measured["Stock torch loop"]
    rows = []
    for name, (seconds, losses) in measured.items():
        gaps = losses - stock_losses
        gap = f"{gaps.mean():+.4f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.4f}"
        ratio = f"{stock_seconds / seconds:.2f}x"
        rows.append([name, f"{seconds:.1f}", f"{losses.mean():.4f}", gap, ratio])
    print_table(["Eight folds", "CPU seconds", "Held-out loss", "Less stock's", "Ratio"], rows)


if __name__ == "__main__":
    main()
