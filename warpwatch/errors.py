"""Errors that are shown to the user as one message, without a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class WarpwatchError(Exception):
    """Bad input or usage. The message names the file, the cause and the next step."""

    exit_status = 2


class NoResultError(WarpwatchError):
    """The input was fine, but nothing could be measured or compared."""

    exit_status = 3


def first_mistake(error: "ValidationError") -> str:
    """Such as "cases.0.name is damaged: Field required"."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the file'} is damaged: {first['msg']}"
