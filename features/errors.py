"""The error that users are meant to read."""


class InputError(Exception):
    """Bad input or settings. One line: the file or key, the value found, and the next step."""
