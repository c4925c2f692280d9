"""The error that bad input raises."""


class InputError(ValueError):
    """Input that snpcore cannot use. The message is one line: the file, the place, the cause and the fix."""
