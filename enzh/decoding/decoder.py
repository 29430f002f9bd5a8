"""Between segments and the search: tokens and batches on the way in, texts on the way out."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from enzh.checkpoint import Checkpoint
from enzh.data.batches import batches_by_length
from enzh.decoding.alignment import CONTENT, by_character, place_styles
from enzh.decoding.constraints import ban, no_loops
from enzh.decoding.search import Hypothesis, beam_search, mix
from enzh.decoding.shortlist import narrowed
from enzh.device import decoding_dtype
from enzh.model import PAD, Network
from enzh.text.languages import Direction
from enzh.text.segments import Segment
from enzh.text.vocabulary import BOS, EOS, TAGS, UNK, join_words, split_words

BATCH_TOKENS = 12_000  # source tokens times beam size
FAULT = -10.0  # added to a hypothesis's log probability, for each lost or made-up value

Hypotheses = dict[str, Hypothesis]  # of one segment: for each text, the likeliest that spells it


class Decoder:
    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        device: torch.device,
        dtype: torch.dtype,
        traditional: bool,
        plain: bool,
    ) -> None:
        self.networks = [
            copy.deepcopy(c.network).to(device, decoding_dtype(c.network, device, dtype)).eval()
            for c in checkpoints
        ]
        self.vocabulary, self.device = checkpoints[0].vocabulary, device
        self.traditional, self.plain = traditional, plain
        self.writers: dict[str, tuple[Sequence[int], list[Network]]] = {}

    def writer(self, language: str) -> tuple[Sequence[int], list[Network]]:
        """The tokens that a search may write in a language, and networks that know no others."""
        if self.plain:
            return range(len(self.vocabulary)), self.networks
        if language not in self.writers:
            kept = self.vocabulary.shortlist(language)
            self.writers[language] = kept, [narrowed(each, kept) for each in self.networks]
        return self.writers[language]

    def search(
        self, segments: Iterable[Segment], direction: Direction, beam_size: int
    ) -> dict[Segment, Hypotheses]:
        """Return each segment's hypotheses, unranked. One with nothing to translate is its own."""
        found: dict[Segment, Hypotheses] = {segment: {} for segment in segments}
        wanted = [segment for segment in found if segment.has_words(direction.source)]
        sources = self.sources(wanted, direction)
        for rows in batches_by_length(np.array(list(map(len, sources))), BATCH_TOKENS // beam_size):
            batch = {wanted[i]: sources[i] for i in rows}
            results = self.search_batch(batch, direction, beam_size)
            for segment, (tokens, total), weights in self.with_alignments(batch, results):
                text, penalty = self.spell(segment, tokens, weights, direction)
                total, rival = total + penalty, found[segment].get(text)
                is_sound = text and not segment.loses_a_value(text, direction.target)
                if is_sound and (rival is None or total > rival.log_probability):
                    found[segment][text] = Hypothesis(tokens, total)
        if retries := {each: each.guarded for each in wanted if each.guarded and not found[each]}:
            again = self.search(retries.values(), direction, beam_size)
            found |= {segment: again[guarded] for segment, guarded in retries.items()}
        return {
            segment: hypotheses or {segment.copy(self.traditional): Hypothesis([], 0.0)}
            for segment, hypotheses in found.items()
        }

    def search_batch(
        self, batch: dict[Segment, list[int]], direction: Direction, beam_size: int
    ) -> list[list[Hypothesis]]:
        segments, sources = list(batch), list(batch.values())
        kept, networks = self.writer(direction.target)
        banned = [PAD, BOS, *TAGS.values(), *[UNK] * (self.vocabulary.kind != "word")]
        constraints = [ban(banned)] + ([] if self.plain else [no_loops(sources, self.device)])

        @cache
        def text_of(i: int, *tokens: int) -> str:
            return self.spell(segments[i], [kept[t] for t in tokens], None, direction)[0]

        def count_texts(i: int, hypotheses: list[Hypothesis]) -> int:
            return len({text_of(i, *each.tokens) for each in hypotheses} - {""})

        limits = [min(2 * len(source) + 8, self.vocabulary.max_positions - 1) for source in sources]
        found = beam_search(
            networks, self.pad(sources), limits, beam_size, constraints, count_texts
        )
        return [[Hypothesis([kept[t] for t in ts], total) for ts, total in each] for each in found]

    def with_alignments(
        self, batch: dict[Segment, list[int]], results: list[list[Hypothesis]]
    ) -> Iterator[tuple[Segment, Hypothesis, np.ndarray | None]]:
        """The attention costs another pass, so only markup and unknown words get it."""
        needy = []
        for segment, hypotheses in zip(batch, results, strict=True):
            for hypothesis in hypotheses:
                if segment.styles or (UNK in hypothesis.tokens and not self.plain):
                    needy.append((segment, hypothesis))
                else:
                    yield segment, hypothesis, None
        widths = np.array([len(batch[segment]) + len(each.tokens) for segment, each in needy])
        for rows in batches_by_length(widths, BATCH_TOKENS):
            group = [needy[row] for row in rows]
            inputs = [batch[s] for s, _ in group], [each.tokens for _, each in group]
            weights = self.align(*inputs, first_layer=-1)  # the last layer's is the most exact
            yield from ((*pair, each) for pair, each in zip(group, weights.numpy(), strict=True))

    def spell(
        self, segment: Segment, tokens: list[int], weights: np.ndarray | None, direction: Direction
    ) -> tuple[str, float]:
        """Return the translation, or "" if it says nothing, and the penalty for its faults."""
        text = self.vocabulary.decode(tokens, direction.target)
        written = [self.vocabulary.tokens[token] for token in tokens]
        read = self.pieces(segment, direction) if weights is not None else []
        if weights is not None and UNK in tokens:  # copy the word that it attends to
            for i in (i for i, token in enumerate(tokens) if token == UNK):
                written[i] = read[weights[i, : len(read)].argmax()]
            text = join_words(written, direction.target)
        penalty = FAULT * segment.count_faults(text)
        text = " ".join(text.split())
        if not CONTENT.search(text):
            return "", 0
        text = text if self.plain else segment.punctuate(text, direction.target)
        places = [(0, len(text))] * len(segment.styles)
        if weights is not None and segment.styles:
            alignment = by_character(weights, segment.text, read, text, written)
            places = place_styles(segment.styles, segment.text, text, alignment)
        return segment.finish(text, places, self.traditional), penalty

    def pieces(self, segment: Segment, direction: Direction) -> list[str]:
        """The source's tokens as text, even those that are <unk> to the network."""
        if self.vocabulary.kind == "word":
            return split_words(segment.text, direction.source)
        [tokens] = self.vocabulary.encode([segment.text], direction.source)
        return [self.vocabulary.tokens[token] for token in tokens]

    def sources(self, segments: list[Segment], direction: Direction) -> list[list[int]]:
        encoded = self.vocabulary.encode([segment.text for segment in segments], direction.source)
        return [[*tokens, TAGS[direction.target]] for tokens in encoded]

    def pad(self, rows: list[list[int]]) -> Tensor:
        tensors = list(map(torch.tensor, rows))
        return pad_sequence(tensors, batch_first=True, padding_value=PAD).to(self.device)

    @torch.inference_mode()
    def force(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        """Each target's mean log probability for a token, <eos> included, given its source."""
        widths = np.array([max(len(a), len(b) + 1) for a, b in zip(sources, targets, strict=True)])
        scores = np.zeros(len(sources))
        for rows in batches_by_length(widths, 2000):
            labels = self.pad([[*targets[i], EOS] for i in rows])  # (B, T)
            inputs = (
                self.pad([sources[i] for i in rows]),
                self.pad([[BOS, *targets[i]] for i in rows]),
            )
            log_probs = mix([network(*inputs).float() for network in self.networks])
            sums = (log_probs.gather(-1, labels[..., None])[..., 0] * (labels != PAD)).sum(1)
            scores[rows] = (sums / (labels != PAD).sum(1)).tolist()
        return scores.tolist()

    @torch.inference_mode()
    def align(
        self, sources: list[list[int]], targets: list[list[int]], first_layer: int = 0
    ) -> Tensor:
        """Where the networks look in each source as they write each token and <eos>: (B, T, S)."""
        inputs = self.pad(sources), self.pad([[BOS, *target] for target in targets])
        return (
            torch.stack([network.align(*inputs, first_layer) for network in self.networks])
            .mean(0)
            .cpu()
        )
