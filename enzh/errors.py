"""What users are told: errors that they can mend themselves, and notices."""

import os
import re
import sys


class UserError(Exception):
    """Bad input. The message is one line that names the cause and says what to do."""


def is_helper() -> bool:
    """Whether this is one of torchrun's further processes, which only help to train."""
    return os.environ.get("RANK", "0") != "0"


def notify(message: str) -> None:
    """Print a notice to stderr, which leaves stdout to results."""
    if not is_helper():
        print(message, file=sys.stderr, flush=True)


def is_out_of_memory(error: Exception) -> bool:
    """Whether memory ran out. PyTorch says so in words that depend on the device and the system."""
    words = "allocate memory|out of memory|not enough memory|bad_alloc|STATUS_ALLOC_FAILED"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))
