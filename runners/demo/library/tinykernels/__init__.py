"""Skinny GEMM and layernorm in fp32, for PyTorch tensors and NumPy arrays."""

import ctypes
import sys
from pathlib import Path
from typing import Any

_kernels = ctypes.CDLL(str(Path(__file__).with_name("kernels.so")))
_POINTER, _SIZE = ctypes.c_void_p, ctypes.c_long
for _gemm in (_kernels.gemm_contiguous, _kernels.gemm_strided):
    _gemm.argtypes = [*[_POINTER] * 3, *[_SIZE] * 3, _POINTER]
_kernels.layernorm.argtypes = [*[_POINTER] * 4, *[_SIZE] * 4, ctypes.c_float, _POINTER]


def gemm(x: Any, weight: Any) -> Any:
    """`x @ weight.T`, where `x` has few rows and `weight` is dense in either order."""
    (m, k), n = x.shape, weight.shape[0]
    out = x.new_empty(m, n) if _is_tensor(x) else sys.modules["numpy"].empty((m, n), x.dtype)
    kernel = _kernels.gemm_contiguous if _strides(weight)[1] == 1 else _kernels.gemm_strided
    _check(kernel(*map(_address, (x, weight, out)), m, n, k, _stream(x)))
    return out


def layernorm(x: Any, weight: Any, bias: Any, epsilon: float) -> Any:
    """Normalises each row of a matrix that is dense in either order."""
    out = sys.modules["torch" if _is_tensor(x) else "numpy"].empty_like(x)
    pointers = map(_address, (x, weight, bias, out))
    _check(_kernels.layernorm(*pointers, *x.shape, *_strides(x), epsilon, _stream(x)))
    return out


def _is_tensor(array: Any) -> bool:
    return hasattr(array, "data_ptr")


def _address(array: Any) -> int:
    if array.itemsize != 4:
        raise TypeError(f"tinykernels takes fp32, not {array.dtype}")
    return int(array.data_ptr() if _is_tensor(array) else array.ctypes.data)


def _strides(array: Any) -> tuple[int, ...]:
    return tuple(array.stride() if _is_tensor(array) else (step // 4 for step in array.strides))


def _stream(array: Any) -> int:
    on_gpu = _is_tensor(array) and array.is_cuda
    return int(sys.modules["torch"].cuda.current_stream().cuda_stream) if on_gpu else 0


def _check(status: int) -> None:
    if status:
        raise RuntimeError(f"the launch failed with CUDA error {status}")
