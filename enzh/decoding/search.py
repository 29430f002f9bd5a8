"""Batched beam search over tokens, for any network or an ensemble of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from enzh.text.vocabulary import BOS, EOS

BLOCK = 64  # tokens


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the <eos>
    log_probability: float  # with it

    def score(self, length_penalty: float) -> float:
        """Divide by a power of the length, since raw probabilities would favour short output."""
        return self.log_probability / (len(self.tokens) + 1) ** length_penalty


class Stepper(Protocol):
    """What the search needs of a network; see Network in model.py."""

    def encode(self, source: Tensor) -> Any: ...

    def step(self, tokens: Tensor, state: Any) -> Tensor: ...


# Lowers the log probabilities (N, V) of what should not follow the tokens (N, length).
# Its last argument is each row's sentence, (N,).
Constraint = Callable[[Tensor, Tensor, Tensor], None]


def mix(logits: list[Tensor]) -> Tensor:
    """Return an ensemble's log probabilities: the log of its networks' mean probability."""
    if len(logits) == 1:
        return logits[0].log_softmax(-1)
    return torch.stack(logits).log_softmax(-1).logsumexp(0) - math.log(len(logits))


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return `scores.topk(k)` of (N, V). A CPU finds a maximum far faster than it ranks.

    So cut each row into blocks: its k best scores lie in the k blocks with the highest maxima.
    """
    blocks = scores.size(1) // BLOCK
    if blocks <= k:
        return scores.topk(k)
    maxima = scores[:, : blocks * BLOCK].unflatten(1, (blocks, BLOCK)).amax(2)  # (N, blocks)
    offsets = torch.arange(BLOCK, device=scores.device)
    columns = (maxima.topk(k).indices[..., None] * BLOCK + offsets).flatten(1)  # (N, k * BLOCK)
    leftover = blocks * BLOCK + offsets[: scores.size(1) % BLOCK]
    columns = torch.cat([columns, leftover.expand(len(scores), -1)], dim=1)
    best, places = scores.gather(1, columns).topk(k)
    return best, columns.gather(1, places)


@torch.inference_mode()
def beam_search(
    networks: Sequence[Stepper],
    source: Tensor,
    max_lengths: list[int],
    beam_size: int,
    constraints: Sequence[Constraint] = (),
    settled: int = 1,
) -> list[list[Hypothesis]]:
    """Return each sentence's finished hypotheses, unranked.

    A sentence leaves the batch once `beam_size` have finished, and `settled` of them are likelier
    per token than any that is still open.
    """
    device = source.device
    states = [network.encode(source) for network in networks]
    finished: list[list[Hypothesis]] = [[] for _ in source]
    sentences = torch.arange(len(source), device=device)  # the B still in the batch
    limits = torch.tensor(max_lengths, device=device)[:, None]
    tokens = torch.full((len(source), 1), BOS, device=device)  # (B * K, length); K starts at 1
    totals = torch.zeros(len(source), 1, device=device)  # (B, K) log probabilities

    def goes_on(sentence: int, best_open: float) -> bool:
        better = sum(each.score(1) >= best_open for each in finished[sentence])
        is_done = better >= settled and len(finished[sentence]) >= beam_size
        return length <= max_lengths[sentence] and not is_done

    for length in range(1, max(max_lengths) + 2):
        steps = zip(networks, states, strict=True)
        log_probs = mix([network.step(tokens[:, -1], state) for network, state in steps])  # (N, V)
        width = totals.size(1)  # hypotheses of each sentence
        active = sentences.tolist()
        for constrain in constraints:
            constrain(log_probs, tokens, sentences.repeat_interleave(width))
        endings = totals + log_probs[:, EOS].view_as(totals)  # (B, K)
        log_probs[:, EOS] = -math.inf

        # The K best continuations of a sentence are among the K best of each of its hypotheses.
        choices = min(beam_size, log_probs.size(1))
        gains, words = top_k(log_probs, choices)  # (B * K, choices)
        candidates = (totals.view(-1, 1) + gains).view(len(active), -1)  # (B, K * choices)
        totals, picks = candidates.topk(min(beam_size, candidates.size(1)))
        words = words.view(len(active), -1).gather(1, picks)
        parents = picks // choices + width * torch.arange(len(active), device=device)[:, None]

        # A hypothesis ends if its <eos> would have earned a place in the beam, or it has to.
        ends = ((endings >= totals[:, -1:]) | (length > limits[sentences])) & endings.isfinite()
        rows = ends.flatten().nonzero()[:, 0]
        ended = map(Hypothesis, tokens[rows, 1:].tolist(), endings[ends].tolist())
        for row, hypothesis in zip(rows.tolist(), ended, strict=True):
            finished[active[row // width]].append(hypothesis)

        staying = list(map(goes_on, active, (totals[:, 0] / length).tolist()))
        if not any(staying):
            break
        kept = None
        if not all(staying):
            kept = torch.tensor(staying, device=device).nonzero()[:, 0]
            sentences, totals, words, parents = (
                x[kept] for x in (sentences, totals, words, parents)
            )
        for state in states:
            state.reorder(parents.flatten(), kept)
        tokens = torch.cat([tokens[parents.flatten()], words.view(-1, 1)], dim=1)
    return finished
