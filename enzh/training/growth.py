"""Giving a trained Transformer more tokens or more layers, so that it need not start afresh."""

from dataclasses import replace
from typing import Any

import torch

from enzh.checkpoint import Checkpoint
from enzh.model import build_network
from enzh.text.vocabulary import Subwords


def spelling(token: str, ids: dict[str, int]) -> list[int]:
    """A new token in old ones, the longest first, or else in bytes."""
    for end in range(len(token), 0, -1):
        if token[:end] in ids:
            return [ids[token[:end]], *spelling(token[end:], ids)]
    first = [ids[f"<0x{byte:02X}>"] for byte in token[:1].encode()]
    return first + spelling(token[1:], ids) if token else []


@torch.no_grad()
def grow(parent: Checkpoint, vocabulary: Subwords, **layers: Any) -> Checkpoint:
    """A new token starts as the mean of its old ones, and a new layer as the identity."""
    network = build_network(replace(parent.network.config, vocab_size=len(vocabulary), **layers))
    ids = {token: i for i, token in enumerate(parent.vocabulary.tokens)}
    spellings = [spelling(token, ids) for token in vocabulary.tokens]
    weights = network.state_dict() | parent.network.state_dict()
    for name in ("source_embedding.weight", "target_embedding.weight", "output.weight"):
        weights[name] = torch.stack([weights[name][old].mean(0) for old in spellings])
    network.load_state_dict(weights)
    return replace(parent, network=network, vocabulary=vocabulary)
