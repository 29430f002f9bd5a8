"""One network or several, at work on token ids: searching, scoring and aligning, in batches."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from enzh.core.batches import Examples, batches_by_length
from enzh.core.loop import uses_cudnn
from enzh.core.search import SEARCHES, Hypothesis, Shortlist, beam_search, mix
from enzh.core.tokens import BOS, EOS
from enzh.decoding.constraints import ban, no_loops
from enzh.model import PAD, Network, copy_of
from enzh.storage.checkpoint import WithoutRandomStart

# What a batch may hold. Smaller products are slow, and larger tensors need fresh memory each time.
BATCH_TOKENS = 10_000  # source tokens times beam size
BATCH_LOGITS = {"cpu": 7 * 10**6, "cuda": 5 * 10**7}
ALIGNED_TOKENS = 3000

Tokens = list[int]
ALL = slice(None)


class Writable(NamedTuple):
    """The tokens that a search may write in one language."""

    tokens: list[int]  # in order, so that the special ones keep their places
    banned: list[int]  # special tokens that are never written
    copyable: frozenset[int] = frozenset()  # may be written too, if the source has them

    def shortlist(self, sources: list[Tokens], device: torch.device) -> Shortlist:
        own = [self.copyable.intersection(source) for source in sources]
        copies = sorted(frozenset().union(*own))
        is_closed = [[token not in each for token in copies] for each in own]
        tokens = torch.tensor(self.tokens + copies, device=device)
        return Shortlist(tokens, torch.tensor(is_closed, dtype=torch.bool, device=device))


def decoding_dtype(network: nn.Module, device: torch.device, dtype: torch.dtype) -> torch.dtype:
    """Return the type to translate in. cuDNN would copy a GRU's bf16 weights at every step."""
    return torch.float32 if dtype == torch.bfloat16 and uses_cudnn(network, device) else dtype


def ready_to_decode(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Return the network itself if it is as needed, or else a copy: it may still be training."""
    dtype, weights = decoding_dtype(network, device, dtype), network.output.weight
    if not network.training and weights.device == device and weights.dtype == dtype:
        return network
    with WithoutRandomStart():
        copy = copy_of(network)
    return copy.to(device, dtype)


class Ensemble:
    def __init__(self, networks: Sequence[Network], device: torch.device, dtype: torch.dtype):
        self.device = device
        self.batch_logits = BATCH_LOGITS[device.type]
        self.networks = [ready_to_decode(network, device, dtype) for network in networks]

    def pad(self, rows: Sequence[Tokens]) -> Tensor:
        tensors = list(map(torch.tensor, rows))
        return pad_sequence(tensors, batch_first=True, padding_value=PAD).to(self.device)

    @torch.inference_mode()
    def search(
        self,
        sources: list[Tokens],
        max_lengths: list[int],
        beam_size: int,
        writable: Writable,
        bans_loops: bool,
        settled: int = 1,
    ) -> list[list[Hypothesis]]:
        """Return each source's hypotheses, unranked."""
        found: list[list[Hypothesis]] = [[] for _ in sources]
        search = SEARCHES.get(self.networks[0].config.arch, beam_search)
        lengths = np.array([len(source) for source in sources])
        # A short source counts as longer, or a batch of them would have too many logits.
        widths = np.maximum(lengths, BATCH_TOKENS * len(writable.tokens) // self.batch_logits)
        for rows in batches_by_length(widths, BATCH_TOKENS // beam_size):
            batch = [sources[i] for i in rows]
            constraints = [ban(writable.banned)]
            if bans_loops:
                constraints.append(no_loops(batch, self.device))
            inputs = self.networks, self.pad(batch), writable.shortlist(batch, self.device)
            limits = [max_lengths[i] for i in rows]
            results = search(*inputs, limits, beam_size, constraints, settled)
            for i, hypotheses in zip(rows, results, strict=True):
                found[i] = hypotheses
        return found

    @torch.inference_mode()
    def force(self, sources: list[Tokens], targets: list[Tokens]) -> list[float]:
        """Return each target's mean log probability for a token, <eos> included."""
        widths = np.array([max(len(a), len(b) + 1) for a, b in zip(sources, targets, strict=True)])
        scores, vocab_size = np.zeros(len(sources)), self.networks[0].config.vocab_size
        for rows in batches_by_length(widths, self.batch_logits // vocab_size):
            source = self.pad([sources[i] for i in rows])
            target = self.pad([[BOS, *targets[i]] for i in rows])
            labels = self.pad([[*targets[i], EOS] for i in rows])  # (B, T)
            log_probs = mix([network(source, target).float() for network in self.networks])
            chosen = log_probs.gather(-1, labels[..., None])[..., 0].masked_fill(labels == PAD, 0)
            scores[rows] = (chosen.sum(1) / (labels != PAD).sum(1)).tolist()
        return scores.tolist()

    def mean_loss(self, examples: Examples) -> float | None:
        """Return the cross-entropy for a token of the targets, with no label smoothing."""
        if not len(examples):
            return None
        tagged = zip(examples.sources, examples.tags, strict=True)
        sources = [[*examples.sentence(i), int(tag)] for i, tag in tagged]
        targets = list(map(examples.sentence, examples.targets))
        return -fmean(self.force(sources, targets), [len(target) + 1 for target in targets])

    @torch.inference_mode()
    def attention_shape(self) -> tuple[int, int]:
        """Return how many layers and heads attend to the source, in the network with the fewest."""
        token = self.pad([[BOS]])
        shapes = [network.align(token, token).shape for network in self.networks]
        return min(shape[0] for shape in shapes), min(shape[2] for shape in shapes)

    @torch.inference_mode()
    def align(
        self, sources: list[Tokens], targets: list[Tokens], layers: slice = ALL, heads: slice = ALL
    ) -> list[np.ndarray]:
        """Return where the networks look in each source, as they write each token and <eos>.

        Each array is (target tokens + 1, source tokens): a mean over these layers and heads.
        """
        widths = np.array([len(a) + len(b) for a, b in zip(sources, targets, strict=True)])
        alignments = [np.zeros(0)] * len(sources)
        for rows in batches_by_length(widths, ALIGNED_TOKENS):
            source = self.pad([sources[i] for i in rows])
            target = self.pad([[BOS, *targets[i]] for i in rows])
            each = [
                network.align(source, target)[layers, :, heads].mean((0, 2))
                for network in self.networks
            ]
            weights = torch.stack(each).mean(0).cpu().numpy()  # (B, T, S)
            for i, padded in zip(rows, weights, strict=True):
                alignments[i] = padded[: len(targets[i]) + 1, : len(sources[i])]
        return alignments
