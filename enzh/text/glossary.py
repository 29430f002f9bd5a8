"""The user's own terms, and where they stand in a text."""

import re
from collections.abc import Iterable, Iterator

from enzh.errors import UserError
from enzh.text.normalize import normalize
from enzh.text.placeholders import Span

INSIDE_WORD = re.compile("(?<=[A-Za-z0-9])[A-Za-z0-9]")
PLURAL = re.compile(r"(?:(?<=[sxzh])e)?s\b", re.IGNORECASE)


class Glossary:
    """(English, Chinese) terms, for both directions. Of two for one term, the first counts."""

    def __init__(self, terms: Iterable[tuple[str, str]] = ()) -> None:
        self.terms: dict[str, dict[str, str]] = {"en": {}, "zh": {}}
        for english, chinese in terms:
            keys = normalize(english, "en"), normalize(chinese, "zh")
            if not all(keys):
                raise UserError(f"the glossary's term {english or chinese!r} has no translation")
            self.terms["en"].setdefault(keys[0], " ".join(chinese.split()))
            self.terms["zh"].setdefault(keys[1], " ".join(english.split()))
        self.lengths = sorted({len(term) for side in self.terms.values() for term in side})[::-1]

    def spans(self, text: str, language: str) -> Iterator[Span]:
        """Whole words, the longest term first. One given in lower case matches in any case."""
        terms = self.terms[language]
        for length in self.lengths:
            for start in range(len(text) - length + 1):
                end = start + length
                filler = terms.get(text[start:end]) or terms.get(text[start:end].lower())
                if not filler:
                    continue
                if language == "en" and length > 2 and (plural := PLURAL.match(text, end)):
                    end = plural.end()
                if not INSIDE_WORD.match(text, start) and not INSIDE_WORD.match(text, end):
                    yield Span(start, end, filler)
