"""Three ways from a window to the marginals, each building on the one before.

Each gives [origin, 3, minute] for `Marginals.of`, in the window's own unit.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..transformer import TransformerBlock
from .windows import HORIZON, PAST_MINUTES, SESSION_MINUTES, Window

# Minutes since 09:15. Volatility changes fastest at the two ends of the day.
KNOTS = (0, 4, 10, 20, 40, 75, 120, 180, 240, 300, 340, 345, 360, 374)
SMALLEST_VARIANCE = 1e-3  # as a share of the window's, since a still price can move again
PATCH_MINUTES = 30
CHANNELS = 6
WIDTH, HEADS, HIDDEN, LAYERS = 32, 2, 64, 2


class Ewma(nn.Module):
    """An exponentially weighted mean of squared returns, with the time of day taken out."""

    hats: Tensor

    def __init__(self) -> None:
        super().__init__()
        hats = [np.interp(range(SESSION_MINUTES), KNOTS, knot) for knot in np.eye(len(KNOTS))]
        self.register_buffer("hats", torch.tensor(np.transpose(hats)).float(), persistent=False)
        self.season = nn.Parameter(torch.zeros(len(KNOTS)))
        self.memory = nn.Parameter(torch.tensor(3.0))
        self.log_scale = nn.Parameter(torch.tensor(0.0))
        self.heaviness = nn.Parameter(torch.tensor(0.0))

    def forward(self, window: Window) -> Tensor:
        variances = self.variances(self.adjusted(window).square(), window.known)
        log_scale = self.log_scale + (variances + SMALLEST_VARIANCE).log() / 2
        log_scale = log_scale + (self.hats @ self.season).take(window.clocks_ahead)
        outputs = torch.zeros_like(log_scale), log_scale, self.heaviness.expand_as(log_scale)
        return torch.stack(outputs, dim=1)

    def adjusted(self, window: Window) -> Tensor:
        return window.returns * (-self.hats @ self.season).exp().take(window.clocks)

    def variances(self, squares: Tensor, known: Tensor) -> Tensor:
        ages = torch.arange(PAST_MINUTES - 1, -1, -1, device=squares.device)
        weights = self.memory.sigmoid() ** ages
        return (squares @ weights / (known @ weights + 1e-12))[:, None]


class Garch(Ewma):
    """GARCH(1,1) on the same adjusted returns, reverting to the window's own mean variance."""

    def __init__(self) -> None:
        super().__init__()
        self.reaction = nn.Parameter(torch.tensor(1.0))

    def variances(self, squares: Tensor, known: Tensor) -> Tensor:
        beta, share = self.memory.sigmoid(), self.reaction.sigmoid()
        alpha = share * (1 - beta)
        level = squares.sum(1, keepdim=True) / known.sum(1, keepdim=True)
        # The recursion, unrolled, is this mixture of the level and the weighted mean.
        excess = share * (super().variances(squares, known) - level)
        return level + excess * (alpha + beta) ** torch.arange(HORIZON, device=squares.device)


class PatchTransformer(nn.Module):
    """Corrects a fitted GARCH from half-hour patches. It starts with no correction at all."""

    def __init__(self) -> None:
        super().__init__()
        self.garch = Garch().requires_grad_(False)
        self.encoder = nn.Linear(CHANNELS * PATCH_MINUTES + len(KNOTS), WIDTH)
        self.context = nn.Linear(2, WIDTH)
        self.positions = nn.Parameter(0.1 * torch.randn(PAST_MINUTES // PATCH_MINUTES, WIDTH))
        *earlier, last = (TransformerBlock(WIDTH, HEADS, HIDDEN) for _ in range(LAYERS))
        self.blocks, self.last_block = nn.ModuleList(earlier), last
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 3 * HORIZON)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, window: Window) -> Tensor:
        baseline = self.garch.forward(window)
        tokens = self._tokens(window, baseline)
        for block in self.blocks:
            tokens = block(tokens)
        corrections = self.head(self.norm(self.last_block.first_token(tokens)))
        location, log_scale, heaviness = corrections.view(-1, 3, HORIZON).unbind(1)
        # A drift that was learned by chance would add up over the hour, so it is made to fade.
        location = location / torch.arange(1, HORIZON + 1, device=location.device) ** 2
        # Unbounded, the scale of a stock that often stands still would shrink to nothing.
        return baseline + torch.stack([location, log_scale.tanh(), 2 * heaviness], dim=1)

    def _tokens(self, window: Window, baseline: Tensor) -> Tensor:
        """The first token, which is read out, is the latest patch."""
        returns = self.garch.adjusted(window)
        sizes = returns.abs().log1p()
        still = (returns == 0) * window.known
        gaps = window.gaps.abs().log1p()
        channels = sizes * returns.sign(), sizes - 0.5, still, 1 - window.known, window.breaks, gaps
        patches = [channel.view(len(returns), -1, PATCH_MINUTES) for channel in channels]
        times = self.garch.hats[window.clocks[:, PATCH_MINUTES - 1 :: PATCH_MINUTES]]
        context = torch.stack([window.unit_bps.log() - 2, baseline[:, 1, 0]], dim=1)
        tokens = self.encoder.forward(torch.cat([*patches, times], dim=2)).flip(1)
        return tokens + self.context.forward(context)[:, None] + self.positions


LEARNERS: dict[str, type[nn.Module]] = {
    "ewma": Ewma,
    "garch": Garch,
    "transformer": PatchTransformer,
}
