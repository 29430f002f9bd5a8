"""The English words that a model has learned, and how they are usually capitalised."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Self

WORD = re.compile(r"[^\W\d_]+")
INNER_WORD = re.compile(rf"(?<=[\w,;][ '-]){WORD.pattern}")  # a first word's capital says nothing
FIRST_WORD = re.compile(r"([A-Z][a-z]*)\b(?!\.\w)( (?!I\b)[A-Z])?")
NEVER_NAMES = re.compile("(?:An?|And|As|At|Because|But|For|If|In|It|On|Or|So|Th(?:e|at|en)|When)")
NAME_COUNT = 5  # a network that has met a name less often cannot spell it


class Truecaser:
    def __init__(self, forms: Iterable[str] = ()) -> None:
        self.forms = dict.fromkeys(forms)  # the commonest first: "us", then "US"
        self.usual = {form.lower(): form for form in reversed(self.forms)}

    @classmethod
    def build(cls, texts: Iterable[str]) -> Self:
        counts, inner = Counter[str](), Counter[str]()
        for text in texts:
            counts.update(WORD.findall(text.lower()))
            inner.update(INNER_WORD.findall(text))
        forms = [
            form
            for form, count in inner.most_common()
            if count >= counts[form.lower()] / 50 and (form.islower() or count >= NAME_COUNT)
        ]
        seen = {form.lower() for form in inner}
        openers = [word for word in counts if counts[word] >= NAME_COUNT and word not in seen]
        return cls(forms + openers)  # such as "hello", which only ever opens a sentence

    def knows(self, word: str) -> bool:
        return word.lower() in self.usual

    def uncapitalize(self, clause: str) -> str:
        """Take the capital off a later clause, unless it starts with "I", "Tom" or "New York"."""
        if not (match := FIRST_WORD.match(clause)):
            return clause
        word, next_capital = match.groups()
        is_common = word != "I" and self.usual.get(word.lower(), word).islower()
        loses_it = NEVER_NAMES.fullmatch(word) or (is_common and not next_capital)
        return clause[0].lower() + clause[1:] if loses_it else clause

    def truecase(self, sentence: str) -> str:
        """Write a sentence as the training text would: "i AM busy" becomes "I am busy"."""
        is_shouted = sentence.isupper() or (sentence.istitle() and sentence.count(" ") > 2)

        def usual(match: re.Match[str]) -> str:
            word = match[0]
            if is_shouted or word not in self.forms:
                word = self.usual.get(word.lower(), word)
            before = sentence[max(0, match.start() - 3) : match.start()]
            opens = re.search(r"""(^|[.!?:] |")["'(]?$""", before) and match[0][0].isupper()
            return word.capitalize() if word.islower() and (opens or not before) else word

        return WORD.sub(usual, sentence)
