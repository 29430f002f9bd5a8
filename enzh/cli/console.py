"""Translating lines from a prompt, a pipe or a file."""

import argparse
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from enzh.data.reading import stream_lines
from enzh.decoding.candidates import Translation
from enzh.decoding.translator import MAX_CHARACTERS, Translator
from enzh.storage.files import write_atomically
from enzh.storage.guard import guard
from enzh.storage.models import check_direction
from enzh.text.languages import Direction, Pair, direction_of
from enzh.text.markup import running_text
from enzh.text.normalize import printable


def input_lines(path: Path | None, encoding: str) -> Iterator[str]:
    """Yield the lines of a file, or of standard input if there is no path."""
    with open(path or sys.stdin.fileno(), "rb", closefd=bool(path)) as stream:
        yield from stream_lines(stream, str(path or "standard input"), encoding, MAX_CHARACTERS)


def is_standard_output(path: Path) -> bool:
    """Whether the path is standard output, which the shell may have opened to add to a file."""
    with suppress(OSError, ValueError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def is_stream(path: Path) -> bool:
    """Whether it is standard output, a pipe or a device, which is written to and not replaced."""
    return is_standard_output(path) or (path.exists() and not path.is_file())


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Open a file, or standard output. A file appears only once it is whole."""
    if path is None or is_standard_output(path):
        yield sys.stdout
    elif is_stream(path):
        with path.open("w", encoding="utf-8") as stream:
            yield stream
    else:
        guard([path])  # again, since training may have written it by now
        with write_atomically(path.resolve(), backs_up=True) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", write_through=True)
            yield text
            text.detach()


def as_json(source: str, direction: str, translations: list[Translation]) -> str:
    found = [{"text": text, "score": round(score, 4)} for text, score in translations]
    content = {"source": source, "direction": direction, "translations": found}
    return json.dumps(content, ensure_ascii=False)


def scored(pair: Pair, direction: Direction, score: float, is_json: bool, is_both: bool) -> str:
    pair = Pair(printable(pair.en), printable(pair.zh))
    if not is_json:
        cells = [*(" ".join(side.split()) for side in pair), f"{score:.4f}"]
        return "\t".join([*cells, direction] if is_both else cells)
    texts = {"source": pair.side(direction.source), "target": pair.side(direction.target)}
    return json.dumps(
        texts | {"direction": direction, "score": round(score, 4)}, ensure_ascii=False
    )


def as_list(translations: list[Translation]) -> str:
    lines = (
        f"{n}. {score:6.2f}  {text}\n" for n, (text, score) in enumerate(translations, 1) if text
    )
    return "".join(lines)


def only_direction(flags: argparse.Namespace) -> Direction | None:
    return None if flags.direction in (None, "both") else Direction(flags.direction)


def check_language(translator: Translator, line: str) -> None:
    """A one-direction model would only copy a line that is already in its target language."""
    words = running_text(line[:MAX_CHARACTERS])
    if any(map(str.isalpha, words)):
        check_direction(direction_of(words), list(translator.decodings))


def answer(
    lines: list[str],
    direction: Direction | None,
    flags: argparse.Namespace,
    translator: Translator,
    output: TextIO,
) -> None:
    """Translate these lines, and write them in the form that the flags ask for."""
    n = flags.n_best or min(5, flags.beam_size)
    if flags.input and not flags.json:  # only the best is written
        n = 1
    results = translator.n_best(lines, direction, n=n, beam_size=flags.beam_size)
    for line, translations in zip(lines, results, strict=True):
        if flags.json:
            print(
                as_json(line, translator.direction_of(line, direction), translations), file=output
            )
        else:
            print(translations[0].text if flags.input else as_list(translations), file=output)
    output.flush()
    if flags.plot and (latest := next(filter(str.strip, reversed(lines)), None)):
        plot(latest, direction, flags, translator, flags.plot)


def plot(
    line: str,
    direction: Direction | None,
    flags: argparse.Namespace,
    translator: Translator,
    path: str | Path,
) -> None:
    view = {"layer": flags.layer, "head": flags.head}
    beam_size = max(flags.n_best or 1, flags.beam_size)
    translator.attention(line, direction, **view, beam_size=beam_size).save(path)
