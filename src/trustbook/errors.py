"""Errors whose message is written for the reader, so the command line shows no traceback."""


class TrustbookError(Exception):
    """The work could not be done."""


class UsageError(TrustbookError, ValueError):
    """The request itself is wrong: an unknown chapter, profile or parameter, or a bad value."""
