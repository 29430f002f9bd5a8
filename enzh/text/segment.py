"""The data on a sentence's way: a segment of text, the ranges to replace in it, and its styles."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple


class Mode(Enum):
    """What the network reads in a replacement's range."""

    PLACEHOLDER = "a marker, which is swapped for the output afterwards"
    STAND_IN = "the output itself, which it carries across"
    VISIBLE = "the source's own words; its translation is checked for the output"


class Replacement(NamedTuple):
    """A range of the source, and what the translation must hold for it."""

    start: int
    end: int
    kind: str  # copy, name, term, word; or a value: number, amount, date, time, digits
    output: str
    mode: Mode = Mode.PLACEHOLDER


class Style(NamedTuple):
    """Markup around some words. Its opening or closing is empty if it lies in another segment."""

    start: int
    end: int
    opening: str
    closing: str


class Segment(NamedTuple):
    """A sentence or a clause; or, if verbatim, what stands between them."""

    text: str
    replacements: tuple[Replacement, ...] = ()  # in order, and none overlaps another
    styles: tuple[Style, ...] = ()  # the outer first
    is_verbatim: bool = False
    is_later_clause: bool = False  # so its translation starts without a capital
    unwanted_stops: str = ""  # to take off its translation, since the source has no final mark

    def original(self, replacement: Replacement) -> str:
        return self.text[replacement.start : replacement.end]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def longest_first(replacements: Iterable[Replacement]) -> list[Replacement]:
    return sorted(replacements, key=lambda each: each.end - each.start, reverse=True)


def without_overlaps(replacements: Iterable[Replacement]) -> list[Replacement]:
    """Return them in the text's order. Of two that overlap, the earlier in the list wins."""
    chosen = []
    taken: set[int] = set()
    for each in replacements:
        if taken.isdisjoint(range(each.start, each.end)):
            chosen.append(each)
            taken.update(range(each.start, each.end))
    return sorted(chosen, key=lambda each: each.start)


def edited(segment: Segment, edits: Sequence[Edit]) -> Segment:
    """Apply edits, given in the text's order. Replacements and styles stay with their words."""
    pieces: list[str] = []
    new_place: list[int] = []  # for each place in the old text
    done = length = 0
    for start, end, text in [*edits, Edit(len(segment.text), len(segment.text) + 1, "")]:
        pieces += [segment.text[done:start], text]
        new_place += range(length, length + start - done)
        length += start - done
        new_place += [length] * (end - start)
        length += len(text)
        done = end
    replacements = tuple(
        each._replace(start=new_place[each.start], end=new_place[each.end])
        for each in segment.replacements
    )
    styles = tuple(
        each._replace(start=new_place[each.start], end=new_place[each.end])
        for each in segment.styles
    )
    return segment._replace(text="".join(pieces), replacements=replacements, styles=styles)


def split(segment: Segment, cuts: Sequence[int]) -> list[Segment]:
    """Cut a segment at these places. A style that runs over a cut opens before it, closes after."""
    starts = [0, *cuts]
    texts = [segment.text[start:end] for start, end in pairwise([*starts, len(segment.text)])]
    replacements: list[list[Replacement]] = [[] for _ in texts]
    for each in segment.replacements:
        i = bisect_right(starts, each.start) - 1
        replacements[i].append(
            each._replace(start=each.start - starts[i], end=each.end - starts[i])
        )
    styles: list[list[Style]] = [[] for _ in texts]
    for start, end, opening, closing in segment.styles:
        first = bisect_right(starts, start) - 1
        last = max(first, bisect_left(starts, end) - 1)
        start, end = start - starts[first], end - starts[last]
        if first == last:
            styles[first].append(Style(start, end, opening, closing))
            continue
        if opening:
            styles[first].append(Style(start, len(texts[first]), opening, ""))
        if closing:
            styles[last].append(Style(0, end, "", closing))
    return [Segment(text, tuple(replacements[i]), tuple(styles[i])) for i, text in enumerate(texts)]
