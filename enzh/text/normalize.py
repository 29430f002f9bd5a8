"""Text normalisation, for training and translating alike."""

import re
import unicodedata
from functools import cache

import opencc

from enzh.text.languages import HAN, HAN_RUN, WIDE

INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
# A terminal's escape codes: colours and moves, titles and links, and the short ones.
ESCAPE_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
)
# Wide letters and digits, and ligatures. Not all that NFKC changes: it would turn ， into ,
VARIANTS = re.compile("[０-９Ａ-Ｚａ-ｚﬀ-ﬆ]+")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
PAUSE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")
IDLE_SPACE = re.compile(f"(?!{PAUSE.pattern})(?:(?<=[{WIDE}]) | (?=[{WIDE}]))")


@cache
def converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)


def to_traditional(text: str) -> str:
    return converter("s2tw").convert(text)  # Taiwan's forms: 裡 and 為, not 裏 and 爲


def is_segmented(chinese: str) -> bool:
    """Whether spaces stand between all words. A subtitler's pauses leave longer runs than that."""
    runs = HAN_RUN.findall(chinese)
    pauses = len(PAUSE.findall(chinese))
    return pauses >= max(2, len(runs) / 3) and sum(map(len, runs)) <= 2.2 * len(runs)


def printable(text: str) -> str:
    """Remove escape codes, control characters and others that cannot be seen."""
    return INVISIBLE.sub("", ESCAPE_CODE.sub("", text))


def normalize(text: str, language: str) -> str:
    """Give one spelling to text that can be typed in several ways."""
    text = VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = " ".join(unicodedata.normalize("NFC", printable(text)).split())
    if language == "en":
        return text.translate(STRAIGHT_QUOTES)
    text = IDLE_SPACE.sub("", text)
    return converter("t2s").convert(PAUSE.sub("", text) if is_segmented(text) else text)
