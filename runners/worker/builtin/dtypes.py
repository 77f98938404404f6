"""The dtypes that a built-in suite can be asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_NAMES = {
    "fp64": "float64",
    "fp32": "float32",
    "tf32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
}


def dtype_of(library: Any, name: str) -> Any:
    """The dtype in PyTorch or NumPy."""
    return getattr(library, _NAMES[name])


def prepare(torch: Any) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # PyTorch's default would make fp32 mean TF32.


def in_precision(torch: Any, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """TF32 is a switch and not a dtype, so it is thrown around each call."""
    if name != "tf32":
        return function
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn

    def with_tf32(*args: Any) -> Any:
        before = matmul.allow_tf32, cudnn.allow_tf32
        matmul.allow_tf32 = cudnn.allow_tf32 = True
        try:
            return function(*args)
        finally:
            matmul.allow_tf32, cudnn.allow_tf32 = before

    return with_tf32
