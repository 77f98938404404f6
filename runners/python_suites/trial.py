"""One case in one wave: prepare it in every process, then time the processes in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from warpwatch.errors import WarpwatchError
from warpwatch.records import CaseKey, SideName
from warpwatch.runners.measuring.bench import Bench
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.python_suites import specs
from warpwatch.runners.python_suites.attempts import Asking, Attempt, Caller
from warpwatch.runners.python_suites.blocks import Blocks, choose_blocks, is_warming_up
from warpwatch.runners.python_suites.checking.findings import Findings
from warpwatch.runners.python_suites.checking.references import References
from warpwatch.runners.worker import messages as m
from warpwatch.settings.python_suite import WorkerSuiteSettings

SPARE_ROUNDS = 3
"""How many rounds of a case may be repeated for warm-up, and as many for disturbances."""
_SURVIVES = "survives the checks"
_UNEXAMINED = (
    "Some cases had only their first call checked, for lack of memory or as the logs tell."
)
_SETTLES = (
    "Some cases change inputs that are too large to restore, so their timed calls met what "
    "earlier calls had left."
)


@dataclass(eq=False)
class Subject:
    """A case, and what is kept of it from wave to wave."""

    key: CaseKey
    suite: WorkerSuiteSettings
    sides: list[SideName]
    autotunes: bool
    references: References
    base_name: str | None = None
    """What the base calls it, if that is not its name."""
    blocks: Blocks | None = None
    crowding: int = 0
    """Which of `lineups_by_crowding` it needs. Above 0, its processes do not all fit in memory."""
    graph_refusals: dict[SideName, str] = field(default_factory=dict)
    triton: dict[SideName, set[m.TritonKernel]] = field(default_factory=dict)
    skipped: bool = False
    """On the head."""
    held_to: m.HeldTo | None = "case"
    """The tolerance of the checks beyond the first call. None where memory has no room for them."""
    findings: Findings = field(default_factory=Findings)

    def set_up_request(self, side: SideName) -> m.SetUp:
        name = self.base_name if side == "base" and self.base_name else self.key.name
        return m.SetUp(self.key.suite, name, self.key.batch)

    def set_up(self, caller: Caller) -> None:
        replies = caller.together(caller.going, lambda each: self.set_up_request(each.worker.side))
        for attempt, reply in replies.items():
            attempt.work = reply

    def call_first(
        self, caller: Caller, order: Sequence[Attempt], request: Asking[m.Called]
    ) -> dict[Attempt, m.Called]:
        # A tuner that shares the device picks its winner at random.
        return (caller.in_turn if self.autotunes else caller.together)(order, request)


class TimerChanged(Exception):
    """A side cannot be captured in a graph, so both must start again with events."""


class Trial:
    def __init__(
        self,
        subject: Subject,
        attempts: Sequence[Attempt],
        wave: Wave,
        bench: Bench,
        own_processes: Callable[[], int],
    ) -> None:
        self._subject, self._wave, self._bench = subject, wave, bench
        self._own_processes = own_processes
        self._caller = Caller(attempts, subject.suite.timeout, wave, bench.ledger)

    def run(self) -> None:
        self._subject.set_up(self._caller)
        references = self._subject.references.assign(self._caller, self._again)
        examined = self._to_examine([*references])
        called = self._call_first(references, examined)
        if blocks := self._subject.blocks or self._choose_blocks(called):
            if not self._bench.bookmark.has_finished(self._subject.key, self._wave):
                self._measure(self._arm(blocks))
            self._examine([attempt for attempt in examined if attempt.going], blocks)

    @property
    def _again(self) -> bool:
        return self._subject.key in self._wave.rechecks

    def _to_examine(self, checking: list[Attempt]) -> list[Attempt]:
        """One process a side, until there is a fault to confirm."""
        if self._subject.held_to is None:
            return []
        return checking if self._again else [*{a.worker.side: a for a in checking[::-1]}.values()]

    def _call_first(
        self, references: dict[Attempt, str], examined: list[Attempt]
    ) -> list[m.Called]:
        leaders = self._leaders()

        def request(attempt: Attempt) -> m.FirstCall:
            held_to = self._subject.held_to if attempt in examined else None
            restore = self._subject.held_to is not None
            return m.FirstCall(references.get(attempt), attempt in leaders, held_to, restore)

        replies = self._subject.call_first(self._caller, self._order(), request)
        for attempt, reply in replies.items():
            attempt.check, attempt.peak_memory = reply.check or attempt.check, reply.peak_memory
            self._subject.triton.setdefault(attempt.worker.side, set()).update(reply.triton)
            self._inspect(attempt.worker.side, reply)
        return [*replies.values()]

    def _examine(self, attempts: list[Attempt], blocks: Blocks) -> None:
        """The base's further calls only tell which of the head's faults count, so may be spared."""
        heads = [attempt for attempt in attempts if attempt.worker.side == "head"]
        self._observe(heads, blocks.later_calls)
        clean = bool(heads) and all(each.examined and each.examined.clean for each in heads)
        calls = 0 if clean and not self._again else blocks.later_calls
        self._observe([attempt for attempt in attempts if attempt not in heads], calls)

    def _observe(self, attempts: list[Attempt], calls: int) -> None:
        """Through attempts of their own, since a crash here leaves the timings good."""
        asked = {Attempt(attempt.worker): attempt for attempt in attempts}
        caller = Caller([*asked], self._subject.suite.timeout, self._wave, self._bench.ledger)
        probes = specs.probes(self._subject.suite, self._subject.key.batch) if calls else None
        replies = caller.together([*asked], m.Examine(calls, probes))
        for stand_in, attempt in asked.items():
            if (reply := replies.get(stand_in)) and reply.observations:
                reply.observations.append(m.Observation(_SURVIVES))
                attempt.examined = reply
            elif stand_in.failure and not stand_in.failure.out_of_memory:
                text = f"crashes in the checks after the timed calls: {stand_in.failure.reason}"
                attempt.examined = m.Examined([m.Observation(_SURVIVES, "failed", text)])
            elif (stand_in.failure or (reply and reply.cut_short)) and attempt.check:
                self._bench.ledger.note(_UNEXAMINED)

    def _inspect(self, side: SideName, reply: m.Called) -> None:
        self._bench.ledger.runs[side].versions.update(reply.versions)
        if foreign := self._bench.sides.by_name[side].foreign(reply.files):
            raise WarpwatchError(
                f"{foreign[0]}: the {side} loaded this file, which is not part of its own build, "
                "so the comparison would mean nothing. Remove the absolute path that leads there "
                "from the suite, the build or the environment."
            )

    def _choose_blocks(self, called: list[m.Called]) -> Blocks | None:
        probes: dict[SideName, m.RoughTimes] = {}
        shows_bandwidth = False
        for attempt in self._caller.going:
            if attempt.worker.side not in probes:
                for reply in self._caller.in_turn([attempt], m.Estimate()).values():
                    probes[attempt.worker.side] = reply
                    shows_bandwidth |= bool(attempt.work and attempt.work.bytes is not None)
        if probes:
            blocks = choose_blocks(self._subject.suite, probes, shows_bandwidth)
            if size := max(reply.consumed_bytes for reply in called):
                blocks = blocks.restoring({n for reply in called for n in reply.consumed}, size)
            if size and not blocks.consumed:
                self._bench.ledger.note(_SETTLES)
            self._subject.blocks = blocks
        return self._subject.blocks

    def _arm(self, blocks: Blocks) -> Blocks:
        request = blocks.request(core=self._wave.chance.randrange(1 << 16))
        replies = self._caller.together(self._caller.going, request).items()
        refusing = {a: reply.uncapturable for a, reply in replies if reply.uncapturable is not None}
        if not refusing:
            return blocks
        if self._wave.number:
            # Earlier waves used the graph, and figures of two timers are never pooled.
            for attempt in refusing:
                attempt.abandoned = True
            return blocks
        self._subject.graph_refusals = {a.worker.side: why for a, why in refusing.items()}
        self._subject.blocks = blocks.without_graph()
        if self._subject.crowding or not all(attempt.worker.alive for attempt in refusing):
            raise TimerChanged
        return self._arm(self._subject.blocks)

    def _measure(self, blocks: Blocks) -> None:
        device = self._bench.device
        if self._wave.quick:
            blocks = replace(blocks, tail_rounds=0)
        rounds = blocks.rounds(self._wave.number > 0, self._subject.key in self._wave.closely)
        labels: list[int] = []
        repeats = {"disturbed": SPARE_ROUNDS, "warming": SPARE_ROUNDS}
        while len(labels) < rounds and self._caller.going:
            mark = device.mark()
            timed = self._caller.in_turn(self._order(), m.Time())
            if repeats["disturbed"] and device.disturbance(mark, self._own_processes()):
                repeats["disturbed"] -= 1
                device.wait_until_free(self._own_processes())
                continue
            labels.append(self._bench.ledger.new_label())
            for attempt in self._caller.going:
                attempt.rounds[labels[-1]] = timed[attempt].seconds
            if len(labels) == rounds and repeats["warming"] and self._warming_up(labels):
                repeats["warming"] -= 1
                for attempt in self._caller.going:
                    del attempt.rounds[labels[0]]
                del labels[0]

    def _warming_up(self, labels: list[int]) -> bool:
        return any(
            is_warming_up(
                [attempt.rounds[labels[0]][0] for attempt in side],
                [attempt.rounds[label][0] for attempt in side for label in labels[1:]],
            )
            for side in self._by_side()
        )

    def _by_side(self) -> list[list[Attempt]]:
        going = self._caller.going
        return [
            [each for each in going if each.worker.side == side] for side in self._subject.sides
        ]

    def _leaders(self) -> list[Attempt]:
        return [side[0] for side in self._by_side() if side]

    def _order(self) -> list[Attempt]:
        return self._wave.balanced_order(self._by_side())
