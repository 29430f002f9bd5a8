"""A coverage penalty: a translation pays, as it ends, for the source tokens that it has skipped."""

from typing import Self

from torch import Tensor

from enzh.decoding.shortlist import Narrowed
from enzh.model import PAD
from enzh.text.vocabulary import EOS

ENOUGH_ATTENTION = 0.4  # summed over all steps. Not 1: many English tokens have no Chinese one.


class Coverage:
    """Wraps a network for one search, and keeps track of what each hypothesis has attended to.

    It is its own state, so that `charge`, a constraint of that search, can see what is skipped.
    """

    def __init__(self, network: Narrowed, penalty: float) -> None:
        self.network = network
        self.penalty = penalty  # in log probability, for a token that gets no attention at all

    def encode(self, source: Tensor) -> Self:
        self.state = self.network.encode(source)
        self.skipped = (source != PAD).float()  # (N, S): falls from 1 to 0 with attention
        return self

    def step(self, tokens: Tensor, _: Self) -> Tensor:
        layers: list[Tensor] = []
        self.state.inner.alignments = layers  # the decoder adds each layer's attention
        logits = self.network.step(tokens, self.state)
        attention = layers[-1].mean(1).view_as(self.skipped)  # (B, H, K, S) -> (N, S)
        self.skipped = (self.skipped - attention / ENOUGH_ATTENTION).clamp(min=0)
        return logits

    def reorder(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        self.state.reorder(hypotheses, sentences)
        self.skipped = self.skipped[hypotheses]

    def charge(self, log_probs: Tensor, tokens: Tensor, sentences: Tensor) -> None:
        """Make it dearer to end for a hypothesis that has skipped more."""
        log_probs[:, EOS] -= self.penalty * self.skipped.sum(1)
