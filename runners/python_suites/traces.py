"""Reduces a trace of several calls to the parts of a typical one."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from statistics import median
from typing import Any

from warpwatch.profiles import OTHER_CODE, Part, PartKind
from warpwatch.runners.worker.protocol import CALL_MARK

Event = dict[str, Any]

MOST_PARTS = 400
"""For each of the host and the device. Shorter ones are summed up, or their time would be lost."""

_ROUNDING = 5e-4
"""Microseconds. A start plus a length may miss the end by this much."""
_ON_DEVICE = ("kernel", "gpu_memcpy", "gpu_memset")
_RUNTIME = ("cuda_runtime", "cuda_driver")
_ON_HOST = ("cpu_op", "python_function", *_RUNTIME)
_WAITS = re.compile(r"(cuda|cu|hip)(\w*Synchronize|Memcpy(DtoH|WithStream)?|(Mem)?Free)(_v\d+)?")
_BUILTIN = re.compile(r"<built-in (?:method|function) (\S+?)(?: of .*)?>")
_FUNCTION = re.compile(r"(.*)\(\d+\): (.*)")
_INDUCTOR_NUMBER = re.compile(r"^(triton_(?:poi|red|per|tem|for)_\w*?)_\d+$")
_LIBRARIES = ("torch/", "triton/", "numpy/", "<")


@dataclass
class _Span:
    """A host event that is still open, with the innermost operator and function around it."""

    end: float
    tally: "_Tally"
    operator: str = ""
    function: str = ""


@dataclass
class _Tally:
    microseconds: list[float]
    counts: list[int]
    """Both by call."""
    callers: Counter[str] = field(default_factory=Counter)
    launches: list[Event] = field(default_factory=list)


def parts_of(trace: Event, checkout: str) -> list[Part]:
    """`checkout` is left out of file names, as it differs between the sides."""
    events = [event for event in trace["traceEvents"] if event.get("ph") == "X"]
    # Of two events that start together, the longer holds the other.
    events.sort(key=lambda event: (event["ts"], -event["dur"]))
    calls = [e for e in events if e["name"] == CALL_MARK and e.get("cat") == "user_annotation"]
    if not calls:
        raise ValueError("the trace holds no call")
    reducer = _Reducer(calls, checkout)
    reducer.add_host([event for event in events if event.get("cat") in _ON_HOST])
    reducer.add_device(event for event in events if event.get("cat") in _ON_DEVICE)
    parts = sorted(reducer.parts(), key=lambda part: (part.kind != "wait", -part.seconds))
    kernels = [part for part in parts if part.kind == "kernel"]
    on_host = [part for part in parts if part.kind != "kernel"]
    return _bounded(kernels, "kernel") + _bounded(on_host, "function")


def _bounded(parts: list[Part], kind: PartKind) -> list[Part]:
    if not (rest := parts[MOST_PARTS:]):
        return parts
    seconds, spread = sum(part.seconds for part in rest), sum(part.spread for part in rest)
    return [*parts[:MOST_PARTS], Part(f"all shorter {kind}s", kind, seconds, spread=spread)]


class _Reducer:
    def __init__(self, calls: Sequence[Event], checkout: str) -> None:
        self._calls, self._checkout = calls, checkout
        self._starts = [call["ts"] for call in calls]
        self._tallies: dict[tuple[PartKind, str], _Tally] = defaultdict(
            lambda: _Tally([0.0] * len(calls), [0] * len(calls))
        )
        self._launchers: dict[int, tuple[int | None, str]] = {}
        """By a launch's ID: the call that made it, if any did, and from where."""

    def add_host(self, events: Sequence[Event]) -> None:
        inside: dict[int, list[Event]] = defaultdict(list)
        for event in events:
            number = bisect_right(self._starts, event["ts"]) - 1
            if number >= 0 and _end(event) <= _end(self._calls[number]) + _ROUNDING:
                inside[number].append(event)
            elif event["cat"] in _RUNTIME:
                self._launchers[_launch_id(event)] = None, ""
        for number in range(len(self._calls)):
            self._add_call(number, inside[number])

    def add_device(self, events: Iterable[Event]) -> None:
        for event in events:
            # The clocks of host and device may differ a little, so the time is the last resort.
            by_time = max(bisect_right(self._starts, event["ts"]) - 1, 0), ""
            number, caller = self._launchers.get(_launch_id(event), by_time)
            if number is not None:
                name = _INDUCTOR_NUMBER.sub(r"\1", event["name"])
                tally = self._count("kernel", name, number, event["dur"], caller)
                tally.launches.append(event.get("args", {}))

    def parts(self) -> Iterator[Part]:
        for (kind, name), tally in self._tallies.items():
            # What ran in fewer than half of the calls was warming up.
            if count := median(tally.counts):
                yield Part(
                    name,
                    kind,
                    seconds=max(_typical(kind, tally.microseconds), 0) / 1e6,
                    count=None if name == OTHER_CODE else count,
                    caller=tally.callers.most_common(1)[0][0],
                    registers=_distinct(tally.launches, "registers per thread"),
                    shared_memory=_distinct(tally.launches, "shared memory"),
                    grids=_shapes(tally.launches, "grid"),
                    blocks=_shapes(tally.launches, "block"),
                    spread=_spread(tally.microseconds) / 1e6,
                )

    def _add_call(self, number: int, events: Sequence[Event]) -> None:
        """Each event keeps only its own time. Threads share one stack: autograd's works while
        the caller's waits."""
        call = self._calls[number]
        stack = [_Span(_end(call), self._count("function", OTHER_CODE, number, call["dur"], ""))]
        for event in events:
            if event["name"].startswith("nn.Module: "):
                continue  # Its `forward` follows, and has a name that both sides share.
            while len(stack) > 1 and stack[-1].end <= event["ts"] + _ROUNDING:
                stack.pop()
            outer = stack[-1]
            end = min(_end(event), outer.end)
            outer.tally.microseconds[number] -= end - event["ts"]
            kind, name = self._identify(event)
            caller = outer.function or outer.operator
            tally = self._count(kind, name, number, end - event["ts"], caller)
            span = _Span(end, tally, outer.operator, outer.function)
            if event["cat"] == "cpu_op":
                span.operator = name
            elif event["cat"] in _RUNTIME:
                self._launchers[_launch_id(event)] = number, outer.operator or outer.function
            elif ": " in name and not name.startswith(_LIBRARIES):
                span.function = name
            stack.append(span)

    def _identify(self, event: Event) -> tuple[PartKind, str]:
        name = event["name"]
        if event["cat"] == "python_function":
            return "function", _function_name(name, self._checkout)
        return "wait" if event["cat"] in _RUNTIME and _WAITS.fullmatch(name) else "operator", name

    def _count(self, kind: PartKind, name: str, call: int, time: float, caller: str) -> _Tally:
        tally = self._tallies[kind, name]
        tally.microseconds[call] += time
        tally.counts[call] += 1
        tally.callers[caller] += 1
        return tally


def _typical(kind: PartKind, times: Sequence[float]) -> float:
    """A kernel varies both ways with its buffers' places. The host is only ever interrupted."""
    return median(times) if kind == "kernel" else sorted(times)[len(times) // 4]


def _spread(times: Sequence[float]) -> float:
    """Of the quicker half, so that one interrupted call among three hides no cause."""
    ordered = sorted(times)
    return ordered[len(times) // 2] - ordered[len(times) // 4]


@cache
def _function_name(recorded: str, checkout: str) -> str:
    """Without the line, the address and the folders, which an edit or the side would change."""
    if builtin := _BUILTIN.fullmatch(recorded):
        return builtin[1]
    if not (found := _FUNCTION.fullmatch(recorded)):
        return recorded
    path = PurePosixPath(found[1].removeprefix(f"{checkout}/").rpartition("-packages/")[2])
    return f"{path.name if path.is_absolute() else path}: {found[2]}"


def _end(event: Event) -> float:
    return float(event["ts"] + event["dur"])


def _launch_id(event: Event) -> int:
    return int(event.get("args", {}).get("correlation", -1))


def _distinct(launches: Sequence[Event], key: str) -> list[int]:
    return sorted({int(launch[key]) for launch in launches if key in launch})


def _shapes(launches: Sequence[Event], key: str) -> list[str]:
    shapes = sorted({tuple(launch[key]) for launch in launches if key in launch})
    return [re.sub(r"(x1)+$", "", "x".join(map(str, shape))) for shape in shapes]
