"""One measuring process. It holds one case at a time, and does as each request says."""

from __future__ import annotations

import faulthandler
import gc
import os
import random
import sys
import textwrap
import traceback
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from warpwatch import suite

from . import accuracy, gpu, loading, peaks, profiling, protocol, provenance, timers
from .precisions import arithmetic_of, declared_tolerance, precision_of
from .protocol import CASE_HEADING, Inbox, Message

_LONGEST_REASON = 200
_OUT_OF_MEMORY = ("out of memory", "alloc_failed", "can't allocate memory", "outofmemory")


def serve(requests: int, replies: int) -> None:
    faulthandler.enable()
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed()  # A forked child would repeat its parent's numbers.
    inbox, child, pid = Inbox(requests), Child(), os.getpid()
    with suppress(EOFError):
        while True:
            for number, request in inbox.read():
                reply = _answer(child, request)
                sys.stdout.flush()
                sys.stderr.flush()
                if os.getpid() != pid:  # The benchmark forked, and only one of the two may answer.
                    os._exit(reply.get("status", int("error" in reply)))
                protocol.send(replies, number, reply)
    os._exit(0)


def _answer(child: Child, request: Message) -> Message:
    try:
        return dict(getattr(child, request.pop("do"))(**request))
    except suite._Skipped as skipped:
        return {"skipped": suite._storable(str(skipped)) or "skipped"}
    except SystemExit as leaving:
        loading.print_user_traceback(leaving)
        return {
            "error": f"it called sys.exit({leaving.code!r:.{_LONGEST_REASON}})",
            "status": leaving.code if isinstance(leaving.code, int) else int(bool(leaving.code)),
            "out_of_memory": False,
            "broken": True,
        }
    except Exception as error:
        loading.print_user_traceback(error)
        # A syntax error's place is indented before the message, and notes follow it.
        parts = traceback.format_exception_only(type(error), error)
        summary = next(part for part in parts if not part.startswith(" ")).splitlines()[0]
        lacks_memory = any(sign in summary.lower() for sign in _OUT_OF_MEMORY)
        return {
            "error": textwrap.shorten(suite._storable(summary), _LONGEST_REASON, placeholder=" …"),
            "out_of_memory": lacks_memory or isinstance(error, MemoryError),
            "broken": not gpu.is_usable(),
        }


class Child:
    """Each public method answers the request of its name."""

    _case: suite._Declaration
    _workload: suite.Workload
    _inputs: str
    _on_gpu: bool
    _save_trace: profiling.Save

    def __init__(self) -> None:
        self._suites: dict[str, dict[tuple[str, int | None], suite._Declaration]] = {}
        self._timers: list[timers.Timer] = []
        self._loaded_files = provenance.LoadedFiles()
        self._chance = random.Random()
        self._padding = bytearray()

    def load(self, spec: Message) -> Message:
        cases = self._suites[spec["name"]] = loading.load_suite(spec)
        listing = [
            {"name": case.name, "batch": case.batch, "tolerance": declared_tolerance(case)}
            for case in cases.values()
        ]
        return {"cases": listing, "gpu": gpu.model(), "versions": provenance.versions()}

    def set_up(self, suite_name: str, name: str, batch: int | None) -> Message:
        """Make the inputs. Other processes may be doing the same."""
        print(
            f"{CASE_HEADING}{suite_name} {name!r}" + (f" batch {batch}" if batch else ""),
            flush=True,
        )
        self._release()
        if (name, batch) not in self._suites[suite_name]:
            raise LookupError("the suite names its cases differently in each process; set name=")
        self._case = self._suites[suite_name][name, batch]
        self._padding = bytearray(self._chance.randrange(1 << 16))  # Moves the host's buffers.
        work = self._workload = _make_workload(self._case)
        self._inputs = "" if work.reference is None else accuracy.fingerprint(work.args)
        return {
            "bytes": work.bytes,
            "flops": work.flops,
            "precision": (self._case.precision or arithmetic_of(work.args)) if work.flops else None,
            "items": work.items,
            "unit": work.unit,
            "metrics": work.metrics,
            "has_reference": work.reference is not None,
            "inputs": self._inputs,
        }

    def save_reference(self, path: str) -> Message:
        size = accuracy.save_reference(self._workload, Path(path))
        if not self._workload.promote and accuracy.fingerprint(self._workload.args) != self._inputs:
            self._workload = _make_workload(self._case)  # The reference worked in place.
        return {"size": size}

    def first_call(self, reference: str | None, list_files: bool) -> Message:
        """Compile and tune, as first calls do, and check the output."""
        work = self._workload
        output = work.function(*work.args)
        gpu.synchronize()  # It may have used a stream of its own.
        reply: Message = {}
        if reference:
            reply["check"] = accuracy.check(self._case, work, output, Path(reference))
            reply["dtype_tolerance"] = precision_of(output, work.args).tolerance
        allocated = gpu.reset_peak()
        work.function(*work.args)
        gpu.synchronize()
        extra = gpu.peak() - allocated
        self._on_gpu = extra > 0 or gpu.holds_tensor((work.args, output))
        if self._on_gpu:
            reply["peak_memory"] = extra + gpu.size_of(work.args)
        if list_files:
            reply.update(files=self._loaded_files.new(), versions=provenance.versions())
        return reply

    def probe(self) -> Message:
        """Time a few calls roughly, for choosing the timer and the size of a block."""
        return timers.probe(self._workload, self._on_gpu)

    def arm(self, **blocks: Any) -> Message:
        self._timers = []
        try:
            self._timers = timers.make(self._workload, **blocks)
        except gpu.Uncapturable as refusal:
            print(f"No graph: {refusal}")
            return {"uncapturable": str(refusal), "broken": not gpu.is_usable()}
        return {}

    def time(self) -> Message:
        """One block with each timer. Nothing else runs on the device meanwhile."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return {"seconds": [timer() for timer in self._timers]}
        finally:
            if collecting:
                gc.enable()

    def load_profiler(self) -> Message:
        profiling.load()
        return {}

    def count_calls(self, most: int) -> Message:
        return {"python_calls": profiling.count_calls(self._workload, most)}

    def profile(self, cold: bool, with_python: bool) -> Message:
        self._save_trace = profiling.record(self._workload, self._on_gpu, cold, with_python)
        return {}

    def save_trace(self, path: str) -> Message:
        """Slow for a model, so the sides do it at the same time."""
        vars(self).pop("_save_trace")(path)
        return {}

    def peaks(self, on_gpu: bool, precisions: list[str], timer_names: list[str]) -> Message:
        return peaks.on_gpu(precisions, timer_names) if on_gpu else peaks.on_cpu(precisions)

    def _release(self) -> None:
        self._timers = []
        vars(self).pop("_workload", None)
        gpu.trim_memory()


def _make_workload(case: suite._Declaration) -> suite.Workload:
    _seed(zlib.crc32(f"{case.setup.__name__} {case.batch}".encode()))
    made = case.setup(**case.parameters)
    if isinstance(made, suite.Workload):
        return made
    if not callable(made):
        raise TypeError(
            f"{case.setup.__name__} returned {type(made).__name__}; "
            "return a Workload, or a function without arguments"
        )
    return suite.Workload(made)


def _seed(seed: int) -> None:
    random.seed(seed)
    modules: dict[str, Any] = sys.modules
    if "numpy" in modules:
        modules["numpy"].random.seed(seed)
    if "torch" in modules:
        modules["torch"].manual_seed(seed)
