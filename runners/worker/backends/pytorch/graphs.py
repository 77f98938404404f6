"""Capturing calls in a CUDA or HIP graph."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from functools import cache
from typing import Any

from ...arrays import gpu_tensors, torch
from ..interface import Arguments, Call, Uncapturable

_POISON = 0xFF
"""A byte that makes NaN of every floating-point type."""
_MOST_CACHED = 1 / 16
"""Of the device's memory."""
_END_POOL = ("_cuda_endAllocateToPool", "_cuda_endAllocateCurrentStreamToPool")
"""PyTorch's name for it since 2.8, and before."""

stuck_pools: list[Any] = []
"""Left in capture mode, after which the process must be replaced."""


def capture(work: Call, warm_up: Call) -> tuple[Call, Any]:
    cuda = torch().cuda
    with cuda.stream(_capture_stream()):
        warm_up()  # Libraries make a workspace for each stream, which they cannot while captured.
        if _is_much_cached():
            cuda.empty_cache()  # A capture can neither use it nor free it.
        try:
            graph, result = _record(work, _pool_keeper().pool())
        except Exception as error:
            if isinstance(error, cuda.OutOfMemoryError):
                raise
            _recover_from_capture()
            raise Uncapturable(str(error).strip().partition("\n")[0]) from None
    return graph.replay, result


def writes(replay: Call, output: Any, args: Arguments) -> bool | None:
    inputs = {tensor.untyped_storage().data_ptr() for tensor in gpu_tensors(args)}
    fresh = [t for t in gpu_tensors(output) if t.untyped_storage().data_ptr() not in inputs]
    witness = next((tensor for tensor in fresh if tensor.numel()), None)
    if witness is None:
        return None
    last = witness.detach()[(-1,) * witness.ndim].reshape(1).view(torch().uint8)
    before = last.clone()
    last.fill_(_POISON)
    replay()
    if all(byte == _POISON for byte in last.tolist()):
        last.copy_(before)
        return False
    return True


def release_pool() -> None:
    """Once the last graph is gone, its memory can go back to the device."""
    _pool_keeper.cache_clear()


def _is_much_cached() -> bool:
    cuda = torch().cuda
    total = cuda.get_device_properties(cuda.current_device()).total_memory
    return bool(cuda.memory_reserved() - cuda.memory_allocated() > _MOST_CACHED * total)


def _record(work: Call, pool: Any) -> tuple[Any, Any]:
    # Not torch.cuda.graph(), which collects garbage and empties the allocator every time.
    graph = torch().cuda.CUDAGraph()
    graph.capture_begin(pool=pool)
    try:
        result = work()
    except Exception:
        with suppress(Exception):
            graph.capture_end()
        raise
    graph.capture_end()
    return graph, result


def _recover_from_capture() -> None:
    """A failed capture leaves its pool and the random generator in capture mode."""
    pool = _pool_keeper().pool()
    ends = [getattr(torch()._C, name) for name in _END_POOL if hasattr(torch()._C, name)]
    if not ends:
        stuck_pools.append(pool)
        return
    with suppress(Exception):  # The capture may have ended it already.
        ends[0](torch().cuda.current_device(), pool)
    _pool_keeper.cache_clear()
    for _ in range(2):  # The first launch may still report the capture's error.
        with suppress(Exception):
            _pool_keeper()


@cache
def _pool_keeper() -> Any:
    """A graph that keeps one memory pool alive, which later graphs then need not allocate."""
    return _record(lambda: torch().zeros(1, device="cuda"), None)[0]


@cache
def _capture_stream() -> Any:
    """A blocking stream: a launch on the default stream then fails the capture.

    With PyTorch's own streams it would run at once, and silently be missing from the graph.
    """
    handle = ctypes.c_void_p()
    cuda = torch().cuda
    cuda.check_error(cuda.cudart().cudaStreamCreate(ctypes.addressof(handle)))
    return cuda.ExternalStream(handle.value)
