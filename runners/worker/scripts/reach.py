"""What a timed function can get at: its arguments, its variables, and whatever those hold."""

from __future__ import annotations

import array
import ctypes
import dis
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..arrays import dtype_name, is_array, is_tensor
from ..buffers import address, count, is_plain
from .samples import flat, readable, wrapped

_BUFFERS = (array.array, ctypes.Array, bytearray)
_MOST_OBJECTS = 20_000
_MOST_ITEMS = 2_000
_LOWEST_ADDRESS = 1 << 22


@dataclass
class Reach:
    arrays: dict[str, Any] = field(default_factory=dict)
    """By the shortest expression that leads to each."""
    others: list[Any] = field(default_factory=list)
    """Modules, functions and other objects, and the nodes of any autograd graph."""
    addresses: set[int] = field(default_factory=set)
    """The plain numbers that may be pointers."""
    holds_graph: bool = False
    """Some tensor's backward pass is tied to the stream that its forward pass ran on."""

    def hold(self, name: str, array: Any) -> None:
        while name in self.arrays:
            name += "'"
        self.arrays[name] = array


def reach_of(roots: Mapping[str, Any], is_harness: Callable[[str], bool]) -> Reach:
    """Only the benchmark's own functions are looked into: a library's globals are its business."""
    reach, seen, waiting = Reach(), dict[int, Any](), deque(roots.items())
    while waiting and len(seen) < _MOST_OBJECTS:
        name, value = waiting.popleft()
        if _may_be_address(value):
            reach.addresses.add(value)
        if isinstance(value, (str, bytes, int, float, type(None))) or id(value) in seen:
            continue
        seen[id(value)] = value
        if _holds_numbers(value) and not wrapped(value):
            reach.hold(name, readable(value)[0])
        else:
            reach.others.append(value)
            waiting += _held_by(value, name, is_harness)
    _add_graphs(reach)
    return reach


def follow_pointers(reach: Reach, nearby: Mapping[str, Any]) -> None:
    """Adds the nearby arrays that are held only by address, as those of a grouped GEMM are."""
    tables = {name: _addresses_in(array) for name, array in reach.arrays.items()}
    if not (pointers := reach.addresses.union(*tables.values())):
        return
    held = {id(array) for array in reach.arrays.values()}
    for name, each in reach_of(nearby, lambda _: False).arrays.items():
        if is_plain(each) and address(each) in pointers:
            for table in (table for table, own in tables.items() if address(each) in own):
                reach.arrays.pop(table, None)  # Addresses differ from one process to the next.
            if id(each) not in held:
                reach.hold(name, each)


def _addresses_in(table: Any) -> set[int]:
    if is_plain(table) and dtype_name(table).endswith("int64") and count(table) <= _MOST_ITEMS:
        table = flat(table).tolist()
    numbers = table if isinstance(table, list) and len(table) <= _MOST_ITEMS else ()
    return set(filter(_may_be_address, numbers))


def _may_be_address(value: Any) -> bool:
    return isinstance(value, int) and value >= _LOWEST_ADDRESS


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, (int, float)) for item in value)
    if isinstance(value, (type, ModuleType)):
        return False
    with suppress(Exception):  # Proxies make up attributes, or fail to.
        dense = not is_tensor(value) or str(value.layout) == "torch.strided"
        return isinstance(value, _BUFFERS) or (dense and is_array(value) and value.ndim >= 0)
    return False


def _held_by(value: Any, name: str, is_harness: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        yield from _variables(value, is_harness(value.__code__.co_filename))
    elif isinstance(value, MethodType):
        yield from ((name, value.__self__), (name, value.__func__))
    elif isinstance(value, partial):
        yield from ((name, value.func), ("args", value.args), *value.keywords.items())
    elif isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        yield from ((f"{name}[{key!r}]", item) for key, item in value.items())
    elif isinstance(value, (list, tuple)) and len(value) <= _MOST_ITEMS:
        yield from ((f"{name}[{index}]", item) for index, item in enumerate(value))
    elif inner := wrapped(value):
        yield from ((f"{name}.{key}", item) for key, item in inner.items())
    elif not isinstance(value, (type, ModuleType)):
        for key, item in list(getattr(value, "__dict__", {}).items()):
            flat = key in ("_parameters", "_buffers", "_modules") and isinstance(item, dict)
            yield from ((f"{name}.{k}", v) for k, v in (item.items() if flat else [(key, item)]))


def _variables(function: FunctionType, with_globals: bool) -> Iterator[tuple[str, Any]]:
    code, scope = function.__code__, function.__globals__
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # Not assigned yet.
            yield name, cell.cell_contents
    defaults = function.__defaults__ or ()
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(defaults))
    yield from (function.__kwdefaults__ or {}).items()
    if with_globals:
        yield from ((name, scope[name]) for name in _globals_read(code) if name in scope)


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant)


def _add_graphs(reach: Reach) -> None:
    """A backward pass writes to leaves that no variable of the function names."""
    known = {id(each) for each in reach.arrays.values()}
    tensors = filter(is_tensor, (*reach.arrays.values(), *reach.others))
    nodes = [each.grad_fn for each in tensors if each.grad_fn]
    seen = set(nodes)
    for node in nodes:
        reach.holds_graph = True
        reach.others.append(node)
        leaf = getattr(node, "variable", None)
        if is_tensor(leaf) and id(leaf) not in known and not wrapped(leaf):
            reach.arrays[f"{LEAF}{len(reach.arrays)}"] = leaf
        for following, _ in node.next_functions:
            if following is not None and following not in seen:
                seen.add(following)
                nodes.append(following)


LEAF = "leaf "
"""Begins the name of a tensor that only an autograd graph leads to."""
