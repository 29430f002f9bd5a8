"""What can be seen to be wrong with a translation, given the segment that the network read."""

import re
from collections import Counter

from enzh.text.checks import holds_value, numbers_in
from enzh.text.placeholders import VALUE_KINDS
from enzh.text.segment import Mode, Replacement, Segment

LATIN_WORD = re.compile("[A-Za-z]{2,}")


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


def halved_words(source: str, chinese: str) -> list[str]:
    """Return the English words of which only a start or an end stands in Chinese: 设置tings."""
    written = set(LATIN_WORD.findall(chinese.lower()))
    if not written:  # as for most hypotheses
        return []
    words = LATIN_WORD.findall(source)
    known = {word.lower() for word in words}
    known |= {word.removesuffix("s") for word in known}  # Chinese has no plural
    halved = []
    for scrap in sorted(written - known):
        wholes = [w for w in words if w.lower().startswith(scrap) or w.lower().endswith(scrap)]
        if wholes:  # of several, a name is the likeliest, and then a long word
            halved.append(max(wholes, key=lambda word: (word.istitle(), len(word))))
    return halved
