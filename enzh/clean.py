"""Text normalisation, for training and translating alike, and the cleaning of corpus pairs."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import opencc

MAX_SIDE_CHARACTERS = 2000


class Pair(NamedTuple):
    en: str
    zh: str

    def side(self, language: str) -> str:
        return self.en if language == "en" else self.zh

    def is_too_long(self) -> bool:
        return max(map(len, self)) > MAX_SIDE_CHARACTERS


HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HAN_RUN = re.compile(f"[{HAN}]+")
WIDE = f"{HAN}\u3001-\u303f\uff01-\uff65“”‘’…"  # needs no space beside it
ENGLISH_WORD = re.compile(r"[A-Za-z0-9]+(?:'[a-z]+)?")
INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]+")  # but not punctuation: NFKC would turn ， into ,
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
PAUSE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")
IDLE_SPACE = re.compile(f"(?!{PAUSE.pattern})(?:(?<=[{WIDE}]) | (?=[{WIDE}]))")

BRACKETS = re.compile(r"[(（\[【]([^()（）\[\]【】]{1,40})[)）\]】](?: ?[:：])?")
# Brackets hold a stage direction if they name an event, and otherwise only who, how or when.
EVENT = re.compile(
    "鼓掌|掌声|拍手|喝彩|欢呼|笑|音乐|乐声|歌声|唱歌|演唱|口哨|叹气|叹息|尖叫|视频|音频|录音|录像|影片"
    r"|\b(?:applau[sd]\w*|laugh\w*|music|cheer\w*|clap\w*|sing(?:s|ing)|sighs?|whistl\w*|gasps?"
    r"|video|audio|recording)\b"
)
MANNER = re.compile(
    "观众|听众|众人|大家|全场|现场|台下|热烈|起立|持续|背景|一片|雷动|不断|响起|开始|结束|停止|播放"
    r"|[众们声大哄堂吹的和与及]|\b(?:audience|crowd|and|ends?|starts?|stops?|continues|loud)\b|\W"
)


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


def drop_if_stage_direction(brackets: re.Match[str]) -> str:
    rest, events = EVENT.subn("", brackets[1].lower())
    return " " if events and not MANNER.sub("", rest) else brackets[0]


def clean(text: str, language: str) -> str:
    """Normalise corpus text and remove its stage directions, such as (Applause) and （掌声）."""
    text = normalize(text, language)
    while (shorter := BRACKETS.sub(drop_if_stage_direction, text)) != text:
        text = normalize(shorter, language)
    return text


def clean_pairs(pairs: list[Pair]) -> Iterator[Pair]:
    """A pair that is too long stays as it is, for the caller to drop or refuse."""
    # A line of two words is too short to tell, so ask of the whole file as well.
    sample = pairs[:: len(pairs) // 1000 + 1]
    segmented = is_segmented("\n".join(pair.zh for pair in sample if not pair.is_too_long()))
    for pair in pairs:
        if not pair.is_too_long():
            chinese = clean(pair.zh, "zh")
            pair = Pair(clean(pair.en, "en"), PAUSE.sub("", chinese) if segmented else chinese)
        yield pair


def count_han(text: str) -> int:
    return sum(map(len, HAN_RUN.findall(text)))


def language_of(text: str) -> str:
    """Chinese text often quotes English words, and seldom the reverse: lean towards Chinese."""
    han = count_han(text)
    return "zh" if han and 2 * han >= len(ENGLISH_WORD.findall(text)) else "en"


def is_mismatched(pair: Pair) -> bool:
    """A word takes about 1.6 characters. Only pairs far from that, or in one language, fail."""
    words, han = len(ENGLISH_WORD.findall(pair.en)), count_han(pair.zh)
    if not words or not han or language_of(pair.en) == "zh":
        return True
    characters = han + len(ENGLISH_WORD.findall(pair.zh))
    return characters > 4 * words + 8 or words > 2 * characters + 5
