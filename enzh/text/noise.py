"""Spoiling training sources as people spoil what they type, so that a network learns to read it."""

import random
import re
from string import ascii_lowercase

from enzh.text.languages import Pair

FINAL_MARKS = ".?!。？！"
HEADING_WORDS = 12  # a longer sentence is seldom written in capitals
SMALL_WORDS = {"a", "an", "the", "and", "or", "of", "to", "in", "on", "for", "at", "by", "with"}
NARROW_MARKS = str.maketrans("，。？！：；（）“”", ',.?!:;()""')
HOMOPHONES = ["的地得", "在再", "做作", "那哪", "已以", "像象", "吗嘛", "账帐", "须需", "份分"]


def without_final_mark(text: str, rng: random.Random) -> str:
    return text.rstrip(FINAL_MARKS)


def in_lower_case(text: str, rng: random.Random) -> str:
    return text.lower()


def as_chat(text: str, rng: random.Random) -> str:
    return re.sub(r"[,.?!;:](?= |$)|(?<=[a-z]n)'(?=t)", "", text.lower())


def in_capitals(text: str, rng: random.Random) -> str:
    return text.upper() if text.count(" ") < HEADING_WORDS else text


def as_heading(text: str, rng: random.Random) -> str:
    words = text.rstrip(".").split(" ")
    if len(words) > HEADING_WORDS:
        return text
    small_words = SMALL_WORDS if rng.random() < 0.7 else set()
    return " ".join(
        word if i > 0 and word in small_words else word[:1].upper() + word[1:]
        for i, word in enumerate(words)
    )


def with_a_stressed_word(text: str, rng: random.Random) -> str:
    words = text.split(" ")
    i = rng.randrange(len(words))
    words[i] = words[i].upper()
    return " ".join(words)


def with_a_typo(text: str, rng: random.Random) -> str:
    """Drop, double or replace a letter inside a word, or swap it with the next."""
    places = [match.start() for match in re.finditer("(?<=[a-z]{2})[a-z](?=[a-z])", text)]
    if not places or " " not in text:
        return text
    i = rng.choice(places)
    letter, following = text[i], text[i + 1]
    typos = [following, letter * 2 + following, rng.choice(ascii_lowercase) + following]
    return text[:i] + rng.choice([*typos, following + letter]) + text[i + 2 :]


def with_spaces_for_commas(text: str, rng: random.Random) -> str:
    return re.sub("[，、。；]", " ", text.rstrip(FINAL_MARKS))


def with_narrow_marks(text: str, rng: random.Random) -> str:
    return text.translate(NARROW_MARKS)


def with_a_homophone(text: str, rng: random.Random) -> str:
    places = [(i, group) for group in HOMOPHONES for i in range(len(text)) if text[i] in group]
    if not places:
        return text
    i, group = rng.choice(places)
    return text[:i] + rng.choice(group) + text[i + 1 :]


# For each language, its kinds of noise and how common each is.
NOISE = {
    "en": {
        without_final_mark: 2,
        in_lower_case: 3,
        as_chat: 4,
        in_capitals: 2,
        as_heading: 4,
        with_a_stressed_word: 1,
        with_a_typo: 4,
    },
    "zh": {
        without_final_mark: 4,
        with_spaces_for_commas: 2,
        with_narrow_marks: 2,
        with_a_homophone: 1,
    },
}


def add_noise(text: str, language: str, share: float, rng: random.Random) -> str:
    """Return the text, which with a chance of `share` gets one kind of noise."""
    if rng.random() >= share:
        return text
    kinds = NOISE[language]
    [spoil] = rng.choices(list(kinds), list(kinds.values()))
    return spoil(text, rng) or text


def with_noise(pairs: list[Pair], share: float) -> list[Pair]:
    rng = random.Random(0)
    return [
        Pair(add_noise(english, "en", share, rng), add_noise(chinese, "zh", share, rng))
        for english, chinese in pairs
    ]
