"""--plot: a picture of where a network looks in the source as it writes each token."""

import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from enzh.decoding.translator import Translator
from enzh.errors import UserError, notify
from enzh.files import write_atomically
from enzh.text.languages import Direction
from enzh.text.segment import Mode
from enzh.text.vocabulary import CAPITAL, CAPITALS, EOS

try:
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure
except ImportError:
    raise UserError("--plot needs matplotlib; run: pip install matplotlib") from None

MAX_TOKENS = 80  # of the source; more would be too small to read
CASE_LABELS = {CAPITAL: "<Aa>", CAPITALS: "<AA>"}


@cache
def font_families() -> list[str]:
    """matplotlib's own font, then any installed one that has Chinese characters."""
    for path in sorted(font_manager.findSystemFonts()):  # its cached list misses a new font
        with suppress(OSError, RuntimeError):  # a font that it cannot read
            font = font_manager.get_font(path)
            if all(map(font.get_char_index, map(ord, "们这汉语"))) and "Resort" not in path:
                font_manager.fontManager.addfont(path)
                return ["DejaVu Sans", font.family_name]
    notify("No font has Chinese characters; install Noto Sans CJK (apt install fonts-noto-cjk).")
    return ["DejaVu Sans"]


def align(
    translator: Translator, text: str, direction: Direction, beam_size: int
) -> tuple[list[str], list[str], Tensor]:
    """The source's tokens, the best translation's, and the weights: a block for each segment."""
    length_penalty, segment_tokens = translator.decodings[direction]
    vocabulary = translator.vocabulary
    columns, rows, blocks = list[str](), list[str](), []
    [line] = translator.candidates([text], direction, segment_tokens, beam_size)
    for candidates in line:
        if len(columns) > MAX_TOKENS:
            notify(f"The plot shows only the first {len(columns)} tokens.")
            break
        best = max(candidates, key=lambda each: each.hypothesis.score(length_penalty))
        shown, target = best.shown, best.hypothesis.tokens
        if not target:
            continue
        [source] = translator.sources([shown], direction)
        read = [*vocabulary.pieces(shown.text, direction.source), vocabulary.tokens[source[-1]]]
        written = [vocabulary.tokens[token] for token in [*target, EOS]]
        labels = dict(CASE_LABELS)
        for each in shown.replacements:
            if each.mode is Mode.PLACEHOLDER:
                marker = shown.original(each)
                labels[marker] = labels[f"<0x{ord(marker):02X}>"] = each.output
        columns += [labels.get(token.lstrip("▁"), token) for token in read]
        rows += [labels.get(token.lstrip("▁"), token) for token in written]
        blocks.append(torch.from_numpy(translator.ensemble.align([source], [target])[0]))
    return columns, rows, torch.block_diag(*blocks)


def plot(
    translator: Translator, text: str, direction: Direction, beam_size: int, path: Path
) -> None:
    columns, rows, weights = align(translator, text, direction, beam_size)
    if not rows:
        notify("There is no plot: the line has nothing to translate.")
        return
    style: Any = {"font.family": font_families(), "text.parse_math": False}  # "$" is text
    with rc_context(style), warnings.catch_warnings(action="ignore"):  # one for each missing glyph
        figure = Figure(figsize=(0.35 * len(columns) + 1, 0.35 * len(rows) + 1))
        axes = figure.subplots()
        image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, shrink=0.7, label="attention")
        columns, rows = ([t.lstrip("▁")[:24] or "␣" for t in each] for each in (columns, rows))
        axes.xaxis.tick_top()
        axes.set_xticks(
            range(len(columns)), columns, rotation=45, ha="left", rotation_mode="anchor"
        )
        axes.set_yticks(range(len(rows)), rows)
        with write_atomically(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130, bbox_inches="tight")
    notify(f"The attention is in {path}")
