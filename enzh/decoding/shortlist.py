"""Half of a joint vocabulary is of the wrong language. A search does without that half."""

import copy

import torch
from torch import nn

from enzh.model import Network


def narrowed(network: Network, kept: list[int]) -> Network:
    """The same network, except that its decoder's token i is kept[i]. It shares its layers."""
    narrow = copy.deepcopy(network, {id(weights): weights for weights in network.parameters()})
    rows = torch.tensor(kept, device=network.output.weight.device)
    for table in (narrow.target_embedding, narrow.output):
        for name, weights in list(table.named_parameters()):
            setattr(table, name, nn.Parameter(weights.detach()[rows]))
    return narrow
