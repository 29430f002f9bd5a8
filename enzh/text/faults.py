"""What can be seen to be wrong with a translation, given the segment that the network read."""

import re
from collections import Counter

from enzh.text.checks import holds_value, numbers_in
from enzh.text.placeholders import VALUE_KINDS
from enzh.text.segment import Mode, Replacement, Segment

LATIN_WORD = re.compile("[a-z]{2,}")


def missing_outputs(segment: Segment, translation: str, into: str) -> list[Replacement]:
    """Return the values, terms and code that the network read, and that its translation lacks."""
    missing, rest = [], translation
    for each in sorted(segment.replacements, key=lambda each: len(each.output), reverse=True):
        if each.mode is Mode.PLACEHOLDER or each.kind == "word":
            continue
        if each.kind in VALUE_KINDS:
            is_there = holds_value(translation, each.kind, each.output, into)
        else:
            pattern = re.escape(each.output)
            if each.kind == "term" and into == "en":  # a whole word, or its plural
                pattern = f"(?<![A-Za-z]){pattern}(?:e?s)?(?![a-z])"
            rest, count = re.subn(pattern, " ", rest, count=1)  # so each needs a place of its own
            is_there = count == 1
        if not is_there:
            missing.append(each)
    return sorted(missing, key=lambda each: each.start)


def count_lost_markers(segment: Segment, translation: str) -> int:
    hidden = (each for each in segment.replacements if each.mode is Mode.PLACEHOLDER)
    return (Counter(map(segment.original, hidden)) - Counter(translation)).total()


def count_made_up_numbers(segment: Segment, translation: str, language: str) -> int:
    """Beside a value's marker, a network is apt to write digits of its own."""
    if not any(x.mode is Mode.PLACEHOLDER and x.kind in VALUE_KINDS for x in segment.replacements):
        return 0
    written = set(map(int, re.findall(r"\d{1,18}", translation)))
    read = set(map(int, re.findall(r"\d{1,18}", segment.text)))
    return len(written - read - numbers_in(segment.text, language))


def count_scraps(source: str, chinese: str) -> int:
    """Count the parts of English words that stand in Chinese, such as the end of 设置tings."""
    written = set(LATIN_WORD.findall(chinese.lower()))
    if not written:
        return 0
    words = set(LATIN_WORD.findall(source.lower()))
    stems = {word.removesuffix("s") for word in words}  # Chinese has no plural
    return sum(any(scrap in word for word in words) for scrap in written - words - stems)


def count_faults(segment: Segment, translation: str, language: str) -> int:
    faults = count_lost_markers(segment, translation)
    faults += count_made_up_numbers(segment, translation, language)
    if language == "en":
        faults += count_scraps(segment.text, translation)
    return faults
