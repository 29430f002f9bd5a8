"""Translating lines from a prompt, a pipe or a file."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from enzh.cli import notify
from enzh.errors import UserError
from enzh.files import write_atomically, wrong_encoding
from enzh.translator import Translation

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


def read_chunks(path: Path | None, encoding: str, size: int) -> Iterator[list[str]]:
    """Read a file, or stdin if there is no path, `size` lines at a time."""
    name = path or "standard input"
    with open(
        path or sys.stdin.fileno(), encoding=encoding, newline="\n", closefd=bool(path)
    ) as file:
        try:
            while lines := [
                line.rstrip("\r\n").removeprefix("\ufeff") for line in islice(file, size)
            ]:
                if any("\0" in line for line in lines):
                    raise wrong_encoding(name, encoding)
                yield lines
        except UnicodeError:
            raise wrong_encoding(name, encoding) from None


@contextmanager
def open_output(path: Path | None, source: Path | None) -> Iterator[TextIO]:
    """A file appears only once it is whole."""
    if path is None:
        yield sys.stdout
    elif source and path.exists() and path.samefile(source):
        raise UserError(f"--output {path} is also the input; give another name")
    elif path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
        with path.open("w", encoding="utf-8") as stream:
            yield stream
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
