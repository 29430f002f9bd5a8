"""Hard-wrapped text: telling which lines run on, and wrapping a translation again."""

import re
from collections.abc import Iterator
from itertools import pairwise
from unicodedata import east_asian_width

from enzh.text.languages import HAN
from enzh.text.markup import PREFIX

WRAP_COLUMNS = range(30, 121)  # longer lines were not wrapped, and shorter ones are a list
FINAL_MARK = re.compile(r"""[.!?:。！？：]["')”’）]?$""")
HEADER = re.compile(r"[A-Z][\w-]*: |\w{1,4}：")  # of an e-mail, or a speaker
# What no line break enters: a word, a tag, code, or a character and the marks that cling to it.
UNBROKEN = re.compile(
    rf" *(?:[“‘（《「]*[{HAN}][，。！？；：、”’）》」]*"
    rf"|(?:<[^<>]{{1,200}}>|`[^`]{{1,200}}`|\{{[^{{}}]{{1,200}}\}}"
    rf"|(?<=\d) (?=\d)|(?![“‘（《「]+[{HAN}])[^ {HAN}])+)"
)


def columns(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text.rstrip())


def margin(line: str) -> str:
    return PREFIX.match(line)[0]  # type: ignore[index]


def wrap_width(lines: list[str]) -> int:
    return max((n for n in map(columns, lines) if n in WRAP_COLUMNS), default=0)


def paragraphs(lines: list[str], width: int) -> Iterator[list[str]]:
    """Group lines that have no blank one between them. A line runs on if it is nearly full."""

    def is_full(line: str, following: str) -> bool:
        start = margin(following)
        is_item = start.strip("> \t") or HEADER.match(following, len(start)) or "\t" in line.strip()
        is_same_quote = start.count(">") == margin(line).count(">")
        word = UNBROKEN.match(following, len(start))
        is_long = bool(word) and columns(line + word[0]) > 0.8 * width >= 0.8 * columns(line)  # type: ignore[index]
        return is_long and is_same_quote and not is_item and line[-1:].isprintable()

    runs_on = [is_full(*pair) and any(map(str.isalpha, pair[1])) for pair in pairwise(lines)]
    # A sentence to a line only looks wrapped: somewhere a sentence must be broken.
    if all(
        FINAL_MARK.search(line.rstrip()) for line, on in zip(lines, runs_on, strict=False) if on
    ):
        runs_on = [False] * len(runs_on)
    start = 0
    for end, on in enumerate([*runs_on, False], 1):
        if not on:
            yield lines[start:end]
            start = end


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in UNBROKEN.findall(text):
        if lines[-1] and columns(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines
