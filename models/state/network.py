"""A linear patch encoder for each modality, and a transformer that fuses their tokens."""

import torch
from torch import Tensor, nn

from ..transformer import TransformerBlock
from .features import CONTEXT, PATCHES, InputLayout
from .spec import Size

TOKENS_AT_ONCE = 1664  # a chunk's activations then stay in the processor's cache
FIRST_ENCODER_SCALE = 0.01


class StateNetwork(nn.Module):
    """Maps [name, input] to a score for each name. The context token is the one read out."""

    def __init__(self, layout: InputLayout, size: Size) -> None:
        super().__init__()
        self.layout = layout
        self.context = nn.Linear(len(layout.context), size.width)
        self.encoders = nn.ModuleDict(
            {
                modality: nn.Linear(len(channels) * layout.patch_bars, size.width)
                for modality, channels in layout.channels.items()
            }
        )
        self.token_groups = [CONTEXT, *(name for name in layout.channels for _ in range(PATCHES))]
        self.positions = nn.Parameter(torch.randn(len(self.token_groups), size.width))
        # Most inputs are noise. With small first weights the network starts close to linear, and
        # learns the strongest signal before it can memorise.
        for encoder in (self.context, *self.encoders.values()):
            encoder.get_parameter("weight").data *= FIRST_ENCODER_SCALE
        self.blocks = nn.ModuleList(
            TransformerBlock(size.width, size.heads, size.hidden) for _ in range(size.layers)
        )
        self.norm = nn.LayerNorm(size.width)
        self.head = nn.Linear(size.width, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        names = len(inputs) if inputs.is_cuda else TOKENS_AT_ONCE // len(self.positions)
        chunks = torch.split(inputs, names)
        return self.head.forward(torch.cat([self.latent(chunk) for chunk in chunks]))[:, 0]

    def latent(self, inputs: Tensor) -> Tensor:
        tokens = self.tokens(inputs)
        *earlier, last = self._blocks()
        for block in earlier:
            tokens = block(tokens)
        return self.norm.forward(last.first_token(tokens))

    def tokens(self, inputs: Tensor) -> Tensor:
        groups = self.layout.groups
        tokens = [self.context(inputs[:, None, groups[CONTEXT]])]
        for modality, encoder in self.encoders.items():
            series = inputs[:, groups[modality]]
            patches = series.reshape(len(inputs), -1, PATCHES, self.layout.patch_bars)
            tokens.append(encoder(patches.transpose(1, 2).flatten(2)))
        return torch.cat(tokens, dim=1).add_(self.positions)

    def attention(self, inputs: Tensor) -> Tensor:
        """Return the share of the read-out token's attention that each token gets, over layers."""
        tokens, shares = self.tokens(inputs), []
        for block in self._blocks():
            shares.append(block.attention(tokens)[:, :, 0].mean(dim=(0, 1)))
            tokens = block(tokens)
        return torch.stack(shares).mean(dim=0)

    def _blocks(self) -> list[TransformerBlock]:
        return [block for block in self.blocks if isinstance(block, TransformerBlock)]
