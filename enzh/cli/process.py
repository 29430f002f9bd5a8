"""How both scripts behave as processes: speaking UTF-8, and failing in one line."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from enzh.errors import UserError, is_out_of_memory
from enzh.storage.signals import on_stop

# A CPU compiles a bf16 product anew for each shape, and ours seldom recur. Keeping PyTorch's usual
# 1,024 of them would double the memory, and save no time.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}


@contextmanager
def loading() -> Iterator[None]:
    """Around the imports. PyTorch takes seconds to load, and Ctrl-C then should just end us."""
    for name, size in KERNEL_CACHES.items():  # PyTorch reads them only once
        os.environ.setdefault(name, size)
    gc.disable()  # loading makes little garbage, and looking for it would take a tenth of the time
    with on_stop(signal.SIG_DFL):
        yield
    gc.freeze()
    gc.enable()


@contextmanager
def command_line() -> Iterator[None]:
    """Speak UTF-8 in any locale, and end without a traceback unless the fault is in the code."""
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
