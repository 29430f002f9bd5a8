"""Finding the text that a network would garble: values, identifiers, rare names and symbols."""

import re
from collections.abc import Iterator, Sequence

from enzh.text.languages import HAN_RUN, WIDE
from enzh.text.names import chinese_names, pinyin_names
from enzh.text.placeholders import Span, longest_first
from enzh.text.truecase import WORD, Truecaser
from enzh.text.values import Found, find_values
from enzh.text.write_values import write_value

LETTER = rf"[^\W{WIDE}]"  # or digit, of any script but Chinese
# From letter to letter, so that the sentence's own punctuation stays outside. "print()" is whole.
TERM_END = rf"(?:{LETTER}|[/=+#]|(?<=\w)\(\w*\))"
TERM = re.compile(rf"[@#]?{LETTER}(?:(?:{LETTER}|(?![,:;(]\d|--)[!-~]){{0,200}}{TERM_END})?")
PHRASE = re.compile(f"{TERM.pattern}(?: {TERM.pattern})*")
IDENTIFIER = re.compile(
    r"[@#=+\\(]|/.*/"  # @handle, C++, f(x), a/b/c
    r"|\w\w\.[a-z]{2}|[A-Za-z]\d|[A-Z]-\d"  # main.py, mp3, GPT-4
    r"|\w\w-[A-Z]$|\d[A-Z]\b|\d[a-f]+\d"  # Ctrl-C, 4K, a hash
)
# Emoji, Greek and so on; also what markup.py has put in the place of code and addresses.
SYMBOLS = re.compile(f"(?:[^\0-\u024f\u1e00-\u1eff\u2010-\u20cf{WIDE}]|[©®])+")
TITLE = re.compile(r"\b(?:Mrs?|Ms|Miss|Dr|Prof)\.? $")
FRAMES = {("zh", "date"): "#年", ("zh", "time"): "#点"}


def is_plain(found: Found, text: str) -> bool:
    """A network does better with these if it sees them: small numbers, and years."""
    value, has_digits = found.value, text[found.start].isdecimal()
    if value.kind not in ("number", "ordinal") or value.to or value.is_over:
        return False
    is_year = value.spelling.isdecimal() and 1900 <= value.number <= 2020
    return is_year or value.number in range(100 if has_digits else 11)


def numbers_in(text: str, language: str) -> set[object]:
    values = [found.value for found in find_values(text, language)]
    ends = [*values, *(value.to for value in values if value.to)]
    return {number for value in ends for number in (value.number, *value.parts)}


def value_span(found: Found, language: str) -> Span:
    start, end, value = found
    filler = write_value(value, "zh" if language == "en" else "en")
    frame = FRAMES.get((language, value.kind), "#")
    if value.unit and value.unit.familiar:
        frame = value.unit.familiar.write("#", language)
    kind = "number" if value.kind in ("ordinal", "fraction") else value.kind
    return Span(start, end, filler, kind, frame)


def value_spans(text: str, language: str) -> Iterator[Span]:
    for found in find_values(text, language):
        span = value_span(found, language)
        if not is_plain(found, text):
            yield span
        elif found.value.number > 1000 and text.startswith("年", span.end):
            yield Span(span.start, span.end + 1, span.filler, "date", "#年", f"{span.filler}年")
        elif found.value.number > 1 and text[span.start].isdecimal():
            yield span._replace(shown=text[span.start : span.end])


def copied(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (Span(*match.span(), match[0]) for match in pattern.finditer(text))


def unknown_names(english: str, truecaser: Truecaser) -> Iterator[Span]:
    for span in copied(WORD, english):
        word, has_title = span.filler, TITLE.search(english, max(0, span.start - 6), span.start)
        is_known = word in truecaser.forms if has_title else truecaser.knows(word)  # Mr. Baker
        if word != word.lower() and not is_known:
            yield span


def latin_phrases(chinese: str) -> Iterator[Span]:
    """A lone letter belongs to a Chinese word, such as T恤."""
    for span in copied(PHRASE, chinese):
        if len(span.filler) > 1 and any(map(str.isalpha, span.filler)):
            yield span


def identifiers(english: str) -> Iterator[Span]:
    for start, _, term, *_ in copied(TERM, english):
        if IDENTIFIER.search(term := term.removesuffix("'s")):
            yield Span(start, start + len(term), term)


def find_spans(
    text: str, language: str, truecaser: Truecaser, stand_ins: Sequence[Span] = ()
) -> list[Span]:
    """They may overlap. The longest come first, but a stand-in yields to all but unknown names."""
    spans, unknown = [*value_spans(text, language), *copied(SYMBOLS, text)], []
    if language == "en":
        spans += [*identifiers(text), *copied(HAN_RUN, text), *pinyin_names(text, truecaser)]
        unknown = list(unknown_names(text, truecaser))
    else:
        spans += latin_phrases(text)
        for span in chinese_names(text):  # the model may well know 北京
            is_known = span.filler in truecaser.forms and span.end - span.start > 1
            spans.append(span._replace(shown=text[span.start : span.end] * is_known))
    return [*longest_first(spans), *stand_ins, *unknown]
