"""Training examples, and their grouping into padded batches of similar length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from enzh.core.tokens import BOS, EOS, TAGS
from enzh.model import PAD

MAX_TOKENS = 256  # of one side of a training example
MANY_EXAMPLES = 500_000
SHORT = 32  # tokens of the longer side


TextPair = tuple[str, str]  # English and Chinese


class Tokenizer(Protocol):
    def encode(self, texts: list[str], language: str) -> list[list[int]]: ...


def round_up(lengths: np.ndarray) -> np.ndarray:
    """Round lengths up by at most an eighth. A CPU compiles a kernel for each new shape."""
    step = 2 ** np.maximum(0, np.log2(lengths).astype(int) - 3)
    return lengths + -lengths % step


def batches_by_length(widths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Group indices, the widest first, so that a batch has at most `tokens` and little padding."""
    order = np.argsort(-widths, kind="stable")
    while len(order):
        size = max(1, tokens // widths[order[0]])
        yield order[:size]
        order = order[size:]


def send(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":  # from pinned memory, the copy overlaps the last step
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor


@dataclass
class Batch:
    source: Tensor  # (B, S): tokens and the direction's tag, longest first
    lengths: Tensor  # (B,): of the sources; stays on the CPU
    target: Tensor  # (B, T): <bos> and tokens, which the decoder reads
    positions: Tensor  # (P,): the places in the flattened target that need logits
    labels: Tensor  # (P,): the token that comes next at each of them, or <pad>


class Examples:
    """All sentences' tokens lie in one flat array: lists of ints would take ten times the room."""

    def __init__(self, tokens: np.ndarray, lengths: np.ndarray, directions: Sequence[str]) -> None:
        """`lengths` has a column for each pair, and a row for its English and one for its Chinese.

        Two more rows may follow: the same sentences as they are read, with noise or stand-ins.
        """
        self.tokens = tokens
        self.lengths = lengths.ravel()
        self.shape = lengths.shape
        self.starts = self.lengths.cumsum() - self.lengths
        usable = np.flatnonzero(lengths.max(0) <= MAX_TOKENS)
        self.too_long = lengths.shape[1] - len(usable)
        # An example is a source sentence, a target sentence, and the tag of the target's language.
        rows = [usable + row * lengths.shape[1] for row in range(len(lengths))]
        as_written = {"en": rows[0], "zh": rows[1]}
        as_read = {"en": rows[-2], "zh": rows[-1]}
        languages = [direction.split("-") for direction in directions]  # such as "en-zh"
        self.sources = np.concatenate([as_read[source] for source, _ in languages])
        self.targets = np.concatenate([as_written[target] for _, target in languages])
        self.tags = np.repeat([TAGS[target] for _, target in languages], len(usable))

    @classmethod
    def of(
        cls,
        pairs: Sequence[TextPair],
        vocabulary: Tokenizer,
        directions: Sequence[str],
        as_sources: Sequence[TextPair] = (),
    ) -> Self:
        chunks = []
        lengths: list[int] = []
        for rows, (side, language) in product((pairs, as_sources), enumerate(["en", "zh"])):
            for start in range(0, len(rows), 10_000):
                texts = [pair[side] for pair in rows[start : start + 10_000]]
                encoded = vocabulary.encode(texts, language)
                chunks.append(np.fromiter(chain.from_iterable(encoded), np.int32))
                lengths += map(len, encoded)
        return cls(np.concatenate(chunks), np.array(lengths).reshape(-1, len(pairs)), directions)

    def __len__(self) -> int:
        return len(self.sources)

    def count_tokens(self, examples: np.ndarray | slice = slice(None)) -> int:
        """Return how many tokens there are to predict, each <eos> included."""
        return int((self.lengths[self.targets[examples]] + 1).sum())

    def sentence(self, i: int) -> list[int]:
        return self.tokens[self.starts[i] : self.starts[i] + self.lengths[i]].tolist()

    def labels(self, examples: np.ndarray) -> np.ndarray:
        return self.padded(self.targets[examples], EOS)

    def label_counts(self, vocab_size: int) -> np.ndarray:
        """Return how often each token is to be predicted, in a sample of 50,000 examples."""
        labels = self.labels(np.arange(0, len(self), 1 + len(self) // 50_000))
        return np.bincount(labels[labels != PAD], minlength=vocab_size)

    def epoch(self, seed: Sequence[int], tokens: int, sentences: int = 0) -> list[np.ndarray]:
        """Deal out every example once, in batches of `sentences`, or else of `tokens` a side."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self))
        if sentences:
            return np.split(order, range(sentences, len(order), sentences))
        sources, targets = (round_up(1 + self.lengths[x]) for x in (self.sources, self.targets))
        if len(self) > MANY_EXAMPLES:  # enough share both lengths, which saves a tenth in padding
            order = order[np.argsort((sources - targets)[order], kind="stable")]
        widths = np.maximum(sources, targets)
        batches = [order[each] for each in batches_by_length(widths[order], tokens)]
        return [batches[i] for i in rng.permutation(len(batches))]

    def is_long(self, examples: np.ndarray) -> bool:
        sentences = np.concatenate([self.sources[examples], self.targets[examples]])
        return bool(self.lengths[sentences].max() >= SHORT)

    def padded(self, sentences: np.ndarray, ends: np.ndarray | int) -> np.ndarray:
        """Return a row for each sentence: its tokens, then its end mark, then padding."""
        lengths = self.lengths[sentences]
        columns = np.arange(round_up(lengths + 1).max())
        rows = self.tokens.take(self.starts[sentences, None] + columns, mode="clip")
        rows = np.where(columns < lengths[:, None], rows, PAD).astype(np.int64)
        rows[np.arange(len(rows)), lengths] = ends
        return rows

    def batch(self, examples: np.ndarray, device: torch.device) -> Batch:
        examples = examples[np.argsort(-self.lengths[self.sources[examples]], kind="stable")]
        source = self.padded(self.sources[examples], self.tags[examples])
        labels = self.labels(examples)
        target = np.insert(labels[:, :-1], 0, BOS, axis=1)  # the labels, shifted right
        # The places that have a label come first; a little padding after them rounds the count.
        count = np.count_nonzero(labels != PAD)
        positions = np.argsort(labels == PAD, axis=None, kind="stable")[: count + -count % 64]
        lengths = torch.from_numpy((source != PAD).sum(1))
        return Batch(
            source=send(source, device),
            lengths=lengths,
            target=send(target, device),
            positions=send(positions, device),
            labels=send(labels.flat[positions], device),
        )
