"""The errors that users can mend themselves."""

import re


class UserError(Exception):
    """Bad input. The message is one line that names the cause and says what to do."""


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch reports it as a RuntimeError, in words that depend on the device and the system."""
    words = "allocate memory|out of memory|not enough memory|bad_alloc"
    return isinstance(error, MemoryError) or bool(re.search(words, str(error)))
