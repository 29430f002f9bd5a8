"""Undoing the tokenising of a corpus that was prepared for another toolkit."""

import html
import re

from enzh.text.languages import Pair
from enzh.text.normalize import PAUSE
from enzh.text.vocabulary import join_words

SUBWORD = re.compile(r"\w@@ |▁")
SPACED_MARK = re.compile(r"\w [.?!,](?: |$)| &(?:apos|quot);")


def is_tokenized(pairs: list[Pair]) -> bool:
    """Whether a whole file is tokenised. One line with a space before its full stop is a slip."""
    sample = [pair.en[:2000] for pair in pairs[:: len(pairs) // 1000 + 1]]
    spaced, split = (sum(bool(x.search(text)) for text in sample) for x in (SPACED_MARK, SUBWORD))
    return 2 * spaced > len(sample) or 10 * split > len(sample)


def detokenize(text: str, language: str) -> str:
    text = text.replace(" ", "").replace("▁", " ") if "▁" in text else re.sub("@@( |$)", "", text)
    text = html.unescape(text.replace(" @-@ ", "-"))
    if language == "zh":
        return PAUSE.sub("", re.sub(r' ?" ?', '"', text))
    return re.sub(r" (?=n't\b|'(?:s|t|m|d|re|ve|ll)\b)", "", join_words(text.split(), language))
