"""Turning real text into pieces like those a network has learned from, and its output back."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from enzh.clean import HAN_RUN, to_traditional
from enzh.glossary import Glossary
from enzh.lexicon import Lexicon
from enzh.sentences import shorten, split_sentences
from enzh.slots import NUMBERS, SLOT, fill, has_enough_slots, hide, number_slots
from enzh.spans import chinese_spans, english_spans

SCRIPTS = {"en": re.compile("[A-Za-z]"), "zh": HAN_RUN}
MARKS = {"en": ".?!,;:", "zh": "。？！，；："}  # three that end a sentence, then three that do not
ALL_MARKS = "".join(MARKS.values())


def lacks_mark(text: str) -> bool:
    """Whether it ends in a word or a slot."""
    return text[-1].isalnum() or bool(SLOT.match(text[-1]))


class Piece(NamedTuple):
    """A sentence or a clause."""

    text: str  # what the network reads
    fillers: tuple[str, ...] = ()  # of its slots, in order
    lacked_stop: bool = False

    def slots(self) -> dict[str, str]:
        return dict(zip(SLOT.findall(self.text), self.fillers, strict=True))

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
        """Fill the slots. Names and the user's terms keep their script."""
        slots = self.slots()
        if traditional:
            translation = to_traditional(translation)
            slots |= {slot: to_traditional(slots[slot]) for slot in NUMBERS if slot in slots}
        return fill(translation, slots) if slots or SLOT.search(translation) else translation


def cut_line(
    line: str, language: str, lexicon: Lexicon, glossary: Glossary, fits: Callable[[str], bool]
) -> Iterator[Piece]:
    """Cut a normalised line into sentences, and a sentence that does not fit into clauses."""
    for sentence in map(str.strip, split_sentences(line)):
        spans = english_spans(sentence, lexicon) if language == "en" else chinese_spans(sentence)
        sentence, fillers = hide(sentence, [*glossary.spans(sentence, language), *spans])
        if language == "en":
            sentence = lexicon.recase(sentence)
        clauses = shorten(sentence, lambda clause: has_enough_slots(clause) and fits(clause))
        for number, clause in enumerate(clauses, 1):
            count = len(SLOT.findall(clause))
            piece = Piece(number_slots(clause.strip()), tuple(fillers[:count]))
            del fillers[:count]
            if number == len(clauses) and lacks_mark(clause) and piece.has_words(language):
                piece = Piece(piece.text + MARKS[language][0], piece.fillers, lacked_stop=True)
            yield piece
