"""Translating text with a trained model, or with several at once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple, overload

import torch
from tqdm import tqdm

from enzh.checkpoint import Checkpoint
from enzh.data.terms import read_glossary
from enzh.decoding.decoder import Decoder, Hypotheses
from enzh.decoding.documents import Block, read_document
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.model import MAX_POSITIONS
from enzh.runs import check_direction, load_models, shared_directions
from enzh.text.glossary import Glossary
from enzh.text.languages import Direction, direction_of
from enzh.text.literal import LiteralSegmenter
from enzh.text.markup import running_text
from enzh.text.normalize import normalize
from enzh.text.opus_pieces import OpusPieces
from enzh.text.segments import Segment, Segmenter
from enzh.text.sentences import join
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import TAGS

MAX_BEAM_SIZE, MAX_LENGTH_PENALTY = 100, 10
MAX_CHARACTERS = 100_000  # of one text
MAX_PLAIN_TOKENS = MAX_POSITIONS // 2 - 24  # of a line that is not split
CHUNK_LINES = 2000  # to translate together; only so many need be in memory
CHUNK_BLOCKS = 100  # of a document, between two moves of its progress bar


class Translation(NamedTuple):
    text: str
    score: float  # log probability, normalised for length: 0 is certainty


def rank(
    segments: list[Segment], found: dict[Segment, Hypotheses], length_penalty: float, n: int = 1
) -> list[Translation]:
    """The `n` best ways to join one hypothesis for each segment of a text, by their mean score."""
    best, count = [Translation("", 0.0)], max(1, sum(not s.is_verbatim for s in segments))
    for previous, segment in zip([None, *segments], segments, strict=False):
        is_tight = segment.is_verbatim or (previous and previous.is_verbatim)
        scored = [(text, h.score(length_penalty) / count) for text, h in found[segment].items()]
        joined: dict[str, float] = {}
        for start, (text, score) in sorted(product(best, scored), key=lambda x: -x[0][1] - x[1][1]):
            joined.setdefault(
                start.text + text if is_tight else join(start.text, text), start.score + score
            )
            if len(joined) == n:
                break
        best = [Translation(*item) for item in joined.items()]
    return best


class Translator(Decoder):
    """A model that is ready to translate: `Translator.load().translate("Hello.")`."""

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        device: torch.device,
        dtype: torch.dtype,
        glossary: Glossary | None = None,
        traditional: bool = False,
        plain: bool = False,
        length_penalty: float | None = None,
        dictionary: bool | None = None,
    ) -> None:
        super().__init__(checkpoints, device, dtype, traditional, plain)
        first = checkpoints[0]
        self.is_literal = isinstance(first.vocabulary, OpusPieces)
        if glossary and glossary.lengths and self.is_literal:
            raise UserError("OPUS-MT knows no placeholders, so it takes no glossary; fine-tune it")
        self.truecaser = Truecaser() if self.is_literal else first.truecaser
        self.glossary = glossary or Glossary()
        self.max_tokens = min(MAX_PLAIN_TOKENS, self.vocabulary.max_positions - 1)
        self.lessons = set.intersection(*(set(each.lessons) for each in checkpoints))
        is_taught = "dictionary" in self.lessons and not plain
        if dictionary and not is_taught:
            raise UserError(
                "only a model that was trained with --dictionary can use it, not --plain"
            )
        self.choices = first.choices if is_taught and dictionary is not False else None
        given = {} if length_penalty is None else {"length_penalty": length_penalty}
        self.decodings = {
            direction: first.decodings[direction]._replace(**given)  # type: ignore[arg-type]
            for direction in shared_directions(checkpoints)
        }
        self.directions = [direction.value for direction in self.decodings]

    @classmethod
    def load(
        cls,
        model: str | Path | Sequence[str | Path] | None = None,
        device: str = "auto",
        precision: str = "auto",
        *,
        glossary: str | Path | Mapping[str, str] | None = None,
        traditional: bool = False,
        plain: bool = False,
        length_penalty: float | None = None,
        dictionary: bool | None = None,
    ) -> "Translator":
        """Load "pretrained", a checkpoint, a run, an OPUS-MT model, or a list as an ensemble.

        The default is the newest run in runs/ that is no toy, or else the pretrained model.
        A `glossary` is a file of terms, or maps English terms to Chinese ones.
        The `dictionary` is on for a model that was trained with it.
        """
        if plain and glossary:
            raise UserError("a plain translator has no placeholders, and so no glossary")
        if length_penalty is not None and not 0 <= length_penalty <= MAX_LENGTH_PENALTY:
            raise UserError(f"length_penalty must be between 0 and {MAX_LENGTH_PENALTY}")
        names = [model] if isinstance(model, str | Path) else model or []
        if isinstance(glossary, str | Path):
            terms = read_glossary(Path(glossary))
        else:
            terms = Glossary(glossary.items() if glossary else ())
        where = choose_device(device)
        checkpoints = list(load_models(names, skip_toys=True).values())
        dtype = choose_dtype(precision, where)
        return cls(checkpoints, where, dtype, terms, traditional, plain, length_penalty, dictionary)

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
        for chosen, (length_penalty, segment_tokens) in self.decodings.items():
            indices = [i for i, each in enumerate(directions) if each == chosen]
            cuts = [self.cut(texts[i], chosen, segment_tokens) for i in indices]
            found = self.search(chain(*cuts), chosen, max(beam_size, n))
            for i, segments in zip(indices, cuts, strict=True):
                results[i] = rank(segments, found, length_penalty, n)
        return results[0] if isinstance(text, str) else results

    @overload
    def score(  # type: ignore[overload-overlap]
        self, source: str, target: str, direction: str | None = ...
    ) -> float: ...
    @overload
    def score(
        self, source: Iterable[str], target: Iterable[str], direction: str | None = ...
    ) -> list[float]: ...
    def score(
        self, source: str | Iterable[str], target: str | Iterable[str], direction: str | None = None
    ) -> float | list[float]:
        """How likely the network finds a translation, or each of many: its mean log probability."""
        sources, targets = ([x] if isinstance(x, str) else list(x) for x in (source, target))
        if len(sources) != len(targets):
            raise UserError(f"there are {len(sources)} sources but {len(targets)} targets")

        def tokens(text: str, language: str) -> list[int]:
            [ids] = self.vocabulary.encode([normalize(text[:MAX_CHARACTERS], language)], language)
            if len(ids) > self.max_tokens:
                raise UserError(f"the text {text[:30]!r}... has over {self.max_tokens:,} tokens")
            return ids

        chosen = [self.direction_of(text, direction) for text in sources]
        scores = self.force(
            [[*tokens(x, d.source), TAGS[d.target]] for x, d in zip(sources, chosen, strict=True)],
            [tokens(x, d.target) for x, d in zip(targets, chosen, strict=True)],
        )
        return scores[0] if isinstance(source, str) else scores

    def translate_document(
        self,
        path: str | Path,
        direction: str | None = None,
        *,
        beam_size: int = 5,
        encoding: str = "utf-8",
    ) -> str:
        """Return the translation of a text, Markdown or subtitle file, in the same form."""
        parts = read_document(Path(path), encoding, MAX_CHARACTERS)
        texts = list(dict.fromkeys(part.text for part in parts if isinstance(part, Block)))
        votes = Counter(self.direction_of(text, direction) for text in texts)
        chosen, done = max(self.decodings, key=votes.__getitem__), dict[str, str]()
        with tqdm(total=len(texts), unit=" paragraphs", disable=None, leave=False) as bar:
            for start in range(0, len(texts), CHUNK_BLOCKS):
                chunk = texts[start : start + CHUNK_BLOCKS]
                done |= zip(chunk, self.translate(chunk, chosen, beam_size=beam_size), strict=True)
                bar.update(len(chunk))
        return "".join(p.write(done[p.text]) if isinstance(p, Block) else p for p in parts)

    def direction_of(self, text: str, direction: str | None = None) -> Direction:
        """The direction given, the model's only one, or the one that the text's script implies."""
        if direction is not None:
            return check_direction(direction, list(self.decodings))
        if len(self.directions) == 1:
            return Direction(self.directions[0])
        return direction_of(running_text(text[:MAX_CHARACTERS]))

    def cut(self, text: str, direction: Direction, segment_tokens: int) -> list[Segment]:
        """Normalise a text and cut it into segments: sentences, clauses of long ones, line ends."""
        if len(text) > MAX_CHARACTERS:
            raise UserError(
                f"the text that starts {text[:30]!r} has {len(text):,} characters and the limit is "
                f"{MAX_CHARACTERS:,}; put each paragraph on a line of its own"
            )
        language, limit = direction.source, self.max_tokens if self.plain else segment_tokens

        def fits(clause: str) -> bool:
            return len(self.vocabulary.encode([clause], language)[0]) <= limit

        kind = LiteralSegmenter if self.is_literal else Segmenter
        segmenter = kind(direction, self.truecaser, self.glossary, self.lessons, fits, self.choices)
        segments = list[Segment]()
        for line in text.split("\n"):
            if not self.plain:
                segments += segmenter.cut(line)
            elif fits(line := normalize(line, language)):
                segments.append(Segment(line))
            else:
                raise UserError(f"the line {line[:30]!r}... has over {limit:,} tokens, for --plain")
            segments.append(Segment("\n", is_verbatim=True))
        return segments[:-1]
