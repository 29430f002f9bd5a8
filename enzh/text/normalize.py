"""Text normalisation, for training and translating alike."""

import re
import unicodedata
from functools import cache

import opencc

from enzh.text.languages import HAN, HAN_RUN, WIDE

INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]+")  # but not punctuation: NFKC would turn ， into ,
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
PAUSE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")
IDLE_SPACE = re.compile(f"(?!{PAUSE.pattern})(?:(?<=[{WIDE}]) | (?=[{WIDE}]))")


@cache
def converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)


def to_traditional(text: str) -> str:
    return converter("s2tw").convert(text)  # Taiwan's forms: 裡 and 為, not 裏 and 爲


def is_segmented(chinese: str) -> bool:
    """A word segmenter leaves runs of one or two characters; a subtitler's pauses, longer ones."""
    runs = HAN_RUN.findall(chinese)
    pauses = len(PAUSE.findall(chinese))
    return pauses >= max(2, len(runs) / 3) and sum(map(len, runs)) <= 2.2 * len(runs)


def normalize(text: str, language: str) -> str:
    """Give one spelling to text that can be typed in several ways."""
    text = FULL_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split())
    if language == "en":
        return text.translate(STRAIGHT_QUOTES)
    text = IDLE_SPACE.sub("", text)
    return converter("t2s").convert(PAUSE.sub("", text) if is_segmented(text) else text)
