"""Batched beam search, for any network or an ensemble of them."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from enzh.model import BOS, EOS, PAD, UNK, Network, State

# A small model falls into loops, so a run of this many tokens may come only as often as one does
# in the source: mostly once.
NO_REPEAT = 3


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


def most_repeats(source: Sequence[object], n: int) -> int:
    grams = Counter(zip(*(source[i:] for i in range(n)), strict=False))
    return max((count for gram, count in grams.items() if PAD not in gram), default=1)


def repeats(tokens: Tensor, n: int, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """The rows, and their next tokens, that would write an n-gram over `allowed` (N,) times."""
    grams = tokens.unfold(1, n, 1)  # (N, length - n + 1, n)
    is_begun = (grams[..., :-1] == tokens[:, None, tokens.size(1) - n + 1 :]).all(-1)
    rows, places = is_begun.nonzero(as_tuple=True)
    ends = grams[rows, places, -1]
    is_spent = (is_begun[rows] & (grams[rows, :, -1] == ends[:, None])).sum(1) >= allowed[rows]
    return rows[is_spent], ends[is_spent]


def mix(logits: list[Tensor]) -> Tensor:
    """An ensemble's log probabilities: the log of the mean of its networks' probabilities."""
    if len(logits) == 1:
        return logits[0].log_softmax(-1)
    return torch.stack(logits).softmax(-1).mean(0).log()


def focus(states: list[State]) -> Tensor:
    """The source word (N,) on which the last step's attention rested most; the tag is none."""
    weights = torch.stack([each for state in states for each in state.attention or []]).sum(0)
    return weights[..., :-1].masked_fill(states[0].padding[:, None, 1:], -1).argmax(-1).flatten()


@torch.inference_mode()
def beam_search(
    networks: Sequence[Network],
    source: Tensor,
    max_lengths: list[int],
    beam_size: int,
    banned: list[int],
    spell: Callable[[int, list[int], list[int]], tuple[str, float]],
) -> list[list[Hypothesis]]:
    """Return each sentence's finished hypotheses, unranked. Their texts differ and none is empty.

    `spell` gives a text and a penalty for a sentence's tokens and, unless <unk> is banned, the
    source word that each attended to. A sentence leaves the batch once it has `beam_size` texts,
    and no open hypothesis is likelier per token than the best.
    """
    device = source.device
    states = [network.encode(source) for network in networks]
    allowed = torch.tensor([most_repeats(row, NO_REPEAT) for row in source.tolist()], device=device)
    finished: list[dict[str, Hypothesis]] = [{} for _ in source]
    best = [-math.inf] * len(source)
    active = list(range(len(source)))  # the B sentences still in the batch
    tokens = torch.full((len(source), 1), BOS, device=device)  # (B * K, length); K starts at 1
    looks = tokens[:, :0]  # (B * K, length - 1) source positions, or none
    totals = torch.zeros(len(source), 1, device=device)  # (B, K) log probabilities

    for length in range(1, max(max_lengths) + 2):
        for state in states:
            state.attention = None if UNK in banned else []
        steps = zip(networks, states, strict=True)
        log_probs = mix([network.step(tokens[:, -1], state) for network, state in steps])  # (N, V)
        if UNK not in banned:
            looks = torch.cat([looks, focus(states)[:, None]], dim=1)
        width = totals.size(1)
        endings = totals + log_probs[:, EOS].view_as(totals)  # (B, K)
        log_probs[:, [EOS, *banned]] = -math.inf
        if length > NO_REPEAT:
            log_probs[repeats(tokens, NO_REPEAT, allowed.repeat_interleave(width))] = -math.inf

        # The K best continuations of a sentence are among the K best of each of its hypotheses.
        choices = min(beam_size, log_probs.size(1))
        gains, words = top_k(log_probs, choices)  # (B * K, choices)
        candidates = (totals.view(-1, 1) + gains).view(len(active), -1)  # (B, K * choices)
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
        for (row, written, total), looked in zip(ended, looks[rows].tolist(), strict=True):
            sentence = active[row // width]
            text, penalty = spell(sentence, written, looked)
            rival = finished[sentence].get(text)
            if text and (rival is None or total + penalty > rival.log_probability):
                finished[sentence][text] = Hypothesis(text, written, total + penalty)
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
            allowed = allowed[kept]
        for state in states:
            state.reorder(parents.flatten(), kept)
        looks = looks[parents.flatten()]
        tokens = torch.cat([tokens[parents.flatten()], words.view(-1, 1)], dim=1)
    return [list(hypotheses.values()) for hypotheses in finished]
