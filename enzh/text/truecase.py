"""The English words that a model has learned, and how they are usually capitalised."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Self

WORD = re.compile(r"[^\W\d_]+")
INNER_WORD = re.compile(rf"(?<=[\w,;][ '-]){WORD.pattern}")  # a first word's capital says nothing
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
