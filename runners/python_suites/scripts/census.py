"""Which cases a script has, apart from those that were measured, and what it then lacks."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from warpwatch.records import CaseKey, SideName
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.crew import Crew
from warpwatch.runners.python_suites.scripts.specs import base_versions, text_of
from warpwatch.runners.python_suites.scripts.tour import Knowledge
from warpwatch.runners.worker.messages import Load, ScriptSpec
from warpwatch.runners.worker.scripts.messages import Seek
from warpwatch.selection import selector
from warpwatch.settings.python_suite import ScriptSuiteSettings

_NO_TIMER = "the suite {}, whose script called no timer that warpwatch knows; {}"
_EARLY_EXIT = "the rest of the suite {}, whose script exited early, at {}"
_EXIT_OR_NO_TIMER = (
    "the suite {}, whose script exited at {} and had called no timer that warpwatch knows; give it "
    "what it needs to get further, or {}"
)
_ONLY_RIVALS = (
    "the suite {}, whose cases ran none of the project's code, so all are rivals; "
    "check that its script imports the library from the checkout"
)
_STARVED = "The script of {} ran out of GPU memory and went on, so it may have left cases out."
_NAME_THE_TIMER = (
    'name its timing function in the suite\'s settings, as in timers = ["mylib.testing:bench"]. '
    "A script that times a loop of its own, and prints the time, can be a command suite"
)
_OTHER_PROCESSES = re.compile(r"(?m)^\s*(import|from) .*\b(subprocess|multiprocessing|ray)\b")
_TESTS = re.compile(r"(?m)^\s*def test")


@dataclass
class Census:
    suite: ScriptSuiteSettings
    spec: ScriptSpec
    bench: Bench
    crew: Crew
    known: Mapping[SideName, Knowledge]
    caller: Callable[[Wave, Sequence[Attempt]], Caller]

    def originals(self, wave: Wave) -> list[CaseKey] | None:
        """The cases of the base's own script, where the head's took its place."""
        if originals := base_versions(self.suite, self.bench):
            return self._list("base", replace(self.spec, originals=originals), Seek(""), wave)
        return None

    def spare_unwanted_points(self, wave: Wave) -> bool:
        """A report names its points before they are set up, which may compile kernels.
        True if -k leaves none of them."""
        if not (wave.keyword and "perf_report" in text_of(self.suite, self.bench)):
            return False
        keys = self._list(self.bench.playing[-1], self.spec, Seek("", direct=True), wave)
        unwanted = [key for key in keys or () if not selector(wave.keyword)(*key)]
        if keys and unwanted == keys:
            wave.seen.update(dict.fromkeys(keys))
            return True
        for known in self.known.values():
            known.avoided += [key.name for key in unwanted]
        return False

    def record_removed(
        self, originals: Collection[CaseKey], met: Collection[str], wave: Wave
    ) -> None:
        if self._of("head").names is None:
            return
        former = [CaseKey(self.suite.name, name) for name in self._of("base").names or ()]
        for key in (*former, *originals):
            if key.renamed(self.bench.gate).name not in met and wave.wants(key):
                self.bench.ledger.add_unmeasured("base", key, "the head's script no longer has it")

    def record_gap(self, rivals: Collection[str]) -> None:
        suite = self.suite.name
        if self._of("head").starved:
            self.bench.ledger.note(_STARVED.format(suite))
        if (gap := self._gap(rivals)) and self.bench.gate.limits(suite, suite, None).gate:
            self.bench.ledger.runs["head"].missing.append(gap)

    def _gap(self, rivals: Collection[str]) -> str:
        """What keeps a script that ended without an error from being a pass."""
        suite, base, head = self.suite.name, self._of("base"), self._of("head")
        if head.names is None:
            return ""
        if not head.names and head.exit:
            return _EXIT_OR_NO_TIMER.format(suite, head.exit, self._advice())
        if not head.names:
            return _NO_TIMER.format(suite, self._advice())
        if head.exit not in ("", base.exit) and (base.names or {}).keys() - head.names.keys():
            return _EARLY_EXIT.format(suite, head.exit)
        return _ONLY_RIVALS.format(suite) if head.names.keys() <= {*rivals} else ""

    def _advice(self) -> str:
        text = text_of(self.suite, self.bench)
        if _TESTS.search(text) and "import pytest" in text and self.suite.arguments[0] != "-m":
            return f'let pytest run its tests, with script = "-m pytest {self.suite.script}"'
        if _OTHER_PROCESSES.search(text):
            return (
                "timers in the processes that it starts are not seen, so give the script of one "
                f"such process, or {_NAME_THE_TIMER}"
            )
        return _NAME_THE_TIMER

    def _of(self, side: SideName) -> Knowledge:
        return self.known.get(side, Knowledge())

    def _list(
        self, side: SideName, spec: ScriptSpec, seek: Seek, wave: Wave
    ) -> list[CaseKey] | None:
        """From a process of its own, which measures nothing."""
        attempt = Attempt(self.crew.worker(side, 0, wave))
        caller = self.caller(wave, [attempt])
        caller.together([attempt], Load(spec))
        arrived = caller.together([attempt], seek).get(attempt)
        attempt.worker.stop()
        return [CaseKey(self.suite.name, name) for name in arrived.passed] if arrived else None
