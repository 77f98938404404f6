"""What timers, peaks and profiling ask of a GPU."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from warpwatch.suite import Workload

Arguments = tuple[Any, ...]
Call = Callable[[], Any]


class Uncapturable(Exception):
    """A graph would not do the work that the function does."""


class Stopwatch(Protocol):
    """Runs on the device, in the order of the current stream."""

    def start(self) -> None: ...
    def stop(self) -> None: ...
    def seconds(self) -> float:
        """Known once the device has been synchronized."""


class Recording(Protocol):
    def marked(self, name: str) -> AbstractContextManager[Any]: ...
    def save(self, path: str) -> None:
        """In Chrome's trace format, after the recording has ended."""


class Backend(Protocol):
    """Without a GPU in use, waiting and the memory figures do nothing."""

    def in_use(self) -> bool: ...
    def model(self) -> str | None: ...
    def is_usable(self) -> bool:
        """False after a sticky error, which fails every later call in this process."""

    # Time

    def synchronize(self) -> None: ...
    def wait_for_current_stream(self) -> None: ...
    def stopwatch(self) -> Stopwatch: ...
    def stall(self, seconds: float) -> None:
        """Keep the device busy, so that the host can queue the timed work before it is due."""

    def captures_all_or_fails(self) -> bool:
        """False where a graph may lack some of the function's kernels, without any error."""

    def capture(self, work: Call, warm_up: Call) -> tuple[Call, Any]:
        """Record `work` as a graph; returns its replay and its result. Raises Uncapturable."""

    def writes(self, replay: Call, output: Any, args: Arguments) -> bool | None:
        """Whether the replay writes the output. None if that holds no tensor but the arguments'."""

    def recording(self, with_python: bool) -> AbstractContextManager[Recording] | None:
        """The framework's profiler, if the suite has loaded the framework."""

    def kernel_names(self, work: Call) -> list[str]:
        """Of all that a call launches, after a first call. Raises if it cannot see them."""

    # Memory

    def size_of(self, value: Any) -> int:
        """The bytes of a value's tensors on the device."""

    def holds_tensor(self, value: Any) -> bool: ...
    def peak(self) -> int: ...
    def reset_peak(self) -> int:
        """Returns what is allocated now."""

    def refused_allocations(self) -> int:
        """So far, including those whose error was caught."""

    def trim_memory(self) -> None: ...
    def fill_free_memory(self, byte: int) -> None:
        """What the allocator has cached, and will hand out next."""

    def cache_size(self) -> int: ...
    def evict_cache(self) -> None: ...
    def scattered_copies(
        self, args: Arguments, count: int, distinct: Callable[[int], int]
    ) -> list[Arguments]:
        """The arguments `count` times, with each tensor at random places but laid out as before.

        Where its buffers land moves a kernel by several percent, steadily. `distinct` tells from
        a storage's size how many places it cycles through.
        """

    # The work that shows the device's peaks

    def large_copy(self) -> Workload:
        """It states its `bytes`."""

    def large_product(self, precision: str) -> Workload | None:
        """It states its `flops`. None if the device lacks the type."""

    def smallest_kernel(self) -> Workload: ...
