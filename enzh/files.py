"""Writing files whole or not at all."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class InUse(PermissionError):
    """A file could be written, but not take the old one's place."""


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
        for pause in (0.1, 0.3, 1.0, None):
            try:
                partial.replace(path)
                break
            except PermissionError:  # on Windows, while a scanner or a viewer has the file open
                if pause is None:
                    raise InUse(errno.EACCES, "it is protected, or open in a program") from None
                time.sleep(pause)
    except OSError as error:
        if error.filename in (None, str(partial)) and error.strerror:
            error.filename = str(path)  # a full disk names no file
        raise
    finally:
        if partial.exists():
            partial.unlink()
