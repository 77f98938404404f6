"""One measuring process. It holds one case at a time, and does as each request says."""

from __future__ import annotations

import gc
import random
import zlib
from pathlib import Path

from warpwatch import suite

from . import accuracy, loading, peaks, profiling, provenance, timers
from . import messages as m
from .backends import Uncapturable, gpu
from .checks import inputs
from .checks.examiner import Examiner
from .launches import noting_triton
from .precisions import arithmetic_of, declared_tolerance
from .protocol import CASE_HEADING
from .seeding import seed_all


class Child:
    """Each public method answers the request of its name."""

    _case: suite._Declaration
    _workload: suite.Workload
    _examiner: Examiner
    _originals = inputs.Originals(())
    _inputs: str
    _on_gpu: bool
    _save_trace: profiling.Save

    def __init__(self) -> None:
        self._suites: dict[str, dict[tuple[str, int | None], suite._Declaration]] = {}
        self._timers: list[timers.Timer] = []
        self._loaded_files = provenance.LoadedFiles()
        self._chance = random.Random()
        self._padding = bytearray()

    def load(self, request: m.Load) -> m.Loaded:
        assert not isinstance(request.spec, m.ScriptSpec)
        cases = self._suites[request.spec.name] = loading.load_suite(request.spec)
        listing = [m.ListedCase(c.name, c.batch, declared_tolerance(c)) for c in cases.values()]
        return m.Loaded(listing, gpu.model(), provenance.versions())

    def set_up(self, request: m.SetUp) -> m.Prepared:
        """Make the inputs. Other processes may be doing the same."""
        batch = f" batch {request.batch}" if request.batch else ""
        print(f"{CASE_HEADING}{request.suite} {request.name!r}{batch}", flush=True)
        if hasattr(self, "_case"):
            self._release()
        if not (case := self._suites[request.suite].get((request.name, request.batch))):
            raise LookupError("the suite names its cases differently in each process; set name=")
        self._case, self._examiner = case, Examiner(case)
        self._padding = bytearray(self._chance.randrange(1 << 16))  # Moves the host's buffers.
        work = self._workload = _make_workload(case)
        self._inputs = "" if work.reference is None else accuracy.fingerprint(work.args)
        precision = (case.precision or arithmetic_of(work.args)) if work.flops else None
        idle = work.reference is None and case.tolerance is not None
        return m.Prepared(
            work.bytes,
            work.flops,
            precision,
            work.items,
            work.unit,
            work.metrics,
            self._inputs,
            idle,
        )

    def save_reference(self, request: m.SaveReference) -> m.Saved:
        size = accuracy.save_reference(self._workload, Path(request.path))
        if not self._workload.promote and accuracy.fingerprint(self._workload.args) != self._inputs:
            self._workload = _make_workload(self._case)  # The reference worked in place.
        return m.Saved(size)

    def first_call(self, request: m.FirstCall) -> m.Called:
        """Compile and tune, as first calls do, and check the output."""
        work, reply = self._workload, m.Called()
        before = inputs.checksums(work.args) if request.restore else None
        with noting_triton(reply.triton):
            output = work.function(*work.args)
        gpu.synchronize()  # It may have used a stream of its own.
        written = inputs.changed(before, work.args) if before else []
        if request.reference:
            expected = accuracy.load_reference(Path(request.reference))
            reply.check = accuracy.check(self._case, work, output, expected)
            if request.held_to is not None:
                self._examiner.see_first(reply.check, request.held_to, output, expected)
                self._examiner.see_written(work, written)
        self._on_gpu = gpu.holds_tensor((output, work.args))
        del output
        if request.leads:
            allocated = gpu.reset_peak()
            with noting_triton(reply.triton):  # The first call may have imported Triton.
                work.function(*work.args)
            gpu.synchronize()
            extra = gpu.peak() - allocated
            self._on_gpu |= extra > 0
            reply.peak_memory = extra + gpu.size_of(work.args) if self._on_gpu else None
            reply.files, reply.versions = self._loaded_files.new(), provenance.versions()
        if written:
            del work, self._workload
            work = self._workload = _make_workload(self._case)
            self._originals = inputs.Originals(work.args, written)
            if self._originals.complete:
                written = inputs.read_and_written(work, written, self._originals)
            reply.consumed = written
            reply.consumed_bytes = inputs.size_of([work.args[n] for n in written])
        return reply

    def name_kernels(self, _: m.NameKernels) -> m.Launched:
        work = self._workload
        return m.Launched(gpu.kernel_names(lambda: work.function(*work.args)))

    def probe(self, _: m.Estimate) -> m.RoughTimes:
        """Time a few calls roughly, for choosing the timer and the size of a block."""
        return timers.probe(gpu, self._workload, self._on_gpu)

    def arm(self, request: m.Arm) -> m.Armed:
        self._timers = []
        self._originals.restore()
        try:
            self._timers = timers.make(gpu, self._workload, request)
        except Uncapturable as refusal:
            print(f"No graph: {refusal}")
            return m.Armed(str(refusal), broken=not gpu.is_usable())
        return m.Armed()

    def time(self, _: m.Time) -> m.Timed:
        """One block with each timer. Nothing else runs on the device meanwhile."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return m.Timed([timer() for timer in self._timers])
        finally:
            if collecting:
                gc.enable()

    def examine(self, request: m.Examine) -> m.Examined:
        timer = self._timers[0] if self._timers else None
        replayed = timer.output if isinstance(timer, timers.GraphTimer) else None
        self._timers, timer = [], None
        return self._examiner.examine(self._workload, self._originals, replayed, request)

    def run_probe(self, request: m.RunProbe) -> m.Probed:
        return m.Probed(self._examiner.probe(self._workload, request))

    def load_profiler(self, _: m.LoadProfiler) -> m.Done:
        profiling.load()
        return m.Done()

    def count_calls(self, request: m.CountCalls) -> m.Counted:
        return m.Counted(profiling.count_calls(gpu, self._workload, request.most))

    def profile(self, request: m.RecordTrace) -> m.Done:
        self._originals.restore()
        self._save_trace = profiling.record(gpu, self._workload, self._on_gpu, request)
        return m.Done()

    def save_trace(self, request: m.SaveTrace) -> m.Done:
        """Slow for a model, so the sides do it at the same time."""
        vars(self).pop("_save_trace")(request.path)
        return m.Done()

    def measure_peaks(self, request: m.MeasurePeaks) -> m.MeasuredPeaks:
        if request.on_gpu:
            return peaks.on_gpu(gpu, request.precisions, request.timers)
        return peaks.on_cpu(gpu, request.precisions)

    def _release(self) -> None:
        self._timers = []
        self._originals = inputs.Originals(())
        for held in ("_workload", "_examiner"):
            vars(self).pop(held, None)
        gpu.trim_memory()


def _make_workload(case: suite._Declaration) -> suite.Workload:
    seed_all(zlib.crc32(f"{case.setup.__name__} {case.batch}".encode()))
    made = case.setup(**case.parameters)
    if isinstance(made, suite.Workload):
        return made
    if not callable(made):
        raise TypeError(
            f"{case.setup.__name__} returned {type(made).__name__}; "
            "return a Workload, or a function without arguments"
        )
    return suite.Workload(made)
