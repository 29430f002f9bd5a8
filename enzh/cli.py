"""How both scripts behave as processes: notices, Ctrl-C, and failing in one line."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from enzh.errors import UserError, is_out_of_memory


def notify(message: str) -> None:
    """Notices go to stderr, which leaves stdout to results. Under torchrun, one process speaks."""
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)


@contextmanager
def on_stop(handler: Any) -> Iterator[None]:
    """Give Ctrl-C and SIGTERM to this signal handler."""
    previous = {each: signal.signal(each, handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, old_handler in previous.items():
            signal.signal(each, old_handler)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that a step or a save is never cut in half."""
    stop = threading.Event()
    with on_stop(lambda *_: stop.set()):
        yield stop


@contextmanager
def command_line() -> Iterator[None]:
    """Speak UTF-8 in any locale, and end without a traceback unless the fault is ours."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with on_stop(signal.default_int_handler):  # SIGTERM, too, removes half-written files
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
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        sys.exit("error: out of memory; use less text or a smaller network, or raise --accumulate")
