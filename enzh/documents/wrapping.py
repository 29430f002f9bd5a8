"""Wrapping a translation into lines. A Chinese character takes two columns."""

import re
from unicodedata import east_asian_width

from enzh.text.languages import HAN

# What no line break enters: a word, a tag, code, or a character and the marks that cling to it.
UNBROKEN = re.compile(
    rf" *(?:[“‘（《「]*[{HAN}][，。！？；：、”’）》」]*"
    rf"|(?:<[^<>]{{1,200}}>|`[^`]{{1,200}}`|\{{[^{{}}]{{1,200}}\}}"
    rf"|(?<=\d) (?=\d)|(?![“‘（《「]+[{HAN}])[^ {HAN}])+)"
)


def columns(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text.rstrip())


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in UNBROKEN.findall(text):
        if lines[-1] and columns(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines
