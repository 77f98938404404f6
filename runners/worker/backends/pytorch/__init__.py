"""The GPU through the user's PyTorch, on CUDA or ROCm."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

from ...arrays import gpu_tensors, torch
from ..interface import Call, Recording, Stopwatch
from . import graphs, placement, yardsticks

_SPARE_MEMORY = 1 / 32
"""The share of the device that an idle process may keep cached. Freeing it is slow."""
_CALIBRATION_TICKS = 2_000_000
_INFINITY_CACHE = 256 << 20
"""AMD's last-level cache, behind the L2 that PyTorch reports."""


class PyTorch:
    """A `Backend`."""

    capture = staticmethod(graphs.capture)
    writes = staticmethod(graphs.writes)
    scattered_copies = staticmethod(placement.scattered_copies)
    large_copy = staticmethod(yardsticks.large_copy)
    large_product = staticmethod(yardsticks.large_product)
    smallest_kernel = staticmethod(yardsticks.smallest_kernel)

    def in_use(self) -> bool:
        return "torch" in sys.modules and bool(torch().cuda.is_initialized())

    def model(self) -> str | None:
        available = "torch" in sys.modules and torch().cuda.is_available()
        return str(torch().cuda.get_device_name()) if available else None

    def is_usable(self) -> bool:
        try:
            if self.in_use():
                torch().rand(1, device="cuda").item()
        except Exception:
            return False
        return not graphs.stuck_pools

    def captures_all_or_fails(self) -> bool:
        return not torch().version.hip  # HIP just runs what goes to the default stream.

    def synchronize(self) -> None:
        if self.in_use():
            torch().cuda.synchronize()

    def wait_for_current_stream(self) -> None:
        torch().cuda.current_stream().synchronize()

    def stopwatch(self) -> Stopwatch:
        return _Events()

    def stall(self, seconds: float) -> None:
        if hasattr(torch().cuda, "_sleep"):
            torch().cuda._sleep(int(seconds * _ticks_per_second()))
        else:
            self.evict_cache()

    def recording(self, with_python: bool) -> AbstractContextManager[Recording] | None:
        return _profile(self.in_use(), with_python) if "torch" in sys.modules else None

    def kernel_names(self, work: Call) -> list[str]:
        work()
        autograd = torch().autograd
        # Unlike torch.profiler, this one starts without importing Inductor.
        with autograd.profiler.profile(use_device="cuda", use_kineto=True, use_cpu=False) as seen:
            torch().ones(1, device="cuda")  # So a profiler that works finds something.
            work()
            self.synchronize()
        events = seen.kineto_results.events()
        if names := {e.name() for e in events if e.device_type() == autograd.DeviceType.CUDA}:
            return sorted(names)
        raise RuntimeError("PyTorch's profiler does not see the GPU")

    def size_of(self, value: Any) -> int:
        return sum(tensor.numel() * tensor.element_size() for tensor in gpu_tensors(value))

    def holds_tensor(self, value: Any) -> bool:
        return bool(gpu_tensors(value))

    def peak(self) -> int:
        return _memory("allocated_bytes", "peak") if self.in_use() else 0

    def reset_peak(self) -> int:
        if self.in_use():
            torch().cuda.reset_peak_memory_stats()
        return self.peak()

    def refused_allocations(self) -> int:
        stats = torch().cuda.memory_stats_as_nested_dict() if self.in_use() else {}
        return int(stats.get("num_ooms", 0))

    def trim_memory(self) -> None:
        if not self.in_use():
            return
        spare = _SPARE_MEMORY * _properties().total_memory
        if _memory("allocated_bytes", "current") > spare:
            gc.collect()  # A patched model refers to itself, and would outlive its case.
        if _memory("reserved_bytes", "current") - _memory("allocated_bytes", "current") > spare:
            graphs.release_pool()
            torch().cuda.empty_cache()

    def fill_free_memory(self, byte: int) -> None:
        if not self.in_use():
            return
        stream = torch().cuda.current_stream().cuda_stream
        sizes = [
            block["size"]
            for segment in torch().cuda.memory_snapshot()
            if segment["stream"] == stream and not any(segment.get("segment_pool_id", ()))
            for block in segment["blocks"]
            if block["state"] == "inactive"
        ]
        held = []  # The allocator gives each request the block that fits it best.
        for size in sorted(sizes, reverse=True):
            held.append(torch().full((size,), byte, dtype=torch().uint8, device="cuda"))
        torch().cuda.synchronize()

    def cache_size(self) -> int:
        if torch().version.hip:
            return _INFINITY_CACHE
        return int(getattr(_properties(), "L2_cache_size", 0)) or _INFINITY_CACHE

    def evict_cache(self) -> None:
        # By reading: written lines would be flushed at the expense of the kernel under test.
        _ballast(2 * self.cache_size()).sum()


class _Events:
    def __init__(self) -> None:
        self._start, self._end = (torch().cuda.Event(enable_timing=True) for _ in range(2))

    def start(self) -> None:
        self._start.record()

    def stop(self) -> None:
        self._end.record()

    def seconds(self) -> float:
        return float(self._start.elapsed_time(self._end)) / 1e3


@contextmanager
def _profile(on_gpu: bool, with_python: bool) -> Iterator[Any]:
    profiler = torch().profiler
    activities = [profiler.ProfilerActivity.CPU]
    if on_gpu:
        activities.append(profiler.ProfilerActivity.CUDA)  # On ROCm too.
    with profiler.profile(activities=activities, with_stack=with_python) as profile:
        yield SimpleNamespace(marked=profiler.record_function, save=profile.export_chrome_trace)


def _memory(kind: str, moment: str) -> int:
    return int(torch().cuda.memory_stats_as_nested_dict()[kind]["all"][moment])


@cache
def _properties() -> Any:
    return torch().cuda.get_device_properties(torch().cuda.current_device())


@cache
def _ticks_per_second() -> float:
    """Most GPUs count core cycles, but some of AMD's have a far slower clock for it."""
    if not torch().version.hip:
        return 2e9  # A slower core only waits longer.
    watch = _Events()
    for _ in range(2):  # The first launch loads the kernel.
        watch.start()
        torch().cuda._sleep(_CALIBRATION_TICKS)
        watch.stop()
    torch().cuda.synchronize()
    return _CALIBRATION_TICKS / watch.seconds()


@cache
def _ballast(size: int) -> Any:
    return torch().ones(size // 4, dtype=torch().float32, device="cuda")
