"""Measures suites that list their cases as they load: Python suites and the built-in ones."""

from collections.abc import Iterator, Sequence

from warpwatch.gate import Limits
from warpwatch.records import CaseKey, SideName
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.python_suites import specs
from warpwatch.runners.python_suites.attempts import Attempt
from warpwatch.runners.python_suites.blocks import Blocks
from warpwatch.runners.python_suites.checking.probing import Prober, sittings_for
from warpwatch.runners.python_suites.checking.references import References
from warpwatch.runners.python_suites.lineups import ALONE, CRAMPED, Lineup, lineups_by_crowding
from warpwatch.runners.python_suites.originals import (
    Listing,
    base_keys,
    former_key,
    list_original,
    listing_of,
    rename_base_cases,
)
from warpwatch.runners.python_suites.source import WorkerSource
from warpwatch.runners.python_suites.trial import Subject, TimerChanged, Trial
from warpwatch.runners.worker.messages import HeldTo, Load, PythonSpec

_EMPTY = "the suite {}, which declares no case; decorate a function with @suite.case"
_CHECKED = "checked"
"""A task of its own: a resumed job checks again what it had timed and not yet probed."""
_IDLE_TOLERANCE = "Some cases of {} have a tolerance, which has no effect without a reference."
_NO_CHECKS = "{} leaves no memory for any check but that of its first call."
_LOST_BASELINE = (
    "the head's suite does not declare this case when the base runs it; "
    "if it needs a new helper module, list that in the suite's files"
)


class DeclaredSource(WorkerSource):
    _shared_fault = False

    def measure(self, wave: Wave) -> None:
        bookmark = self._bench.bookmark
        if wave.number == 0:
            self._subjects = [each for suite in self._suites for each in self._list(suite, wave)]
            for subject in self._subjects:
                subject.blocks = bookmark.recall(subject.key, Blocks)
        subjects = [s for s in self._subjects if wave.number == 0 or wave.wants(s.key)]
        subjects = [s for s in subjects if not bookmark.has_finished((s.key, _CHECKED), wave)]
        if subjects and not wave.out_of_time:
            names = {subject.key.suite for subject in subjects}
            self.crew.preload = self._preloads([s for s in self._suites if s.name in names])
            self.crew.start_parents([wave.number], wave.processes)
        tried: dict[Subject, list[Attempt]] = {}
        try:
            while waiting := [subject for subject in subjects if subject not in tried]:
                for subject, attempts in self._try_smallest(waiting, wave):
                    self._note_crowding(subject, attempts)
                    tried[subject] = attempts
                    self._record(subject, attempts, wave)
            self._probe(tried, wave)
        finally:  # An interrupted run keeps the checks of what it has timed.
            for subject, attempts in tried.items():
                self._record_checks(subject, attempts)
        for subject, attempts in tried.items():
            if attempts:  # Without any, the budget ran out before the case began.
                bookmark.finish((subject.key, _CHECKED), wave)
        self.crew.dismiss()
        if wave.number == 0:
            self._note_lost_graphs()

    def search(self, wave: Wave) -> None:
        """Loading a suite has named all its cases."""

    def _list(self, suite: specs.WorkerSuite, wave: Wave) -> list[Subject]:
        ledger, whole = self._bench.ledger, CaseKey(suite.name, suite.name)
        gate = self._bench.gate
        if (listed := list_original(suite, self._bench, self.crew, wave)) is not None:
            self._originals[suite.name] = listed
        attempts = self._attempts(suite.name, self._bench.playing, wave)
        loaded = {
            each.worker.side: each.worker.suites[suite.name] for each in attempts if each.going
        }
        listings = {side: listing_of(suite.name, reply) for side, reply in loaded.items()}
        self._miss_if_empty(whole, listings.get("head"), wave)
        base_names = rename_base_cases(listings, gate)
        original = self._originals.get(suite.name, {})
        keys = dict.fromkeys(key for side in reversed(listings.values()) for key in side)
        chosen = [key for key in keys if wave.wants(key)]
        ledger.base_keys |= base_keys(chosen, original, base_names, gate)
        for attempt in attempts:
            if attempt.worker.side not in listings:
                for key in chosen if keys else [whole]:
                    self._record_attempt(attempt, key, None, wave)
            elif attempt.failure and chosen:
                # Only some processes fail to load. Remeasuring any one case repeats that.
                self._record_attempt(attempt, chosen[0], None, wave)
        for key in chosen:
            if key not in listings.get("base", keys) and former_key(key, original, gate):
                ledger.add_failure("base", key, _LOST_BASELINE)
        if "head" in listings:
            for key in original:
                present = key.renamed(gate)
                if key not in keys and present not in keys and wave.wants(key):
                    ledger.add_unmeasured("base", key, "the head's suite no longer has it")
        if loaded and chosen:
            self._describe(suite, [*loaded.values()][-1])
        autotunes = specs.autotunes(suite, self._stack)
        return [
            Subject(
                key,
                suite,
                [side for side, listing in listings.items() if key in listing],
                autotunes,
                References(self._bench),
                base_names.get(key),
                held_to=self._held_to(key),
            )
            for key in chosen
        ]

    def _held_to(self, key: CaseKey) -> HeldTo:
        """The base's say, as for the first call's error."""
        if (ruled := self._limits(key).accuracy_tolerance) is not None:
            return ruled
        original = self._originals.get(key.suite, {})
        if (former := former_key(key, original, self._bench.gate)) is None:
            return "case"
        return "dtype" if (declared := original[former]) is None else declared

    def _limits(self, key: CaseKey) -> Limits:
        return self._bench.gate.limits(*self._bench.ledger.base_keys.get(key, key))

    def _miss_if_empty(self, suite: CaseKey, listing: Listing | None, wave: Wave) -> None:
        if listing == {} and self._bench.gate.limits(*suite).gate and not wave.keyword:
            self._bench.ledger.runs["head"].missing.append(_EMPTY.format(suite.name))

    def _revisit(self, subject: Subject, sides: Sequence[SideName], wave: Wave) -> list[Attempt]:
        return self._attempts(subject.key.suite, sides, wave)

    def _load(self, suite: specs.WorkerSuite, side: SideName) -> Load:
        assert isinstance(suite, specs.DeclaredSuite)
        spec = specs.spec_of(suite, self._stack)
        if isinstance(spec, PythonSpec):
            # A new case may import code that only the head has, which must not cost the old ones.
            spec.lenient = side == "base" and suite.name in self._originals
        return Load(spec)

    def _try_smallest(
        self, waiting: Sequence[Subject], wave: Wave
    ) -> Iterator[tuple[Subject, list[Attempt]]]:
        """The cases that need the least room, less those that must start again."""
        level = min(subject.crowding for subject in waiting)
        lineups = lineups_by_crowding(self._bench.playing, wave.processes)[level]
        due: dict[Subject, list[Attempt]] = {s: [] for s in waiting if s.crowding == level}
        self._bench.progress.stage(wave.title(", ".join(self.suite_names)), len(due) * len(lineups))
        self.crew.wait_for_parents()
        for lineup in lineups:
            if level:
                self.crew.dismiss()
            for subject, attempts in [*due.items()]:
                self._bench.progress.step(subject.key.name)
                if wave.out_of_time:
                    self._cut_short(subject, attempts)
                    yield subject, due.pop(subject)
                elif not self._try(subject, lineup, attempts, wave):
                    del due[subject]
                elif lineup is lineups[-1]:
                    yield subject, attempts

    def _try(self, subject: Subject, lineup: Lineup, attempts: list[Attempt], wave: Wave) -> bool:
        """Adds to the attempts. False if they are void, and the case must start again."""
        hung = {each.worker.side for each in attempts if each.hung}
        sides = [side for side in lineup if side in subject.sides and side not in hung]
        new = self._attempts(subject.key.suite, sides, wave, next(iter(lineup.values())))
        attempts += new
        try:
            Trial(subject, new, wave, self._bench, lambda: self.crew.size).run()
        except TimerChanged:
            return False
        finally:
            if subject.crowding == ALONE:
                self.crew.dismiss()
        if cramped := any(each.out_of_memory for each in new):
            self.crew.dismiss()
        if cramped and subject.crowding < ALONE:
            subject.crowding += 1
        elif cramped and subject.held_to is not None and wave.number == 0:
            subject.held_to, subject.blocks = None, None
        else:
            return True
        return False

    def _note_crowding(self, subject: Subject, attempts: list[Attempt]) -> None:
        ledger = self._bench.ledger
        if subject.crowding and not any(attempt.failure for attempt in attempts):
            ledger.note(_NO_CHECKS.format(subject.key.name) if subject.held_to is None else CRAMPED)

    def _probe(self, tried: dict[Subject, list[Attempt]], wave: Wave) -> None:
        sittings = [
            sitting
            for subject, attempts in tried.items()
            if self._limits(subject.key).probes and not wave.quick
            for sitting in sittings_for(subject, attempts, subject.key in wave.rechecks)
        ]
        if sittings:
            prober = Prober(
                self._bench,
                wave,
                lambda suite, side, slots: self._attempts(suite, [side], wave, slots),
                self.crew.dismiss,
            )
            sides = self._bench.sides
            given = (sides.settings, sides.base_settings or sides.settings)
            prober.run(sittings, max(settings.measure.probe_budget for settings in given))

    def _record_checks(self, subject: Subject, attempts: list[Attempt]) -> None:
        subject.findings.enter(attempts)
        if any(a.work and a.work.idle_tolerance for a in attempts):
            self._bench.ledger.note(_IDLE_TOLERANCE.format(subject.key.suite))
        for attempt in attempts:
            attempt.record_check(self._bench.ledger, subject.key)
        if subject.findings.shared and not self._shared_fault:
            self._shared_fault = True
            self._bench.ledger.note(
                "A fault that the base has too does not count against the head. "
                f"The first is in {subject.key.name}: {subject.findings.shared}."
            )
