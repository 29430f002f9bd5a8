"""Slots: text that a network would garble is swapped for a marker, and put back afterwards.

    Call Xiomara at 555-0142.  ->  Call ① at ❶.  ->  打❶找①。  ->  打555-0142找Xiomara。

The markers are control characters, which no normalised text holds and subwords spell as one byte.
"""

import random
import re

from enzh.clean import Pair
from enzh.sentences import join
from enzh.spans import Span, chinese_spans

NAMES, NUMBERS = "\x01\x02\x03\x04", "\x05\x06\x07\x08"
SLOT = re.compile(f"[{NAMES}{NUMBERS}]")
LAST_MARKS = re.compile(r"[.,!?;:。，！？；：]{0,3}$")


def hide(text: str, spans: list[Span]) -> tuple[str, list[str]]:
    """Return the text with its kind's first slot for each span, and their fillers in order.

    Of spans that overlap, the earlier in the list wins.
    """
    chosen, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(range(span.start, span.end)):
            chosen.append(span)
            taken.update(range(span.start, span.end))
    hidden, fillers, position = "", list[str](), 0
    for start, end, filler, is_number in sorted(chosen):
        gap, is_copy = text[position:start], filler == text[start:end] and not is_number
        follows_copy = hidden.endswith(NAMES[0]) and text.endswith(fillers[-1], 0, position)
        if is_copy and follows_copy and gap in ("", " ", "-", "'"):  # a full name is one name
            fillers[-1] += gap + filler
        else:
            hidden += gap + (NUMBERS if is_number else NAMES)[0]
            fillers.append(filler)
        position = end
    return hidden + text[position:], fillers


def has_enough_slots(hidden: str) -> bool:
    return all(hidden.count(kind[0]) <= len(kind) for kind in (NAMES, NUMBERS))


def number_slots(hidden: str) -> str:
    """Give each slot a marker of its own, so that a translation can change their order."""
    free = {kind[0]: iter(kind) for kind in (NAMES, NUMBERS)}
    return SLOT.sub(lambda slot: next(free[slot[0]]), hidden)


def fill(translation: str, fillers: dict[str, str]) -> str:
    """Each filler arrives once. One whose slot the network left out comes at the end."""
    end = LAST_MARKS.search(translation).start()  # type: ignore[union-attr]
    left, text = dict(fillers), ""
    for part in re.split(f"({SLOT.pattern})", translation[:end]):
        part = left.pop(part, "") if SLOT.match(part) else part
        would_merge = text[-1:].isalnum() and part[:1].isalnum()
        text = join(text, part) if would_merge else text + part.lstrip(" " * text.endswith(" "))
    for filler in left.values():
        text = join(text.strip(), filler)
    return text.strip() + translation[end:]


def teach_slots(pairs: list[Pair]) -> list[Pair]:
    """Turn names and numbers that stand on both sides into slots, in every other training pair.

    The rest stay as they are, to teach the names themselves.
    """
    dice, taught = random.Random(0), pairs.copy()
    for i in range(1, len(pairs), 2):
        english, chinese = pairs[i]
        if not re.search("[0-9A-Za-z]", chinese):  # most pairs, found quickly
            continue
        for start, end, filler, is_number in chinese_spans(chinese):
            written = pairs[i].zh[start:end]
            alone = re.compile(rf"(?<!\w){re.escape(filler)}(?!\w|[.,]\d)")
            free = [slot for slot in (NUMBERS if is_number else NAMES) if slot not in chinese]
            if free and chinese.count(written) == len(alone.findall(english)) == 1:
                slot = dice.choice(free)
                english, chinese = alone.sub(slot, english), chinese.replace(written, slot)
        taught[i] = Pair(english, chinese)
    return taught
