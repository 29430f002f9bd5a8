"""Turning real text into segments like those a network has learned from, and its output back."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, count
from typing import NamedTuple

from enzh.text.glossary import Glossary
from enzh.text.languages import HAN, HAN_RUN, Direction
from enzh.text.markup import FIRST_TAG, TAGS, Passage, Style, parse_line
from enzh.text.normalize import to_traditional
from enzh.text.placeholders import MARKERS, Filler, Span, count_lost, fill, without_overlaps
from enzh.text.punctuation import (
    MARKS,
    QUOTES,
    balance,
    end_like,
    is_question,
    lacks_mark,
    unpaired,
)
from enzh.text.sentences import shorten, split_sentences
from enzh.text.spans import find_spans, numbers_in
from enzh.text.standins import Choices, swap
from enzh.text.truecase import Truecaser

SCRIPTS = {"en": re.compile("[A-Za-z]"), "zh": HAN_RUN}
# A span is masked by a marker and this padding, so that every character keeps its place.
MASK, PADDING = MARKERS["name"][0], "\x7f"
WORDS = {"en": re.compile("[a-z]+(?:[ -][a-z]+)*"), "zh": HAN_RUN}  # such as the dictionary has
COUNT_FORMAT = re.compile(r"%\S*[dif]|\{(?:n|count|num\w*)\}")


def digits_in(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d{1,18}", text)))


class Segment(NamedTuple):
    """A sentence or a clause; or, if verbatim, what stands between them."""

    text: str  # what the network reads
    fillers: tuple[Filler, ...] = ()
    styles: tuple[Style, ...] = ()  # the outer first
    unwanted_stops: str = ""  # since the source had no final mark
    is_verbatim: bool = False
    continues: Truecaser | None = None  # for a clause after its sentence's first
    stand_ins: tuple[str, ...] = ()
    guarded: "Segment | None" = None  # the same with all that was shown hidden, for a second try

    def loses_a_value(self, translation: str, into: str) -> bool:
        """Of those that the network was shown."""
        if not self.guarded:
            return False
        names = [filler.text for filler in self.guarded.fillers if filler.kind == "name"]
        for term in set(names) & set(self.stand_ins):  # the user's: exact, or in the plural
            whole = "(?<![A-Za-z]){}(?:e?s)?(?![a-z])" if into == "en" else "{}"
            if len(re.findall(whole.format(re.escape(term)), translation)) < names.count(term):
                return True
        numbers = digits_in(self.text) - {0, 1} - digits_in(translation)
        if numbers and numbers - numbers_in(translation, into):
            return True
        return any(name.isalpha() and name not in translation for name in names)

    def count_faults(self, translation: str) -> int:
        """The placeholders that it lacks, and the digits that it has made up beside a value."""
        made_up = set[int]()
        if any(filler.kind != "name" for filler in self.fillers):
            made_up = digits_in(re.sub(r"\d\d?月", "", translation)) - digits_in(self.text)
        if made_up:
            made_up -= numbers_in(self.text, "en") | numbers_in(self.text, "zh")
        return count_lost(translation, self.fillers) + len(made_up)

    def has_words(self, language: str) -> bool:
        return not self.is_verbatim and bool(self.stand_ins or SCRIPTS[language].search(self.text))

    def punctuate(self, translation: str, into: str) -> str:
        if any(QUOTES.fullmatch(style.opening + style.closing) for style in self.styles):
            translation = translation if QUOTES.search(self.text) else QUOTES.sub("", translation)
        translation = end_like(self.text, balance(self.text, translation, into), into)
        if self.continues:  # a network takes each clause for a new sentence
            translation = self.continues.uncapitalize(translation)
        return translation.rstrip(self.unwanted_stops)

    def copy(self, traditional: bool) -> str:
        """The translation of a segment that has no word to translate."""
        if self.is_verbatim:
            return self.text
        return self.finish(self.text, [style[:2] for style in self.styles], traditional)

    def finish(self, translation: str, places: list[tuple[int, int]], traditional: bool) -> str:
        """Put each style around its place, and fill the placeholders."""
        before, after = [""] * (len(translation) + 1), [""] * (len(translation) + 1)
        tags: dict[int, str] = {}  # one character stands for each, until the text is ready
        taken = {ord(character) // 2 for filler in self.fillers for character in filler.text}
        codes = (code for code in count(FIRST_TAG, 2) if code // 2 not in taken)
        for style, (start, end), code in zip(self.styles, places, codes, strict=False):
            opening, closing = chr(code), chr(code + 1)
            tags |= {ord(opening): style.opening, ord(closing): style.closing}
            before[start] += opening + closing * (start == end)
            after[end] = closing * (start < end) + after[end]
        text = "".join(map("".join, zip(after, before, [*translation, ""], strict=True)))
        fillers = list(self.fillers)
        if traditional:  # names and the user's terms keep their script
            text = to_traditional(text)
            fillers = [
                f if f.kind == "name" else f._replace(text=to_traditional(f.text)) for f in fillers
            ]
        return write_tags(fill(text, fillers), tags)


def write_tags(text: str, tags: dict[int, str]) -> str:
    """Markdown takes no _ beside a letter for emphasis, and no * between a letter and a mark."""

    def write(run: re.Match[str]) -> str:
        closing, opening = ("".join(t for t in run[0] if ord(t) % 2 == odd) for odd in (1, 0))
        if run[0] != closing + opening:  # a pair around nothing
            return run[0].translate(tags).strip("*_~")
        closing, opening = closing.translate(tags), opening.translate(tags)
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        is_lost = (
            needs_space(closing[::-1], before, opening[:1] or after)
            or needs_space(opening, after, closing[-1:] or before)
            or closing[-1:] + opening[:1] in ("**", "__")
        )
        return closing + " " * is_lost + opening

    def needs_space(tag: str, inside: str, outside: str) -> bool:
        is_beside_mark = bool(tag.strip("*~")) or not inside.isalnum()
        return outside.isalnum() and (tag[:1] == "_" or (tag[:1] in ("*", "~") and is_beside_mark))

    return re.sub(f"[{TAGS}]+", write, text) if tags else text


@dataclass(frozen=True)
class Segmenter:
    direction: Direction
    truecaser: Truecaser
    glossary: Glossary
    taught: Collection[str]  # see teaching.py
    fits: Callable[[str], bool]
    choices: Choices | None = None  # if it is to use the dictionary

    def cut(self, line: str) -> Iterator[Segment]:
        """Cut a line into sentences, and a sentence that does not fit into clauses."""
        parts = list(filter(None, parse_line(line, self.direction.source)))
        is_label = any(
            isinstance(part, str) and part.strip() for part in parts
        )  # a heading, a cell
        for part in parts:
            if isinstance(part, str) or not SCRIPTS[self.direction.source].search(part.text):
                yield Segment(part if isinstance(part, str) else part.raw, is_verbatim=True)
            else:
                yield from self.cut_passage(part, is_label)

    def cut_passage(self, passage: Passage, is_label: bool) -> Iterator[Segment]:
        clauses = list[tuple[str, list[Span], bool]]()
        for sentence in split_sentences(passage.text):
            spans, masked = self.spans(sentence, passage.atoms), list(sentence)
            for start, end, *_ in spans:
                masked[start:end] = MASK.ljust(end - start, PADDING)
            parts = shorten("".join(masked), lambda part: self.fits(part.replace(PADDING, "")))
            left = iter(spans)
            for number, part in enumerate(parts, 1):
                clauses.append(
                    (part, [next(left) for _ in range(part.count(MASK))], number == len(parts))
                )

        # A style that runs over several clauses opens in one and closes in another.
        starts = [0, *accumulate(len(text) for text, _, _ in clauses[:-1])]
        styles: list[list[Style]] = [[] for _ in clauses]
        for start, end, opening, closing in passage.styles:
            first = bisect_right(starts, start) - 1
            last = max(first, bisect_left(starts, end) - 1)
            for i in {first, last}:
                sides = opening * (i == first), closing * (i == last)
                styles[i].append(Style(max(0, start - starts[i]), end - starts[i], *sides))
        is_first = True
        for (text, spans, is_last), each in zip(clauses, styles, strict=True):
            continues = None if is_first or QUOTES.match(text) else self.truecaser
            if self.direction.source == "zh" and not is_last:  # subtitles pause with a space
                text = re.sub(f"(?<=[{HAN}]) $", "，", text)
            segment = self.end(self.segment(text, spans, each), is_last, is_label)
            hidden = [span if span.kind == "word" else span._replace(shown="") for span in spans]
            if hidden != spans:
                guarded = self.end(self.segment(text, hidden, each), is_last, is_label)
                guarded = guarded._replace(continues=continues)
                is_one_term = segment.stand_ins and not guarded.has_words(self.direction.source)
                segment = guarded if is_one_term else segment._replace(guarded=guarded)
            yield segment._replace(continues=continues)
            is_first = is_last

    def spans(self, sentence: str, atoms: dict[int, str]) -> list[Span]:
        language, spans = self.direction.source, list[Span]()
        terms = without_overlaps(self.glossary.spans(sentence, language))
        # A network that has learned stand-ins builds a better sentence around a term that it sees.
        if "dictionary" in self.taught and len(terms) <= len(MARKERS["name"]):
            is_word = WORDS[self.direction.target].fullmatch
            terms = [t._replace(shown=t.filler) if is_word(t.filler) else t for t in terms]
        words = self.choices.stand_ins(sentence, language) if self.choices else []
        found = without_overlaps([*terms, *find_spans(sentence, language, self.truecaser, words)])
        # Neighbours become one: a full name, or a list that is longer than the markers.
        commas = {", ", "、", "，", ","} if len(found) > len(MARKERS["name"]) else set()
        for span in found:
            filler = span.filler
            if filler == sentence[span.start : span.end] != filler.translate(atoms):
                filler = filler.translate(atoms)
                filler = self.glossary.terms[language].get(filler, filler)
            kind = "number" if COUNT_FORMAT.fullmatch(filler) else span.kind
            span = span._replace(filler=filler, kind=kind)
            is_alike = spans and spans[-1].kind == kind and not (span.shown or spans[-1].shown)
            gap = sentence[spans[-1].end : span.start] if is_alike else None
            is_name = span.kind == "name" and gap in ("", " ", "-", "'", "/")
            if is_name or (gap in commas and len(spans[-1].filler) < 1000):
                gap = (gap or "") if is_name else "、" if language == "en" else ", "
                spans[-1] = spans[-1]._replace(end=span.end, filler=spans[-1].filler + gap + filler)
            else:
                spans.append(span)
        return spans

    def segment(self, masked: str, spans: list[Span], styles: list[Style]) -> Segment:
        cased = self.truecaser.truecase(masked) if self.direction.source == "en" else masked
        pieces = [each.strip(PADDING) for each in (cased if len(cased) == len(masked) else masked)]
        # A quote that opens in one sentence and closes in another is carried like a tag.
        for place, opening, closing in unpaired(masked, self.direction.target):
            pieces[place] = ""
            styles = [
                *styles,
                Style(place * bool(opening), len(masked) if opening else place, opening, closing),
            ]
        fillers, used = [], Counter[str]()
        for mask, span in zip(re.finditer(MASK, masked), spans, strict=True):
            if span.shown:
                pieces[mask.start()] = span.shown
                if span.is_stand_in() and (before := mask.start()):
                    pieces[before] = swap("", span.shown, self.direction.source)
                    pieces[before - 1] = pieces[before - 1].rstrip()
                continue
            markers = span.markers(self.taught)
            fillers.append(Filler(markers[used[markers] % len(markers)], span.filler, span.kind))
            pieces[mask.start()] = span.hidden(fillers[-1].marker)
            used[markers] += 1
        whole = "".join(pieces)
        text, indent = whole.strip(), len(whole) - len(whole.lstrip())
        places = [
            min(len(text), max(0, n - indent)) for n in accumulate(map(len, pieces), initial=0)
        ]
        styles = [
            s._replace(start=places[s.start], end=places[min(s.end, len(masked))]) for s in styles
        ]
        styles.sort(key=lambda style: (style.start, -style.end))
        stand_ins = tuple(span.shown for span in spans if span.is_stand_in())
        return Segment(text, tuple(fillers), tuple(styles), stand_ins=stand_ins)

    def end(self, segment: Segment, is_last: bool, is_label: bool) -> Segment:
        """Give a sentence the final mark that it lacks, if the network expects one."""
        language = self.direction.source
        if not (segment.has_words(language) and lacks_mark(segment.text)):
            return segment
        if is_last and is_question(segment.text, language):
            return segment._replace(text=segment.text + MARKS[language][1])
        stop = MARKS[language][0] * (is_last and "unmarked" not in self.taught)
        return segment._replace(
            text=segment.text + stop, unwanted_stops="。" + "." * (is_label or not is_last)
        )
