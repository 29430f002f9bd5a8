"""Where a network looks in the source as it writes each word of its best translation."""

import re
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from enzh import load_extra
from enzh.decoding.alignment import token_of_each_character
from enzh.decoding.candidates import Candidate
from enzh.errors import UserError, notify
from enzh.text.languages import Direction
from enzh.text.segment import Mode

if TYPE_CHECKING:
    from enzh.decoding.translator import Translator

PICTURES = (".png", ".svg", ".pdf")
MAX_WORDS = 80  # of the source; more would be too small to read
LATIN_WORD = re.compile(r"[A-Za-z\d]+(?:['.,-][A-Za-z\d]+)*")


class View(NamedTuple):
    """Which attention to show. Each counts from 1, and None is the mean over all."""

    layer: int | None = None
    head: int | None = None

    def slices(self, translator: "Translator") -> list[slice]:
        counts = translator.ensemble.attention_shape()
        slices = []
        for name, number, available in zip(self._fields, self, counts, strict=True):
            if number is not None and not 1 <= number <= available:
                raise UserError(f"--{name} {number} is out of range; this model has {available}")
            slices.append(slice(number - 1, number) if number else slice(None))
        return slices


class Attention(NamedTuple):
    """A notebook shows it as a picture, and `save` writes one."""

    source: list[str]
    translation: list[str]
    weights: np.ndarray  # (translation's words, source's words); each row sums to 1
    view: View

    def save(self, path: str | Path) -> None:
        """Write a .png, .svg or .pdf. That needs matplotlib."""
        load_extra("attention_plot").plot(self, Path(path))

    def _repr_html_(self) -> str:
        """Return a table whose cells are as dark as their weights."""
        above = '<th style="writing-mode:vertical-lr;text-align:right;padding:2px">{}</th>'
        beside = '<th style="text-align:right;padding:0 .4em;white-space:nowrap">{}</th>'
        cell = '<td title="{0:.2f}" style="background:rgba(8,81,156,{0:.2f});padding:.8em"></td>'
        rows = ["<th></th>" + "".join(above.format(escape(word)) for word in self.source)]
        for word, weights in zip(self.translation, self.weights, strict=True):
            rows.append(beside.format(escape(word)) + "".join(map(cell.format, weights)))
        return f'<table style="border-collapse:collapse"><tr>{"</tr><tr>".join(rows)}</tr></table>'


def words_of(
    text: str, pieces: list[str], labels: dict[tuple[int, int], str]
) -> tuple[list[str], np.ndarray]:
    """Return a text's words, and the word that each token belongs to, as a matrix (words, tokens).

    The ranges in `labels` count as one word each, of that name.
    """
    owners = token_of_each_character(text, pieces)
    ranges = [*labels, *(match.span() for match in LATIN_WORD.finditer(text))]
    inside = {i for start, end in ranges for i in range(start + 1, end)}
    edges = {i for start, end in labels for i in (start, end)}
    starts = [
        i
        for i in range(len(text))
        if i == 0 or i in edges or (owners[i] != owners[i - 1] and i not in inside)
    ]
    words, last_tokens = [], []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if text[start:end].strip():
            words.append(labels.get((start, end), text[start:end]).strip())
            last_tokens.append(owners[end - 1])
    word_of_token = np.searchsorted(last_tokens, range(len(pieces))).clip(max=len(words) - 1)
    return words, word_of_token == np.arange(len(words))[:, None]


def align_candidate(
    translator: "Translator", best: Candidate, direction: Direction, view: View
) -> tuple[list[str], list[str], np.ndarray]:
    vocabulary, shown, target = translator.vocabulary, best.shown, best.hypothesis.tokens
    [source] = translator.sources([shown], direction)
    [weights] = translator.ensemble.align([source], [target], *view.slices(translator))

    pairs = zip(shown.replacements, best.source.replacements, strict=True)
    originals = {(new.start, new.end): best.source.original(old) for new, old in pairs}
    columns, read = words_of(shown.text, vocabulary.pieces(shown.text, direction.source), originals)
    text = vocabulary.decode(target, direction.target)
    outputs = {
        shown.original(x): x.output for x in shown.replacements if x.mode is Mode.PLACEHOLDER
    }
    markers = {(i, i + 1): outputs[each] for i, each in enumerate(text) if each in outputs}
    rows, written = words_of(text, [vocabulary.tokens[token] for token in target], markers)

    # A word gets the sum of its tokens' attention, and gives the mean of theirs.
    by_column = np.hstack([weights[:, :-1] @ read.T, weights[:, -1:]])
    by_row = written @ by_column[:-1] / written.sum(1, keepdims=True).clip(1)
    tag = vocabulary.tokens[source[-1]]
    return [*columns, tag], [*rows, "<eos>"], np.vstack([by_row, by_column[-1:]])


def align(
    translator: "Translator", text: str, direction: Direction, beam_size: int, view: View
) -> Attention:
    """The text's segments lie along the diagonal."""
    length_penalty, segment_tokens = translator.decodings[direction]
    columns: list[str] = []
    rows: list[str] = []
    blocks = []
    [line] = translator.candidates([text], direction, segment_tokens, beam_size)
    for candidates in line:
        if len(columns) > MAX_WORDS:
            notify(f"The attention shows only the first {len(columns)} words.")
            break
        best = max(candidates, key=lambda each: each.hypothesis.score(length_penalty))
        if best.hypothesis.tokens:
            read, written, weights = align_candidate(translator, best, direction, view)
            columns += read
            rows += written
            blocks.append(torch.from_numpy(weights))
    return Attention(columns, rows, torch.block_diag(*blocks).numpy(), view)
