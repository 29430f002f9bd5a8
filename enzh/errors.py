"""What users are told: errors that they can mend themselves, and notices."""

import os
import re
import sys


class UserError(Exception):
    """Bad input. The message is one line that names the cause and says what to do."""


def notify(message: str) -> None:
    """Notices go to stderr, which leaves stdout to results. Under torchrun, one process speaks."""
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch reports it as a RuntimeError, in words that depend on the device and the system."""
    words = "allocate memory|out of memory|not enough memory|bad_alloc"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))
