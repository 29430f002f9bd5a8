"""Looking a Chinese word up in jieba's dictionary, without the second that jieba takes to start."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    word: str
    frequency: int
    tag: str  # its part of speech: nr a person, ns a place, m a numeral, i an idiom...


def package_file(package: str, name: str) -> Path:
    """Return the path of a package's file, without importing the package."""
    return Path(str(distribution(package).locate_file(f"{package}/{name}")))


@cache
def lines() -> list[str]:
    return sorted(package_file("jieba", "dict.txt").read_text("utf-8").splitlines())


def look_up(word: str) -> Entry | None:
    place = bisect_left(lines(), f"{word} ", hi=len(lines()) - 1)
    found, frequency, tag = lines()[place].split(" ")
    return Entry(word, int(frequency), tag) if found == word else None


def words_across(text: str, cut: int) -> Iterator[Entry]:
    """Yield the words that would be split by cutting the text here."""
    for start in range(max(0, cut - 4), cut):
        for end in range(cut + 1, min(len(text), cut + 4) + 1):
            if entry := look_up(text[start:end]):
                yield entry
