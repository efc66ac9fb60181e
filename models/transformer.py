"""The transformer block that every network here is built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class TransformerBlock(nn.Module):
    """Self-attention and a ReLU feed-forward layer over [batch, token, width].

    It computes what `nn.TransformerEncoderLayer` does, from the same number of parameters, and can
    also give its attention weights, or the first token's output alone.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int,
        *,
        norm_first: bool = True,
        norm_epsilon: float = 1e-5,
    ) -> None:
        super().__init__()
        self.heads, self.norm_first = heads, norm_first
        self.attention_norm = nn.LayerNorm(width, norm_epsilon)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attended = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width, norm_epsilon)
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self._split(self._before_attention(tokens))
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        return self._finish(tokens, mixed.transpose(1, 2).flatten(2))

    def first_token(self, tokens: Tensor) -> Tensor:
        """Return `forward(tokens)[:, 0]`, for about the work of one token.

        With one query, the key projection can be applied to the query and the value projection to
        the mixture, so that no other token is projected at all. The key bias cancels in softmax.
        """
        seen = self._before_attention(tokens)
        weights = self.query_key_value.weight.view(3, self.heads, -1, tokens.shape[-1])
        biases = self.query_key_value.bias.view(3, self.heads, -1)
        queries = torch.einsum("bw,hdw->bhd", seen[:, 0], weights[0]) + biases[0]
        probes = torch.einsum("bhd,hdw->bhw", queries * queries.shape[-1] ** -0.5, weights[1])
        shares = (probes @ seen.mT).softmax(-1)
        mixed = torch.einsum("bhw,hdw->bhd", shares @ seen, weights[2])
        mixed = mixed + shares.sum(-1, keepdim=True) * biases[2]
        return self._finish(tokens[:, 0], mixed.flatten(1))

    def attention(self, tokens: Tensor) -> Tensor:
        """Return the attention weights, as [batch, head, query, key]."""
        queries, keys, _ = self._split(self._before_attention(tokens))
        return (queries @ keys.mT).mul(queries.shape[-1] ** -0.5).softmax(-1)

    def _before_attention(self, tokens: Tensor) -> Tensor:
        return self.attention_norm.forward(tokens) if self.norm_first else tokens

    def _split(self, tokens: Tensor) -> tuple[Tensor, ...]:
        projected = self.query_key_value.forward(tokens)
        return projected.view(*tokens.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()

    def _finish(self, tokens: Tensor, mixed: Tensor) -> Tensor:
        tokens = self.attended.forward(mixed).add_(tokens)
        if self.norm_first:
            return self._feed(self.feed_norm(tokens)).add_(tokens)
        tokens = self.attention_norm(tokens)
        return self.feed_norm.forward(self._feed(tokens).add_(tokens))

    def _feed(self, tokens: Tensor) -> Tensor:
        return self.contract.forward(self.expand(tokens).relu_())
