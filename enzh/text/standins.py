"""Stand-ins: a word that a network hardly knows is swapped for the dictionary's translation.

    My landlord is late.  ->  My房东 is late.  ->  我的房东迟到了。

Training swaps words whose translation stands in the reference. So the network learns to carry a
stand-in across, to move it and to inflect it, and that serves for words that it has never met.
"""

import json
import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from enzh.text.dictionary import chinese_words, lemmas, senses
from enzh.text.languages import Direction, Pair
from enzh.text.placeholders import Span, longest_first, without_overlaps

WORD = re.compile(r"(?<![\w'-])[A-Za-z]++(?:-[A-Za-z]++)*(?![\w-]|'t)", re.ASCII)
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be been before being but by can
        cannot could did do does down each even for from get go had has have he her here him his how
        i if in into is it its just like may me might more most much must my neither never no nobody
        none nor not nothing now of off on one only or other our out over own same shall she should
        so some such than that the their them then there these they this those to too up us very was
        we well were what when where which who why will with without would yes yet you your""",
    )
)
MAX_PHRASE_WORDS = 3
HALF_KNOWN = 250  # a network that has met a word so often gets it right about every other time
WELL_KNOWN = 1200  # from here on its senses are not counted
LEAVE = 0  # the choice for a word that the network translates better than the dictionary


def english_words(text: str) -> Iterator[Span]:
    """Words and phrases. The filler is the form to look up: a capital stays if it means a name."""
    matches, is_shouted = list(WORD.finditer(text)), text.isupper()
    is_shouted |= text.istitle() and len(matches) > 3
    for i, first in enumerate(matches):
        if first[0].lower() in FUNCTION_WORDS:
            continue
        before = text[max(0, first.start() - 4) : first.start()]
        opens = first[0].istitle() and re.search(r"""(^|: |"|[Tt]he )["'(]?$""", before)
        for last in matches[i : i + MAX_PHRASE_WORDS]:
            word = text[first.start() : last.end()]
            if is_shouted or (opens and senses(word[0].lower() + word[1:], "en")):
                word = word.lower()
            if len(word) > 2 and last[0].lower() not in FUNCTION_WORDS:
                yield Span(first.start(), last.end(), word, "word")


def words_of(text: str, language: str) -> list[Span]:
    if language == "en":
        return list(english_words(text))
    return [Span(start, end, text[start:end], "word") for start, end in chinese_words(text)]


def forms_in(text: str, language: str) -> set[str]:
    """A sense stands in a text if all its words are among these."""
    if language == "zh":
        return {text[start:end] for start, end in chinese_words(text)}
    return {lemma for word in WORD.findall(text.lower()) for _, lemma in lemmas(word)}


def stands_in(sense: str, forms: set[str]) -> bool:
    return forms.issuperset(sense.lower().split())


def swap(before: str, stand_in: str, language: str) -> str:
    """A stand-in is spaced as in its own language, so that it has the tokens that it will keep."""
    return before.rstrip() + " " * (language == "zh") + stand_in


def code(sense: str) -> int:
    """A checkpoint names a sense by this, and so holds none of the dictionary's text."""
    return 1 + zlib.crc32(sense.encode()) % 65_000


class Evidence:
    """How often a corpus has each word, and how often each of its senses in the translation."""

    def __init__(self, pairs: Iterable[Pair], directions: list[Direction]) -> None:
        self.seen, self.hits = Counter[str](), defaultdict[str, Counter[str]](Counter)
        self.directions = directions
        self.senses, distinct = dict[str, list[str]](), dict.fromkeys(pairs)
        # A small corpus is passed so often that the network has all its words by heart.
        self.half_known = min(HALF_KNOWN, len(distinct) / 2500)
        for pair in distinct:
            for direction in directions:
                forms = forms_in(pair.side(direction.target), direction.target)
                for span in words_of(pair.side(direction.source), direction.source):
                    self.count(span.filler, direction.source, forms)

    def count(self, word: str, language: str, forms: set[str]) -> None:
        if len(word) > 1 and (possible := self.senses.get(word) or senses(word, language)):
            self.senses[word] = possible
            self.seen[word] += 1
            if self.seen[word] < WELL_KNOWN:
                self.hits[word].update([sense for sense in possible if stands_in(sense, forms)])

    def best(self, word: str, among: list[str]) -> str:
        return max(among, key=self.hits[word].__getitem__)  # on a tie, the dictionary's first

    def as_sources(self, pairs: list[Pair]) -> list[Pair]:
        """Each side as the network is to read it in training."""
        rng = random.Random(0)
        return [
            pair._replace(**{d.source: self.with_stand_ins(pair, d, rng) for d in self.directions})
            for pair in pairs
        ]

    def with_stand_ins(self, pair: Pair, direction: Direction, rng: random.Random) -> str:
        """The rarer a word, the likelier it is swapped."""
        text, spans, forms = pair.side(direction.source), [], None
        for span in words_of(text, direction.source):
            seen = self.seen[span.filler]
            if seen and rng.random() < 0.02 + 0.85 / (1 + seen / self.half_known / 2):
                forms = forms or forms_in(pair.side(direction.target), direction.target)
                if present := [s for s in self.senses[span.filler] if stands_in(s, forms)]:
                    spans.append(span._replace(filler=self.best(span.filler, present)))
        for start, end, stand_in, *_ in reversed(without_overlaps(longest_first(spans))):
            text = swap(text[:start], stand_in, direction.source) + text[end:]
        return text.strip()


class Choices:
    """For a corpus's words: LEAVE, or the code of a sense. Others get the dictionary's first."""

    def __init__(self, codes: Mapping[str, int] | None = None) -> None:
        self.codes = dict(codes or {})

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        codes = {}
        for word, seen in evidence.seen.items():
            sense = evidence.best(word, evidence.senses[word])
            hits = evidence.hits[word][sense]
            # Who is right more often: the dictionary, or the network?
            if (hits + 0.5) / (seen + 1) < seen / (seen + evidence.half_known):
                codes[word] = LEAVE
            elif sense != evidence.senses[word][0]:
                codes[word] = code(sense)
        return cls(codes)

    def packed(self) -> bytes:
        return zlib.compress(json.dumps(self.codes, ensure_ascii=False, sort_keys=True).encode())

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        return cls(json.loads(zlib.decompress(content)))

    def after(self, earlier: "Choices") -> "Choices":
        """In fine-tuning, the new corpus chooses the senses, and a known word stays known."""
        known = {word: LEAVE for word, chosen in earlier.codes.items() if chosen == LEAVE}
        return Choices(earlier.codes | self.codes | known)

    def stand_ins(self, text: str, language: str) -> list[Span]:
        """They may overlap. The longest come first."""
        spans = []
        for span in words_of(text, language):
            word = span.filler
            if (
                len(word) > 1
                and self.codes.get(word) != LEAVE
                and (known := senses(word, language))
            ):
                by_code = {code(sense): sense for sense in known}
                chosen = (self.codes.get(lemma) for _, lemma in lemmas(word))
                sense = next((by_code[each] for each in chosen if each in by_code), known[0])
                spans.append(span._replace(filler=sense, shown=sense))
        return longest_first(spans)
