"""Translating lines from a prompt, a pipe or a file."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import TextIO

from enzh.cli import notify
from enzh.errors import UserError
from enzh.reading import split_lines, wrong_encoding
from enzh.translator import MAX_CHARACTERS, Translation
from enzh.writing import write_atomically

CHUNK_LINES = 2000  # translated together; only so many are ever in memory


def typed_lines() -> Iterator[list[str]]:
    with suppress(ImportError):  # line editing and history; Windows has its own
        import readline  # noqa: F401
    notify("Type a sentence and press Enter. Ctrl-C leaves.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            # Bytes that are no text arrive as lone surrogates, which nothing else accepts.
            if line := input("> ").encode(errors="replace").decode().strip():
                yield [line]
    notify("")


def read_lines(path: Path | None, encoding: str) -> Iterator[str]:
    """Read a file, or stdin if there is no path. An endless line is not read to its end."""
    name = path or "standard input"
    with open(
        path or sys.stdin.fileno(), encoding=encoding, newline="\n", closefd=bool(path)
    ) as file:
        try:
            for number in count(1):
                line = file.readline(MAX_CHARACTERS + 3).removeprefix("\ufeff")
                if not line:
                    return
                if "\0" in line:
                    raise wrong_encoding(name, encoding)
                if len(line.rstrip("\r\n")) > MAX_CHARACTERS:
                    raise UserError(
                        f"{name}, line {number}: over {MAX_CHARACTERS:,} characters; "
                        "put each paragraph on a line of its own"
                    )
                # An old Mac's file has no \n at all.
                lines = split_lines(line) if number == 1 else [line]
                yield from (each.rstrip("\r\n") for each in lines)
        except UnicodeError:
            raise wrong_encoding(name, encoding) from None


def read_chunks(path: Path | None, encoding: str, size: int) -> Iterator[list[str]]:
    lines = read_lines(path, encoding)
    while chunk := list(islice(lines, size)):
        yield chunk


@contextmanager
def open_output(path: Path | None, inputs: list[Path | int]) -> Iterator[TextIO]:
    """A file appears only once it is whole. `inputs` are paths or descriptors."""
    if path is None:
        yield sys.stdout
    elif path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
        with path.open("w", encoding="utf-8") as stream:
            yield stream
    elif path.exists() and any(os.path.samestat(path.stat(), os.stat(each)) for each in inputs):
        raise UserError(f"--output {path} is also an input; give another name")
    else:
        with write_atomically(path.resolve()) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", write_through=True)
            yield text
            text.detach()


def as_json(source: str, direction: str, translations: list[Translation]) -> str:
    found = [{"text": text, "score": round(score, 4)} for text, score in translations]
    content = {"source": source, "direction": direction, "translations": found}
    return json.dumps(content, ensure_ascii=False)


def as_list(translations: list[Translation]) -> str:
    lines = (
        f"{n}. {score:6.2f}  {text}\n" for n, (text, score) in enumerate(translations, 1) if text
    )
    return "".join(lines)
