"""The timers. Each times one block of calls, and returns the seconds of one call."""

from __future__ import annotations

import math
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

from warpwatch.suite import Workload

from .backends import Backend, Uncapturable
from .checks.inputs import Supply
from .messages import Arm, RoughTimes

Timer = Callable[[], float]

_PROBE_SECONDS = 0.002
_PROBE_CALLS = 8
_MIN_STALL, _MAX_STALL = 100e-6, 5e-3
_LONG_BLOCK = 1e-3
"""A block this long outweighs whatever the process before it left in the caches."""
_CACHE_LAPS = 4
"""A cold rotation covers the cache this many times, as its lines are not evicted in order."""
_WARM_COPIES = 8
_LARGEST_COPIED = 1 << 29
_BUSY_SHARE, _REST_SECONDS, _REST_TRIES = 0.1, 2e-3, 25


def probe(gpu: Backend, work: Workload, on_gpu: bool) -> RoughTimes:
    wall = WallTimer(gpu, work, 1)()
    if wall > _PROBE_SECONDS:
        wall = min(wall, WallTimer(gpu, work, 1)())  # It may have been a rare slow call.
    calls = max(1, min(_PROBE_CALLS if on_gpu else 10_000, int(_PROBE_SECONDS / wall)))
    if calls > 1:
        wall = min(WallTimer(gpu, work, calls)() for _ in range(2))
    if not on_gpu:
        return RoughTimes("wall", wall, wall)
    events = EventTimer(gpu, work, "warm", calls)
    events.block_seconds = wall if wall > _PROBE_SECONDS else 0.0
    device = min(events() for _ in range(2 if calls > 1 else 1))
    elsewhere = all(_work_left(gpu, work, calls) > device * calls + _MIN_STALL for _ in range(3))
    on_device = "graph" if gpu.captures_all_or_fails() else "events"
    return RoughTimes("wall" if elsewhere else on_device, wall, device)


def _work_left(gpu: Backend, work: Workload, calls: int) -> float:
    """How long the device works on after the current stream is done.

    Events miss work on the function's own streams, which only the wall clock then sees. Comparing
    the two timers would not tell: a neighbour on the device slows the wall clock too.
    """
    for _ in range(calls):
        work.function(*work.args)
    gpu.wait_for_current_stream()
    start = time.perf_counter()
    gpu.synchronize()
    return time.perf_counter() - start


def make(gpu: Backend, work: Workload, plan: Arm) -> list[Timer]:
    """A timer for each cache state, and after them the host's, where the device's would hide it."""
    if plan.timer == "wall":
        return [WallTimer(gpu, work, plan.calls, consumed=plan.consumed)]
    if not gpu.in_use():
        raise ValueError(f'timer = "{plan.timer}" needs tensors on a GPU; set timer = "auto"')
    kind = GraphTimer if plan.timer == "graph" else EventTimer
    made = [kind(gpu, work, cache, plan.calls, plan.consumed) for cache in plan.caches]
    for timer in made if kind is GraphTimer else ():  # Each has been replayed once already.
        timer.block_seconds = plan.calls * plan.call_seconds
    gpu.synchronize()
    return [
        *made,
        partial(_on_core, plan.core, WallTimer(gpu, work, plan.host_calls, True, plan.consumed)),
    ]


def _on_core(number: int, timer: Timer) -> float:
    """Cores differ in speed from moment to moment, so a round's processes all use the same one."""
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {allowed[number % len(allowed)]})
    try:
        return timer()
    finally:
        os.sched_setaffinity(0, allowed)


class WallTimer:
    """With `host_only`, the time to issue a call: launch overhead, and any wait for the device."""

    def __init__(
        self,
        gpu: Backend,
        work: Workload,
        calls: int,
        host_only: bool = False,
        consumed: Sequence[int] = (),
    ) -> None:
        self._gpu, self._work, self._calls, self._host_only = gpu, work, calls, host_only
        self._supply = Supply(work.args, [work.args], calls, consumed)
        self._block = list(islice(cycle(self._supply.arguments), calls))

    def __call__(self) -> float:
        gpu, function = self._gpu, self._work.function
        warming = time.perf_counter()
        if self._calls > 1:
            function(*self._block[0])  # Another process had the caches since the last block.
        warming = time.perf_counter() - warming
        self._supply.restore()
        gpu.synchronize()
        helpers_before = _helper_seconds()
        start = time.perf_counter()
        for args in self._block:
            function(*args)
        issued = time.perf_counter()
        gpu.synchronize()
        seconds = (issued if self._host_only else time.perf_counter()) - start
        if _helper_seconds() - helpers_before > _BUSY_SHARE * seconds:
            _let_helpers_rest()
        if warming > 2 * max(seconds, _LONG_BLOCK):
            # No cold cache costs so much, and a periodic stall may fall on this call every time.
            return (warming + seconds) / (self._calls + 1)
        return max(seconds, 1e-9) / self._calls


class EventTimer:
    """Eager launches between two events, queued while a blocking kernel holds the device."""

    def __init__(
        self, gpu: Backend, work: Workload, cache: str, calls: int, consumed: Sequence[int] = ()
    ) -> None:
        self._function, self._cold, self._calls = work.function, cache == "cold", calls
        places = rotation(gpu, work.args, self._cold, calls)
        self._supply = Supply(work.args, places, calls, consumed)
        self._copies = self._supply.arguments
        self._gpu, self._watch = gpu, gpu.stopwatch()
        self.block_seconds = 0.0
        self.host_seconds = 0.0

    def __call__(self) -> float:
        gpu = self._gpu
        if not self._cold and self.block_seconds < _LONG_BLOCK:
            self._launch()
        self._supply.restore()
        if self._cold:
            gpu.evict_cache()
        gpu.stall(min(_MIN_STALL + 2 * self.host_seconds, _MAX_STALL))
        queueing = time.perf_counter()
        self._watch.start()
        self._launch()
        self._watch.stop()
        self.host_seconds = time.perf_counter() - queueing
        gpu.synchronize()
        self.block_seconds = max(self._watch.seconds(), 1e-9)
        return self.block_seconds / self._calls

    def _launch(self) -> Any:
        # Holding the outputs makes them rotate with the inputs.
        outputs: deque[Any] = deque(maxlen=len(self._copies))
        outputs.extend(self._function(*args) for args in islice(cycle(self._copies), self._calls))
        return outputs


class GraphTimer(EventTimer):
    """The same launches, replayed from a graph."""

    def __init__(
        self, gpu: Backend, work: Workload, cache: str, calls: int, consumed: Sequence[int] = ()
    ) -> None:
        super().__init__(gpu, work, cache, calls, consumed)
        self._replay, self._outputs = gpu.capture(
            super()._launch, warm_up=lambda: work.function(*self._copies[0])
        )
        # Work on a stream of the function's own is left out of a graph without any error.
        last_args = self._copies[(calls - 1) % len(self._copies)]
        written = gpu.writes(self._replay, self._outputs[-1], last_args)
        if written is None:
            raise Uncapturable("it returns no new tensor to check the graph by")
        if not written:
            raise Uncapturable("the graph did not write the output")

    def _launch(self) -> Any:
        self._replay()

    @property
    def output(self) -> Any:
        """Of the last call that was replayed."""
        return self._outputs[-1]


def rotation(gpu: Backend, args: tuple[Any, ...], cold: bool, calls: int) -> list[tuple[Any, ...]]:
    """Copies of the inputs: enough to outrun the cache, or few enough to stay in it."""
    cache = gpu.cache_size()
    if not cold:
        count = min(calls, _WARM_COPIES, cache // (8 * max(gpu.size_of(args), 1)))
        return gpu.scattered_copies(args, count, lambda _: count) if count > 1 else [args]

    def distinct(size: int) -> int:
        # Even a tensor that outruns the cache by itself gets a second place to be timed in.
        return max(math.ceil(_CACHE_LAPS * cache / size), 2 if size < _LARGEST_COPIED else 1)

    return gpu.scattered_copies(args, calls, distinct) if calls > 1 else [args]


def _helper_seconds() -> float:
    """The CPU time of this process's other threads."""
    return time.process_time() - time.thread_time()


def _let_helpers_rest() -> None:
    """OpenMP's threads spin on after their work, into the next process's block."""
    for _ in range(_REST_TRIES):
        before = _helper_seconds()
        time.sleep(_REST_SECONDS)
        if _helper_seconds() - before < _BUSY_SHARE * _REST_SECONDS:
            return
