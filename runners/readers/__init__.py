"""Turns the output of benchmark tools into runs: one module a tool."""

from warpwatch.runners.readers.frames import read_frame
from warpwatch.runners.readers.registry import read_file

__all__ = ["read_file", "read_frame"]
