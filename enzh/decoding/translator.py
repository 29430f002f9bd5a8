"""Translating text with a trained model, or with several at once."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple, overload

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from enzh.checkpoint import Checkpoint
from enzh.data.batches import batches_by_length
from enzh.data.terms import read_glossary
from enzh.decoding.constraints import ban, no_loops
from enzh.decoding.search import Hypothesis, beam_search
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.model import MAX_POSITIONS, PAD
from enzh.runs import check_direction, load_models, shared_directions
from enzh.text.glossary import Glossary
from enzh.text.languages import Direction, language_of
from enzh.text.normalize import normalize
from enzh.text.placeholders import PLACEHOLDER
from enzh.text.segments import Segment, cut_line
from enzh.text.sentences import join
from enzh.text.vocabulary import BOS, TAGS, UNK, join_words, split_words

MAX_BEAM_SIZE, MAX_LENGTH_PENALTY = 100, 10
MAX_CHARACTERS = 100_000  # of one text
MAX_PLAIN_TOKENS = MAX_POSITIONS // 2 - 24  # of a line that is not split
CHUNK_LINES = 2000  # to translate together; only so many need be in memory
BATCH_TOKENS = 12_000  # source tokens times beam size
LOST_PLACEHOLDER = -10.0  # added to a hypothesis's log probability, for each that it lacks

Hypotheses = dict[str, Hypothesis]  # of one segment: for each text, the likeliest that spells it


class Translation(NamedTuple):
    text: str
    score: float  # log probability, normalised for length: 0 is certainty


def rank(segments: list[Hypotheses], length_penalty: float, n: int = 1) -> list[Translation]:
    """The `n` best ways to join one hypothesis for each segment of a text, by their mean score."""
    best = [Translation("", 0.0)]
    for hypotheses in segments:
        scored = [(text, h.score(length_penalty) / len(segments)) for text, h in hypotheses.items()]
        joined: dict[str, float] = {}
        for start, (text, score) in sorted(product(best, scored), key=lambda x: -x[0][1] - x[1][1]):
            joined.setdefault(join(start.text, text), start.score + score)
            if len(joined) == n:
                break
        best = [Translation(*item) for item in joined.items()]
    return best


class Translator:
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
    ) -> None:
        first = checkpoints[0]
        self.networks = [copy.deepcopy(c.network).to(device, dtype).eval() for c in checkpoints]
        self.vocabulary, self.truecaser = first.vocabulary, first.truecaser
        self.device, self.glossary = device, glossary or Glossary()
        self.traditional, self.plain = traditional, plain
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
    ) -> "Translator":
        """Load "pretrained", a checkpoint, a run folder, or a list of them as an ensemble.

        The default is the newest run in runs/ that is no toy, or else the pretrained model.
        A `glossary` is a file of terms, or maps English terms to Chinese ones.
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
        return cls(checkpoints, where, dtype, terms, traditional, plain, length_penalty)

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
                results[i] = rank([found[segment] for segment in segments], length_penalty, n)
        return results[0] if isinstance(text, str) else results

    def direction_of(self, text: str, direction: str | None = None) -> Direction:
        """The direction given, the model's only one, or the one that the text's script implies."""
        if direction is not None:
            return check_direction(direction, list(self.decodings))
        if len(self.directions) == 1:
            return Direction(self.directions[0])
        words = re.sub("[!-~]{2,}", "a", text)  # a URL has many, and counts as one
        return Direction.ZH_EN if language_of(words) == "zh" else Direction.EN_ZH

    def cut(self, text: str, direction: Direction, segment_tokens: int) -> list[Segment]:
        """Normalise a text and cut it into segments: sentences, clauses of long ones, line ends."""
        if len(text) > MAX_CHARACTERS:
            raise UserError(
                f"the text that starts {text[:30]!r} has {len(text):,} characters and the limit is "
                f"{MAX_CHARACTERS:,}; put each paragraph on a line of its own"
            )
        language, limit = direction.source, MAX_PLAIN_TOKENS if self.plain else segment_tokens

        def fits(clause: str) -> bool:
            return len(self.vocabulary.encode([clause], language)[0]) <= limit

        segments = list[Segment]()
        for line in (normalize(line, language) for line in text.split("\n")):
            if not self.plain:
                segments += cut_line(line, language, self.truecaser, self.glossary, fits)
            elif fits(line):
                segments.append(Segment(line))
            else:
                raise UserError(f"the line {line[:30]!r}... has over {limit:,} tokens, for --plain")
            segments.append(Segment("\n"))
        return segments[:-1]

    def search(
        self, segments: Iterable[Segment], direction: Direction, beam_size: int
    ) -> dict[Segment, Hypotheses]:
        """Return each segment's hypotheses, unranked. One with nothing to translate is its own."""
        found = {s: {s.finish(s.text, self.traditional): Hypothesis([], 0.0)} for s in segments}
        wanted = [segment for segment in found if segment.has_words(direction.source)]
        sources = self.sources(wanted, direction)
        widths = np.array(list(map(len, sources)))
        for batch in batches_by_length(widths, BATCH_TOKENS // beam_size):
            found |= self.search_batch({wanted[i]: sources[i] for i in batch}, direction, beam_size)
        return found

    def search_batch(
        self, batch: dict[Segment, list[int]], direction: Direction, beam_size: int
    ) -> dict[Segment, Hypotheses]:
        segments, sources = list(batch), list(batch.values())
        banned = [PAD, BOS, *TAGS.values(), *[UNK] * (self.vocabulary.kind != "word")]
        constraints = [ban(banned)] + ([] if self.plain else [no_loops(sources, self.device)])

        @cache
        def spell(i: int, *tokens: int) -> str:
            written = self.vocabulary.decode(list(tokens), direction.target)
            return self.finish(segments[i], written, direction)

        def count_texts(i: int, hypotheses: list[Hypothesis]) -> int:
            return len({spell(i, *each.tokens) for each in hypotheses} - {""})

        limits = [2 * len(source) + 8 for source in sources]
        padded = self.pad(sources)
        results = beam_search(self.networks, padded, limits, beam_size, constraints, count_texts)
        copied = {} if self.plain else self.copy_unknown_words(batch, results, direction)
        found: dict[Segment, Hypotheses] = {}
        for i, (segment, hypotheses) in enumerate(zip(segments, results, strict=True)):
            for each in hypotheses:
                written = copied.get((i, *each.tokens))
                written = written or self.vocabulary.decode(each.tokens, direction.target)
                lost = sum(marker not in written for marker in segment.placeholders())
                total = each.log_probability + lost * LOST_PLACEHOLDER
                if text := self.finish(segment, written, direction):
                    rival = found.setdefault(segment, {}).get(text)
                    if rival is None or total > rival.log_probability:
                        found[segment][text] = Hypothesis(each.tokens, total)
        return found

    def finish(self, segment: Segment, written: str, direction: Direction) -> str:
        """Make a translation of what the network wrote, or "" if that says nothing."""
        text = " ".join(written.split())
        if not any(character.isalnum() or PLACEHOLDER.match(character) for character in text):
            return ""
        text = text if self.plain else segment.punctuate(text, direction.target)
        return segment.finish(text, self.traditional)

    def copy_unknown_words(
        self, batch: dict[Segment, list[int]], results: list[list[Hypothesis]], direction: Direction
    ) -> dict[tuple[int, ...], str]:
        """The word that a word model cannot write is the one that it attends to."""
        segments, copied = list(batch), {}
        keys = [(i, *h.tokens) for i, each in enumerate(results) for h in each if UNK in h.tokens]
        for rows in batches_by_length(np.array(list(map(len, keys))), BATCH_TOKENS // 2):
            group = [keys[row] for row in rows]
            sources = [batch[segments[key[0]]] for key in group]
            alignments = self.align(sources, [list(key[1:]) for key in group])
            for (i, *tokens), weights in zip(group, alignments, strict=True):
                theirs = split_words(segments[i].text, direction.source)
                places = weights[:, : len(theirs)].argmax(1).tolist()
                words = [
                    theirs[place] if token == UNK else self.vocabulary.tokens[token]
                    for token, place in zip(tokens, places, strict=False)
                ]
                copied[i, *tokens] = join_words(words, direction.target)
        return copied

    def sources(self, segments: list[Segment], direction: Direction) -> list[list[int]]:
        encoded = self.vocabulary.encode([segment.text for segment in segments], direction.source)
        return [[*tokens, TAGS[direction.target]] for tokens in encoded]

    def pad(self, rows: list[list[int]]) -> Tensor:
        tensors = list(map(torch.tensor, rows))
        return pad_sequence(tensors, batch_first=True, padding_value=PAD).to(self.device)

    @torch.inference_mode()
    def align(self, sources: list[list[int]], targets: list[list[int]]) -> Tensor:
        """Where the networks look in each source as they write each token and <eos>: (B, T, S)."""
        inputs = self.pad(sources), self.pad([[BOS, *target] for target in targets])
        return torch.stack([network.align(*inputs) for network in self.networks]).mean(0).cpu()
