"""Takes a script from timer to timer, and holds it at the one that warpwatch asks for."""

from __future__ import annotations

import math
import os
import random
import sys
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from warpwatch.suite import Workload

from ..arrays import is_array
from ..backends import gpu
from ..provenance import is_the_projects
from ..seeding import seed_all, seed_arrays
from ..timers import WallTimer
from . import callers, naming
from .messages import Arrived, Seek
from .stand_ins import STATEMENT
from .timer_calls import TimerCall

SEED = 0
"""Each case's inputs are drawn from this, so they depend on no other case."""
_UNMEASURED = 1.000000123456789e-3
"""Seconds that the script is told for a case that no process has timed. Its digits keep it out
of names, as those of a measured time do."""
_FORKED = (
    "the script calls its timer in a forked process, where it cannot be measured; "
    "give the script the arguments that keep it in one process"
)


@dataclass
class WaitingCase:
    """A case, while the script waits in its timer."""

    name: str
    call: Callable[[], Any]
    roots: dict[str, Any]
    callers: set[str]
    """The files of the functions that called the timer."""
    nearby: Mapping[str, Any] = field(default_factory=dict)
    """Their variables."""


Hold = Callable[[WaitingCase, Arrived], Seek]
"""Answers requests about the case, until one says where to go next."""


class Stepper:
    def __init__(self, hold: Hold, answers: Path, thorough: bool) -> None:
        self._hold, self._thorough = hold, thorough
        self.answers, self.busy, self.last_name = answers, False, ""
        self._aim = Seek(None)
        self._times: dict[str, float | None] = {}
        self._pid = os.getpid()
        self._names: dict[str, tuple[str, list[callers.Site]]] = {}
        """Those so far, each with its function's label and the places that led to its timer."""
        self._passed: list[str] = []
        self._refused, self._starved = 0, False
        self._point: tuple[naming.CaseName, FrameType] | None = None

    @property
    def last_was_fatal(self) -> bool:
        return self.last_name in self._aim.avoid

    @contextmanager
    def unmetered(self) -> Iterator[None]:
        """Meanwhile, timers do their own work."""
        self.busy = True
        try:
            yield
        finally:
            self.busy = False

    def aim(self, request: Seek) -> None:
        self._aim, self._refused = request, gpu.refused_allocations()
        self._times.update(request.times)

    def arrival(self, name: str | None) -> Arrived:
        passed, self._passed = self._passed, []
        self._starved |= gpu.refused_allocations() > self._refused
        return Arrived(name, passed, self._starved)

    def measure(self, timed: TimerCall) -> float:
        """The seconds of one call."""
        if os.getpid() != self._pid:
            raise RuntimeError(_FORKED)
        frames = self._callers()
        roots = {"": timed.function, **{f"arg{n}": each for n, each in enumerate(timed.args)}}
        files = {STATEMENT, *(frame.f_code.co_filename for frame in frames)}
        nearby = ChainMap(*(frame.f_locals for frame in reversed(frames)))
        name = self._name(timed, frames)
        stop = WaitingCase(name, _call_of(timed), {**roots, **timed.kwargs}, files, nearby)
        self._visit(stop)
        seconds = self._times.get(stop.name)
        if self._aim.rehearse and stop.name not in self._times:
            self._rehearse(stop)
        if self._thorough and not self.last_was_fatal:
            with self.unmetered(), suppress(Exception):  # It has failed as a case, if it is wanted.
                taken = WallTimer(gpu, Workload(stop.call), 1)()
                seconds = seconds or taken
        seed_arrays(SEED)
        return seconds or _UNMEASURED

    def point(self, title: str, function: Any, axes: dict[str, Any]) -> Any:
        """One point of a `perf_report`. An error here is this case's, and costs no other."""
        frames = [frame for frame in self._callers() if not _is_tritons(frame)]
        name = naming.Naming(frames).of_point(title, axes)
        elsewhere = self._aim.direct and not (self._aim.name or "").startswith(str(name)[:-1])
        if str(name) in self._aim.avoid or (elsewhere and not self._thorough):
            self._passed.append(str(name))
            return math.nan
        self._point = name, sys._getframe()
        seed_all(SEED)
        try:
            return function(**axes)
        except Exception as error:
            self._visit(WaitingCase(self._unique(str(name)), partial(_raise, error), {}, set()))
            return math.nan
        finally:
            self._point = None

    def _visit(self, stop: WaitingCase) -> None:
        self.last_name, wanted = stop.name, self._aim.name
        if stop.name != wanted and (wanted is not None or stop.name in self._times):
            self._passed.append(stop.name)
            return
        state = random.getstate()
        with self.unmetered():
            self.aim(self._hold(stop, self.arrival(stop.name)))
        random.setstate(state)

    def _rehearse(self, stop: WaitingCase) -> None:
        claim = zlib.crc32(f"{sys.prefix} {stop.name}".encode())
        with self.unmetered(), suppress(Exception):  # The measurement will meet the same error.
            (self.answers / f"{claim:08x}.claim").mkdir()
            stop.call()

    def _name(self, timed: TimerCall, frames: list[FrameType]) -> str:
        given = {**naming.variables_of(timed.function), **timed.kwargs}
        given.update((f"arg{n}", each) for n, each in enumerate(timed.args))
        callee, args = timed.forwards or callers.forwarded(timed.function)
        given.update((f"arg{n}", each) for n, each in enumerate(args) if is_array(each))
        names = naming.Naming(frames)
        callee = None if names.is_the_librarys_word(callee) else callee
        label = timed.label or names.label(timed.function if callee is None else callee)
        case = names.within(self._point[0]) if self._point else names.of_call(label, given)
        if callee is not None:
            case.parameters = {k: v for k, v in case.parameters.items() if v != case.label}
        sites = [(frame.f_code.co_filename, frame.f_lineno) for frame in frames]
        if not (mark := self._difference(str(case), label, sites)):
            return self._unique(str(case), label, sites)
        if self._point:  # Its name must begin the case's.
            return self._unique(f"{case} {mark}")
        return self._unique(str(replace(case, label=f"{case.label}: {mark}")))

    def _difference(self, name: str, label: str, sites: list[callers.Site]) -> str:
        """From an earlier call of this name, in words that a further call would not change."""
        first_label, first_sites = self._names.get(name, (label, sites))
        if label != first_label:
            return label
        parting = next((site for site, other in zip(sites, first_sites) if site != other), None)
        return naming.shortened(callers.purpose(parting)) if parting else ""

    def _unique(self, name: str, label: str = "", sites: Sequence[callers.Site] = ()) -> str:
        unique, number = name, 1
        while unique in self._names:
            number += 1
            unique = f"{name} #{number}"
        self._names[unique] = label, [*sites]
        return unique

    def _callers(self) -> list[FrameType]:
        """The project's frames, outermost first. Within a point, only those inside it."""
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe()
        while frame and not (self._point and frame is self._point[1]):
            if is_the_projects(frame.f_code.co_filename):
                frames.insert(0, frame)
            frame = frame.f_back
        return frames


def _is_tritons(frame: FrameType) -> bool:
    """Its own loops give a report's axes, and it may be part of the project."""
    return str(frame.f_globals.get("__name__")).startswith("triton.")


def _call_of(timed: TimerCall) -> Callable[[], Any]:
    call = partial(timed.function, *timed.args, **timed.kwargs)
    if (cleared := timed.options.get("grad_to_none")) is None:
        return call

    def call_without_gradients() -> Any:
        for tensor in cleared:
            tensor.grad = None
        return call()

    return call_without_gradients


def _raise(error: Exception) -> NoReturn:
    raise error
