"""One process's go at one case, and how several are asked to take the next step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from warpwatch.records import PEAK_MEMORY, Case, CaseKey, Check, Metric
from warpwatch.runners.measuring.ledger import Ledger
from warpwatch.runners.measuring.wave import Wave
from warpwatch.runners.python_suites.blocks import Blocks
from warpwatch.runners.python_suites.channel import Failure, Worker
from warpwatch.runners.worker.messages import (
    Checked,
    Examined,
    Observation,
    Prepared,
    Reply,
    Request,
    Skipped,
)


@dataclass(eq=False)
class Attempt:
    worker: Worker
    work: Prepared | None = None
    check: Checked | None = None
    examined: Examined | None = None
    peak_memory: int | None = None
    rounds: dict[int, list[float]] = field(default_factory=dict)
    """By the round's label: the seconds of one call, for each figure."""
    failure: Failure | None = None
    skipped: str = ""
    abandoned: bool = False
    rival: bool = False

    @property
    def going(self) -> bool:
        return not (self.failure or self.abandoned or self.skipped)

    @property
    def hung(self) -> bool:
        return bool(self.failure and self.failure.hung)

    @property
    def out_of_memory(self) -> bool:
        return bool(self.failure and self.failure.out_of_memory)

    @property
    def observations(self) -> list[Observation] | None:
        return self.examined.observations if self.examined else None

    def record_check(self, ledger: Ledger, key: CaseKey) -> None:
        if found := self.check:
            check = Check(key.name, found.status, key.suite, key.batch, reason=found.reason)
            check.error, check.tolerance = found.error, found.tolerance
            check.resolution, check.warning = found.resolution, found.warning
            check.bad_reference = found.bad_reference
            ledger.add_check(self.worker.side, check)

    def record(self, ledger: Ledger, key: CaseKey, blocks: Blocks | None, wave: int) -> None:
        side = self.worker.side
        if self.failure:
            ledger.add_failure(side, key, self.failure.reason, self.failure.log)
        elif self.skipped:
            ledger.add_skip(side, key, self.skipped)
        elif blocks and self.work and self.rounds:
            for case in self._cases(key, blocks, self.work):
                ledger.add_samples(
                    side, case, wave=wave, process=self.worker.label, rounds=list(self.rounds)
                )

    def _cases(self, key: CaseKey, blocks: Blocks, work: Prepared) -> Iterator[Case]:
        columns = zip(*self.rounds.values(), strict=True)
        for (figure, timer, cache), seconds in zip(blocks.figures, columns, strict=True):
            case = Case(key.name, "us", [1e6 * value for value in seconds], key.suite, key.batch)
            case.figure, case.timer, case.cache, case.rival = figure, timer, cache, self.rival
            if cache:  # Rates and bandwidths mean nothing for the host's figure.
                case.bytes, case.items = work.bytes, work.items
                if work.flops:
                    case.flops, case.precision = work.flops, work.precision
                case.metrics = {name: Metric(n) for name, n in work.metrics.items()}
                if case.items:
                    case.unit, case.better = work.unit, "higher"
                    case.values = [case.items / value for value in seconds]
            if not figure and self.peak_memory is not None:
                case.metrics[PEAK_MEMORY] = Metric(self.peak_memory, "B")
            yield case


Asking = Request[Reply] | Callable[[Attempt], Request[Reply]]
"""One request for all, or a function that makes each attempt's own."""


class Caller:
    """Sends a request to several attempts, and notes which of them it was the end of."""

    def __init__(
        self, attempts: Sequence[Attempt], timeout: float, wave: Wave, ledger: Ledger
    ) -> None:
        self._attempts, self._timeout, self._wave, self._ledger = attempts, timeout, wave, ledger

    @property
    def going(self) -> list[Attempt]:
        return [attempt for attempt in self._attempts if attempt.going]

    def together(self, attempts: Sequence[Attempt], request: Asking[Reply]) -> dict[Attempt, Reply]:
        """For preparation, which may overlap. Returns the replies of those that gave one."""
        asked = {a: request(a) if callable(request) else request for a in attempts if a.going}
        replies: dict[Attempt, Reply] = {}
        for attempt, its_request in asked.items():
            attempt.worker.send(its_request)
        for attempt, its_request in asked.items():
            with self._ledger.spending(its_request.step):
                reply = attempt.worker.reply(its_request, self._timeout)
            if isinstance(reply, Failure):
                attempt.failure = reply
            elif isinstance(reply, Skipped):
                attempt.skipped = reply.reason
            else:
                replies[attempt] = reply
        hung = {each.worker.side for each in asked if each.hung}
        if hung:
            self._wave.excuse(self._timeout)
        # Waiting for the same hang in each of a side's processes would take too long.
        for attempt in self.going:
            attempt.abandoned = attempt.worker.side in hung
        return replies

    def in_turn(self, attempts: Sequence[Attempt], request: Asking[Reply]) -> dict[Attempt, Reply]:
        """For timed work, which never overlaps."""
        return {a: reply for a in attempts for reply in self.together([a], request).values()}
