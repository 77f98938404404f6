"""A measuring process that gets its cases from a running script."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

from warpwatch import suite

from .. import messages as m
from .. import provenance
from ..arrays import gpu_tensors
from ..backends import gpu
from ..child import Child
from ..precisions import precision_of
from ..protocol import CASE_HEADING
from ..seeding import seed_from_the_start
from . import comparing, stand_ins
from . import messages as s
from .launching import launch
from .observing import GRADIENT, Observer
from .ownership import Witness, watch_libraries
from .reach import Reach, follow_pointers, reach_of
from .stepping import SEED, Stepper, WaitingCase
from .view import View


class ScriptChild(Child):
    _stop: WaitingCase
    _observer = Observer(lambda: None, Reach())
    _needs_events = False

    def __init__(self, spec: m.ScriptSpec, wait: Callable[[Child, m.Message], s.Seek]) -> None:
        """`wait` sends a reply, and then answers requests until the next `Seek`."""
        super().__init__()
        self._spec, self._wait = spec, wait
        self._stepper = Stepper(self._hold, Path(spec.folder), spec.thorough)
        self._view = View(Path(mkdtemp(dir=spec.folder)), Path(os.environ["WARPWATCH_CHECKOUT"]))
        self._harness = [Path(name).absolute() for name in spec.harness]
        provenance.count_as_the_projects(self._view.root.parent)

    def load(self, _: m.Load) -> m.Loaded:
        """The cases show only as the script runs."""
        return m.Loaded([], None, {})

    def seek(self, request: s.Seek) -> s.Arrived:
        """Starts the script. Later requests of this kind are taken within its timers."""
        self._stepper.aim(request)
        seed_from_the_start(SEED)
        watch_libraries()
        stand_ins.install(self._spec.timers, self._stepper)
        own = partial(stand_ins.stand_in, form=stand_ins.OWN, meter=self._stepper)
        try:
            place = launch(self._spec, self._view, own)
        except (Exception, SystemExit) as error:
            if self._stepper.arrival(None).starved:  # With more room it may not fail.
                raise MemoryError(f"it ran out of GPU memory, then raised {error!r}") from error
            raise
        stand_ins.refuse_unknown(self._spec.timers)
        return replace(self._stepper.arrival(None), exit=place)

    def observe(self, _: s.Observe) -> s.Observed:
        stop = self._stop
        print(f"{CASE_HEADING}{self._spec.name} {stop.name!r}", flush=True)
        is_benchmark = cache(lambda file: file in stop.callers or self._is_harness(file))
        reach = self._reach(is_benchmark)
        witness = Witness(reach, self._is_harness)
        seen = self._observer = Observer(stop.call, reach, is_benchmark)
        seen.observe(witness.watching())
        # A backward pass runs on its forward pass's stream. And only a new tensor proves a graph.
        returns = any("result" in n and not n.startswith(("`", GRADIENT)) for n in seen.results)
        backward = any(name.startswith(GRADIENT) for name in seen.results)
        self._needs_events = backward or not returns or bool(seen.form)
        reply = s.Observed(
            rival_mark=witness.rival_mark(), gpu=gpu.model() if gpu.in_use() else None
        )
        reply.held, reply.changed = [*seen.arrays], [*seen.originals]
        reply.why_unseen = seen.why_unseen
        if not seen.why_unseen:
            reply.results = seen.checksum
            precision = precision_of(tuple(seen.results.values()), tuple(seen.arrays.values()))
            reply.tolerance, reply.resolution = precision.tolerance, precision.resolution
        return reply

    def observe_again(self, _: s.ObserveAgain) -> s.Behaviour:
        self._timers = []
        self._observer.restore()
        return self._observer.behaviour()

    def save_results(self, request: s.SaveResults) -> m.Done:
        comparing.save(self._observer, Path(request.path), request.halved)
        return m.Done()

    def compare_results(self, request: s.CompareResults) -> s.Compared:
        return comparing.compare(
            self._observer, Path(request.path), request.tolerance, request.halved
        )

    def arbitrate(self, request: s.Arbitrate) -> s.Distances:
        return comparing.arbitrate(self._observer.results, request.dispute)

    def first_call(self, request: m.FirstCall) -> m.Called:
        self._observer.results = {}
        called = super().first_call(request)
        called.triton = [
            replace(each, source=str(self._view.outside(Path(each.source))))
            for each in called.triton
        ]
        held = self._reach(self._stop.callers.__contains__).arrays
        self._on_gpu |= bool(gpu_tensors([*held.values()]))
        return called

    def probe(self, request: m.Estimate) -> m.RoughTimes:
        rough = super().probe(request)
        eager = self._needs_events and rough.timer == "graph"
        return replace(rough, timer="events") if eager else rough

    def time(self, request: m.Time) -> m.Timed:
        self._observer.restore()
        return super().time(request)

    def save_trace(self, request: m.SaveTrace) -> m.Done:
        super().save_trace(request)
        trace, view = Path(request.path), self._view
        trace.write_bytes(trace.read_bytes().replace(bytes(view.root), bytes(view.checkout)))
        return m.Done()

    def _hold(self, stop: WaitingCase, arrived: s.Arrived) -> s.Seek:
        def script() -> suite.Workload:
            return suite.Workload(stop.call)

        self._stop = stop
        case = suite._Declaration(stop.name, None, script, {}, None, None, False)
        self._suites[self._spec.name] = {(stop.name, None): case}
        # Python cannot watch a backward pass's own thread, and waking it blurs the host's time.
        torch = sys.modules.get("torch")
        with torch.autograd.set_multithreading_enabled(False) if torch else nullcontext():
            onward = self._wait(self, arrived)
        self._suites.clear()
        if self._observer.originals:
            with suppress(Exception):
                stop.call()  # The script may go on to read the outputs, which were blanked.
        for attribute in ("_stop", "_observer", "_case"):
            vars(self).pop(attribute, None)
        self._release()
        return onward

    def _reach(self, is_benchmark: Callable[[str], bool]) -> Reach:
        reach = reach_of(self._stop.roots, is_benchmark)
        with suppress(Exception):  # The callers' variables may hold anything.
            follow_pointers(reach, self._stop.nearby)
        return reach

    def _is_harness(self, file: str) -> bool:
        return any(map(self._view.outside(Path(file)).is_relative_to, self._harness))
