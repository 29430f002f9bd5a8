"""Batched beam search, for any network."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from enzh.model import BOS, EOS, Network

NO_REPEAT = 3  # a small model falls into loops, so no run of this many tokens may come twice


class Hypothesis(NamedTuple):
    text: str
    tokens: list[int]  # without the <eos>
    log_probability: float  # with it

    def score(self, length_penalty: float) -> float:
        """Each token lowers the probability, so raw probabilities would favour short output."""
        return self.log_probability / (len(self.tokens) + 1) ** length_penalty


def top_k(x: Tensor, k: int, block: int = 48) -> tuple[Tensor, Tensor]:
    """`x.topk(k)` for long rows. The k best lie in the k blocks whose maxima are the highest."""
    if x.size(1) % block or x.size(1) <= k * block:
        return x.topk(k)
    blocks = x.view(len(x), -1, block)
    best_blocks = blocks.amax(-1).topk(k).indices  # (B, k)
    rows = torch.arange(len(x), device=x.device)[:, None]
    values, places = blocks[rows, best_blocks].flatten(1).topk(k)
    return values, best_blocks.gather(1, places // block) * block + places % block


def repeats(tokens: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """The rows, and their next tokens, that would write one of the row's n-grams again."""
    grams = tokens.unfold(1, n, 1)  # (N, length - n + 1, n)
    is_begun = (grams[..., :-1] == tokens[:, None, tokens.size(1) - n + 1 :]).all(-1)
    rows, places = is_begun.nonzero(as_tuple=True)
    return rows, grams[rows, places, -1]


@torch.inference_mode()
def beam_search(
    network: Network,
    source: Tensor,
    max_lengths: list[int],
    beam_size: int,
    banned: list[int],
    spell: Callable[[list[int]], str],
) -> list[list[Hypothesis]]:
    """Return each sentence's finished hypotheses, unranked. Their texts differ and none is empty.

    A sentence leaves the batch once it has `beam_size` of them, and no open hypothesis has a
    higher probability per token than the best.
    """
    device = source.device
    state = network.encode(source)
    finished: list[dict[str, Hypothesis]] = [{} for _ in source]
    best = [-math.inf] * len(source)
    active = list(range(len(source)))  # the B sentences still in the batch
    tokens = torch.full((len(source), 1), BOS, device=device)  # (B * K, length); K starts at 1
    totals = torch.zeros(len(source), 1, device=device)  # (B, K) log probabilities

    for length in range(1, max(max_lengths) + 2):
        log_probs = network.step(tokens[:, -1], state).log_softmax(-1)  # (B * K, V)
        endings = totals + log_probs[:, EOS].view_as(totals)  # (B, K)
        log_probs[:, [EOS, *banned]] = -math.inf
        if length > NO_REPEAT:
            log_probs[repeats(tokens, NO_REPEAT)] = -math.inf

        # The K best continuations of a sentence are among the K best of each of its hypotheses.
        choices = min(beam_size, log_probs.size(1))
        gains, words = top_k(log_probs, choices)  # (B * K, choices)
        candidates = (totals.view(-1, 1) + gains).view(len(active), -1)  # (B, K * choices)
        width = totals.size(1)
        totals, picks = candidates.topk(min(beam_size, candidates.size(1)))
        words = words.view(len(active), -1).gather(1, picks)
        parents = picks // choices + width * torch.arange(len(active), device=device)[:, None]

        # A hypothesis ends if its <eos> would have earned a place in the beam, or it has to.
        at_limit = [length > max_lengths[sentence] for sentence in active]
        ends = (endings >= totals[:, -1:]) | torch.tensor(at_limit, device=device)[:, None]
        rows = (ends & endings.isfinite()).flatten().nonzero()[:, 0]
        ended = zip(
            rows.tolist(), tokens[rows, 1:].tolist(), endings.flatten()[rows].tolist(), strict=True
        )
        for row, written, total in ended:
            sentence, text = active[row // width], spell(written)
            rival = finished[sentence].get(text)
            if text and (rival is None or total > rival.log_probability):
                finished[sentence][text] = Hypothesis(text, written, total)
                best[sentence] = max(best[sentence], total / length)

        leaders = totals[:, 0].tolist()
        staying = [
            i
            for i, sentence in enumerate(active)
            if not at_limit[i]
            and (len(finished[sentence]) < beam_size or leaders[i] / length > best[sentence])
        ]
        if not staying:
            break
        kept = None
        if len(staying) < len(active):
            kept, active = torch.tensor(staying, device=device), [active[i] for i in staying]
            totals, words, parents = totals[kept], words[kept], parents[kept]
        state.reorder(parents.flatten(), kept)
        tokens = torch.cat([tokens[parents.flatten()], words.view(-1, 1)], dim=1)
    return [list(hypotheses.values()) for hypotheses in finished]
