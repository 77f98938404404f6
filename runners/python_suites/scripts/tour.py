"""Takes several processes through one script in step, starting any of them again as needed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warpwatch.records import SideName
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.channel import Failure, Worker, stop_workers
from warpwatch.runners.python_suites.lineups import Lineup
from warpwatch.runners.worker.scripts.messages import Seek

_MOST_MISSES = 2
"""A side whose script ends in an error before this many cases in a row is given up."""
_UNSTEADY_NAMES = Failure("the script names its cases differently in each process", "")


@dataclass
class Knowledge:
    """What the tours have learnt of one side's script."""

    times: dict[str, float] = field(default_factory=dict)
    names: dict[str, None] | None = None
    """All of its cases, once a process has reached the end."""
    exit: str = ""
    """Where `sys.exit` ended it, without an error."""
    avoided: list[str] = field(default_factory=list)
    error: Failure | None = None
    """What last ended the script early."""
    error_log: Path = field(default_factory=Path)
    """Of that process."""
    starved: bool = False
    """Even with the device to itself, it ran out of memory and went on."""
    thorough: bool = False
    """It may depend on what its timed functions do, so those that it passes are called too."""


@dataclass
class _Place:
    at: str | None = None
    met: dict[str, None] = field(default_factory=dict)
    told: int = 0
    """How many of the finished cases the process knows of."""


class OutOfMemory(Exception):
    """The script itself, between its timers, found no room."""


class Missed(OutOfMemory):
    """A script that went on without the memory it wanted never came to this case."""


class Tour:
    def __init__(
        self,
        lineup: Lineup,
        known: Mapping[SideName, Knowledge],
        finished: Sequence[str],
        attempts: Callable[[SideName, Sequence[int]], list[Attempt]],
        caller: Callable[[Sequence[Attempt]], Caller],
    ) -> None:
        """`attempts` gives one for each slot, in a process that is alive and has the script."""
        self.lineup, self._known, self._finished = lineup, known, [*finished]
        self._attempts, self.caller = attempts, caller
        self._places: dict[Worker, _Place] = {}
        self._misses = dict.fromkeys(lineup, 0)
        self._ended: set[SideName] = set()
        self._crowded = sum(map(len, lineup.values())) > 1
        self.starved = False
        """Fewer processes at a time might reach more cases."""

    @property
    def errors(self) -> dict[SideName, Failure]:
        """Of the sides that never got to the script's end."""
        errors = {side: self._known[side].error for side in self.lineup if side not in self._ended}
        return {side: error for side, error in errors.items() if error}

    def discover(self) -> Iterator[str]:
        """The unfinished cases, in the head's order."""
        while sides := [s for s in self.lineup if s not in self._ended and not self._given_up(s)]:
            crew = [a for side in sides for a in self._attempts(side, self.lineup[side])]
            finished = {None, *self._finished}
            self._seek([a for a in crew if self._place(a).at in finished], None, direct=False)
            ahead = [self._place(a).at for a in sorted(crew, key=_heads_first) if a.worker.alive]
            if name := next((name for name in ahead if name not in finished), None):
                yield name
                self._finished.append(name)
            else:
                self._count_misses(crew)

    def gather(self, name: str, direct: bool = False) -> list[Attempt]:
        """An attempt for each process whose side has the case. Those that go on stand at it."""
        crew: list[Attempt] = []
        for side, slots in self.lineup.items():
            known = self._known[side]
            if known.names is not None and name not in known.names:
                continue
            if self._given_up(side):
                last = next(worker for worker in reversed(self._places) if worker.side == side)
                crew.append(Attempt(last, failure=known.error))
                continue
            for worker, place in self._places.items():
                if worker.side == side and name in place.met and place.at != name:
                    worker.stop()
            crew += self._attempts(side, slots)
        moving = [a for a in crew if a.going and self._place(a).at != name]
        careless = {side for side, known in self._known.items() if not known.thorough}
        self._seek(moving, name, direct)
        if any(a.failure and not a.failure.hung and a.worker.side in careless for a in moving):
            return self.gather(name, direct)
        self._count_misses(crew)
        there = {a.worker.side for a in crew if a.going and self._place(a).at == name}
        for attempt in moving:
            if attempt.going and self._place(attempt).at != name and attempt.worker.side in there:
                attempt.failure = _UNSTEADY_NAMES
        return [a for a in crew if a.failure or a.worker.side in there]

    def in_order(self, names: Collection[str]) -> list[str]:
        return [name for name in self._finished if name in names]

    def rehearse(self) -> None:
        """The processes share out the remaining cases and call each once, so that many kernels
        compile at a time. They start anew afterwards, and no mishap here counts."""
        crew = [Attempt(worker) for worker in self._places if worker.alive]
        ahead = Seek("", dict.fromkeys(self._finished), rehearse=True)
        self.caller(crew).together(crew, ahead)
        stop_workers([attempt.worker for attempt in crew])

    def _seek(self, attempts: Sequence[Attempt], name: str | None, direct: bool) -> None:
        def request(attempt: Attempt) -> Seek:
            known, place = self._known[attempt.worker.side], self._place(attempt)
            news, place.told = self._finished[place.told :], len(self._finished)
            return Seek(name, {each: known.times.get(each) for each in news}, known.avoided, direct)

        replies = self.caller(attempts).together(attempts, request)
        starved = [reply for reply in replies.values() if reply.starved and self._crowded]
        self.starved |= bool(starved)
        for attempt in attempts:
            side, place = attempt.worker.side, self._place(attempt)
            known, reply = self._known[side], replies.get(attempt)
            if reply:
                place.at = reply.name
                known.starved |= reply.starved and not self._crowded
                place.met |= dict.fromkeys(filter(None, (*reply.passed, reply.name)))
            if reply and reply.name is None and not direct:
                self._ended |= {side} if name is None else set()
                if not self.starved:
                    known.names, known.exit = (known.names or {}) | place.met, reply.exit
            if attempt.failure:
                known.error, known.error_log = attempt.failure, attempt.worker.log
            if not (reply and reply.name):
                attempt.worker.stop()
        if self._crowded and any(attempt.out_of_memory for attempt in attempts):
            raise OutOfMemory
        if name is not None and any(reply.name != name for reply in starved):
            raise Missed
        for attempt in attempts:
            self._known[attempt.worker.side].thorough |= bool(attempt.failure)

    def _count_misses(self, crew: Sequence[Attempt]) -> None:
        for side in {attempt.worker.side for attempt in crew}:
            own = [attempt for attempt in crew if attempt.worker.side == side]
            if any(attempt.hung for attempt in own):
                self._misses[side] = _MOST_MISSES
            else:
                self._misses[side] = 0 if any(a.going for a in own) else self._misses[side] + 1

    def _given_up(self, side: SideName) -> bool:
        return self._misses[side] >= _MOST_MISSES

    def _place(self, attempt: Attempt) -> _Place:
        return self._places.setdefault(attempt.worker, _Place())


def _heads_first(attempt: Attempt) -> bool:
    return attempt.worker.side != "head"
