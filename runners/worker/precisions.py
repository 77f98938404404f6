"""The kinds of arithmetic, and the error that each is allowed."""

from __future__ import annotations

from typing import Any, NamedTuple

from warpwatch import suite

from .arrays import dtype_name, is_array, leaves


class Precision(NamedTuple):
    tolerance: float
    resolution: float
    """One rounding."""


# A tolerance is ten roundings or so, and more for the wide types, whose long sums gather error.
PRECISIONS = {
    "exact": Precision(0.0, 0.0),
    "fp64": Precision(1e-10, 2.0**-53),
    "fp32": Precision(1e-4, 2.0**-24),
    "tf32": Precision(5e-3, 2.0**-11),
    "fp16": Precision(5e-3, 2.0**-11),
    "bf16": Precision(3e-2, 2.0**-8),
    "int8": Precision(5e-2, 2.0**-8),
    "fp8": Precision(2e-1, 2.0**-4),
}
_BY_DTYPE = {
    **dict.fromkeys(("float64", "complex128"), "fp64"),
    **dict.fromkeys(("float32", "complex64"), "fp32"),
    **dict.fromkeys(("int8", "uint8"), "int8"),
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8": "fp8",
}


def declared_tolerance(case: suite._Declaration) -> float | None:
    """The tolerance that the suite file asks for, if it does."""
    if case.precision is not None and case.precision not in PRECISIONS:
        raise ValueError(f"precision={case.precision!r} is not one of {', '.join(PRECISIONS)}")
    if case.tolerance is not None:
        return float(case.tolerance)
    return PRECISIONS[case.precision].tolerance if case.precision else None


def precision_of(output: Any, args: tuple[Any, ...]) -> Precision:
    """The coarsest among the outputs and the floating-point inputs."""
    outputs = leaves(output)
    floats = [arg for arg in leaves(args) if is_array(arg) and "float" in dtype_name(arg)]
    names = [precision_name(leaf) if is_array(leaf) else "fp64" for leaf in outputs + floats]
    return max((PRECISIONS[name] for name in names), default=PRECISIONS["exact"])


def arithmetic_of(args: tuple[Any, ...]) -> str | None:
    """The narrowest type among the inputs, which is the one with the highest matrix rate."""
    names = {precision_name(leaf) for leaf in leaves(args) if is_array(leaf)} - {"exact"}
    return max(names, key=PRECISIONS.__getitem__, default=None)


def precision_name(array: Any) -> str:
    return _BY_DTYPE.get(dtype_name(array).partition("_")[0], "exact")
