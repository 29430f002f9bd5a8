"""Translating text with a trained model, or with several at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar, overload

import torch
from tqdm import tqdm

from enzh import load_extra
from enzh.core.tokens import BOS, TAGS, UNK
from enzh.data.tables import read_glossary
from enzh.decoding.attention import Attention, View, align
from enzh.decoding.candidates import Candidate, Speller, Translation, distinct, filled_up, rank
from enzh.decoding.ensemble import Ensemble, Writable
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.model import MAX_POSITIONS, PAD
from enzh.options import check_encoding, check_range
from enzh.storage.checkpoint import Checkpoint
from enzh.storage.models import check_direction, load_models, shared_directions
from enzh.text.finder import Finder
from enzh.text.glossary import Glossary
from enzh.text.languages import Direction, direction_of
from enzh.text.markup import Run, running_text
from enzh.text.normalize import ESCAPE_CODE, normalize
from enzh.text.placeholders import show, with_placeholders
from enzh.text.profile import TextProfile
from enzh.text.segment import Segment
from enzh.text.segmenter import Segmenter, needs_network
from enzh.text.truecase import Truecaser

MAX_BEAM_SIZE, MAX_LENGTH_PENALTY = 100, 10
MAX_CHARACTERS = 100_000  # of one text
MAX_PLAIN_TOKENS = MAX_POSITIONS // 2 - 24  # of a line that is not split
CHUNK_LINES = 2000  # to translate together; only so many need be in memory

T = TypeVar("T")
Found = dict[Segment, list[Candidate]]


def shared_profile(checkpoints: Sequence[Checkpoint], plain: bool) -> TextProfile:
    """Return what all these models have learned to read."""
    learned = set.intersection(*(set(each.profile.names()) for each in checkpoints))
    profile = TextProfile(is_plain=True) if plain else TextProfile.of(learned)
    return replace(profile, is_foreign=checkpoints[0].vocabulary.kind == "opus")


def in_chunks(
    items: Iterable[T], size: int = CHUNK_LINES, is_quiet: bool = False
) -> Iterator[list[T]]:
    """Yield so many items at a time, behind a progress bar if there is a terminal."""
    total, rest = len(items) if isinstance(items, Sized) else None, iter(items)
    with tqdm(total=total, unit=" lines", disable=is_quiet or None, leave=False) as bar:
        while chunk := list(islice(rest, size)):
            yield chunk
            bar.update(len(chunk))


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
        dictionary: bool | None = None,
    ) -> None:
        first = checkpoints[0]
        self.ensemble = Ensemble([each.network for each in checkpoints], device, dtype)
        self.vocabulary, self.traditional = first.vocabulary, traditional
        self.max_tokens = min(MAX_PLAIN_TOKENS, self.vocabulary.max_positions - 1)
        self.profile = profile = shared_profile(checkpoints, plain)
        if glossary and glossary.lengths and profile.is_foreign:
            raise UserError("OPUS-MT knows no placeholders, so it takes no glossary; fine-tune it")
        if dictionary and not profile.dictionary:
            raise UserError(
                "only a model trained with --dictionary can use it, and not with --plain"
            )
        truecaser = Truecaser() if profile.is_foreign else first.truecaser
        senses = first.sense_table if profile.dictionary and dictionary is not False else None
        self.finders = {
            direction: Finder(direction, truecaser, profile, glossary or Glossary(), senses)
            for direction in shared_directions(checkpoints)
        }
        given = {} if length_penalty is None else {"length_penalty": length_penalty}
        self.decodings = {
            direction: first.decodings[direction]._replace(**given)  # type: ignore[arg-type]
            for direction in shared_directions(checkpoints)
        }
        self.writable = {each: self.writable_in(each.target) for each in self.decodings}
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

        The default is the newest run in runs/, or else the pretrained model.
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
        checkpoints = list(load_models(names).values())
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
        for chosen, decoding in self.decodings.items():
            indices = [i for i, each in enumerate(directions) if each == chosen]
            its_texts = [texts[i] for i in indices]
            lines = self.candidates(its_texts, chosen, decoding.segment_tokens, max(beam_size, n))
            lacking = []  # some of their hypotheses were alike, or lost a value
            for i, line in zip(indices, lines, strict=True):
                results[i] = rank(line, decoding.length_penalty, n)
                is_searched = any(candidates[0].hypothesis.tokens for candidates in line)
                if len(results[i]) < n and is_searched:
                    lacking.append(i)
            its_texts, wider = [texts[i] for i in lacking], min(4 * n, MAX_BEAM_SIZE)
            lines = self.candidates(its_texts, chosen, decoding.segment_tokens, wider)
            for i, line in zip(lacking, lines, strict=True):
                results[i] = filled_up(results[i], rank(line, decoding.length_penalty, 4 * n), n)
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
        """Return how likely a translation is, or each of many: its mean log probability."""
        sources, targets = ([x] if isinstance(x, str) else list(x) for x in (source, target))
        if len(sources) != len(targets):
            raise UserError(f"there are {len(sources)} sources but {len(targets)} targets")

        def tokens(text: str, language: str) -> list[int]:
            return self.encode_whole([text], language)[0]

        chosen = [self.direction_of(text, direction) for text in sources]
        scores = self.ensemble.force(
            [[*tokens(x, d.source), TAGS[d.target]] for x, d in zip(sources, chosen, strict=True)],
            [tokens(x, d.target) for x, d in zip(targets, chosen, strict=True)],
        )
        return scores[0] if isinstance(source, str) else scores

    def encode_whole(self, texts: list[str], language: str) -> list[list[int]]:
        """Return the tokens of texts that are not to be split, and so must fit the network."""
        normalized = [normalize(text[:MAX_CHARACTERS], language) for text in texts]
        rows = self.vocabulary.encode(normalized, language)
        for text, row in zip(texts, rows, strict=True):
            if len(row) > self.max_tokens:
                raise UserError(f"the text {text[:30]!r}... has over {self.max_tokens:,} tokens")
        return rows

    def check_lengths(self, texts: Iterable[str], direction: str | None = None) -> None:
        """Refuse now any text that would be too long when its turn comes."""
        for text in texts:
            if len(text) > MAX_CHARACTERS or self.profile.is_plain:
                self.prepare(text, self.direction_of(text, direction), self.max_tokens)

    def translate_document(
        self,
        path: str | Path,
        direction: str | None = None,
        *,
        beam_size: int = 5,
        encoding: str = "utf-8",
        bilingual: bool = False,
    ) -> str:
        """Return the translation of a text, Markdown or subtitle file, in the same form.

        If `bilingual`, each paragraph or cue stays, and its translation follows it.
        """
        check_range("beam_size", beam_size, 1, MAX_BEAM_SIZE)
        check_encoding(encoding)
        documents = load_extra("documents")
        return documents.translate(self, Path(path), direction, beam_size, encoding, bilingual)

    def attention(
        self,
        text: str,
        direction: str | None = None,
        *,
        layer: int | None = None,
        head: int | None = None,
        beam_size: int = 5,
    ) -> Attention:
        """Return where the network looks as it translates. The default is the mean of all heads."""
        check_range("beam_size", beam_size, 1, MAX_BEAM_SIZE)
        return align(self, text, self.direction_of(text, direction), beam_size, View(layer, head))

    def direction_of(self, text: str, direction: str | None = None) -> Direction:
        """Return the direction given, or the model's only one, or the one of the text's script."""
        if direction is not None:
            return check_direction(direction, list(self.decodings))
        if len(self.directions) == 1:
            return Direction(self.directions[0])
        return direction_of(running_text(text[:MAX_CHARACTERS]))

    # A sentence's way: prepare, search, restore.

    def candidates(
        self,
        texts: Sequence[Run],
        direction: Direction,
        segment_tokens: int,
        beam_size: int,
        found: Found | None = None,
    ) -> list[list[list[Candidate]]]:
        """Return, for each text, the candidates of each of its segments.

        A segment that is in `found` is not searched again, and the others are added to it.
        """
        found = {} if found is None else found
        lines = [self.prepare(text, direction, segment_tokens) for text in texts]
        new = [segment for segment in dict.fromkeys(chain(*lines)) if segment not in found]
        # Where no hypothesis is whole, a second try hides what the network could lose or halve.
        second_tries = {}
        for segment, candidates in zip(new, self.search(new, direction, beam_size), strict=True):
            whole = [each for each in candidates if each.is_whole]
            found[segment] = candidates if self.profile.is_foreign else whole
            if not found[segment]:
                halved = {word for each in candidates for word in each.halved}
                second_tries[segment] = with_placeholders(segment, halved)
        again = self.search(list(second_tries.values()), direction, beam_size)
        found.update(zip(second_tries, again, strict=True))
        return [[found[segment] for segment in line] for line in lines]

    def prepare(self, text: Run, direction: Direction, segment_tokens: int) -> list[Segment]:
        """Normalise a text and cut it into segments: sentences, clauses of long ones, line ends."""
        if isinstance(text, str) and len(text) > MAX_CHARACTERS:
            raise UserError(
                f"the text that starts {text[:30]!r} has {len(text):,} characters and the limit is "
                f"{MAX_CHARACTERS:,}; put each paragraph on a line of its own"
            )
        language = direction.source
        limit = self.max_tokens if self.profile.is_plain else segment_tokens

        def fits(clause: str) -> bool:
            return len(self.vocabulary.encode([clause], language)[0]) <= limit

        segmenter = Segmenter(self.finders[direction], fits)
        if not isinstance(text, str):
            return list(segmenter.segments(text))
        segments = list[Segment]()
        for line in ESCAPE_CODE.sub("", text).split("\n"):
            if not self.profile.is_plain:
                segments += segmenter.segments(line)
            elif fits(line := normalize(line, language)):
                segments.append(Segment(line))
            else:
                raise UserError(f"the line {line[:30]!r}... has over {limit:,} tokens, for --plain")
            segments.append(Segment("\n", is_verbatim=True))
        return segments[:-1]

    def search(
        self, segments: list[Segment], direction: Direction, beam_size: int
    ) -> list[list[Candidate]]:
        """Return each segment's candidates, of which there is at least one."""
        language = direction.source
        speller = Speller(self.vocabulary, self.finders[direction], self.traditional)
        wanted = [segment for segment in segments if needs_network(segment, language)]
        shown = [show(segment, language, self.profile) for segment in wanted]
        sources = self.sources(shown, direction)
        longest = self.vocabulary.max_positions - 1
        settled = 1
        if self.profile.is_foreign:  # it is searched as `transformers` does
            limits = [longest] * len(sources)
            settled = beam_size
        else:
            limits = [min(2 * len(source) + 8, longest) for source in sources]
        bans_loops = not (self.profile.is_plain or self.profile.is_foreign)
        writable = self.writable[direction]
        results = self.ensemble.search(sources, limits, beam_size, writable, bans_loops, settled)

        found = [(i, hypothesis) for i, each in enumerate(results) for hypothesis in each]
        to_align = [
            n for n, (i, each) in enumerate(found) if speller.needs_alignment(shown[i], each)
        ]
        alignments = self.ensemble.align(
            [sources[found[n][0]] for n in to_align],
            [found[n][1].tokens for n in to_align],
            layers=slice(-1, None),  # the last layer's attention is the most exact
        )
        attention = dict(zip(to_align, alignments, strict=True))
        spelled: Found = {segment: [] for segment in segments}
        for n, (i, hypothesis) in enumerate(found):
            if candidate := speller.spell(wanted[i], shown[i], hypothesis, attention.get(n)):
                spelled[wanted[i]].append(candidate)
        return [distinct(spelled[each]) or [speller.copy(each)] for each in segments]

    def sources(self, shown: list[Segment], direction: Direction) -> list[list[int]]:
        encoded = self.vocabulary.encode([segment.text for segment in shown], direction.source)
        return [[*tokens, TAGS[direction.target]] for tokens in encoded]

    def writable_in(self, language: str) -> Writable:
        everything = list(range(len(self.vocabulary)))
        tokens = everything if self.profile.is_plain else self.vocabulary.shortlist(language)
        banned = [PAD, BOS, *TAGS.values()]
        if self.vocabulary.kind == "subword":  # it spells all in bytes, so never meant <unk>
            banned.append(UNK)
        # A name is copied into Chinese in the pieces that it has in English.
        copyable = set(everything) - set(tokens) if language == "zh" else set()
        return Writable(tokens, banned, frozenset(copyable))
