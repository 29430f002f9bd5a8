"""Placeholders: text that a network would garble is swapped for a marker, and put back afterwards.

    Call Xiomara at 555-0142.  ->  Call ① at ❶.  ->  打❶找①。  ->  打555-0142找Xiomara。

The markers are control characters, which no normalised text holds and subwords spell as one byte.
"""

import random
import re

from enzh.text.languages import Pair
from enzh.text.sentences import join
from enzh.text.spans import Span, chinese_spans

NAMES, NUMBERS = "\x01\x02\x03\x04", "\x05\x06\x07\x08"
PLACEHOLDER = re.compile(f"[{NAMES}{NUMBERS}]")
LAST_MARKS = re.compile(r"[.,!?;:。，！？；：]{0,3}$")


def hide(text: str, spans: list[Span]) -> tuple[str, list[str]]:
    """Return the text with its kind's first placeholder for each span, and their fillers in order.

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


def has_enough_placeholders(hidden: str) -> bool:
    return all(hidden.count(kind[0]) <= len(kind) for kind in (NAMES, NUMBERS))


def number_placeholders(hidden: str) -> str:
    """Give each placeholder a marker of its own, so that a translation can change their order."""
    free = {kind[0]: iter(kind) for kind in (NAMES, NUMBERS)}
    return PLACEHOLDER.sub(lambda placeholder: next(free[placeholder[0]]), hidden)


def fill(translation: str, fillers: dict[str, str]) -> str:
    """Each filler arrives once. One whose placeholder the network left out comes at the end."""
    end = LAST_MARKS.search(translation).start()  # type: ignore[union-attr]
    left, text = dict(fillers), ""
    for part in re.split(f"({PLACEHOLDER.pattern})", translation[:end]):
        part = left.pop(part, "") if PLACEHOLDER.match(part) else part
        would_merge = text[-1:].isalnum() and part[:1].isalnum()
        text = join(text, part) if would_merge else text + part.lstrip(" " * text.endswith(" "))
    for filler in left.values():
        text = join(text.strip(), filler)
    return text.strip() + translation[end:]


def teach_placeholders(pairs: list[Pair]) -> list[Pair]:
    """In every other training pair, hide the names and numbers that stand on both sides.

    The rest stay as they are, to teach the names themselves.
    """
    rng, taught = random.Random(0), pairs.copy()
    for i in range(1, len(pairs), 2):
        english, chinese = pairs[i]
        if not re.search("[0-9A-Za-z]", chinese):  # most pairs, found quickly
            continue
        for start, end, filler, is_number in chinese_spans(chinese):
            written = pairs[i].zh[start:end]
            alone = re.compile(rf"(?<!\w){re.escape(filler)}(?!\w|[.,]\d)")
            free = [
                placeholder
                for placeholder in (NUMBERS if is_number else NAMES)
                if placeholder not in chinese
            ]
            if free and chinese.count(written) == len(alone.findall(english)) == 1:
                placeholder = rng.choice(free)
                english, chinese = (
                    alone.sub(placeholder, english),
                    chinese.replace(written, placeholder),
                )
        taught[i] = Pair(english, chinese)
    return taught
