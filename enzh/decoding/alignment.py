"""Using a network's attention to carry markup from the source's words to the translation's."""

import re

import numpy as np

from enzh.text.placeholders import PLACEHOLDER
from enzh.text.segment import Style

UNIT = re.compile(r"[A-Za-z0-9]+(?:['-][A-Za-z0-9]+)*|\S")  # no tag goes inside one
CONTENT = re.compile(rf"\w|{PLACEHOLDER.pattern}")


def token_of_each_character(text: str, tokens: list[str]) -> np.ndarray:
    """Return each character's token. One that is spelled in bytes counts to the next token."""
    owners = np.full(len(text), len(tokens) - 1)
    position = 0
    text = "".join(character.lower()[0] for character in text)  # a capital may be a token apart
    for i, token in enumerate(tokens):
        spelled = chr(int(token[3:5], 16)) if re.fullmatch("<0x..>", token) else token.lstrip("▁")
        spelled = spelled.lower()
        if spelled and (start := text.find(spelled, position, position + len(spelled) + 8)) >= 0:
            owners[position : start + len(spelled)] = i
            position = start + len(spelled)
    return owners


def by_character(
    weights: np.ndarray, source: str, read: list[str], translation: str, written: list[str]
) -> np.ndarray:
    """Turn attention between tokens (T, S) into that between characters. Punctuation gets none."""
    weights = weights[: len(written) + 1, : len(read)].astype(np.float64) + 1e-6
    # Discount the tokens that draw attention from every step, and sharpen what is left.
    weights = (weights / weights.sum(0) ** 0.5) ** 4
    weights /= weights.sum(1, keepdims=True)
    rows = token_of_each_character(translation, written)
    columns = token_of_each_character(source, read)
    is_content = np.array([bool(CONTENT.match(character)) for character in source])
    shares = is_content / np.bincount(columns, is_content).clip(1)[columns]
    alignment = weights[rows][:, columns] * shares
    for marker in PLACEHOLDER.finditer(translation):  # needs no attention to find its source
        alignment[marker.start()] = [character == marker[0] for character in source]
    return alignment


def best_run(gains: np.ndarray) -> tuple[int, int]:
    """Return the stretch with the highest sum (Kadane's algorithm)."""
    best, total, start = (-np.inf, 0, 1), 0.0, 0
    for i, gain in enumerate(gains):
        if total <= 0:  # what came before is no help
            total, start = 0.0, i
        total += gain
        best = max(best, (total, start, i + 1))
    return best[1:]


def place_styles(
    styles: tuple[Style, ...], source: str, translation: str, alignment: np.ndarray
) -> list[tuple[int, int]]:
    """Return, for each style, the stretch of the translation that mostly attends to its words.

    One inside another stays inside it, and two side by side do not overlap, so tags balance.
    """
    units = list(UNIT.finditer(translation))
    if not units:
        return [(0, 0)] * len(styles)
    # (units, source characters)
    weights = np.array([alignment[unit.start() : unit.end()].mean(0) for unit in units])
    is_word = np.array([bool(CONTENT.match(unit[0])) for unit in units])
    is_marker = np.array([bool(PLACEHOLDER.match(unit[0])) for unit in units])
    owners = np.full(len(units), -1)  # the innermost style of each unit
    parents = [-1]  # the styles that are open
    places: list[tuple[int, int]] = []
    for i, (start, end, opening, closing) in enumerate(styles):
        while parents[-1] >= 0 and styles[parents[-1]].end < end:
            parents.pop()
        is_free = owners == parents[-1]
        if parents[-1] >= 0 and styles[parents[-1]][:2] == (start, end):  # as in ** or <b><i>
            owners[is_free] = i
            places.append(places[parents[-1]])
            parents.append(i)
            continue
        gains = np.where(is_word, 2 * weights[:, start:end].sum(1) - weights.sum(1), -1e-3)
        gains[is_marker] *= 20  # its place is certain, so it outweighs the words around it
        if not CONTENT.search(source[:start] + source[end:]):  # it holds the whole sentence
            gains = np.where(is_word | (end == len(source)), 1.0, 0.0)
        gains -= 1e3 * ~is_free
        likeliest = np.where(is_word, gains, -1e2).argmax()
        if is_free[likeliest]:  # every style gets some word
            gains[likeliest] = max(gains[likeliest], 1e-2)
        if not (opening and closing):  # its other side is in another sentence
            gains[-1 if opening else 0] += 500
        first, last = best_run(gains)
        rivals = sum(other.start >= end for other in styles[i + 1 :])  # each needs a word too
        while last - first > 1 and (is_free & is_word).sum() - is_word[first:last].sum() < rivals:
            if gains[first] < gains[last - 1]:
                first += 1
            else:
                last -= 1
        if not is_free[first]:  # the translation has too few words
            places.append((places[-1][1], places[-1][1]))
            parents.append(i)
            continue
        owners[first:last] = i
        parents.append(i)
        places.append((units[first].start(), units[last - 1].end()))
    return places
