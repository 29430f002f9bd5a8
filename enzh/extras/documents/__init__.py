"""Documents: finding the running text of a file, and changing nothing else."""

import codecs
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from enzh.data.reading import stream_lines
from enzh.decoding.candidates import rank
from enzh.decoding.translator import MAX_CHARACTERS, Translator, in_chunks
from enzh.errors import UserError
from enzh.extras.documents import markdown, plain, subtitles
from enzh.extras.documents.blocks import Block
from enzh.text.markup import Run, running_text
from enzh.text.segment import Edit

MAX_DOCUMENT_CHARACTERS = 5_000_000
CHUNK_BLOCKS = 300  # between two moves of the progress bar
FORMATS: dict[str, Callable[[str], list[Block]]] = {
    ".txt": plain.read,
    ".md": markdown.read,
    ".markdown": markdown.read,
    ".srt": partial(subtitles.read, format="srt"),
    ".vtt": partial(subtitles.read, format="vtt"),
    ".ass": partial(subtitles.read, format="ass"),
    ".ssa": partial(subtitles.read, format="ass"),
}
BOM = "\ufeff"
LINE_END = re.compile(r"\r\n|\r|\n")


def read_text(path: Path, encoding: str, line_limit: int) -> str:
    """Return the file's text with its own line ends, and its byte-order mark if it has one."""
    size = 0
    with path.open("rb") as file:  # a first pass, whose errors name the line
        for line in stream_lines(file, str(path), encoding, line_limit):
            size += len(line) + 1
            if size > MAX_DOCUMENT_CHARACTERS:
                raise UserError(f"{path} has over {MAX_DOCUMENT_CHARACTERS:,} characters; split it")
    content = path.read_bytes()
    text = content.decode(encoding).replace("\0", "")
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return BOM + text.removeprefix(BOM)  # some codecs drop it
    return text


@dataclass
class Document:
    bom: str
    text: str
    blocks: list[Block]

    @classmethod
    def read(cls, path: Path, encoding: str, line_limit: int) -> Self:
        read_blocks = format_of(path)
        whole = read_text(path, encoding, line_limit)
        text = whole.removeprefix(BOM)
        try:
            return cls(BOM if text != whole else "", text, read_blocks(text))
        except UserError as error:
            raise UserError(f"{path} {error}") from None

    def runs(self) -> list[Run]:
        return list(dict.fromkeys(run for block in self.blocks for run in block.runs()))

    def translated(
        self, translate: Callable[[list[Run]], list[str]], into: str, bilingual: bool
    ) -> str:
        runs = self.runs()
        translations = dict(zip(runs, translate(runs), strict=True))
        further = (run for block in self.blocks for run in block.further_runs(translations))
        runs = [run for run in dict.fromkeys(further) if run not in translations]
        translations.update(zip(runs, translate(runs), strict=True))
        edits = (e for block in self.blocks for e in block.edits(translations, into, bilingual))
        return self.bom + self.with_edits(sorted(edits))

    def with_edits(self, edits: list[Edit]) -> str:
        """A new line ends as the lines around it do."""
        first = LINE_END.search(self.text)
        line_end = first[0] if first else "\n"
        pieces, done = [], 0
        for start, end, text in edits:
            if own := LINE_END.match(self.text, end):
                line_end = own[0]
            pieces += [self.text[done:start], LINE_END.sub(line_end, text)]
            done = end
        return "".join(pieces) + self.text[done:]


def format_of(path: Path) -> Callable[[str], list[Block]]:
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"{path} is no document that enzh knows; give one of {' '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def translate(
    translator: Translator,
    path: Path,
    direction: str | None,
    beam_size: int,
    encoding: str,
    bilingual: bool,
) -> str:
    """The whole file goes in the direction of most of its texts."""
    if translator.profile.is_plain:
        raise UserError("a plain translator keeps no markup, and so translates no document")
    document = Document.read(path, encoding, MAX_CHARACTERS)
    texts = [running_text(run) for run in document.runs()]
    translator.check_lengths(texts, direction)
    votes = Counter(translator.direction_of(text, direction) for text in texts or [""])
    chosen = max(translator.decodings, key=votes.__getitem__)
    length_penalty, segment_tokens = translator.decodings[chosen]

    def translate_runs(runs: list[Run]) -> list[str]:
        return [
            rank(line, length_penalty)[0].text
            for chunk in in_chunks(runs, CHUNK_BLOCKS)
            for line in translator.candidates(chunk, chosen, segment_tokens, beam_size)
        ]

    return document.translated(translate_runs, chosen.target, bilingual)
