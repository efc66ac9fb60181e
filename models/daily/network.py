"""A transformer over 60 days, pooled by attention into one output for each horizon."""

from functools import cache

import torch
from torch import Tensor, nn

from ..transformer import TransformerBlock
from .features import HORIZONS, WINDOW_DAYS

WIDTH, HEADS, HIDDEN, BLOCKS = 64, 4, 128, 2
ATTENTION_DROPOUT = 0.4
MASK_POOL_SIZE = 2**22


class DailyNetwork(nn.Module):
    """Maps [window, day, feature] to [window, horizon]."""

    positions: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH)
        angles = torch.arange(WINDOW_DAYS)[:, None] * 1e-4 ** (torch.arange(0, WIDTH, 2) / WIDTH)
        positions = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        self.register_buffer("positions", positions, persistent=False)
        self.blocks = nn.Sequential(
            *(
                _PooledDropoutBlock(WIDTH, HEADS, HIDDEN, norm_first=False, norm_epsilon=1e-6)
                for _ in range(BLOCKS)
            )
        )
        self.pool = nn.Linear(WIDTH, 1)
        self.head = nn.Linear(WIDTH, HORIZONS)

    def forward(self, windows: Tensor) -> Tensor:
        tokens = self.blocks(self.embed(windows).add_(self.positions))
        return self.head.forward((self.pool(tokens).softmax(1).mT @ tokens)[:, 0]).float()

    def attention(self, windows: Tensor) -> Tensor:
        """Return the mean share that each day gets in the last block, and in the pooling."""
        *earlier, last = self.blocks
        assert isinstance(last, TransformerBlock)
        tokens = nn.Sequential(*earlier)(self.embed(windows) + self.positions)
        pooling = self.pool(last(tokens)).softmax(1).mean(dim=(0, 2))
        return torch.stack([last.attention(tokens).mean(dim=(0, 1, 2)), pooling])


class _PooledDropoutBlock(TransformerBlock):
    """Drawing dropout's million bits is a third of a step, so each mask is a slice of one pool."""

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self._split(tokens)
        scores = queries * queries.shape[-1] ** -0.5 @ keys.mT
        # In bfloat16, a softmax over 60 takes three times as long as this round trip.
        shares = scores.float().softmax(-1).to(scores.dtype)
        if self.training:
            start = int(torch.randint(MASK_POOL_SIZE - shares.numel(), ()))
            mask = _mask_pool(shares.dtype, shares.device)[start : start + shares.numel()]
            shares = shares * mask.view_as(shares)
        return self._finish(tokens, (shares @ values).transpose(1, 2).flatten(2))


@cache
def _mask_pool(dtype: torch.dtype, device: torch.device) -> Tensor:
    draws = torch.rand(MASK_POOL_SIZE, generator=torch.Generator().manual_seed(0))
    return ((draws >= ATTENTION_DROPOUT) / (1 - ATTENTION_DROPOUT)).to(device, dtype)
