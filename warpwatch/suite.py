"""The API of suite files.

The worker supplies this module, so a suite file needs no warpwatch in its environment. That is
also why it uses only the standard library of Python 3.9.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, MappingView
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, overload

__all__ = ["Workload", "case", "device", "skip"]

_Setup = TypeVar("_Setup", bound=Callable[..., Any])
_LIKE_LISTS = (list, tuple, range, Iterator, MappingView)


class Workload:
    """What a case measures: `function(*args)`.

    reference: called with `args` in higher precision; returns what `function` should.
    promote:   False hands `args` to the reference as they are.
    bytes:     what one call must read and write. The report then shows bandwidth.
    flops:     the floating-point operations that one call must do.
    items:     what one call processes. The result is then a rate, in `unit`.
    metrics:   other figures to keep with the result.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *args: Any,
        reference: Callable[..., Any] | None = None,
        promote: bool = True,
        bytes: float | None = None,
        flops: float | None = None,
        items: float | None = None,
        unit: str = "items/s",
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError("Workload takes the function and then its arguments, not its result")
        self.function = function
        self.args = args
        self.reference = reference
        self.promote = promote
        self.bytes = None if bytes is None else float(bytes)
        self.flops = None if flops is None else float(flops)
        self.items = None if items is None else float(items)
        self.unit = unit
        self.metrics = {name: float(value) for name, value in (metrics or {}).items()}


@overload
def case(setup: _Setup, /) -> _Setup: ...
@overload
def case(**options_and_parameters: Any) -> Callable[[_Setup], _Setup]: ...
def case(
    setup: _Setup | None = None,
    /,
    *,
    name: str | None = None,
    tolerance: float | Callable[..., float | None] | None = None,
    precision: str | Callable[..., str | None] | None = None,
    equal_nan: bool = False,
    **parameters: Any,
) -> Any:
    """Declare one case for each combination of the parameters, which are lists.

    The decorated function takes the parameters, makes the inputs and returns a `Workload`, or a
    function without arguments. Random generators are seeded before it runs.

    name:      a format string, such as "softmax-{rows}".
    tolerance: the relative error allowed, or a function of the parameters that returns it.
    precision: the arithmetic, where the dtypes do not show it, such as "tf32" or "int8".
    equal_nan: accept NaN and infinity exactly where the reference has them.
    """

    def declare(function: _Setup) -> _Setup:
        axes: list[Any] = [v if isinstance(v, _LIKE_LISTS) else [v] for v in parameters.values()]
        for combination in itertools.product(*axes):
            values = dict(zip(parameters, combination))
            _declared.append(
                _Declaration(
                    _storable(name.format(**values) if name else _default_name(function, values)),
                    int(values["batch"]) if "batch" in values else None,
                    function,
                    values,
                    tolerance(**values) if callable(tolerance) else tolerance,
                    precision(**values) if callable(precision) else precision,
                    equal_nan,
                )
            )
        return function

    return declare(setup) if setup else declare


def device() -> str:
    """`cuda` where PyTorch sees an NVIDIA or AMD GPU, otherwise `cpu`."""
    try:
        import torch
    except ImportError:
        return "cpu"
    return "cuda" if torch.cuda.is_available() else "cpu"


def skip(reason: str) -> NoReturn:
    """Leave out this case, or at the top of a file all of them. The report lists the reason."""
    raise _Skipped(reason)


class _Skipped(Exception):
    pass


@dataclass(frozen=True)
class _Declaration:
    name: str
    batch: int | None
    setup: Callable[..., Any]
    parameters: dict[str, Any]
    tolerance: float | None
    precision: str | None
    equal_nan: bool


_declared: list[_Declaration] = []


def _storable(text: str) -> str:
    """A file name that is not UTF-8 gives characters that no result file can hold."""
    return text.encode(errors="backslashreplace").decode()


def _default_name(function: Callable[..., Any], values: dict[str, Any]) -> str:
    shown = ",".join(
        f"{key}={getattr(value, '__name__', value)}".replace("=torch.", "=")
        for key, value in values.items()
        if key != "batch"
    )
    shown = re.sub(r" at 0x[0-9a-f]+", "", shown)  # Each process has other addresses.
    return f"{function.__name__}[{shown}]" if shown else function.__name__
