"""Segments for a model from elsewhere. It knows no placeholders, so it reads the text itself."""

import re

from enzh.text.languages import HAN
from enzh.text.markup import Style
from enzh.text.placeholders import Filler, Span
from enzh.text.segments import Segment, Segmenter
from enzh.text.spans import SYMBOLS, copied

MAX_SHOWN = 250  # characters of code and addresses in a segment; more would pass 512 positions
FULL_WIDTH = str.maketrans(",?!:;", "，？！：；")  # its tokeniser has only the narrow ones


class LiteralSegment(Segment):
    """Each filler is its own marker. One that the network does not copy comes at the end."""

    def count_faults(self, translation: str) -> int:
        return len(self.missing(translation))

    def missing(self, translation: str) -> list[Filler]:
        lost = []
        for filler in sorted(self.fillers, key=lambda filler: -len(filler.text)):
            lost += [filler] * (filler.text not in translation)
            translation = translation.replace(filler.text, " ", 1)
        return lost

    def punctuate(self, translation: str, into: str) -> str:
        text = re.sub(f"(?<=[{HAN}])([,?!:;]) ?", lambda m: m[1].translate(FULL_WIDTH), translation)
        return super().punctuate(text, into)

    def finish(self, translation: str, places: list[tuple[int, int]], traditional: bool) -> str:
        segment = Segment(self.text, tuple(self.missing(translation)), self.styles)
        for filler in self.fillers:  # no tag goes inside one
            if (first := translation.find(filler.text)) >= 0:
                inside = range(first + 1, first + len(filler.text))
                places = [
                    (first if start in inside else start, inside.stop if end in inside else end)
                    for start, end in places
                ]
        return segment.finish(translation, places, traditional)


class LiteralSegmenter(Segmenter):
    def spans(self, sentence: str, atoms: dict[int, str]) -> list[Span]:
        return [s._replace(filler=s.filler.translate(atoms)) for s in copied(SYMBOLS, sentence)]

    def segment(self, masked: str, spans: list[Span], styles: list[Style]) -> Segment:
        room = MAX_SHOWN // max(1, len(spans))
        shown = [
            s._replace(kind="code", shown=s.filler if len(s.filler) <= room else " ") for s in spans
        ]
        fillers = tuple(Filler(span.filler, span.filler) for span in spans)
        return LiteralSegment(*super().segment(masked, shown, styles)._replace(fillers=fillers))
