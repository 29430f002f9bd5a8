"""Finding the English names that a model has hardly met. They are copied, and not guessed at."""

import re
from collections.abc import Iterator

from enzh.text.segment import Replacement
from enzh.text.truecase import WORD, Truecaser

TITLE = re.compile(r"\b(?:Mrs?|Ms|Miss|Dr|Prof)\.? $")


def find_names(text: str, language: str, truecaser: Truecaser) -> Iterator[Replacement]:
    if language != "en":
        return
    for match in WORD.finditer(text):
        word = match[0]
        if TITLE.search(text, max(0, match.start() - 6), match.start()):
            is_known = word in truecaser.forms  # Mr. Baker is no baker
        else:
            is_known = truecaser.knows(word)
        if word != word.lower() and not is_known:
            yield Replacement(*match.span(), "name", word)
