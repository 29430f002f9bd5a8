"""Turning real text into segments like those a network has learned from, and its output back."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from enzh.text.glossary import Glossary
from enzh.text.languages import HAN_RUN
from enzh.text.normalize import to_traditional
from enzh.text.placeholders import (
    NUMBERS,
    PLACEHOLDER,
    fill,
    has_enough_placeholders,
    hide,
    number_placeholders,
)
from enzh.text.sentences import shorten, split_sentences
from enzh.text.spans import chinese_spans, english_spans
from enzh.text.truecase import Truecaser

SCRIPTS = {"en": re.compile("[A-Za-z]"), "zh": HAN_RUN}
MARKS = {"en": ".?!,;:", "zh": "。？！，；："}  # three that end a sentence, then three that do not
ALL_MARKS = "".join(MARKS.values())


def lacks_mark(text: str) -> bool:
    """Whether it ends in a word or a placeholder."""
    return text[-1].isalnum() or bool(PLACEHOLDER.match(text[-1]))


class Segment(NamedTuple):
    """A sentence or a clause."""

    text: str  # what the network reads
    fillers: tuple[str, ...] = ()  # of its placeholders, in order
    lacked_stop: bool = False

    def placeholders(self) -> dict[str, str]:
        return dict(zip(PLACEHOLDER.findall(self.text), self.fillers, strict=True))

    def has_words(self, language: str) -> bool:
        return bool(SCRIPTS[language].search(self.text))

    def punctuate(self, translation: str, into: str) -> str:
        """End as the source does. Subtitles often leave the mark out, and a network copies them."""
        place = ALL_MARKS.find(self.text[-1])
        mark = MARKS[into][place % 6]
        if self.lacked_stop or self.text[-1].isalnum():
            return translation.removesuffix("。")
        if place >= 0 and mark in MARKS[into][3:]:  # a clause: the sentence goes on
            return translation.rstrip(ALL_MARKS) + mark
        return translation + mark if place >= 0 and lacks_mark(translation) else translation

    def finish(self, translation: str, traditional: bool) -> str:
        """Fill the placeholders. Names and the user's terms keep their script."""
        placeholders = self.placeholders()
        if traditional:
            translation = to_traditional(translation)
            placeholders |= {
                placeholder: to_traditional(placeholders[placeholder])
                for placeholder in NUMBERS
                if placeholder in placeholders
            }
        return (
            fill(translation, placeholders)
            if placeholders or PLACEHOLDER.search(translation)
            else translation
        )


def cut_line(
    line: str, language: str, truecaser: Truecaser, glossary: Glossary, fits: Callable[[str], bool]
) -> Iterator[Segment]:
    """Cut a normalised line into sentences, and a sentence that does not fit into clauses."""
    for sentence in map(str.strip, split_sentences(line)):
        spans = english_spans(sentence, truecaser) if language == "en" else chinese_spans(sentence)
        sentence, fillers = hide(sentence, [*glossary.spans(sentence, language), *spans])
        if language == "en":
            sentence = truecaser.truecase(sentence)
        clauses = shorten(sentence, lambda clause: has_enough_placeholders(clause) and fits(clause))
        for number, clause in enumerate(clauses, 1):
            count = len(PLACEHOLDER.findall(clause))
            segment = Segment(number_placeholders(clause.strip()), tuple(fillers[:count]))
            del fillers[:count]
            if number == len(clauses) and lacks_mark(clause) and segment.has_words(language):
                segment = Segment(
                    segment.text + MARKS[language][0], segment.fillers, lacked_stop=True
                )
            yield segment
