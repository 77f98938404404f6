"""Probes the cases once all of them are timed, so that no probe can disturb a measurement.

Each process takes one case after another, and all of them work at the same time. The base repeats
only the probes that the head did not pass, since it only tells which of those are fair.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from more_itertools import map_reduce

from warpwatch.records import SideName
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.channel import Failure
from warpwatch.runners.python_suites.trial import Subject
from warpwatch.runners.worker import messages as m

PROBE_TIMEOUT = 120
"""Seconds. A probe may compile and tune a kernel anew."""
CRASHES_ALLOWED = 2
"""A probe that ends so many of the base's processes is dropped for that function's cases."""

Starting = Callable[[str, SideName, Sequence[int]], list[Attempt]]
"""An attempt in each of the given slots, with the given suite loaded."""


@dataclass(eq=False)
class Sitting:
    """One side's probes of one case. What they show is added to the attempt that was examined."""

    subject: Subject
    attempt: Attempt
    waiting: list[str]
    control: "Sitting | None" = None
    """The base's, which gets the probes that this one does not pass."""
    ready: bool = False
    deadline: float = math.inf

    @property
    def side(self) -> SideName:
        return self.attempt.worker.side

    @property
    def examined(self) -> m.Examined:
        assert self.attempt.examined
        return self.attempt.examined

    def request(self) -> m.Request[Any]:
        if self.ready:
            return m.RunProbe(self.waiting[0], self.examined.tolerance)
        return self.subject.set_up_request(self.side)


def sittings_for(subject: Subject, attempts: Sequence[Attempt], again: bool) -> Iterator[Sitting]:
    """In a later wave every process of both sides repeats the probes that the head has failed."""
    bases = [each for each in attempts if each.examined and each.worker.side == "base"]
    heads = [each for each in attempts if each.examined and each.worker.side == "head"]
    if not (bases and heads):
        return
    accusing = subject.findings.accusing
    for attempt in [*bases, *heads] if again else heads[:1]:
        names = attempt.examined.probes if attempt.examined else []
        if names := [name for name in names if name in accusing or not accusing]:
            control = None if again else Sitting(subject, bases[0], [])
            yield Sitting(subject, attempt, names, control)


class Prober:
    def __init__(
        self, bench: Bench, wave: Wave, start: Starting, dismiss: Callable[[], None]
    ) -> None:
        self._bench, self._wave, self._start, self._dismiss = bench, wave, start, dismiss
        self._crashes: Counter[tuple[str, str]] = Counter()
        self._alone: list[Sitting] = []
        """Those that need the whole device."""
        self._unrun: set[tuple[Subject, str]] = set()
        self._deadline = 0.0

    def run(self, sittings: Sequence[Sitting], budget: float) -> None:
        started = time.monotonic()
        self._deadline = started + budget
        heads = sum(sitting.side == "head" for sitting in sittings)
        self._bench.progress.stage("Probing with other inputs", heads)
        self._alone = [sitting for sitting in sittings if sitting.subject.crowding]
        self._work_through([s for s in sittings if not s.subject.crowding], self._wave.processes)
        while self._alone:
            self._dismiss()
            self._work_through([self._alone.pop(0)], lanes=1)
        self._wave.deadline += time.monotonic() - started
        if self._unrun:
            self._bench.ledger.note(
                f"{len(self._unrun):,} probes with other inputs did not run, for lack of time or "
                "memory. Raise measure.probe_budget, or run fewer cases with -k."
            )

    def _work_through(self, sittings: Sequence[Sitting], lanes: int) -> None:
        queues = {side: [s for s in sittings if s.side == side] for side in self._bench.playing}
        seats: dict[tuple[SideName, int], Sitting] = {}
        while seats or any(queues.values()):
            for side, queue in queues.items():
                for slot in range(lanes):
                    if queue and (side, slot) not in seats:
                        seats[side, slot] = queue.pop(0)
                        self._begin(seats[side, slot], share=min(1, lanes / (len(queue) + 1)))
            for seat in [seat for seat, sitting in seats.items() if not self._goes_on(sitting)]:
                if (control := seats.pop(seat).control) and control.waiting:
                    (self._alone if lanes == 1 else queues["base"]).append(control)
            self._step(seats, alone=lanes == 1)

    def _begin(self, sitting: Sitting, share: float) -> None:
        """The head gets its share of the time left, so that the last case is probed too. The base
        has no limit, or a fault that was found would go uncounted."""
        if sitting.side == "head":
            now = time.monotonic()
            sitting.deadline = now + share * (self._deadline - now)
            self._bench.progress.step(sitting.subject.key.name)

    def _goes_on(self, sitting: Sitting) -> bool:
        family = sitting.examined.family
        sitting.waiting = [n for n in sitting.waiting if self._crashes[family, n] < CRASHES_ALLOWED]
        if time.monotonic() > sitting.deadline:
            self._give_up(sitting)
        return bool(sitting.waiting)

    def _give_up(self, sitting: Sitting) -> None:
        self._unrun |= {(sitting.subject, name) for name in sitting.waiting}
        sitting.waiting = []

    def _step(self, seats: dict[tuple[SideName, int], Sitting], alone: bool) -> None:
        asked: dict[Attempt, Sitting] = {}
        slots = map_reduce(
            seats, lambda seat: (seats[seat].subject.key.suite, seat[0]), itemgetter(1)
        )
        for (suite, side), own in slots.items():  # New processes start faster together.
            sittings = (seats[side, slot] for slot in own)
            asked.update(zip(self._start(suite, side, own), sittings, strict=True))
        timeout = min(
            PROBE_TIMEOUT, max((s.subject.suite.timeout for s in seats.values()), default=0)
        )
        caller = Caller(list(asked), timeout, self._wave, self._bench.ledger)
        with self._bench.ledger.spending("run_probe"):
            replies = caller.together(list(asked), lambda attempt: asked[attempt].request())
        for attempt, sitting in asked.items():
            reply, failure = replies.get(attempt), attempt.failure
            if attempt.out_of_memory and not alone:
                self._alone.append(replace(sitting, ready=False))
                sitting.waiting, sitting.control = [], None
            elif attempt.out_of_memory or not (sitting.ready or reply):
                self._give_up(sitting)
            elif not sitting.ready:
                sitting.ready = True
            else:
                self._take(sitting, attempt, reply.observation if reply else None, failure)

    def _take(
        self, sitting: Sitting, attempt: Attempt, seen: m.Observation | None, end: Failure | None
    ) -> None:
        name = sitting.waiting.pop(0)
        if end:
            seen = m.Observation(name, "failed", f"crashes {name}: {end.reason}")
        if seen:
            sitting.examined.observations.append(seen)
            if sitting.control and seen.status != "passed":
                sitting.control.waiting.append(name)
        if end or (seen and seen.trespassed):
            self._crashes[sitting.examined.family, name] += sitting.side == "base"
            attempt.worker.stop()
            sitting.ready = False
