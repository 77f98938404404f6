"""Measures a script's cases as the script reaches them, by the trial that every case gets."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import median

from warpwatch.baselines.results import Row
from warpwatch.records import CaseKey, SideName
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.processes import log_tail
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.blocks import Blocks
from warpwatch.runners.python_suites.checking.references import References
from warpwatch.runners.python_suites.lineups import ALONE, CRAMPED, Lineup, lineups_by_crowding
from warpwatch.runners.python_suites.profiler import Profiler
from warpwatch.runners.python_suites.scripts.agreement import Agreement
from warpwatch.runners.python_suites.scripts.census import Census
from warpwatch.runners.python_suites.scripts.rivals import hear, is_rival
from warpwatch.runners.python_suites.scripts.specs import script_spec
from warpwatch.runners.python_suites.scripts.tour import Knowledge, Missed, OutOfMemory, Tour
from warpwatch.runners.python_suites.source import WorkerSource
from warpwatch.runners.python_suites.specs import WorkerSuite
from warpwatch.runners.python_suites.trial import Subject, TimerChanged, Trial
from warpwatch.runners.readers.document import Document
from warpwatch.runners.readers.tools.pytest_benchmark import failed_tests
from warpwatch.runners.worker.messages import Load, Loaded
from warpwatch.runners.worker.scripts.messages import Observe
from warpwatch.settings.python_suite import ScriptSuiteSettings

_COMPILING_SECONDS, _SLOW_STARTS, _CORES_TO_REHEARSE = 1.5, 3, 8
"""After so many first calls this slow, the other cases will have much to compile too."""
_SUMMARY_LINES, _SUMMARY_CHARACTERS = 5_000, 1 << 20
"""What pytest may need to list its failures."""


class ScriptSource(WorkerSource):
    def __init__(self, suite: ScriptSuiteSettings, bench: Bench) -> None:
        super().__init__([suite], bench)
        self._suite, self._spec = suite, script_spec(suite, bench)
        self._known = {side: Knowledge() for side in bench.playing}
        self._census = Census(suite, self._spec, bench, self.crew, self._known, self._caller)
        self._met: dict[str, Subject | None] = {}
        """Every case so far, in the script's order. None for those that are not wanted."""
        self._agreements: dict[Subject, Agreement] = {}
        self._finished: dict[str, None] = {}
        self._tried: dict[str, list[Attempt]] = {}
        """Of this wave: the cases that are recorded, and those that await further lineups."""
        self._rivals: list[str] = []
        self._slow_starts, self._rehearsed, self._passed_over = 0, False, False
        self._revisiting: Tour | None = None

    def measure(self, wave: Wave) -> None:
        self._revisiting = None
        wanted = [name for name in self._met if wave.wants(self._key(name))]
        if wave.number and (not wanted or wave.out_of_time):
            return
        self._bench.progress.stage(wave.title(self._suite.name), len(wanted) or None)
        self.crew.start_parents([wave.number], wave.processes)
        self.crew.wait_for_parents()
        if not (wave.number or wave.searching) and self._census.spare_unwanted_points(wave):
            self._passed_over = True
            self.crew.dismiss()
            return
        try:
            if wave.number == 0 and (keys := self._census.originals(wave)) is not None:
                self._originals[self._suite.name] = dict.fromkeys(keys)
            self._measure(wanted if wave.number else None, wave)
            self._hear_rivals(wave)
        finally:
            for subject, agreement in self._agreements.items():
                agreement.record(self._bench.ledger, subject.key)
        self.crew.dismiss()
        if wave.number == 0:
            self._census.record_removed(self._originals.get(self._suite.name, ()), self._met, wave)
            self._census.record_gap(self._rivals)
            self._note_lost_graphs()

    def search(self, wave: Wave) -> None:
        """A call within a point may have a longer name than the point."""
        if self._passed_over:
            self._passed_over = False
            self.measure(wave)

    def profile(self, rows: Sequence[Row], profiler: Profiler, wave: Wave) -> int:
        order = [*self._met]
        return super().profile(sorted(rows, key=lambda r: order.index(r.key.name)), profiler, wave)

    def _revisit(self, subject: Subject, sides: Sequence[SideName], wave: Wave) -> list[Attempt]:
        lineup = dict.fromkeys(sides, (0,))
        if not self._revisiting or self._revisiting.lineup != lineup:
            self.crew.dismiss()
            self._revisiting = self._tour(lineup, [*self._met], wave)
        with suppress(OutOfMemory):
            return self._revisiting.gather(subject.key.name, direct=True)
        return []

    def _measure(self, names: list[str] | None, wave: Wave) -> None:
        """Without `names`, whatever the script turns out to hold."""
        self._finished = dict.fromkeys(n for n in self._met if n not in (names or ()))
        for level, lineups in enumerate(lineups_by_crowding(self._bench.playing, wave.processes)):
            self._tried = {}
            try:
                complete = self._take_turns(names, lineups, level, wave)
            except OutOfMemory:
                self.crew.dismiss()
            else:
                for name in [n for n in self._tried if self._fits(n, level)]:
                    self._record_case(name, wave)  # The last lineup's side does not have it.
                if complete and self._met.keys() <= self._finished.keys():
                    return
            self._bench.ledger.note(CRAMPED)

    def _take_turns(
        self, names: list[str] | None, lineups: Sequence[Lineup], level: int, wave: Wave
    ) -> bool:
        """False if the script may have left cases out for lack of memory."""
        waiting, starved = {*self._bench.playing}, False
        for lineup in lineups:
            tour = self._tour(lineup, [*(self._finished if names is None else self._met)], wave)
            waiting -= lineup.keys()
            last = lineup is lineups[-1] or (wave.out_of_time and not waiting)
            self._go_through(names, tour, level, last, wave)
            starved |= tour.starved
            begun = [tried for name, tried in self._tried.items() if self._fits(name, level)]
            if last or (not (waiting or wave.out_of_time) and all(map(_timed_as_rival, begun))):
                break
        return not starved or names is not None

    def _go_through(
        self, names: list[str] | None, tour: Tour, level: int, last: bool, wave: Wave
    ) -> None:
        for name in tour.discover() if names is None else names:
            fits = name not in self._finished and self._fits(name, level)
            if fits and self._visit(name, tour, level, wave) and last:
                self._record_case(name, wave)
            if self._should_rehearse(wave) and not level:
                self._bench.progress.say("Compiling for the remaining cases, side by side.")
                with self._bench.ledger.spending("rehearse"):
                    tour.rehearse()
        self.crew.dismiss()
        if names is None:
            self._record_errors(tour, wave)

    def _should_rehearse(self, wave: Wave) -> bool:
        """At most once, and not where -k would leave most of it unused."""
        if self._rehearsed or self._slow_starts < _SLOW_STARTS or wave.number or wave.keyword:
            return False
        self._rehearsed = True
        return len(os.sched_getaffinity(0)) >= _CORES_TO_REHEARSE and not self._suite.autotunes

    def _fits(self, name: str, level: int) -> bool:
        subject = self._met.get(name)
        return not subject or subject.crowding <= level

    def _visit(self, name: str, tour: Tour, level: int, wave: Wave) -> bool:
        """False if the case needs more room."""
        if not (subject := self._subject(name, wave)):
            self._finished[name] = None
            return True
        if wave.out_of_time:
            if begun := self._tried.get(name):
                self._cut_short(subject, begun)
            return True
        self._bench.progress.step(name)
        subject.crowding = level
        earlier = self._tried.setdefault(name, [])
        if self._bench.bookmark.has_finished(subject.key, wave) or _timed_as_rival(earlier):
            return True
        try:
            attempts = self._trial(subject, tour.gather(name, wave.number > 0), wave)
        except TimerChanged:
            earlier.clear()
            return self._visit(name, tour, level, wave)
        except Missed:
            return self._put_off(subject)
        earlier += attempts
        if level < ALONE and any(a.out_of_memory for a in attempts):
            return self._put_off(subject)
        for side, known in self._known.items():
            own = [attempt for attempt in attempts if attempt.worker.side == side]
            known.avoided += [name] if any(a.failure and not a.worker.alive for a in own) else []
            timed = [a for a in own if a.rounds] or attempts
            if seconds := [figures[0] for a in timed for figures in a.rounds.values()]:
                known.times[name] = median(seconds)
        return True

    def _put_off(self, subject: Subject) -> bool:
        subject.crowding += 1
        self._agreements[subject].forget()
        return False

    def _trial(self, subject: Subject, attempts: list[Attempt], wave: Wave) -> list[Attempt]:
        caller, agreement = self._caller(wave, attempts), self._agreements[subject]
        observe = caller.in_turn if self._suite.autotunes else caller.together
        started = time.monotonic()
        seen = observe(attempts, Observe())
        self._slow_starts += time.monotonic() - started > _COMPILING_SECONDS
        checking = wave.number == 0 or subject.key in wave.rechecks
        if wave.number == 0 and seen:
            self._describe(self._suite, Loaded([], next(iter(seen.values())).gpu, {}))
        all_seen = wave.number == 0 and len(seen) == len(attempts)
        if all_seen and is_rival(subject.key.name, seen, self._known):
            self._rivals.append(subject.key.name)
            attempts, checking = [attempts[-1]], False
            attempts[0].rival = True
        elif checking:
            by_worker = {attempt.worker: each for attempt, each in seen.items()}
            agreement.check(by_worker, base_leaves=subject.crowding == ALONE)
        for attempt in attempts:
            attempt.abandoned |= attempt.going and not attempt.worker.alive
        Trial(subject, attempts, wave, self._bench, lambda: self.crew.size).run()
        if checking and not wave.quick:
            agreement.check_again([attempt.worker for attempt in attempts if attempt.going])
        return attempts

    def _hear_rivals(self, wave: Wave) -> None:
        disputes = {s.key.name: each for s, each in self._agreements.items() if each.dispute}
        side = self._bench.playing[0]
        known = self._known[side]
        names = [*dict.fromkeys([*(known.names or ()), *self._met])]
        unmeasured = [name for name in names if not self._met.get(name)]
        # On a copy, so that -k hides no rival and a mishap here marks no later wave.
        copy = replace(known, avoided=[name for name in known.avoided if name not in unmeasured])
        hear(disputes, self._rivals, unmeasured, self._tour({side: [0]}, names, wave, {side: copy}))
        for agreement in self._agreements.values():
            agreement.dispute = None

    def _subject(self, name: str, wave: Wave) -> Subject | None:
        if name not in self._met:
            key, self._met[name] = self._key(name), None
            if wave.wants(key):
                sides, references = self._bench.playing, References(self._bench)
                subject = self._met[name] = Subject(
                    key, self._suite, sides, False, references, held_to=None
                )
                file = self._bench.sides.scratch / f"results-{self._bench.ledger.new_label()}"
                self._agreements[subject] = Agreement(file, partial(self._caller, wave))
                subject.blocks = self._bench.bookmark.recall(key, Blocks)
                self._subjects.append(subject)
        return self._met[name]

    def _record_case(self, name: str, wave: Wave) -> None:
        self._finished[name] = None
        if not (subject := self._met[name]):
            return
        if name not in self._tried:
            self._cut_short(subject, [])
            return
        attempts, agreement = self._tried.pop(name), self._agreements[subject]
        if agreement.dispute:  # Its check awaits the rivals, so a resumed job must repeat it.
            self._bench.bookmark.remember(subject.key, subject.blocks)
            for attempt in attempts:
                self._record_attempt(attempt, subject.key, subject, wave)
        else:
            agreement.record(self._bench.ledger, subject.key)
            self._record(subject, attempts, wave)

    def _record_errors(self, tour: Tour, wave: Wave) -> None:
        """An error that cost no case is still a failure: the script may have had more."""
        suite, ledger = self._suite.name, self._bench.ledger
        for side, error in tour.errors.items():
            cases = ledger.runs[side].cases
            if any(case.suite == suite and case.reason == error.reason for case in cases):
                continue
            printed = log_tail(self._known[side].error_log, _SUMMARY_LINES, _SUMMARY_CHARACTERS)
            # Apart, so that a test that always fails hides no other.
            tests = failed_tests(Document(suite, f"{printed}\n"))
            for name, reason in (tests or {suite: error.reason}).items():
                ledger.add_failure(side, self._key(name), reason, error.log)

    def _load(self, suite: WorkerSuite, side: SideName) -> Load:
        lenient = side == "base" and suite.name in self._bench.sides.edited_suites
        return Load(replace(self._spec, lenient=lenient, thorough=self._known[side].thorough))

    def _tour(
        self,
        lineup: Lineup,
        finished: list[str],
        wave: Wave,
        known: dict[SideName, Knowledge] | None = None,
    ) -> Tour:
        def attempts(side: SideName, slots: Sequence[int]) -> list[Attempt]:
            return self._attempts(self._suite.name, [side], wave, slots)

        return Tour(lineup, known or self._known, finished, attempts, partial(self._caller, wave))

    def _caller(self, wave: Wave, attempts: Sequence[Attempt]) -> Caller:
        return Caller(attempts, self._suite.timeout, wave, self._bench.ledger)

    def _key(self, name: str) -> CaseKey:
        return CaseKey(self._suite.name, name)


def _timed_as_rival(attempts: Sequence[Attempt]) -> bool:
    return any(attempt.rival and attempt.rounds for attempt in attempts)
