"""Errors that are shown to the user as one message, without a traceback."""


class WarpwatchError(Exception):
    """Bad input or usage. The message names the file, the cause and the next step."""

    exit_status = 2


class NoResultError(WarpwatchError):
    """The input was fine, but nothing could be measured or compared."""

    exit_status = 3
