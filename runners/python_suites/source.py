"""What scripts and declared suites share: a crew of workers, and the records of its cases."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import psutil

from warpwatch.baselines.results import Row
from warpwatch.records import CaseKey, SideName
from warpwatch.runners.devices.discovery import UNKNOWN_MODEL
from warpwatch.runners.kernels.coverage import Sighting, TritonLaunches
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.wave import OUT_OF_TIME, Wave
from warpwatch.runners.python_suites import specs
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.checking.sanitizer import Sanitizer
from warpwatch.runners.python_suites.crew import Crew
from warpwatch.runners.python_suites.lineups import ALONE
from warpwatch.runners.python_suites.originals import Listing, former_key, hold_to
from warpwatch.runners.python_suites.profiler import Profiler
from warpwatch.runners.python_suites.trial import Subject
from warpwatch.runners.worker.messages import Load, Loaded, NameKernels
from warpwatch.settings.python_suite import BuiltinSuiteSettings


class WorkerSource(ABC):
    def __init__(self, suites: Sequence[specs.WorkerSuite], bench: Bench) -> None:
        self._suites, self._bench = suites, bench
        self._stack = bench.sides.settings.stack
        self.crew = Crew(bench, suites[0].env, self._preloads(suites))
        self._subjects: list[Subject] = []
        self._originals: dict[str, Listing] = {}
        """For edited suites: the cases of the base's own version."""
        # Every source's parents import side by side. With cores to spare, so do those that
        # will confirm.
        processes = bench.sides.settings.measure.processes
        sources = len(specs.share_processes(bench.sides.settings.suite))
        spare_cores = (psutil.cpu_count() or 1) >= 3 * processes * sources
        try:
            self.crew.start_parents([0, 1] if spare_cores else [0], processes)
        except BaseException:
            self.crew.close()  # Nobody else knows of the parents yet.
            raise

    @property
    def suite_names(self) -> list[str]:
        return [suite.name for suite in self._suites]

    def prepare(self, wave: Wave) -> None:
        self._bench.progress.stage("Loading " + ", ".join(self.suite_names))
        self.crew.wait_for_parents()

    def profile(self, rows: Sequence[Row], profiler: Profiler, wave: Wave) -> int:
        """Returns how many of the rows there was no time for."""
        subjects = {subject.key: subject for subject in self._subjects}
        self._bench.progress.stage("Profiling what changed", len(rows))
        waiting = list(rows)
        while waiting and not wave.out_of_time:
            row = waiting.pop(0)
            subject = subjects[row.key]
            self._bench.progress.step(row.key.name)
            alone = subject.crowding == ALONE
            for sides in [[side] for side in subject.sides] if alone else [subject.sides]:
                if alone:
                    self.crew.dismiss()
                profiler.profile(subject, row.figure, self._revisit(subject, sides, wave))
        self.crew.dismiss()
        return len(waiting)

    def triton_launches(self) -> Mapping[CaseKey, TritonLaunches]:
        return {subject.key: subject.triton for subject in self._subjects}

    def sightings(self, wave: Wave) -> Iterator[Sighting]:
        """From one more process of the head, under the profiler."""
        subjects = [each for each in self._subjects if "head" in each.sides]
        if self._bench.device.kind != "gpu" or not subjects:
            return
        self._bench.progress.stage("Finding which cases launch the changed kernels", len(subjects))
        for subject in subjects:
            self._bench.progress.step(subject.key.name)
            names = None
            if subject.blocks and not wave.out_of_time:
                attempts = self._revisit(subject, ["head"], wave)
                caller = Caller(attempts, subject.suite.timeout, wave, self._bench.ledger)
                subject.set_up(caller)
                for reply in caller.together(attempts, NameKernels()).values():
                    names = reply.names
            yield Sighting("head", [subject.key], [] if subject.skipped else names)
        self.crew.dismiss()

    def sanitize(self) -> None:
        for suite in self._suites:
            subjects = [subject for subject in self._subjects if subject.suite is suite]
            Sanitizer(self._bench, self.crew, self._load(suite, "head")).run(subjects)

    def close(self) -> None:
        self.crew.close()

    def _preloads(self, suites: Sequence[specs.WorkerSuite]) -> list[str]:
        folder = self._bench.sides.by_name[self._bench.playing[-1]].folder
        return specs.preloads(suites, self._stack, folder)

    def _describe(self, suite: specs.WorkerSuite, loaded: Loaded) -> None:
        device, ledger = self._bench.device, self._bench.ledger
        if device.model == UNKNOWN_MODEL and loaded.gpu:
            device.model = loaded.gpu
            ledger.name_device(device.model)
        library = "PyTorch" if "torch" in loaded.versions else "NumPy"
        if key := specs.unset_stack_key(suite, self._stack):
            ledger.note(
                f"{suite.name} measured the {library} of each side's environment. "
                f"To measure your own code, set stack.{key}."
            )
        if isinstance(suite, BuiltinSuiteSettings) and device.kind == "gpu" and not loaded.gpu:
            ledger.note(
                f"The built-in suites ran on the CPU, as {library} sees no GPU. "
                "Set build.python to an environment whose PyTorch does."
            )

    def _attempts(
        self, suite: str, sides: Sequence[SideName], wave: Wave, slots: Sequence[int] = ()
    ) -> list[Attempt]:
        """An attempt for each process, with the suite loaded."""
        attempts = [
            Attempt(self.crew.worker(side, slot, wave))
            for side in sides
            for slot in slots or range(wave.processes)
        ]
        loading = [attempt for attempt in attempts if suite not in attempt.worker.suites]
        settings = next(each for each in self._suites if each.name == suite)
        caller = Caller(attempts, settings.timeout, wave, self._bench.ledger)
        loaded = caller.together(loading, lambda each: self._load(settings, each.worker.side))
        for attempt in loading:
            if attempt.going:
                attempt.worker.suites[suite] = loaded[attempt]
            else:
                attempt.worker.stop()  # A half-run import may have left anything behind.
        return attempts

    @abstractmethod
    def _revisit(self, subject: Subject, sides: Sequence[SideName], wave: Wave) -> list[Attempt]:
        """Attempts that can set the case up again, after the waves."""

    @abstractmethod
    def _load(self, suite: specs.WorkerSuite, side: SideName) -> Load: ...

    def _cut_short(self, subject: Subject, attempts: list[Attempt]) -> None:
        """Failures stand, but the times of only the first lineups must not make a pass."""
        for attempt in attempts:
            attempt.rounds.clear()
        for side in subject.sides:
            self._bench.ledger.add_unmeasured(side, subject.key, OUT_OF_TIME)

    def _record(self, subject: Subject, attempts: list[Attempt], wave: Wave) -> None:
        self._bench.bookmark.remember(subject.key, subject.blocks)
        for attempt in attempts:
            self._record_attempt(attempt, subject.key, subject, wave)
        subject.references.review(attempts)
        subject.skipped = any(each.skipped for each in attempts if each.worker.side == "head")
        if attempts:
            self._bench.bookmark.finish(subject.key, wave)

    def _record_attempt(
        self, attempt: Attempt, key: CaseKey, subject: Subject | None, wave: Wave
    ) -> None:
        original = self._originals.get(key.suite)
        if attempt.worker.side == "base" and original is not None:
            former = former_key(key, original, self._bench.gate)
            if attempt.failure and former is None:
                attempt.check = None
                return  # A new case that needs the head's code is new, and no failure.
            if attempt.check and former is not None:
                hold_to(original[former], attempt.check)
        attempt.record(self._bench.ledger, key, subject.blocks if subject else None, wave.number)

    def _note_lost_graphs(self) -> None:
        lost = [s for s in self._subjects if set(s.graph_refusals) == {"head"} and len(s.sides) > 1]
        if lost:
            reason = lost[0].graph_refusals["head"]
            self._bench.ledger.note(
                f"The head can no longer be captured in a graph in {len(lost)} of the cases, as "
                f"after an added synchronisation ({lost[0].key.name}: {reason}). "
                "Both sides of those were timed with events."
            )
