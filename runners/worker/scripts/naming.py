"""A name for a call to a timer, from what the script's author would tell it apart by.

No name depends on the calls before it, so inserting a case renames no other.
"""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import partial
from inspect import getargvalues, isroutine, unwrap
from numbers import Integral, Real
from types import FrameType, SimpleNamespace
from typing import Any

from warpwatch import suite

from ..arrays import is_array
from ..provenance import is_the_projects
from . import callers

_OF_THE_HARNESS = re.compile(
    r"(?i)_.*|self|cls|device|verbose|overwrite|quantiles|return_mode|desc|seed|args|kwargs"
    r"|(n_?|num_)?(warm_?ups?|reps?|repeats?|repetitions?|iters?|iterations?|trials|runs)(_\w+)?"
    r"|(\w+_)?(path|dir|file|unit)|metric_name|[xy]_?(name|label)|(print|show|save|plot)_\w+"
    r"|csv|quiet|(do_)?profile|min_run_time|[ar]tol(_\w+)?|\w+_label|(omit|fail_if)_\w+"
)
_LABEL = re.compile(r"(?i)(op|kernel|bench|benchmark|test|case)_?name")
_WIDTH = 60
_LONGEST_SEQUENCE = 8
_DIGITS = 8
"""A number with more was measured, and would differ in the next process."""


@dataclass
class CaseName:
    label: str
    parameters: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        shown = ",".join(f"{key}={value}" for key, value in self.parameters.items())
        return suite._storable(f"{self.label}[{shown}]" if shown else self.label)

    def add(self, key: str, value: Any) -> None:
        for inner, each in _members(key, value).items():
            if (text := _shown(each)) is not None:
                self._add_text(inner, text)

    def _add_text(self, key: str, text: str) -> None:
        # Callers hand one value on under several names. Equal numbers are only a coincidence.
        same = [k for k, v in self.parameters.items() if v == text and (k in key or key in k)]
        if same and (key in same or not text[:1].isdigit()):
            shorter = min(key, same[0], key=len) if key not in self.parameters else same[0]
            self.parameters = {
                shorter if k == same[0] else k: v for k, v in self.parameters.items()
            }
            return
        while key in self.parameters:
            key += "'"
        self.parameters[key] = text


class Naming:
    """For one call. `frames` are the script's own, outermost first."""

    def __init__(self, frames: Sequence[FrameType]) -> None:
        self._frames, self._spellings = frames, callers.spellings(frames)
        self._files = {frame.f_code.co_filename for frame in frames}
        feeding = {frame: [frame, *callers.generators(frame, self._files)] for frame in frames}
        self._others = callers.looped_over([each for fed in feeding.values() for each in fed])
        """The ids of values that do not belong in the name."""
        self._loops = {frame: self._loop_variables(fed) for frame, fed in feeding.items()}

    def label(self, function: Any) -> str:
        function = self._unbound(function)
        return self._spellings.get(id(function)) or label_of(function)

    def is_the_librarys_word(self, function: Any) -> bool:
        """Whether only the library names it, so that a commit may rename it."""
        function = self._unbound(function)
        module = sys.modules.get(getattr(function, "__module__", ""))
        home = getattr(module, "__file__", None)
        return (
            id(function) not in self._spellings
            and home not in self._files
            and is_the_projects(home)
        )

    def of_call(self, label: str, given: Mapping[str, Any]) -> CaseName:
        """`given` goes to the timed function."""
        name = CaseName(label)
        for frame in self._frames:
            for key, value in (*self._settings(frame).items(), *self._loops[frame].items()):
                self._add(name, key, value)
        sized = any(text.lstrip("(")[:1].isdigit() for text in name.parameters.values())
        for key, value in given.items():
            if not sized or self._is_setting(value):
                self._add(name, key, value)
        for key in filter(_LABEL.fullmatch, list(name.parameters)):
            name.label = name.parameters.pop(key)
        return name

    def of_point(self, title: str, axes: Mapping[str, Any]) -> CaseName:
        """For one point of a `perf_report`. A loop may make several reports of one title."""
        name = CaseName(title)
        for key, value in axes.items():
            if key != "device":
                name.add(key, self._spelt(value))
        for key, text in self.within(name).parameters.items():
            if not re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", title):
                name.parameters[key] = text
        return name

    def within(self, point: CaseName) -> CaseName:
        """For a call in a point of a report, which may loop over further values."""
        name = CaseName(point.label, dict(point.parameters))
        for variables in self._loops.values():
            for key, value in variables.items():
                if key not in name.parameters and (text := _shown(self._spelt(value))):
                    name.parameters[key] = text
        return name

    def _add(self, name: CaseName, key: str, value: Any) -> None:
        members = {} if id(value) in self._others else _members(key, value)
        for inner, each in members.items():
            if id(each) not in self._others:
                name.add(inner, self._spelt(each))
            if callable(each):
                self._others.add(id(each))  # Helpers hand it on under names of their own.

    def _unbound(self, function: Any) -> Any:
        while isinstance(function, partial) and id(function) not in self._spellings:
            function = function.func
        return function

    def _spelt(self, value: Any) -> Any:
        return self._spellings.get(id(value), value)

    def _settings(self, frame: FrameType) -> dict[str, Any]:
        arguments = getargvalues(frame)
        found = {key: arguments.locals.get(key) for key in arguments.args}
        if isinstance(further := arguments.locals.get(arguments.keywords or ""), dict):
            found.update(further)
        # Elsewhere, a list is likely to hold the values of other cases too.
        last = frame is self._frames[-1] and not callers.is_looping(frame)
        return {
            key: value
            for key, value in found.items()
            if not _OF_THE_HARNESS.fullmatch(key)
            and (self._is_setting(value) or (last and _is_shape(value)))
        }

    def _is_setting(self, value: Any) -> bool:
        """Tensors and closures are the work itself."""
        value = self._spelt(value)
        local = "<" in getattr(value, "__qualname__", "")
        providers = isinstance(value, Mapping) and all(map(callable, value.values()))
        others = isinstance(value, list) or (providers and len(value) > 1)
        return not (value is None or others or is_array(value) or local)

    def _loop_variables(self, frames: Sequence[FrameType]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for variables in (each for frame in frames for each in callers.loop_variables(frame)):
            titled = any(isinstance(value, str) for value in variables.values())
            for key, value in variables.items():
                if titled and callable(value) and not isinstance(value, type):
                    self._spellings[id(value)] = key  # The text beside it tells it apart.
                    self._others.add(id(value))
                else:
                    found[key] = _as_looped(value)
        return found


def label_of(function: Any) -> str:
    """A function's name, or a lambda's text, after the function that defined it."""
    while isinstance(function, partial):
        function = function.func
    function = unwrap(function) if isroutine(function) else function
    path = getattr(function, "__qualname__", type(function).__name__).split(".")
    path = [part for part in path if part == path[-1] or not part.startswith(("<", "_"))]
    if path[-1] == "<lambda>":
        path[-1] = callers.lambda_text(function.__code__)
    return shortened(".".join(part for part in path if part != "main"))


def variables_of(function: Any) -> dict[str, Any]:
    """What a partial binds, or the variables that a lambda reads."""
    if isinstance(function, partial):
        return {**{f"arg{n}": each for n, each in enumerate(function.args)}, **function.keywords}
    if getattr(function, "__name__", "") != "<lambda>":
        return {}
    scope = function.__globals__
    found = {name: scope[name] for name in function.__code__.co_names if name in scope}
    found.update(callers.cells(function))
    return {name: value for name, value in found.items() if is_array(value)}


def _members(key: str, value: Any) -> dict[str, Any]:
    """A group of settings stands for its members."""
    if is_dataclass(value) and not isinstance(value, type):
        value = {member.name: getattr(value, member.name, None) for member in fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if not isinstance(value, Mapping):
        return {key: value}
    return {k: v for k, v in value.items() if isinstance(k, str) and not isinstance(v, Mapping)}


def _is_shape(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(size, int) for size in value)


def _as_looped(value: Any) -> Any:
    """A loop's value is what tells its cases apart, so more is done to show it."""
    if isinstance(value, float):
        return float(f"{value:.{_DIGITS}g}")
    if _shown(value) is not None or isinstance(value, Mapping) or is_dataclass(value):
        return value
    if callable(value):
        return label_of(value)
    home = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    if isinstance(value, SimpleNamespace) or is_the_projects(home):
        return {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return value


def _shown(value: Any) -> str | None:
    if isinstance(value, Enum):
        return value.name
    if value is None or isinstance(value, (bool, Integral)):
        return str(value)
    if isinstance(value, Real):
        return repr(float(value)) if float(f"{value:.{_DIGITS}g}") == value else None
    if isinstance(value, str):
        return None if value.startswith("/") else shortened(value)
    if isinstance(value, (tuple, list)) and len(value) <= _LONGEST_SEQUENCE:
        parts = [part for part in map(_shown, value) if part is not None]
        plain = all(part.isdigit() for part in parts)
        text = "x".join(parts) if plain else f"({' '.join(parts)})"
        return shortened(text) if parts else None
    if isinstance(value, type) or isroutine(value) or isinstance(value, partial):
        return label_of(value)
    if is_array(value):
        return "x".join(map(str, value.shape)) or None
    if type(value).__name__.lower().endswith("dtype"):
        return str(value).rpartition(".")[2]
    return next((n for n in (getattr(value, "name", None),) if isinstance(n, str)), None)


def shortened(text: str) -> str:
    text = " ".join(text.split())
    checksum = zlib.crc32(text.encode(errors="replace")) & 0xFFFF
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 5]}…{checksum:04x}"
