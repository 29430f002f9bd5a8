"""Finding the text that a network would garble: identifiers, rare names, numbers and symbols."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from enzh.text.languages import HAN_RUN, WIDE
from enzh.text.truecase import WORD, Truecaser

LETTER = rf"[^\W{WIDE}]"  # or digit, of any script but Chinese
# From letter to letter, so that the sentence's own punctuation stays outside. "print()" is whole.
TERM_END = rf"(?:{LETTER}|[/=+#]|(?<=\w)\(\w*\))"
TERM = re.compile(rf"(?:[@#]|(?:~|\.\.?)?/)?{LETTER}(?:(?:{LETTER}|[!-~])*{TERM_END})?")
PHRASE = re.compile(f"{TERM.pattern}(?: {TERM.pattern})*")
IDENTIFIER = re.compile(
    r"[_@#=+\\(]|://|^[/~.]|/.*/"  # snake_case, me@example.com, C++, a URL, a path
    r"|\w\w\.[a-z]{2}|[A-Za-z]\d|[A-Z]-\d|\d[A-Z]\b|\d[a-f]+\d"  # main.py, mp3, GPT-4, 4K, a hash
)
CODE = re.compile("`[^`]+`")
SYMBOLS = re.compile(f"(?:[^\0-\u024f\u1e00-\u1eff\u2010-\u20cf{WIDE}]|[©®])+")  # emoji, Greek...
TITLE = re.compile(r"\b(?:Mrs?|Ms|Miss|Dr|Prof)\.? $")

DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:\.\d{1,9})?"
SCALES = {
    "en": {"trillion": 10**12, "billion": 10**9, "million": 10**6},
    "zh": {"万亿": 10**12, "亿": 10**8, "万": 10**4},
}
FACTORS = {"": 1, "百": 100, "千": 1000}  # as in 3千万
AMOUNT = re.compile(f"({DIGITS})([百千]?)[ -]?({'|'.join(SCALES['en'] | SCALES['zh'])})")
QUANTITIES = {
    "en": re.compile(rf"(?<![\w.,-])(?<!\d to )(?<!\d or ){AMOUNT.pattern}\b"),
    "zh": re.compile(rf"(?<![\d.,~-])(?<!\d[到至])(?:{AMOUNT.pattern}){{1,3}}(?![\d百千]|分之)"),
}
# Three digits or more. A network does better with small numbers and years if it sees them.
NUMBER = re.compile(
    r"(?<![A-Za-z\d.,:/-])(?!(?:1\d|20)\d\d(?![.,:/-]?\d))\+?\d(?:[.,:/-]?\d){2,}"
    r"(?![.,:/-]?\d|(?:st|nd|rd|th|s)\b|多?[百千万亿])",
    re.ASCII,
)


class Span(NamedTuple):
    start: int
    end: int
    filler: str  # what the translation must hold in its place
    is_number: bool = False


def write_quantity(value: Decimal, language: str) -> str:
    """English counts in thousands and Chinese in ten thousands: 100 million is 1亿."""
    for name, scale in SCALES[language].items():
        if value >= scale:
            return f"{(value / scale).normalize():f}{' ' if language == 'en' else ''}{name}"
    return f"{value.normalize():,f}"


def quantities(text: str, language: str) -> Iterator[Span]:
    scales = SCALES["en"] | SCALES["zh"]
    for match in QUANTITIES[language].finditer(text):
        value = Decimal()
        for digits, factor, scale in AMOUNT.findall(match[0]):  # 1亿3000万 has two
            value += Decimal(digits.replace(",", "")) * FACTORS[factor] * scales[scale]
        yield Span(*match.span(), write_quantity(value, "en" if language == "zh" else "zh"), True)


def copied(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (Span(*match.span(), match[0], pattern is NUMBER) for match in pattern.finditer(text))


def unknown_names(english: str, truecaser: Truecaser) -> Iterator[Span]:
    for span in copied(WORD, english):
        word, has_title = span.filler, TITLE.search(english, max(0, span.start - 6), span.start)
        is_known = word in truecaser.forms if has_title else truecaser.knows(word)  # Mr. Baker
        if word != word.lower() and not is_known:
            yield span


def chinese_spans(text: str) -> list[Span]:
    """Whatever is in another script. A lone letter belongs to a Chinese word, such as T恤."""
    phrases = [
        span
        for span in copied(PHRASE, text)
        if len(span.filler) > 1 and any(map(str.isalpha, span.filler))
    ]
    numbers = [*quantities(text, "zh"), *copied(NUMBER, text)]
    return [*copied(CODE, text), *phrases, *copied(SYMBOLS, text), *numbers]


def english_spans(text: str, truecaser: Truecaser) -> list[Span]:
    terms = [span for span in copied(TERM, text) if IDENTIFIER.search(span.filler)]
    terms = [
        Span(start, end - 2, term[:-2]) if term.endswith("'s") else Span(start, end, term)
        for start, end, term, _ in terms
    ]
    foreign = [*copied(HAN_RUN, text), *copied(SYMBOLS, text)]
    numbers = [*quantities(text, "en"), *copied(NUMBER, text)]
    return [*copied(CODE, text), *terms, *foreign, *numbers, *unknown_names(text, truecaser)]
