"""Making some training pairs look like real text: with placeholders, lost marks and typos."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase

from enzh.text.checks import holds_value
from enzh.text.copies import latin_phrases
from enzh.text.languages import Direction, Pair
from enzh.text.placeholders import MARKERS, markers_for
from enzh.text.profile import TextProfile
from enzh.text.segment import Edit, Mode, Replacement, Segment, edited, without_overlaps
from enzh.text.values import find_values

MIN_EXAMPLES = 200  # with fewer, a kind is read as a number, of which there are more
MAX_SEARCHED = 200  # English characters. A longer line is slow to search, and translated in parts.
UNMARKED_SHARE = 16  # one pair in so many
MAY_SHARE = re.compile("[0-9A-Za-z十百千万亿]|[一二两三四五六七八九].?[月点]")  # few pairs do
FINAL_MARKS = ".?!。？！"
HEADING_WORDS = 12  # a longer sentence is seldom written in capitals
SMALL_WORDS = {"a", "an", "the", "and", "or", "of", "to", "in", "on", "for", "at", "by", "with"}
NARROW_MARKS = str.maketrans("，。？！：；（）“”", ',.?!:;()""')
HOMOPHONES = ["的地得", "在再", "做作", "那哪", "已以", "像象", "吗嘛", "账帐", "须需", "份分"]


def shared_values(pair: Pair) -> Iterator[tuple[Replacement, Replacement]]:
    """Return each value that stands once on each side: in the English, and in the Chinese."""
    chinese = find_values(pair.zh, "zh")
    english = find_values(pair.en, "en") if chinese else []
    matches = [
        (en, zh)
        for en in english
        for zh in chinese
        if en.kind == zh.kind
        and holds_value(pair.zh[zh.start : zh.end], en.kind, en.output, "zh")
        and holds_value(pair.en[en.start : en.end], zh.kind, zh.output, "en")
    ]
    english_uses = Counter(en for en, _ in matches)
    chinese_uses = Counter(zh for _, zh in matches)
    return ((en, zh) for en, zh in matches if english_uses[en] == chinese_uses[zh] == 1)


def shared_names(pair: Pair) -> Iterator[tuple[Replacement, Replacement]]:
    for name in latin_phrases(pair.zh):
        matches = list(re.finditer(rf"(?<!\w){re.escape(name.output)}(?!\w|[.,]\d)", pair.en))
        if pair.zh.count(name.output) == len(matches) == 1:
            yield Replacement(*matches[0].span(), "name", name.output), name


@lru_cache(maxsize=1)  # the copies of a weighted pair follow each other
def hideable(pair: Pair) -> dict[Replacement, Replacement]:
    """Return the ranges of the English that may become placeholders, each with its Chinese one."""
    values = [(en, zh) for en, zh in shared_values(pair) if zh.mode is Mode.PLACEHOLDER]
    partners = dict([*values, *shared_names(pair)])
    chinese = without_overlaps(partners.values())
    english = without_overlaps(each for each in partners if partners[each] in chinese)
    return {each: partners[each] for each in english}


def with_markers(
    pair: Pair, partners: dict[Replacement, Replacement], profile: TextProfile, rng: random.Random
) -> Pair:
    unused = {markers: rng.sample(markers, len(markers)) for markers in MARKERS.values()}
    english_edits, chinese_edits = [], []
    for english, chinese in partners.items():
        if markers := unused[markers_for(english.kind, profile)]:
            marker = markers.pop()
            english_edits.append(Edit(english.start, english.end, marker))
            chinese_edits.append(Edit(chinese.start, chinese.end, marker))
    return Pair(
        edited(Segment(pair.en), english_edits).text,
        edited(Segment(pair.zh), sorted(chinese_edits)).text,
    )


def add_placeholders(
    pairs: list[Pair], directions: list[Direction], known: TextProfile
) -> tuple[list[Pair], TextProfile]:
    """Return the pairs, and the profile of a network that has the `known` one and trains on them.

    Only every other pair gets placeholders. The rest teach the names and numbers themselves.
    """
    odd = (i for i in range(1, len(pairs), 2) if len(pairs[i].en) <= MAX_SEARCHED)
    shared = {i: hideable(pairs[i]) for i in odd if MAY_SHARE.search(pairs[i].zh)}
    counts = Counter(each.kind for partners in shared.values() for each in partners)
    kinds = known.placeholders | {kind for kind in MARKERS if counts[kind] >= MIN_EXAMPLES}
    unmarked = known.unmarked or len(pairs) // UNMARKED_SHARE >= MIN_EXAMPLES
    profile = replace(known, placeholders=kinds, unmarked=unmarked)

    rng, changed = random.Random(0), pairs.copy()
    for i, partners in shared.items():
        if partners:
            changed[i] = with_markers(pairs[i], partners, profile, rng)
    if unmarked:
        for i in range(0, len(pairs), UNMARKED_SHARE):
            language = rng.choice(directions).source
            if bare := pairs[i].side(language).rstrip(".?!。？！"):
                changed[i] = pairs[i]._replace(**{language: bare})
    return changed, profile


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
