import pytest
import torch
from torch import nn

from costwall.core.errors import InputError
from costwall.models.transformer import TransformerBlock
from costwall.research.training.fitting import Schedule, fit, start_seed
from costwall.research.training.splits import split_days

STOCK_NAMES = {
    "self_attn.in_proj_": "query_key_value.",
    "self_attn.out_proj.": "attended.",
    "linear1.": "expand.",
    "linear2.": "contract.",
    "norm1.": "attention_norm.",
    "norm2.": "feed_norm.",
}


@pytest.mark.parametrize("norm_first", [True, False])
def test_the_block_computes_what_the_stock_layer_does(norm_first):
    start_seed(0)
    stock = nn.TransformerEncoderLayer(16, 4, 24, 0.0, batch_first=True, norm_first=norm_first)
    for parameter in stock.parameters():
        nn.init.normal_(parameter, std=0.3)
    block = TransformerBlock(16, 4, 24, norm_first=norm_first)
    weights = stock.state_dict()
    block.load_state_dict(
        {
            ours + part: weights[theirs + part]
            for theirs, ours in STOCK_NAMES.items()
            for part in ("weight", "bias")
        }
    )
    tokens = torch.randn(5, 7, 16)
    seen = stock.norm1(tokens) if norm_first else tokens
    _, attention = stock.self_attn(seen, seen, seen, average_attn_weights=False)
    torch.testing.assert_close(block(tokens), stock(tokens))
    torch.testing.assert_close(block.first_token(tokens), stock(tokens)[:, 0])
    torch.testing.assert_close(block.attention(tokens), attention)


def test_fitting_stops_early_and_restores_the_best_epoch():
    start_seed(0)
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    # Training pulls the weight up by 0.1 an epoch, and validation wants it at 0.3.
    weights = []

    def validation_loss():
        weights.append(network.weight.item())
        return abs(weights[-1] - 0.3)

    schedule = Schedule(epochs=50, patience=2, learning_rate=0.1)
    best_epoch = fit(network, lambda: [-network.weight.sum()], validation_loss, schedule)
    assert (best_epoch, len(weights)) == (3, 5)
    assert network.weight.item() == pytest.approx(0.3, abs=1e-4)
    assert not network.training


def test_splits_are_in_date_order_with_labels_purged_between_them():
    assert split_days(1000, 0.15, 0.15, purge=20) == (range(660), range(680, 830), range(850, 1000))
    assert split_days(9, 0.2, 0.2, least=3) == (range(3), range(3, 6), range(6, 9))
    with pytest.raises(InputError, match="needs at least 9"):
        split_days(8, 0.2, 0.2, least=3)
