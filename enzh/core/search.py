"""Batched beam search over tokens, for any network or an ensemble of them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from enzh.core.tokens import BOS, EOS
from enzh.model import Network, State

BLOCK = 64  # tokens


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the <eos>
    log_probability: float  # with it

    def score(self, length_penalty: float) -> float:
        """Divide by a power of the length, since raw probabilities would favour short output."""
        return self.log_probability / (len(self.tokens) + 1) ** length_penalty


class Shortlist(NamedTuple):
    """The tokens to search among. Leaving out the other language's halves the time."""

    tokens: Tensor  # (V,): the special tokens first, so that they keep their ids
    is_closed: Tensor  # (B, copies): which of the last tokens each sentence may not write


# Lowers the log probabilities (N, V) of what should not follow the tokens (N, length).
# Its last argument is each row's sentence, (N,).
Constraint = Callable[[Tensor, Tensor, Tensor], None]


def mix(logits: list[Tensor]) -> Tensor:
    """Return an ensemble's log probabilities: the log of its networks' mean probability."""
    if len(logits) == 1:
        return torch.log_softmax(logits[0], -1, out=logits[0])  # in place, since they are large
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


def encode(network: Network, source: Tensor, shortlist: Shortlist) -> State:
    state = network.encode(source)
    if type(network).step is Network.step:  # a step of its own may need every token's logit
        state.shortlist = [rows[shortlist.tokens] for rows in network.output.parameters()]
    return state


def step(network: Network, state: State, last: Tensor, shortlist: Shortlist) -> Tensor:
    """Read each hypothesis's last token (N,), and return the shortlist's logits (N, V)."""
    tokens, is_closed = shortlist
    logits = network.step(tokens[last], state).float()
    if not state.shortlist or logits.size(1) > len(tokens):
        logits = logits[:, tokens]
    of_copies = logits.view(len(is_closed), -1, len(tokens))[..., len(tokens) - is_closed.size(1) :]
    of_copies.masked_fill_(is_closed[:, None], -math.inf)
    return logits


@torch.inference_mode()
def beam_search(
    networks: Sequence[Network],
    source: Tensor,
    shortlist: Shortlist,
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
    states = [encode(network, source, shortlist) for network in networks]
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
        log_probs = mix([step(*each, tokens[:, -1], shortlist) for each in steps])  # (N, V)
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
        ended = map(Hypothesis, shortlist.tokens[tokens[rows, 1:]].tolist(), endings[ends].tolist())
        for row, hypothesis in zip(rows.tolist(), ended, strict=True):
            finished[active[row // width]].append(hypothesis)

        staying = list(map(goes_on, active, (totals[:, 0] / length).tolist()))
        if not any(staying):
            break
        kept = None
        if not all(staying):
            kept = torch.tensor(staying, device=device).nonzero()[:, 0]
            sentences, totals = sentences[kept], totals[kept]
            words, parents = words[kept], parents[kept]
            shortlist = Shortlist(shortlist.tokens, shortlist.is_closed[kept])
        parents = parents.flatten()
        for state in states:
            state.reorder(parents, kept)
        tokens = torch.cat([tokens[parents], words.view(-1, 1)], dim=1)
    return finished


# By --arch, for a network that needs a search other than `beam_search`.
SEARCHES: dict[str, Callable[..., list[list[Hypothesis]]]] = {}
