"""A performance-regression bot for GPU kernel libraries.

The public surface is the names in `__all__`, `warpwatch.suite` and the command line.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from warpwatch.errors import WarpwatchError

if TYPE_CHECKING:
    from warpwatch.api import compare, history_frame, read

__all__ = ["WarpwatchError", "compare", "history_frame", "read"]


def __getattr__(name: str) -> object:
    # Lazy, so that `warpwatch --help` does not wait for SciPy.
    if name in __all__:
        return getattr(import_module("warpwatch.api"), name)
    raise AttributeError(f"module 'warpwatch' has no attribute {name!r}")
