"""What a timed function computes: what it returns and its gradients, or else what it changes, or
else what it drops.

The checks of a Python suite move a function's arguments and know a right answer. Here the inputs
lie in closures, and `Behaviour` is only ever held against the base's.
"""

from __future__ import annotations

import dis
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partial
from numbers import Number
from types import CodeType, FrameType
from typing import Any

from .. import buffers
from ..accuracy import lacks_memory
from ..arrays import dtype_name, is_array, is_tensor, leaves
from ..checks.memory import poisoned_memory
from ..seeding import seed_all
from . import samples
from .messages import Behaviour
from .reach import LEAF, Reach

Results = dict[str, Any]
"""By what a report calls each."""

RETURNED, GRADIENT, DROPPED = "the result", "the gradient of ", "the dropped output"
_SEED = 0x5EED
"""Not the one that made the inputs, or a gradient drawn in the call would repeat an input."""
_MOST_TRIED_IN_VAIN = 8
_SAMPLE = 64
_REPEATS, _REPEAT_SECONDS = 64, 0.05


class Observer:
    def __init__(
        self, call: Callable[[], Any], reach: Reach, is_benchmark: Callable[[str], bool] = bool
    ) -> None:
        """`is_benchmark` tells of a file whether it is part of the benchmark."""
        self._call, self._is_benchmark = call, is_benchmark
        self._drops = False
        """It returns nothing, like `def run(): kernel(x)`, so the kernel's output is looked for."""
        self._overwrite = partial(buffers.assign, unnoticed=reach.holds_graph)
        self.arrays: dict[str, Any] = {}
        self._sums: dict[str, int] = {}
        for name, array in reach.arrays.items():
            with suppress(TypeError, ValueError, AttributeError, NotImplementedError):
                total = buffers.checksum(array)
                label = _name_of_leaf(array, total) if name.startswith(LEAF) else f"`{name}`"
                while label in self.arrays:
                    label += "'"
                self.arrays[label], self._sums[label] = array, total
        self.originals: dict[str, Any] = {}
        """Of the arrays that a call changes."""
        self.results: Results = {}
        self.halved: Results = {}
        self.checksum = self.why_unseen = ""
        self.form: list[Any] = []
        """Of wrapped, packed or dropped results, whose form is the library's own business."""

    def observe(self, watching: AbstractContextManager[Any]) -> None:
        """The first call may tune, which calls a kernel many times. So the second one counts."""
        copies = {name: buffers.clone(array) for name, array in self.arrays.items()}
        self._drops = not self._results()
        for name, array in self.arrays.items():
            if buffers.checksum(array) != self._sums[name]:
                self.originals[name] = copies[name]
        if self._drops:
            self._find_outputs(copies)
            self._drops = not self.originals
        del copies
        self.results = self._results(watching)
        try:
            self.why_unseen = self._why_unseen()
            self.checksum = _checksum(self.results)
        except Exception as error:  # The function ran, so it can still be timed.
            if lacks_memory(error):
                raise
            self.results = {}
            self.why_unseen = (
                f"its results are of a kind that cannot be read ({type(error).__name__})"
            )

    def behaviour(self) -> Behaviour:
        with poisoned_memory() as new:
            self.results = self._results()
        sums = _checksum(self.results)
        deadline = time.process_time() + _REPEAT_SECONDS
        for _ in range(_REPEATS):  # A race may show in only one call of many.
            if sums != self.checksum or time.process_time() > deadline:
                break
            self.results = self._results()
            sums = _checksum(self.results)
        before = dict(self.originals)
        with suppress(Exception):  # It may refuse other values. The base tells if it should.
            for name, array in self.arrays.items():
                if (half := samples.scaled(array, 0.5)) is not None:
                    if name not in before:
                        before[name] = buffers.clone(array)
                    self._overwrite(array, half)
            self.halved = {name: buffers.clone(result) for name, result in self._results().items()}
        for name, values in before.items():
            self._overwrite(self.arrays[name], values)
        keeps = _checksum(self.results) == sums
        halved = _checksum(self.halved)
        return Behaviour(
            sums == self.checksum, halved != sums, keeps, new.overrun() is None, halved
        )

    def restore(self) -> None:
        for name, original in self.originals.items():
            self._overwrite(self.arrays[name], original)

    def input_samples(self) -> dict[str, list[float]]:
        """Outputs begin as rubbish, and what has a history was computed by the project."""
        return {
            name: samples.sample(array, _SAMPLE)
            for name, array in self.arrays.items()
            if name not in self.results and getattr(array, "grad_fn", None) is None
        }

    def _why_unseen(self) -> str:
        def is_informative(result: Any) -> bool:
            if any(value and math.isfinite(value) for value in samples.sample(result, _SAMPLE)):
                return True
            values = samples.flat(result)
            if not is_array(values):
                return any(value and math.isfinite(abs(value)) for value in values)
            size = abs(values.float() if is_tensor(values) else values)
            return bool(((size > 0) & (size < math.inf)).any())

        if not self.results:
            return "it returns no numbers, and changes no array that it holds"
        informative = any(map(is_informative, self.results.values()))
        return "" if informative else "its results are all zero or not finite"

    def _results(self, watching: AbstractContextManager[Any] | None = None) -> Results:
        gradients: Results = {}
        seed_all(_SEED)
        with ExitStack() as hooks:
            for name, array in self.arrays.items():
                if is_tensor(array) and array.requires_grad and array.is_leaf:
                    hook = array.register_hook(partial(_add_gradient, gradients, GRADIENT + name))
                    hooks.callback(hook.remove)
            dropped = hooks.enter_context(_last_dropped(self._is_benchmark)) if self._drops else []
            with watching or nullcontext():
                output = self._call()
        returned = _parts_of(output)
        many = len(returned) > 1
        results = {f"result {n}" if many else RETURNED: r for n, r in enumerate(returned, start=1)}
        results.update(sorted(gradients.items()))
        if not any(is_array(each) or isinstance(each, list) for each in results.values()):
            # A bare number beside changed arrays is a status.
            results = {name: self.arrays[name] for name in self.originals} or results
        known = {id(array) for array in self.arrays.values()}
        new = [each for each in _parts_of(dropped) if is_array(each) and id(each) not in known]
        for number, array in enumerate(new, start=1):
            results[f"{DROPPED} {number}" if number > 1 else DROPPED] = array
        whole, self.form = leaves((output, dropped)), []
        if new or any(samples.readable(leaf)[0] is not leaf for leaf in whole):
            self.form += ([*samples.wrapped(leaf)] for leaf in whole)
            self.form += ((dtype_name(a), *a.shape) for a in (*returned, *new) if is_array(a))
        if self.originals:
            results = {name: buffers.clone(result) for name, result in results.items()}
            self.restore()
        return {name: samples.comparable(result) for name, result in results.items()}

    def _find_outputs(self, copies: dict[str, Any]) -> None:
        """An output that already held the result did not change. It does once it is blanked."""
        misses = 0
        for name in reversed([n for n in copies if n not in self.originals]):
            array = self.arrays[name]
            if misses < _MOST_TRIED_IN_VAIN and (blank := samples.scaled(array, 0.0)) is not None:
                self._overwrite(array, blank)
                blanked = buffers.checksum(array)
                with suppress(Exception):
                    self._call()
                if buffers.checksum(array) != blanked:
                    self.originals[name] = blank
                misses += name not in self.originals
                self._overwrite(array, copies[name])
        self.restore()


@contextmanager
def _last_dropped(is_benchmark: Callable[[str], bool]) -> Iterator[list[Any]]:
    """The last value with arrays that a Python function returns, and the benchmark never reads."""
    found: list[Any] = []

    def on_call(frame: FrameType, *_: Any) -> Any:
        caller, frame.f_trace_lines = frame.f_back, False
        if caller and is_benchmark(caller.f_code.co_filename):
            return on_exit if _is_never_read(caller.f_code, caller.f_lasti) else None
        return None

    def on_exit(_: FrameType, event: str, value: Any) -> Any:
        with suppress(Exception):  # Any object may come by, and an error here would be the call's.
            if event == "return" and any(map(is_array, leaves(value))):
                found[:] = [value]
        return on_exit

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield found
    finally:
        sys.settrace(before)


@cache
def _is_never_read(code: CodeType, offset: int) -> bool:
    """Of the value that the instruction at this offset makes."""
    steps = [*dis.get_instructions(code)]
    use = next((step for step in steps if step.offset > offset), steps[-1])
    read = {name for step in steps if "LOAD" in step.opname for name in step.argrepr.split(", ")}
    return use.opname == "POP_TOP" or (use.opname == "STORE_FAST" and use.argval not in read)


def _add_gradient(gradients: Results, name: str, gradient: Any) -> None:
    if gradient is not None:
        gradients[name] = gradient.detach().to_dense() + gradients.get(name, 0)


def _checksum(results: Results) -> str:
    return " ".join(f"{buffers.checksum(result):x}" for result in results.values())


def _parts_of(output: Any) -> list[Any]:
    parts = (part for leaf in leaves(output) for part in samples.readable(leaf))
    return [*filter(_holds_numbers, parts)]


def _holds_numbers(leaf: Any) -> bool:
    if is_tensor(leaf):
        return str(leaf.layout) == "torch.strided" and leaf.numel() > 0 and not leaf.is_meta
    return is_array(leaf) or isinstance(leaf, (Number, list))


def _name_of_leaf(tensor: Any, checksum: int) -> str:
    """By its values, as its place in the graph may be another on the other side."""
    return f"a {'x'.join(map(str, tensor.shape))} input ({checksum & 0xFFFF:04x})"
