"""From a segment to its candidate translations, and from those to a line's best."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from enzh.core.search import Hypothesis
from enzh.core.tokens import UNK
from enzh.decoding.alignment import CONTENT, by_character, place_styles
from enzh.text.checks import (
    count_lost_markers,
    count_made_up_numbers,
    halved_words,
    missing_outputs,
)
from enzh.text.finder import Finder
from enzh.text.placeholders import show, with_placeholders
from enzh.text.profile import TextProfile
from enzh.text.punctuation import convert_marks
from enzh.text.restore import punctuate, restore
from enzh.text.segment import Replacement, Segment
from enzh.text.sentences import join
from enzh.text.vocabulary import Vocabulary, join_words

FAULT = -10.0  # added to a hypothesis's log probability, for each fault that can be seen


class Translation(NamedTuple):
    text: str
    score: float  # log probability, normalised for length: 0 is certainty


class Candidate(NamedTuple):
    """One translation of a segment."""

    text: str
    hypothesis: Hypothesis  # with the penalty for its faults
    source: Segment
    shown: Segment  # the source as the network read it
    missing: Sequence[Replacement] = ()  # the values and terms that the network read, and lost
    halved: Sequence[str] = ()  # the source's words of which it has copied only a part

    @property
    def is_whole(self) -> bool:
        return not self.missing and not self.halved


@dataclass(frozen=True)
class Speller:
    """Turns a hypothesis's tokens into a candidate."""

    vocabulary: Vocabulary
    finder: Finder
    traditional: bool

    def needs_alignment(self, shown: Segment, hypothesis: Hypothesis) -> bool:
        """The attention costs another pass, so only markup and unknown words get it."""
        copies_unknown = self.vocabulary.kind == "word" and not self.finder.profile.is_plain
        return bool(shown.styles) or (copies_unknown and UNK in hypothesis.tokens)

    def spell(
        self, source: Segment, shown: Segment, hypothesis: Hypothesis, attention: np.ndarray | None
    ) -> Candidate | None:
        """Return None for a hypothesis that says nothing."""
        language, into = self.finder.direction.source, self.finder.direction.target
        tokens = hypothesis.tokens
        text = self.vocabulary.decode(tokens, into)
        written = [self.vocabulary.tokens[token] for token in tokens]
        read = self.vocabulary.pieces(shown.text, language) if attention is not None else []
        if attention is not None and self.vocabulary.kind == "word":
            for i, token in enumerate(tokens):
                if token == UNK:  # copy the word that it attends to
                    written[i] = read[attention[i, : len(read)].argmax()]
            text = join_words(written, into)
        text = " ".join(text.split())
        if not CONTENT.search(text):
            return None
        if self.finder.profile.is_plain:
            text = restore(shown, text, [], [], self.traditional)
            return Candidate(text, hypothesis, source, shown)

        missing = missing_outputs(shown, text, into)
        halved = halved_words(shown.text, text) if into == "zh" else []
        faults = len(missing) + len(halved) + count_lost_markers(shown, text)
        faults += count_made_up_numbers(shown, text, language)
        text = punctuate(shown, text, into, self.finder.truecaser)
        places = []
        if attention is not None:
            alignment = by_character(attention, shown.text, read, text, written)
            places = place_styles(shown.styles, shown.text, text, alignment)
        text = restore(shown, text, places, missing, self.traditional)
        penalised = Hypothesis(tokens, hypothesis.log_probability + FAULT * faults)
        return Candidate(text, penalised, source, shown, missing, halved)

    def copy(self, segment: Segment) -> Candidate:
        """Return the segment with its outputs in place, for when the network has nothing to add."""
        shown = segment
        if not self.finder.profile.is_foreign:
            shown = show(with_placeholders(segment), self.finder.direction.source, TextProfile())
        text = shown.text
        if not shown.is_verbatim:
            if any(each.kind != "copy" for each in shown.replacements):  # it changes its language
                text = convert_marks(text, self.finder.direction)
            places = [(style.start, style.end) for style in shown.styles]
            text = restore(shown, text, places, [], self.traditional)
        return Candidate(text, Hypothesis([], 0.0), segment, shown)


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of those that spell one text, keep the likeliest."""
    by_probability = sorted(candidates, key=lambda each: each.hypothesis.log_probability)
    return list({each.text: each for each in by_probability}.values())


def rank(line: Sequence[list[Candidate]], length_penalty: float, n: int = 1) -> list[Translation]:
    """Return the `n` best ways to join one candidate for each segment, by their mean score."""
    is_verbatim = [candidates[0].shown.is_verbatim for candidates in line]
    count = max(1, is_verbatim.count(False))
    best = [Translation("", 0.0)]
    for i, candidates in enumerate(line):
        is_tight = is_verbatim[i] or (i > 0 and is_verbatim[i - 1])
        endings = [
            Translation(each.text, each.hypothesis.score(length_penalty) / count)
            for each in candidates
        ]
        ways = sorted(product(best, endings), key=lambda way: -way[0].score - way[1].score)
        scores: dict[str, float] = {}
        for start, ending in ways:
            text = start.text + ending.text if is_tight else join(start.text, ending.text)
            scores.setdefault(text, start.score + ending.score)
            if len(scores) == n:
                break
        best = [Translation(text, score) for text, score in scores.items()]
    return best


def filled_up(best: list[Translation], others: list[Translation], n: int) -> list[Translation]:
    """Return `n` translations: these, and below their best some of the others."""
    scores = dict(each for each in others if each.score <= best[0].score) | dict(best)
    return [Translation(x, scores[x]) for x in sorted(scores, key=lambda x: -scores[x])[:n]]
