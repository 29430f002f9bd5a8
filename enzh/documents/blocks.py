"""What every format is read into: blocks of running text, each at its place in the file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from enzh.text.markup import Run
from enzh.text.segment import Edit

LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
Translations = Mapping[Run, str]


class Line(NamedTuple):
    start: int  # its place in the file
    text: str  # without its line end

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def lines_of(text: str) -> list[Line]:
    return [Line(match.start(), match[1]) for match in LINE.finditer(text) if match[0]]


class Block(ABC):
    """A paragraph, a heading, a table's cell, or the cues of one sentence."""

    @abstractmethod
    def runs(self) -> list[Run]:
        """Return the texts to translate."""

    def further_runs(self, translations: Translations) -> list[Run]:
        """Return other texts to translate, if the first translations would damage the file."""
        return []

    @abstractmethod
    def edits(self, translations: Translations, into: str, bilingual: bool) -> list[Edit]:
        """Return the changes to the file. Any line end in them is a line feed."""
