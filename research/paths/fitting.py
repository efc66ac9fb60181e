"""Stage A fits the marginals. Stage B fits copulas to their PITs, with the marginals frozen."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from ...models.paths.copulas import RANK, Copula, Form, ar1_form, low_rank_form
from ...models.paths.marginals import Marginals
from ...models.paths.networks import PatchTransformer
from ...models.paths.windows import Minutes, Window
from ...models.weights import restored, to_bytes
from ..training.fitting import Schedule, choose_device, fit, start_seed
from .origins import Origins

BATCH = 256
STEPS_AN_EPOCH = 100
PATIENCE = 5
LEARNING_RATE, WEIGHT_DECAY = 1e-3, 0.1
MOST_ITERATIONS = 100
COPULA_DEGREES = 3, 500


@dataclass(frozen=True)
class PathsFitTask:
    seed: int
    epochs: int
    garch: bytes
    minutes: Minutes
    train: Origins
    validation: Origins


def mean_nll(network: nn.Module, window: Window, actual: Tensor) -> Tensor:
    known = ~actual.isnan()
    return Marginals.of(network(window)).nll(actual.nan_to_num())[known].mean()


def fit_baseline(network: nn.Module, window: Window, actual: Tensor) -> nn.Module:
    """Maximise the same likelihood as the transformer does: that of all 60 minutes."""
    _minimise(lambda: mean_nll(network, window, actual), network.parameters())
    return network.requires_grad_(False)


def fit_transformer(task: PathsFitTask) -> bytes:
    rng, device = start_seed(task.seed), choose_device()
    network = PatchTransformer()
    restored(network.garch, task.garch)
    network.to(device)

    def loss(window: Window, actual: Tensor) -> Tensor:
        return mean_nll(network, Window(*(each.to(device) for each in window)), actual.to(device))

    def epoch_losses() -> Iterator[Tensor]:
        count = len(task.train.names)
        chosen = rng.choice(count, min(count, BATCH * STEPS_AN_EPOCH), replace=False)
        for batch in task.train.part(chosen).batches(BATCH):
            yield loss(*batch.examples(task.minutes))

    validation = task.validation.examples(task.minutes)
    schedule = Schedule(task.epochs, PATIENCE, LEARNING_RATE, WEIGHT_DECAY)
    fit(network, epoch_losses, lambda: float(loss(*validation)), schedule)
    return to_bytes(network)


def fit_copulas(pits: Tensor, echo: Tensor) -> dict[str, Copula]:
    """Fit every kind by maximum likelihood, to [origin, minute] PITs."""
    normal = torch.special.ndtri(pits)

    def best(start: Tensor, form: Callable[[Tensor], Form]) -> Tensor:
        values = start.double().requires_grad_()
        _minimise(lambda: -form(values).log_density(normal).mean(), [values])
        return values

    def with_tails(lag: tuple[float, float] | None) -> Copula:
        def loss(log_degrees: float) -> float:
            copula = Copula(lag=lag, degrees=math.exp(log_degrees))
            return -float(copula.log_density(pits, echo).mean())

        bounds = [math.log(degrees) for degrees in COPULA_DEGREES]
        found = minimize_scalar(loss, bounds=bounds, options={"xatol": 0.02})
        return Copula(lag=lag, degrees=math.exp(found.x))

    # At zero loadings the gradient is exactly zero, so a fit that started there would stay.
    start = 0.1 * torch.randn(pits.shape[1], RANK, generator=torch.Generator().manual_seed(0))
    loadings = best(start, lambda values: low_rank_form(normal, values))
    level, slope = best(torch.zeros(2), lambda values: ar1_form(normal, values, echo)).tolist()
    return {
        "independent": Copula(),
        "rank 4": Copula(loadings=loadings.tolist()),
        "AR(1)": Copula(lag=(level, slope)),
        "t": with_tails(None),
        "AR(1) t": with_tails((level, slope)),
    }


def _minimise(loss: Callable[[], Tensor], parameters: Iterable[Tensor]) -> None:
    optimiser = torch.optim.LBFGS(
        parameters, max_iter=MOST_ITERATIONS, tolerance_change=1e-8, line_search_fn="strong_wolfe"
    )

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        torch.autograd.backward(value := loss())
        return value.detach()

    optimiser.step(evaluate)  # type: ignore[no-untyped-call]
