"""Translating text with a trained model, or with several at once."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple, overload

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from enzh.checkpoint import Checkpoint
from enzh.clean import language_of, normalize
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.glossary import Glossary
from enzh.model import BOS, PAD, UNK
from enzh.pieces import Piece, cut_line
from enzh.runs import load_models
from enzh.search import Hypothesis, beam_search
from enzh.sentences import join
from enzh.slots import SLOT
from enzh.vocabulary import DIRECTIONS, INTO, join_words, split_words

MAX_BEAM_SIZE = 100
MAX_CHARACTERS = 100_000  # of one text
BATCH_TOKENS = 12_000  # source tokens times beam size
LOST_SLOT = -10.0  # added to the log probability of a hypothesis, for each slot that it lacks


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
    """A model that is ready to translate: `Translator.load().translate("Hello.")`."""

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        device: torch.device,
        dtype: torch.dtype,
        glossary: Glossary | None = None,
        traditional: bool = False,
    ) -> None:
        first = checkpoints[0]
        self.networks = [copy.deepcopy(c.network).to(device, dtype).eval() for c in checkpoints]
        self.vocabulary, self.lexicon = first.vocabulary, first.lexicon
        self.decodings = first.decodings
        self.directions = [d for d in DIRECTIONS if all(d in c.directions for c in checkpoints)]
        self.device, self.glossary, self.traditional = device, glossary or Glossary(), traditional

    @classmethod
    def load(
        cls,
        model: str | Path | Sequence[str | Path] | None = None,
        device: str = "auto",
        precision: str = "auto",
        *,
        glossary: str | Path | Mapping[str, str] | None = None,
        traditional: bool = False,
    ) -> "Translator":
        """Load "pretrained", a checkpoint, a run folder, or a list of them as an ensemble.

        The default is the newest run in runs/ that is no toy, or else the pretrained model.
        A `glossary` is a file of terms, or maps English terms to Chinese ones.
        """
        names = [model] if isinstance(model, str | Path) else model or []
        if isinstance(glossary, str | Path):
            terms = Glossary.read(Path(glossary))
        else:
            terms = Glossary(glossary.items() if glossary else ())
        where = choose_device(device)
        checkpoints = list(load_models(names, skip_toys=True).values())
        return cls(checkpoints, where, choose_dtype(precision, where), terms, traditional)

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

    @overload
    def n_best(  # type: ignore[overload-overlap]
        self, text: str, direction: str | None = ..., *, n: int = ..., beam_size: int = ...
    ) -> list[Translation]: ...
    @overload
    def n_best(
        self,
        text: Iterable[str],
        direction: str | None = ...,
        *,
        n: int = ...,
        beam_size: int = ...,
    ) -> list[list[Translation]]: ...
    def n_best(
        self,
        text: str | Iterable[str],
        direction: str | None = None,
        *,
        n: int = 5,
        beam_size: int = 5,
    ) -> list[Translation] | list[list[Translation]]:
        """Return the `n` best translations of a text, or of each of many. The beam widens to n."""
        if not (1 <= n <= MAX_BEAM_SIZE and 1 <= beam_size <= MAX_BEAM_SIZE):
            raise UserError(f"n and beam_size must be between 1 and {MAX_BEAM_SIZE}")
        texts = [text] if isinstance(text, str) else list(text)
        directions = [self.direction_of(each, direction) for each in texts]
        results: list[list[Translation]] = [[] for _ in texts]
        for way in set(directions):
            length_penalty, piece_tokens = self.decodings[way]
            indices = [i for i, chosen in enumerate(directions) if chosen == way]
            cuts = [self.cut(texts[i], way, piece_tokens) for i in indices]
            found = self.search(chain(*cuts), way, max(beam_size, n))
            for i, pieces in zip(indices, cuts, strict=True):
                results[i] = rank([found[piece] for piece in pieces], length_penalty, n)
        return results[0] if isinstance(text, str) else results

    def direction_of(self, text: str, direction: str | None = None) -> str:
        """The direction given, the model's only one, or the one that the text's script implies."""
        if direction is not None:
            return self.check_direction(direction)
        if len(self.directions) == 1:
            return self.directions[0]
        words = re.sub("[!-~]{2,}", "a", text)  # a URL has many, and counts as one
        return "zh-en" if language_of(words) == "zh" else "en-zh"

    def check_direction(self, direction: str) -> str:
        if direction not in DIRECTIONS:
            raise UserError(f"direction {direction!r} is neither en-zh nor zh-en")
        if direction not in self.directions:
            raise UserError(
                f"this model translates {self.directions[0]} only; "
                f"train one with --direction {direction} or --direction both"
            )
        return direction

    def cut(self, text: str, direction: str, piece_tokens: int) -> list[Piece]:
        """Normalise a text and cut it into pieces: sentences, clauses of long ones, line ends."""
        if len(text) > MAX_CHARACTERS:
            raise UserError(
                f"the text that starts {text[:30]!r} has {len(text):,} characters and the limit is "
                f"{MAX_CHARACTERS:,}; put each paragraph on a line of its own"
            )
        language = direction[:2]

        def fits(clause: str) -> bool:
            return len(self.vocabulary.encode([clause], language)[0]) <= piece_tokens

        pieces = list[Piece]()
        for line in text.split("\n"):
            line = normalize(line, language)
            pieces += [*cut_line(line, language, self.lexicon, self.glossary, fits), Piece("\n")]
        return pieces[:-1]

    def search(
        self, pieces: Iterable[Piece], direction: str, beam_size: int
    ) -> dict[Piece, list[Hypothesis]]:
        """Return each piece's hypotheses, unranked. One with nothing to translate is its own."""
        language, into = direction.split("-")
        found = {p: [Hypothesis(p.finish(p.text, self.traditional), [], 0.0)] for p in pieces}
        wanted = [piece for piece in found if piece.has_words(language)]
        sources = self.vocabulary.encode([piece.text for piece in wanted], language)
        banned = [PAD, BOS, *INTO.values(), *[UNK] * (self.vocabulary.kind != "word")]

        for batch in batches_by_length(sources, BATCH_TOKENS // beam_size):
            group = [wanted[i] for i in batch]
            rows = [torch.tensor([*sources[i], INTO[into]]) for i in batch]
            source = pad_sequence(rows, batch_first=True, padding_value=PAD).to(self.device)
            max_lengths = [2 * len(sources[i]) + 10 for i in batch]

            spell = partial(self.spell, direction, group)
            results = beam_search(self.networks, source, max_lengths, beam_size, banned, spell)
            found |= {piece: each for piece, each in zip(group, results, strict=True) if each}
        return found

    def spell(
        self, direction: str, pieces: list[Piece], index: int, tokens: list[int], seen: list[int]
    ) -> tuple[str, float]:
        """Return the text of a piece's translation, or "" if it says nothing, and its penalty."""
        piece, (language, into) = pieces[index], direction.split("-")
        if UNK in tokens:  # the word that a word model cannot write is the one that it looks at
            sources = split_words(piece.text, language)
            words = [self.vocabulary.tokens[token] for token in tokens]
            words = [sources[seen[i]] if t == UNK else words[i] for i, t in enumerate(tokens)]
            text = join_words(words, into)
        else:
            text = " ".join(self.vocabulary.decode(tokens, into).split())
        if not any(character.isalnum() or SLOT.match(character) for character in text):
            return "", 0.0
        lost = sum(slot not in text for slot in piece.slots())
        return piece.finish(piece.punctuate(text, into), self.traditional), lost * LOST_SLOT

    @torch.inference_mode()
    def attention(self, piece: Piece, tokens: list[int], direction: str) -> Tensor:
        """Where the networks look in the source and its tag, for each token and <eos>: (T, S)."""
        [ids] = self.vocabulary.encode([piece.text], direction[:2])
        source = torch.tensor([[*ids, INTO[direction[3:]]]], device=self.device)
        target = torch.tensor([[BOS, *tokens]], device=self.device)
        return torch.cat([network.align(source, target) for network in self.networks]).mean(0)
