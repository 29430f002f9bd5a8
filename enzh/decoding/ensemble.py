"""One network or several, at work on token ids: searching, scoring and aligning, in batches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from enzh.checkpoint import WithoutRandomStart
from enzh.data.batches import batches_by_length
from enzh.decoding.constraints import ban, no_loops
from enzh.decoding.coverage import Coverage
from enzh.decoding.search import Hypothesis, Stepper, beam_search, mix
from enzh.decoding.shortlist import Narrowed, Shortlist
from enzh.device import decoding_dtype
from enzh.model import PAD, Network, copy_of
from enzh.text.vocabulary import BOS, EOS

BATCH_TOKENS = {"cpu": 3000, "cuda": 12_000}  # source tokens times beam size
FORCED_TOKENS = 2000  # in a batch whose logits are all held at once

Tokens = list[int]
ALL = slice(None)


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
        self.batch_tokens = BATCH_TOKENS[device.type]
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
        shortlist: Shortlist,
        bans_loops: bool,
        settled: int = 1,
        coverage_penalty: float = 0.0,
    ) -> list[list[Hypothesis]]:
        """Return each source's hypotheses, unranked."""
        found: list[list[Hypothesis]] = [[] for _ in sources]
        lengths = np.array([len(source) for source in sources])
        for rows in batches_by_length(lengths, self.batch_tokens // beam_size):
            batch = [sources[i] for i in rows]
            tokens, is_closed = shortlist.for_batch(batch)
            first, *others = (Narrowed(network, tokens, is_closed) for network in self.networks)
            networks: list[Stepper] = [first, *others]
            constraints = [ban(shortlist.banned)]
            if bans_loops:
                constraints.append(no_loops(batch, self.device))
            if coverage_penalty:  # like all of an ensemble's decoding, it is the first network's
                coverage = Coverage(first, coverage_penalty)
                networks = [coverage, *others]
                constraints.append(coverage.charge)
            limits = [max_lengths[i] for i in rows]
            results = beam_search(
                networks, self.pad(batch), limits, beam_size, constraints, settled
            )
            for i, hypotheses in zip(rows, results, strict=True):
                for places, log_probability in hypotheses:
                    found[i].append(Hypothesis([tokens[p] for p in places], log_probability))
        return found

    @torch.inference_mode()
    def force(self, sources: list[Tokens], targets: list[Tokens]) -> list[float]:
        """Return each target's mean log probability for a token, <eos> included."""
        widths = np.array([max(len(a), len(b) + 1) for a, b in zip(sources, targets, strict=True)])
        scores = np.zeros(len(sources))
        for rows in batches_by_length(widths, FORCED_TOKENS):
            source = self.pad([sources[i] for i in rows])
            target = self.pad([[BOS, *targets[i]] for i in rows])
            labels = self.pad([[*targets[i], EOS] for i in rows])  # (B, T)
            log_probs = mix([network(source, target).float() for network in self.networks])
            chosen = log_probs.gather(-1, labels[..., None])[..., 0].masked_fill(labels == PAD, 0)
            scores[rows] = (chosen.sum(1) / (labels != PAD).sum(1)).tolist()
        return scores.tolist()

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
        for rows in batches_by_length(widths, self.batch_tokens):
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
