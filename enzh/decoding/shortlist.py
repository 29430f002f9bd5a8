"""Half of a joint vocabulary is of the wrong language. A search does without that half."""

import copy
import re

import torch
from torch import nn

from enzh.model import Network
from enzh.text.languages import HAN_RUN

# Chinese holds Latin names too, but seldom a word in lower case after a space.
FOREIGN_TOKEN = {"en": HAN_RUN, "zh": re.compile("^▁[a-z]{3}")}


def shortlist(tokens: list[str], language: str) -> list[int]:
    """In order, so the special tokens keep their ids."""
    return [i for i, token in enumerate(tokens) if not FOREIGN_TOKEN[language].search(token)]


def narrowed(network: Network, kept: list[int]) -> Network:
    """The same network, except that its decoder's token i is kept[i]. It shares its layers."""
    narrow = copy.deepcopy(network, {id(weights): weights for weights in network.parameters()})
    rows = torch.tensor(kept, device=network.output.weight.device)
    for table in (narrow.target_embedding, narrow.output):
        for name, weights in list(table.named_parameters()):
            setattr(table, name, nn.Parameter(weights.detach()[rows]))
    return narrow
