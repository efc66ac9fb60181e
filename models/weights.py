"""The files of a model's weights, and a torch network's weights as safetensors and back."""

lazy import torch
lazy from safetensors.torch import load, save
lazy from torch import nn


def member_file(number: int, learner: str = "transformer") -> str:
    return f"member-{number}.{'txt' if learner == 'lightgbm' else 'safetensors'}"


def to_bytes(network: nn.Module) -> bytes:
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    return save(weights)


def restored[Network: nn.Module](network: Network, content: bytes) -> Network:
    """Load weights to forecast with: on one CPU thread and without dropout, so that they repeat."""
    torch.set_num_threads(1)
    network.load_state_dict(load(content))
    return network.eval().requires_grad_(False)
