"""The error that users can mend themselves."""


class UserError(Exception):
    """Bad input. The message is one line that names the cause and says what to do."""
