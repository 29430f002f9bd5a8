"""Documents: finding the running text of a file, so that all else stays as it is."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from enzh.data.reading import stream_lines
from enzh.errors import UserError
from enzh.text.punctuation import lacks_mark
from enzh.text.sentences import join
from enzh.text.wrapping import columns, margin, paragraphs, wrap, wrap_width

MAX_DOCUMENT_CHARACTERS = 5_000_000
SUBTITLE_COLUMNS = 42
TIMING = re.compile(r"\s*[\d:.,]+ *--> *[\d:.,]+")
ASS_EVENT = re.compile(r"(Dialogue:(?:[^,]*,){9})(.*)")
SPEAKER = re.compile(r"(?:<[^<>]*>|\{[^{}]*\})*[-–—]|<v ")


class Block(NamedTuple):
    """A paragraph, a heading or a cue."""

    text: str
    width: int = 0  # to wrap its translation to, if any
    line_break: str = "\n"
    is_cue: bool = False  # whose lines should be of like length

    def write(self, translation: str) -> str:
        if lacks_mark(self.text):  # a heading, or a sentence that goes on in the next cue
            translation = re.sub(r"(?<!\.[a-z])\.$", "", translation)
        if not self.width:
            return translation
        lines = wrap(translation, self.width)
        if self.is_cue and len(lines) > 1:
            lines = min(wrap(translation, columns(translation) // len(lines) + 6), lines, key=len)
        return self.line_break.join(lines)


Parts = Iterator[str | Block]  # joined, they are the file


def unwrap(lines: list[str]) -> str:
    return reduce(join, map(str.strip, lines))


def plain_text(lines: list[str]) -> Parts:
    width = wrap_width(lines)
    for _, group in groupby(lines, key=lambda line: not line.strip()):
        for first, *rest in paragraphs(list(group), width):
            if text := unwrap([line.removeprefix(margin(line)) for line in [first, *rest]]):
                indent = margin(rest[0]) if rest else ""
                room = max(1, width - max(columns(f"{indent}."), columns(f"{margin(first)}.")) + 1)
                yield from (margin(first), Block(text, room * bool(rest), f"\n{indent}"), "\n")
            else:
                yield f"{first}\n"


def markdown(lines: list[str]) -> Parts:
    """A paragraph comes out on one line: a break in Chinese text would show as a space."""
    from markdown_it import MarkdownIt
    from markdown_it.common.utils import normalizeReference

    fence = lines[0].strip() if lines else ""
    closings = (n for n, line in enumerate(lines[1:], 2) if line.strip() == fence)
    front_matter = next(closings, 0) if fence in ("---", "+++") else 0
    body = "\n" * front_matter + "\n".join(lines[front_matter:]).replace("\r", " ")
    tokens = MarkdownIt("commonmark").enable("table").parse(body, env := dict[str, dict]())  # type: ignore[type-arg]

    def name_target(link: re.Match[str]) -> str:  # [guide] would lose it along with its words
        is_link = link[1] and normalizeReference(link[1]) in env.get("references", {})
        return f"[{link[1]}][{link[1]}]" if is_link else link[0]

    done = 0
    for opening, token in zip(tokens, tokens[1:], strict=False):
        is_prose = opening.type in ("paragraph_open", "heading_open") and token.content.strip()
        if not (is_prose and token.map) or token.content.startswith("$$"):
            continue
        yield from (f"{line}\n" for line in lines[done : token.map[0]])
        done, texts, held = token.map[1], token.content.split("\n"), list[str]()
        for line, text, following in zip(
            lines[token.map[0] :], texts, [*texts[1:], "[^"], strict=False
        ):
            before, text, after = line.replace("\r", " ").rpartition(
                text.strip().removesuffix("\\")
            )
            if re.fullmatch(r"\[![A-Z]+\]", text):  # an alert's name
                yield f"{line}\n"
                continue
            yield "" if held else before
            held.append(text)
            if after.endswith(("  ", "\\")) or text.endswith("<br>") or following.startswith("[^"):
                shortcut = r"`[^`]*`|(?<![\]!])\[([^\[\]]+)\](?:\[\]|(?![(\[]))"
                yield from (Block(re.sub(shortcut, name_target, unwrap(held))), f"{after}\n")
                held = []
    yield from (f"{line}\n" for line in lines[done:])


def cue(lines: list[str], line_break: str) -> Parts:
    """Its lines are read as one, unless each is another speaker's."""
    starts = [0, *(i for i, line in enumerate(lines) if i and SPEAKER.match(line))]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        text = unwrap(lines[start:end])
        yield line_break * bool(start)
        yield Block(text, SUBTITLE_COLUMNS * (end - start > 1), line_break, True) if text else ""


def subrip(lines: list[str]) -> Parts:
    """Also WebVTT. The lines from a timing to the next blank line are a cue."""
    held: list[str] | None = None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_number = line.strip().isdecimal() and TIMING.match(following)
        if held is not None and line.strip() and not is_number and not TIMING.match(line):
            held.append(line)
            continue
        yield from (*cue(held, "\n"), "\n") if held else ()
        yield f"{line}\n"
        held = [] if TIMING.match(line) else None
    yield from (*cue(held, "\n"), "\n") if held else ()


def substation(lines: list[str]) -> Parts:
    for line in lines:
        if (event := ASS_EVENT.match(line)) and not re.search(r"\\p[1-9]", line):  # \p1 draws
            yield from (event[1], *cue(re.split(r"\\[Nn]", event[2]), r"\N"), "\n")
        else:
            yield f"{line}\n"


FORMATS = {".txt": plain_text, ".md": markdown, ".srt": subrip, ".vtt": subrip, ".ass": substation}


def read_document(path: Path, encoding: str, line_limit: int) -> list[str | Block]:
    read = FORMATS.get(path.suffix.lower().replace(".markdown", ".md").replace(".ssa", ".ass"))
    if not read:
        raise UserError(f"{path} is no document that enzh knows; give one of {' '.join(FORMATS)}")
    lines, size = [], 0
    with path.open("rb") as file:
        for line in stream_lines(file, str(path), encoding, line_limit):
            lines.append(line)
            if (size := size + len(line) + 1) > MAX_DOCUMENT_CHARACTERS:
                raise UserError(f"{path} has over {MAX_DOCUMENT_CHARACTERS:,} characters; split it")
    parts = list(filter(None, read(lines)))
    if read in (subrip, substation) and not any(isinstance(part, Block) for part in parts):
        raise UserError(f"{path} holds no {path.suffix} subtitles")
    return parts
