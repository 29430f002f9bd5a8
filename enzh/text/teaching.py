"""Making some training pairs look like the segments of real text, so that a network learns both.

A checkpoint records its lessons: the kinds of placeholder, and "unmarked" for sentences that
lack their final mark.
"""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator

from enzh.text.languages import Direction, Pair
from enzh.text.placeholders import MARKERS, Span, without_overlaps
from enzh.text.spans import is_plain, latin_phrases, value_span
from enzh.text.values import find_values

MIN_EXAMPLES = 200  # with fewer, a kind is read as a number, of which there are more
UNMARKED_SHARE = 16  # one pair in so many
MAY_SHARE = re.compile(
    "[0-9A-Za-z十百千万亿]|[一二两三四五六七八九].?[月点元里斤米]"
)  # few pairs do


def shared_spans(pair: Pair) -> Iterator[tuple[Span, Span]]:
    """The values and names that stand once on each side: in the English, and in the Chinese."""
    chinese = [each for each in find_values(pair.zh, "zh") if not is_plain(each, pair.zh)]
    english = find_values(pair.en, "en") if chinese else []
    for found in chinese:
        ours, theirs = ([x for x in side if x.value == found.value] for side in (chinese, english))
        if len(ours) == len(theirs) == 1:
            yield value_span(theirs[0], "en"), value_span(found, "zh")
    for span in latin_phrases(pair.zh):
        matches = list(re.finditer(rf"(?<!\w){re.escape(span.filler)}(?!\w|[.,]\d)", pair.en))
        if pair.zh.count(span.filler) == len(matches) == 1:
            yield Span(*matches[0].span(), span.filler), span


def teach(
    pairs: list[Pair], directions: list[Direction], known: Collection[str]
) -> tuple[list[Pair], list[str]]:
    """Return the pairs, and the lessons of a network that has trained on them and on the `known`.

    Only every other pair gets placeholders. The rest teach the names and numbers themselves.
    """
    odd = (i for i in range(1, len(pairs), 2) if MAY_SHARE.search(pairs[i].zh))
    shared = {i: dict(shared_spans(pairs[i])) for i in odd}
    counts = Counter(span.kind for spans in shared.values() for span in spans)
    counts["unmarked"] = len(pairs) // UNMARKED_SHARE
    lessons = [k for k in [*MARKERS, "unmarked"] if k in known or counts[k] >= MIN_EXAMPLES]

    rng, taught = random.Random(0), pairs.copy()
    for i, partners in shared.items():
        free = {markers: rng.sample(markers, len(markers)) for markers in MARKERS.values()}
        sides = [list(side) for side in pairs[i]]
        chinese = without_overlaps(partners.values())
        for span in without_overlaps(span for span in partners if partners[span] in chinese):
            if markers := free[span.markers(lessons)]:
                marker = markers.pop()
                for side, each in zip(sides, (span, partners[span]), strict=True):
                    side[each.start : each.end] = [each.hidden(marker)] + [""] * (
                        each.end - each.start - 1
                    )
        taught[i] = Pair(*map("".join, sides))
    for i in range(0, len(pairs), UNMARKED_SHARE) if "unmarked" in lessons else ():
        language = rng.choice(directions).source
        if bare := pairs[i].side(language).rstrip(".?!。？！"):
            taught[i] = pairs[i]._replace(**{language: bare})
    return taught, lessons
