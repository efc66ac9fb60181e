"""What a trained network looks at, and what its latent vector holds."""

import numpy as np
import torch

from ...core.market.bars import Floats
from ...core.strategy import Past
from ...evaluation.means import mean_of
from ...models.state.features import Matrix
from ...models.state.network import StateNetwork
from ...models.weights import restored
from ..results import Chart, Series, Sheet, number
from .ensembles import StateEnsemble
from .examples import Day, Examples
from .learners import ridge_coefficients

PROBE_PENALTY = 1e-3
PROBES = ("flat bars", "opening move", "forward return")


def attention(ensemble: StateEnsemble, examples: Examples) -> tuple[Sheet, Chart]:
    networks, days = _networks(ensemble, examples), ensemble.plan.split.test
    tokens = np.array(networks[0].token_groups)
    shares = np.mean(
        [[each.attention(_inputs(ensemble, examples.days[d])) for each in networks] for d in days],
        axis=0,
    )
    groups = list(dict.fromkeys(networks[0].token_groups))
    found = [mean_of(shares[:, tokens == group].sum(axis=1)) for group in groups]
    even = [float(np.mean(tokens == group)) for group in groups]
    title = "Attention by token group"
    how_to_read = (
        "The read-out token's attention on held-out days, averaged over layers and heads, beside "
        "an even share by token. The context token is itself the read-out, so its inputs reach the "
        "score even with no attention."
    )
    table = Sheet(
        title,
        ["group", "share", "standard error by seed", "even share"],
        [[g, f.value, number(f.error), e] for g, f, e in zip(groups, found, even, strict=True)],
    )
    series = [Series.of_means("attention", found), Series("even share", [*even])]
    return table, Chart(title, "bar", "token group", "share", [*groups], series, how_to_read)


def probes(ensemble: StateEnsemble, examples: Examples) -> tuple[Sheet, Chart]:
    """Fit a linear read-out of each quantity on validation days, and score it on held-out ones."""
    split = ensemble.plan.split

    def table(network: StateNetwork, days: range) -> tuple[Matrix, Matrix]:
        latents, targets = [], []
        for day, past in ((examples.days[d], examples.pasts[d]) for d in days):
            known = np.isfinite(day.move_bps)
            latents.append(_centred(network.latent(_inputs(ensemble, day)).numpy()[known]))
            targets.append(_centred(_probed(past, day)[known]))
        return np.concatenate(latents), np.concatenate(targets)

    def explained(network: StateNetwork) -> Floats:
        latents, targets = table(network, split.validation)
        spread = max(float(latents.std()), 1e-9)
        coefficients = ridge_coefficients(latents / spread, targets, PROBE_PENALTY)
        latents, targets = table(network, split.test)
        variances = np.where(targets.any(axis=0), targets.var(axis=0), np.nan)
        errors = np.square(latents / spread @ coefficients - targets).mean(axis=0)
        return np.asarray(1 - errors / variances)

    by_seed = np.array([explained(network) for network in _networks(ensemble, examples)])
    found = [mean_of(column) for column in by_seed.T]
    title = "What the latent vector explains"
    how_to_read = (
        "Held-out R² of a linear read-out, within each day. A network can describe the morning "
        "well and still know nothing of the forward return, which is all that earns."
    )
    rows = [[name, number(f.value), number(f.error)] for name, f in zip(PROBES, found, strict=True)]
    series = [Series.of_means("R²", found)]
    return (
        Sheet(title, ["quantity", "R²", "standard error by seed"], [[*row] for row in rows]),
        Chart(title, "bar", "quantity", "R²", [*PROBES], series, how_to_read),
    )


def _probed(past: Past, day: Day) -> Floats:
    flat_share = (past.bars["high"] == past.bars["low"]).mean(axis=0)
    return np.column_stack([flat_share, past.last_close / past.first_open - 1, day.move_bps])


def _centred(values: Floats | Matrix) -> Matrix:
    return np.asarray(values - values.mean(axis=0), np.float32)


def _inputs(ensemble: StateEnsemble, day: Day) -> torch.Tensor:
    return torch.from_numpy(ensemble.scaling.apply(day.inputs))


def _networks(ensemble: StateEnsemble, examples: Examples) -> list[StateNetwork]:
    return [
        restored(StateNetwork(examples.layout, ensemble.plan.recipe.size), member.weights)
        for member in ensemble.members
    ]
