"""Cutting a line into segments like those a model has learned from: single, short sentences."""

import re
from collections.abc import Callable

from enzh.text.languages import WIDE

# A full stop after these, after an initial, or inside "p.m." ends no sentence.
ABBREVIATION = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Rev|Capt|Fig|[Vv]ol|pp?|approx|ca|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec|vs|[A-HJ-Z])|\b[A-Za-z]\.[A-Za-z]|^\d+)\.$"
)
EMOJI = "[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff\U000e0020-\U000e007f\u200d\ufe0f]"
SENTENCE_END = re.compile(
    # English shows it by the capital that follows. Chinese may run on after a quoted question.
    r"""(?<![.!?])([.!?]+)["')\]]* (?=["'(\[]?[A-Z\d\U000f0000-\U000fffff])"""
    r"|(?<![。！？])([。！？]|(?<![ -~])[!?])+"
    r"(?:[”’」』）]+(?=[“「])|(?<=。)[”’」』）]+|(?=[\w“「\U000f0000-\U000fffff]))"
    # Emoji stand alone, unless an English sentence runs on after them.
    rf"|(?<!{EMOJI})(?={EMOJI}++(?! ?[a-z]))|(?<={EMOJI})(?!{EMOJI}| ?[a-z]) ?"
)
# Where to cut a sentence that is too long, best first: at a clause, at a word, or anywhere.
PAUSES = list(map(re.compile, (r"[;:.!?] |[；：]| -- ", r',"? |[，、][”」]?', " ", ".")))
NEEDS_NO_SPACE = re.compile(f"[{WIDE}\n]")


def split_sentences(line: str) -> list[str]:
    """The segments, joined, are the line."""
    cuts = [0]
    for end in SENTENCE_END.finditer(line):
        before = line[max(cuts[-1], end.start() - 8) : end.start() + 1]
        is_numbered = before.endswith("No.") and line[end.end()].isdecimal()
        if not (end[1] == "." and (ABBREVIATION.search(before) or is_numbered)):
            cuts.append(end.end())
    return [line[a:b] for a, b in zip(cuts, [*cuts[1:], len(line)], strict=True) if a < b]


def shorten(sentence: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve a sentence at its best pause until each segment fits."""
    size = len(sentence)
    if size < 2 or fits(sentence):
        return [sentence]
    for pause in PAUSES:
        cuts = [m.end() for m in pause.finditer(sentence) if size / 5 <= m.end() <= size * 4 / 5]
        if cuts:
            break
    cut = min(cuts, key=lambda cut: abs(cut - size / 2))
    return shorten(sentence[:cut], fits) + shorten(sentence[cut:], fits)


def join(left: str, right: str) -> str:
    """Put translated segments together, with a space where the script has them."""
    seam = left[-1:] + right[:1]
    is_emphasis = re.match(r"[*_~]\w|\w[*_~]", seam)  # Markdown may not see it without a space
    is_tight = len(seam) < 2 or (NEEDS_NO_SPACE.search(seam) and not is_emphasis)
    return left + right if is_tight else f"{left} {right}"
