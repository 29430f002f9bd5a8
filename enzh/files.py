"""Reading text, and writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from enzh.errors import UserError


def wrong_encoding(name: object, encoding: str) -> UserError:
    return UserError(
        f"{name} is not {encoding} text; name its encoding with --encoding, "
        "such as gb18030 or utf-16"
    )


def decode(content: bytes, name: object, encoding: str) -> str:
    try:
        text = content.decode(encoding)
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None
    if "\0" in text:  # English in UTF-16 is valid UTF-8, with a zero after each letter
        raise wrong_encoding(name, encoding)
    return text.removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """Not `splitlines`: a stray \\r or U+2028 inside a sentence would shift every later pair."""
    end = "\n" if "\n" in text else "\r"
    return text.removesuffix(end).split(end) if text else []


def make_durable(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode(errors="backslashreplace"))  # a path in it may be no Unicode


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and then rename, so that a crash leaves the old file whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            make_durable(file)
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)) and error.strerror:
            error.filename = str(path)  # a full disk names no file
        raise
    finally:
        if partial.exists():
            partial.unlink()
