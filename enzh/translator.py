"""Translating text with a trained model."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple, overload

import torch
from torch.nn.utils.rnn import pad_sequence

from enzh.checkpoint import Checkpoint
from enzh.clean import HAN_RUN, language_of, normalize
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.model import BOS, PAD, UNK
from enzh.runs import find_model
from enzh.search import Hypothesis, beam_search
from enzh.sentences import join, shorten, split_sentences
from enzh.vocabulary import DIRECTIONS, INTO

MAX_BEAM_SIZE = 100
MAX_CHARACTERS = 100_000  # of one text
BATCH_TOKENS = 12_000  # source tokens times beam size
SCRIPTS = {"en": re.compile("[A-Za-z]"), "zh": HAN_RUN}


class Translation(NamedTuple):
    text: str
    score: float  # log probability, normalised for length: 0 is certainty


def rank(pieces: list[list[Hypothesis]], length_penalty: float, n: int = 1) -> list[Translation]:
    """The `n` best ways to join one hypothesis for each piece of a text, by their mean score."""
    best = [Translation("", 0.0)]
    for hypotheses in filter(None, pieces):
        scored = [(h.text, h.score(length_penalty) / len(pieces)) for h in hypotheses]
        joined: dict[str, float] = {}
        for start, (text, score) in sorted(product(best, scored), key=lambda x: -x[0][1] - x[1][1]):
            joined.setdefault(join(start.text, text), start.score + score)
            if len(joined) == n:
                break
        best = [Translation(*item) for item in joined.items()]
    return best


def batches_by_length(sources: list[list[int]], tokens: int) -> Iterator[list[int]]:
    """Group the indices of the sources, longest first, so that little is padding."""
    order = sorted(range(len(sources)), key=lambda i: -len(sources[i]))
    while order:
        size = max(1, tokens // (len(sources[order[0]]) + 1))
        yield order[:size]
        del order[:size]


class Translator:
    """A model that is ready to translate: `Translator.load("runs/mine").translate("Hello.")`."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
        self.network = copy.deepcopy(checkpoint.network).to(device, dtype).eval()
        self.vocabulary = checkpoint.vocabulary
        self.decodings = checkpoint.decodings
        self.directions = checkpoint.directions
        self.device = device

    @classmethod
    def load(
        cls, model: str | Path | None = None, device: str = "auto", precision: str = "auto"
    ) -> "Translator":
        """Load a checkpoint, a run folder or, by default, the newest run in runs/."""
        where = choose_device(device)
        return cls(Checkpoint.load(find_model(model)), where, choose_dtype(precision, where))

    def check_direction(self, direction: str) -> str:
        if direction not in DIRECTIONS:
            raise UserError(f"direction {direction!r} is neither en-zh nor zh-en")
        if direction not in self.directions:
            raise UserError(
                f"this model translates {self.directions[0]} only; "
                f"train one with --direction {direction} or --direction both"
            )
        return direction

    def direction_of(self, text: str, direction: str | None = None) -> str:
        """The direction given, the model's only one, or the one that the text's script implies."""
        if direction is not None:
            return self.check_direction(direction)
        if len(self.directions) == 1:
            return self.directions[0]
        return "zh-en" if language_of(text) == "zh" else "en-zh"

    def cut(self, text: str, direction: str, piece_tokens: int) -> list[str]:
        """Normalise a text and cut it into pieces: sentences, clauses of long ones, line ends."""
        if len(text) > MAX_CHARACTERS:
            raise UserError(
                f"the text that starts {text[:30]!r} has {len(text):,} characters and the limit is "
                f"{MAX_CHARACTERS:,}; put each paragraph on a line of its own"
            )
        language = direction[:2]

        def fits(piece: str) -> bool:
            return len(self.vocabulary.encode([piece], language)[0]) <= piece_tokens

        pieces = []
        for line in text.split("\n"):
            for sentence in split_sentences(normalize(line, language)):
                pieces += [piece.strip() for piece in shorten(sentence, fits)]
            pieces.append("\n")
        return pieces[:-1]

    def search(
        self, pieces: Iterable[str], direction: str, beam_size: int
    ) -> dict[str, list[Hypothesis]]:
        """Return each piece's hypotheses, unranked. One with nothing to translate is its own."""
        language, into = direction.split("-")
        found = {piece: [Hypothesis(piece, [], 0.0)] for piece in pieces}
        texts = list(filter(SCRIPTS[language].search, found))
        sources = self.vocabulary.encode(texts, language)

        def spell(ids: list[int]) -> str:
            return " ".join(self.vocabulary.decode(ids, into).split())

        banned = [PAD, BOS, UNK, *INTO.values()]
        for batch in batches_by_length(sources, BATCH_TOKENS // beam_size):
            rows = [torch.tensor([*sources[i], INTO[into]]) for i in batch]
            source = pad_sequence(rows, batch_first=True, padding_value=PAD).to(self.device)
            max_lengths = [2 * len(sources[i]) + 10 for i in batch]
            results = beam_search(self.network, source, max_lengths, beam_size, banned, spell)
            found.update(zip([texts[i] for i in batch], results, strict=True))
        return found

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, text: str, direction: str | None = ..., *, beam_size: int = ...
    ) -> str: ...
    @overload
    def translate(
        self, text: Iterable[str], direction: str | None = ..., *, beam_size: int = ...
    ) -> list[str]: ...
    def translate(
        self, text: str | Iterable[str], direction: str | None = None, *, beam_size: int = 5
    ) -> str | list[str]:
        """Return the best translation of a text, or of each of many."""
        texts = [text] if isinstance(text, str) else list(text)
        best = [found[0].text for found in self.n_best(texts, direction, n=1, beam_size=beam_size)]
        return best[0] if isinstance(text, str) else best

    def n_best(
        self, texts: Sequence[str], direction: str | None = None, *, n: int = 5, beam_size: int = 5
    ) -> list[list[Translation]]:
        """Return each text's `n` best translations, best first. The beam widens to hold them."""
        if isinstance(texts, str):
            raise TypeError("n_best takes a list of texts")
        if not (1 <= n <= MAX_BEAM_SIZE and 1 <= beam_size <= MAX_BEAM_SIZE):
            raise UserError(f"n and beam_size must be between 1 and {MAX_BEAM_SIZE}")
        directions = [self.direction_of(text, direction) for text in texts]
        results: list[list[Translation]] = [[] for _ in texts]
        for way in set(directions):
            length_penalty, piece_tokens = self.decodings[way]
            indices = [i for i, chosen in enumerate(directions) if chosen == way]
            cuts = [self.cut(texts[i], way, piece_tokens) for i in indices]
            found = self.search(chain(*cuts), way, max(beam_size, n))
            for i, pieces in zip(indices, cuts, strict=True):
                results[i] = rank([found[piece] for piece in pieces], length_penalty, n)
        return results
