"""What both scripts share: checked flags, notices, and failing in one line."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any, NoReturn

from enzh.errors import UserError


class Parser(argparse.ArgumentParser):
    def __init__(self, description: str | None) -> None:
        super().__init__(description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see --help)\n")


def between(low: float, high: float) -> Callable[[str], Any]:
    """A flag's type: a number in this range, and a whole one if `low` is an int."""

    def number(text: str) -> float:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:,} and {high:,}")
        return value

    number.__name__ = "whole number" if isinstance(low, int) else "number"  # argparse prints it
    return number


def encoding_name(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name} is unknown; try gb18030 or utf-16") from None
    return name


def new_file(*suffixes: str) -> Callable[[str], Path]:
    """A flag's type: a file to write. Checked now, and not after an hour's training."""

    def path(text: str) -> Path:
        if suffixes and Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text} does not end in {' or '.join(suffixes)}")
        if not Path(text).parent.is_dir():
            raise argparse.ArgumentTypeError(f"the folder of {text} does not exist")
        return Path(text)

    return path


def notify(message: str) -> None:
    """Notices go to stderr, which leaves stdout to results. Under torchrun, one process speaks."""
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)


@contextmanager
def stop_requests() -> Iterator[Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that a step or a save is never cut in half."""
    stop = Event()
    previous = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def command_line() -> Iterator[None]:
    """Speak UTF-8 in any locale, and end without a traceback unless the fault is ours."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has left, as `head` does; Python flushes again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
