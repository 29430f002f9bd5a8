"""Placeholders: text that a network would garble is swapped for a marker, and put back afterwards.

    Call Xiomara at 555-0142.  ->  Call ① at ❶.  ->  打❶找①。  ->  打555-0142找Xiomara。

The markers are control characters, which no normalised text holds and subwords spell as one byte.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from enzh.text.sentences import join
from enzh.text.units import SYMBOL, UNIT

# Several of each kind, so that a translation can change their order.
MARKERS = {
    "name": "\x01\x02\x03\x04",
    "number": "\x05\x06\x07\x08",
    "amount": "\x0e\x0f\x10\x11",
    "date": "\x12\x13\x14\x15",
    "time": "\x16\x17\x18\x19",
}
PLACEHOLDER = re.compile(f"[{''.join(MARKERS.values())}]")
LAST_MARKS = re.compile(r"[.,!?;:。，！？；：]{0,3}$")
# What a network writes before and after a marker, although the filler has it or has no use for it.
CLOCK = r"点钟?|时(?![候间])| o'clock| ?[ap]\.m\.| [ap]m\b"
INVENTED_UNIT = r"美元|英里|[ -](?:dollar|mile|degree)s?\b"
ECHOES = {
    "amount": (
        f"{SYMBOL['en']}|百分之",
        rf"个?(?:{UNIT['zh']}|分(?![钟之]))|[ -]?(?:{UNIT['en']})(?![a-z])",
    ),
    "date": ("第", rf"年(?!代)|[日号岁个]|{CLOCK}| years?(?: old| ago)?\b"),
    "time": ("(?!)", CLOCK),
    "digits": ("(?!)", f"点钟?|年|岁|{INVENTED_UNIT}"),
    "number": (r"\$", rf"(?:,000)+| [mb]illion\b|{INVENTED_UNIT}"),
}


class Span(NamedTuple):
    start: int
    end: int
    filler: str  # what the translation must hold in its place
    kind: str = "name"
    # A model that was not taught the kind reads a number's marker in this frame, such as "$#".
    frame: str = "#"
    shown: str = ""  # what the network reads, unless it then loses the value

    def is_stand_in(self) -> bool:
        """A dictionary's word or a glossary's term, shown in the translation's language."""
        return self.kind in ("word", "name") and self.shown == self.filler

    def markers(self, taught: Collection[str]) -> str:
        return MARKERS[self.kind if self.kind == "name" or self.kind in taught else "number"]

    def hidden(self, marker: str) -> str:
        return self.frame.replace("#", marker) if marker in MARKERS["number"] else marker


class Filler(NamedTuple):
    marker: str
    text: str
    kind: str = "name"


def longest_first(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.start - span.end)


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In the text's order. Of spans that overlap, the earlier in the list wins."""
    chosen, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(range(span.start, span.end)):
            chosen.append(span)
            taken.update(range(span.start, span.end))
    return sorted(chosen)


def count_lost(translation: str, fillers: Sequence[Filler]) -> int:
    markers = [filler.marker for filler in fillers]
    return sum(max(0, markers.count(each) - translation.count(each)) for each in set(markers))


def fill(translation: str, fillers: Sequence[Filler]) -> str:
    """Each filler arrives once. One whose marker the network left out comes at the end."""
    end = LAST_MARKS.search(translation).start()  # type: ignore[union-attr]
    text, *parts = re.split(f"({PLACEHOLDER.pattern})", translation[:end])
    left = list(fillers)
    for marker, after in zip(parts[::2], parts[1::2], strict=True):
        filler = next((each for each in left if each.marker == marker), Filler(marker, ""))
        if filler.text:
            left.remove(filler)
        if filler.kind in ECHOES:
            text = re.sub(f"(?:{ECHOES[filler.kind][0]})$", "", text)
            after = re.sub(f"^(?:{ECHOES[filler.kind][1]})", "", after)
        if filler.kind == "date" and filler.text[0] in "JFMASOND":  # in May, but on May 3
            word = "on " if re.match(r"\w+ \d\d?\b", filler.text) else "in "
            text = re.sub(r"\b(?:in|at|on|for) $", word, text)
            text = re.sub(r"^(?:In|At|On|For) $", word.title(), text)
        for part in (filler.text, after):
            would_merge = text[-1:].isalnum() and part[:1].isalnum()
            text = join(text, part) if would_merge else text + part.lstrip(" " * text.endswith(" "))
    for filler in left:
        text = join(text.strip(), filler.text)
    text = text.strip()
    return text + translation[end:].removeprefix("." * text.endswith(".m."))
