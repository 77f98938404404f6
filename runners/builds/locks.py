"""File locks that the kernel releases when their holder dies.

The filelock package has no shared mode on these, and many runs may use one build.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(
    path: Path, *, shared: bool = False, on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = _acquire(path, mode | fcntl.LOCK_NB)
    if descriptor is None:
        on_wait()
    while descriptor is None:
        descriptor = _acquire(path, mode)
    try:
        yield
    finally:
        os.close(descriptor)


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Gives whether the lock was taken. Its holder may delete the file."""
    descriptor = _acquire(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _acquire(path: Path, mode: int) -> int | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file, suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, mode)
        # A lock on a file that its last holder deleted would keep nobody out.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return os.dup(file.fileno())
    return None
