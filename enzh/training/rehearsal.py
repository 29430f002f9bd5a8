"""Fine-tuning without forgetting: on other text, the network is to go on answering as its parent.

The parent's training text is not at hand, so it makes some up. It translates random words into
Chinese and that into English, and each pass makes them more like the sentences that it knows.
"""

import copy
import re
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from enzh.checkpoint import Checkpoint
from enzh.data.batches import Examples
from enzh.decoding.translator import Translator
from enzh.errors import UserError
from enzh.model import PAD
from enzh.text.languages import Pair
from enzh.training.loop import Trainer
from enzh.training.loss import Sample

PAIRS_A_STEP, MAX_PAIRS = 8, 2000


def made_up_pairs(parent: Checkpoint, count: int, device: torch.device) -> list[Pair]:
    start, rng = "▁" * (parent.vocabulary.kind == "subword"), np.random.default_rng(0)
    pieces = (re.fullmatch(f"{start}([a-z]+)", token) for token in parent.vocabulary.tokens)
    words = [piece[1] for piece in pieces if piece] or ["a"]
    chances = 1 / np.arange(10, 10 + len(words))  # a vocabulary has the commonest first
    rows = rng.choice(words, (count, 10), p=chances / chances.sum())
    babble = [" ".join(row[: rng.integers(3, 11)]) + rng.choice(list("...?")) for row in rows]
    translator = Translator([parent], device, torch.float32, dictionary=False)
    chinese = translator.translate(map(str.capitalize, babble), "en-zh", beam_size=1)
    return list(map(Pair, translator.translate(chinese, "zh-en", beam_size=1), chinese))


def prepare(parent: Checkpoint | None, steps: float, device: torch.device) -> dict[str, Any]:
    """What rehearsing needs. last.pt holds it, so a run resumes without its parent's file."""
    if not parent or len(parent.directions) < 2:
        raise UserError("--rehearsal needs an --init_from model that knows both directions")
    pairs = made_up_pairs(parent, min(MAX_PAIRS, int(PAIRS_A_STEP * (1 + steps))), device)
    return {"weights": parent.network.state_dict(), "pairs": list(map(tuple, pairs))}


class RehearsingTrainer(Trainer):
    """Once told to `rehearse`, it adds to the loss how far the network strays from its parent."""

    def rehearse(self, checkpoint: Checkpoint) -> None:
        stored = checkpoint.training["rehearsal"]
        self.parent = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.parent.load_state_dict(stored["weights"])
        pairs = [Pair(*pair) for pair in stored["pairs"]]
        self.rehearsed = Examples.of(pairs, checkpoint.vocabulary, checkpoint.directions)

    def loss(self, indices: np.ndarray, sample: Sample | None) -> Tensor:
        loss = super().loss(indices, sample)
        if self.settings.rehearsal:
            tokens = self.examples.count_tokens(indices)
            loss = loss + self.settings.rehearsal * tokens * self.divergence(tokens)
        return loss

    def divergence(self, tokens: int) -> Tensor:
        """Kullback-Leibler's, for each token of a random batch of the made-up pairs."""
        seed = int(torch.randint(2**31, ()))  # torch is seeded at each step
        batch = self.rehearsed.batch(self.rehearsed.epoch([seed], tokens)[0], self.device)
        inputs = batch.source, batch.target, batch.lengths, batch.positions
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            ours, theirs = (x(*inputs).float().log_softmax(-1) for x in (self.network, self.parent))
        divergences = F.kl_div(ours, theirs, reduction="none", log_target=True).sum(-1)  # (P,)
        counts = batch.labels != PAD
        return (divergences * counts).sum() / counts.sum()
