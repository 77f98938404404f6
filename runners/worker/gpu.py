"""The GPU, through the user's PyTorch (CUDA or ROCm). Without one, these functions do nothing."""

from __future__ import annotations

import ctypes
import gc
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import cycle, islice
from typing import Any

from .arrays import is_tensor, leaves

_ALIGNMENT = 512  # What PyTorch's allocator promises, and so what kernels may rely on.
_MAX_SHIFT = 1 << 21
_SPARE_MEMORY = 1 / 32
"""The share of the device that an idle process may keep cached. Freeing it is slow."""
_CALIBRATION_TICKS = 2_000_000
_INFINITY_CACHE = 256 << 20
"""AMD's last-level cache, behind the L2 that PyTorch reports."""

_chance = random.SystemRandom()


class Uncapturable(Exception):
    """A graph would not do the work that the function does."""


def torch() -> Any:
    return sys.modules["torch"]


def in_use() -> bool:
    return "torch" in sys.modules and bool(torch().cuda.is_initialized())


def model() -> str | None:
    available = "torch" in sys.modules and torch().cuda.is_available()
    return str(torch().cuda.get_device_name()) if available else None


def synchronize() -> None:
    if in_use():
        torch().cuda.synchronize()


def is_usable() -> bool:
    """False after a sticky error, which fails every later call in this process."""
    try:
        if in_use():
            torch().rand(1, device="cuda").item()
    except Exception:
        return False
    return True


def reset_peak() -> int:
    """Returns what is allocated now."""
    if in_use():
        torch().cuda.reset_peak_memory_stats()
    return peak()


def peak() -> int:
    return _memory("allocated_bytes", "peak") if in_use() else 0


def trim_memory() -> None:
    if not in_use():
        return
    spare = _SPARE_MEMORY * _properties().total_memory
    if _memory("allocated_bytes", "current") > spare:
        gc.collect()  # A patched model refers to itself, and would outlive its case.
    if _memory("reserved_bytes", "current") - _memory("allocated_bytes", "current") > spare:
        torch().cuda.empty_cache()


def tensors(value: Any) -> list[Any]:
    return [leaf for leaf in leaves(value) if is_tensor(leaf) and leaf.is_cuda]


def holds_tensor(value: Any) -> bool:
    return bool(tensors(value))


def size_of(value: Any) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors(value))


def cache_size() -> int:
    if torch().version.hip:
        return _INFINITY_CACHE
    return int(getattr(_properties(), "L2_cache_size", 0)) or _INFINITY_CACHE


def evict_cache() -> None:
    # By reading: written lines would be flushed at the expense of the kernel under test.
    _ballast().sum()


def stall(seconds: float) -> None:
    """Keep the device busy, so that the host can queue the timed work before it is due."""
    if hasattr(torch().cuda, "_sleep"):
        torch().cuda._sleep(int(seconds * _ticks_per_second()))
    else:
        evict_cache()


def scattered_copies(
    args: tuple[Any, ...], count: int, distinct: Callable[[int], int]
) -> list[tuple[Any, ...]]:
    """The arguments `count` times, with each tensor at random places but laid out as before.

    Where its buffers land moves a kernel by several percent, steadily. `distinct` tells from a
    storage's size how many places it cycles through.
    """
    blocks: dict[int, tuple[Any, range]] = {}

    def copies(tensor: Any) -> list[Any]:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in blocks:  # Views of one storage stay views of one.
            places = min(count, distinct(storage.nbytes()))
            blocks[storage.data_ptr()] = _repeat_storage(storage, places)
        block, starts = blocks[storage.data_ptr()]
        typed, width, offset = (
            block.view(tensor.dtype),
            tensor.element_size(),
            tensor.storage_offset(),
        )
        views = [
            typed.as_strided(tensor.shape, tensor.stride(), n // width + offset) for n in starts
        ]
        return list(islice(cycle(views), count))

    columns = [copies(arg) if _is_plain(arg) else [arg] * count for arg in args]
    return list(zip(*columns)) if args else [()] * count


def capture(work: Callable[[], Any], warm_up: Callable[[], Any]) -> tuple[Any, Any]:
    """Record `work` as a graph; returns it and the work's result. Raises Uncapturable."""
    cuda = torch().cuda
    with cuda.stream(_capture_stream()):
        warm_up()  # Libraries make a workspace for each stream, which they cannot while captured.
        try:
            return _record(work, _pool_keeper().pool())
        except Exception as error:
            if isinstance(error, cuda.OutOfMemoryError):
                raise
            _recover_from_capture()
            raise Uncapturable(str(error).strip().partition("\n")[0]) from None


def _record(work: Callable[[], Any], pool: Any) -> tuple[Any, Any]:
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
    with suppress(Exception):
        torch()._C._cuda_endAllocateToPool(torch().cuda.current_device(), pool)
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


def _repeat_storage(storage: Any, count: int) -> tuple[Any, range]:
    size = storage.nbytes()
    pitch = -(-size // _ALIGNMENT) * _ALIGNMENT
    shift = _chance.randrange(0, _MAX_SHIFT, _ALIGNMENT)
    block = torch().empty(_MAX_SHIFT + count * pitch, dtype=torch().uint8, device=storage.device)
    source = block.new_empty(0).set_(storage)
    block.as_strided((count, size), (pitch, 1), shift).copy_(source)
    return block, range(shift, shift + count * pitch, pitch)


def _is_plain(arg: Any) -> bool:
    return (
        type(arg) is torch().Tensor
        and arg.is_cuda
        and arg.numel() > 0
        and arg.layout == torch().strided
        and not (arg.requires_grad or arg.is_quantized or vars(arg))
    )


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
    start, end = (torch().cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(2):  # The first launch loads the kernel.
        start.record()
        torch().cuda._sleep(_CALIBRATION_TICKS)
        end.record()
    synchronize()
    return 1e3 * _CALIBRATION_TICKS / float(start.elapsed_time(end))


@cache
def _ballast() -> Any:
    return torch().ones(2 * cache_size() // 4, dtype=torch().float32, device="cuda")
