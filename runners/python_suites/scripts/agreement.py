"""A script states no reference, so the head's results are held against the base's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

from warpwatch.records import CaseKey, Check
from warpwatch.runners.measuring.ledger import Ledger
from warpwatch.runners.python_suites.attempts import Attempt, Caller
from warpwatch.runners.python_suites.channel import Worker
from warpwatch.runners.worker.messages import Checked, Reply, Request
from warpwatch.runners.worker.scripts import messages as s

VARIATION_MARGIN = 4
"""How many times the base's own variation the head may differ by."""
MOST_VARIATION = 0.1
CLOSE_TO_RIVAL = 0.25
"""A side agrees with a rival that is this share of the way to the other side, or nearer."""
_DIFFERS = "differs from the base"
_UNSTEADY = "the base's own results differ from one process to the next"


class Agreement:
    def __init__(self, file: Path, caller: Callable[[Sequence[Attempt]], Caller]) -> None:
        self._file, self._caller = file, caller
        self._base: s.Observed | None = None
        self._bases: dict[Worker, s.Observed] = {}
        self._heads: dict[Worker, s.Observed] = {}
        self._halved_file = file.with_name(f"{file.name}-halved")
        self._tolerance, self._behaved = 0.0, False
        self._variation = 0.0
        """Between the base's processes. It is measured only where results were saved."""
        self._checks: dict[Worker, Checked] = {}
        self.dispute: s.Dispute | None = None
        """Set while a rival could tell which side is right."""
        self._rival: tuple[str, bool] | None = None
        """The name of one that could, and whether it agrees with the head."""

    def check(self, seen: Mapping[Worker, s.Observed], base_leaves: bool) -> None:
        """With `base_leaves`, the head's process comes only after the base's has ended."""
        self._bases = {worker: each for worker, each in seen.items() if worker.side == "base"}
        if self._bases:
            if self._file.exists():  # An earlier lineup's.
                self._measure_variation()
            self._base = next(iter(self._bases.values()))
            self._tolerance = max(self._tolerance, self._base.tolerance or 0.0)
            self._file.unlink(missing_ok=True)
            if base_leaves:
                self._save()
        heads = {worker: each for worker, each in seen.items() if worker.side == "head"}
        self._heads = heads
        why_unknown = self._base.why_unseen if self._base else "the base gave no result to compare"
        found = {} if why_unknown else self._compare(heads)
        if any(check.status == "failed" for check in found.values()) and self._measure_variation():
            found = self._compare(heads)
        usual = Checked("unknown", reason=why_unknown) if why_unknown else Checked("passed")
        self._checks |= {worker: found.get(worker, usual) for worker in seen}
        self._checks = {worker: self._in_hindsight(each) for worker, each in self._checks.items()}
        if not any(check.reason.startswith(_DIFFERS) for check in self._checks.values()):
            self.dispute = None

    def check_again(self, workers: Sequence[Worker]) -> None:
        """After the timed calls. One process of the head does, and the others if it errs."""
        passed = [w for w in workers if w in self._checks and self._checks[w].status == "passed"]
        base = next((worker for worker in passed if worker.side == "base"), None)
        heads = [worker for worker in passed if worker.side == "head"]
        if self._behaved or not (base and heads):
            return
        seen = self._ask([base, heads[0]], s.ObserveAgain())
        self._bases = {base: self._bases[base]}
        self._file.unlink(missing_ok=True)
        for worker in heads if base in seen else ():
            behaviour = seen.get(worker) or self._ask([worker], s.ObserveAgain()).get(worker)
            if behaviour and (fault := self._misbehaviour(worker, seen[base], behaviour)):
                self._checks[worker] = fault
            elif worker is heads[0]:
                clean = all(check.status == "passed" for check in self._checks.values())
                self._behaved = bool(behaviour) and clean
                break

    def hear(self, rival: str, distances: s.Distances) -> None:
        """A rival that agrees with the base outweighs one that agrees with the head."""
        if distances.base <= CLOSE_TO_RIVAL:
            self._rival = rival, False
        elif distances.head <= CLOSE_TO_RIVAL and not self._rival:
            self._rival = rival, True

    def forget(self) -> None:
        self._checks.clear()
        self._behaved = False
        self._halved_file.unlink(missing_ok=True)
        self._file.unlink(missing_ok=True)

    def record(self, ledger: Ledger, key: CaseKey) -> None:
        for worker, found in self._checks.items():
            check = Check(key.name, found.status, key.suite, error=found.error, reason=found.reason)
            check.warning = found.warning
            if seen := self._heads.get(worker):
                check.checksum = seen.results
            if found.status != "unknown" and self._base:
                check.tolerance, check.resolution = self._tolerance, self._base.resolution
            ledger.add_check(worker.side, self._as_the_rival_tells(worker, check))
        self.forget()

    def _as_the_rival_tells(self, worker: Worker, check: Check) -> Check:
        if not self._rival:
            return check
        rival, is_fix = self._rival
        if is_fix and worker.side == "base":
            return replace(check, status="failed", reason=f"differs from the head and from {rival}")
        if not check.reason.startswith(_DIFFERS):
            return check
        if is_fix:
            return replace(check, status="passed", error=None, reason="")
        return replace(check, reason=f"{check.reason}; {rival} agrees with the base")

    def _compare(self, heads: Mapping[Worker, s.Observed]) -> dict[Worker, Checked]:
        """Equal checksums settle it. Of processes that agree, one compares for all."""
        assert self._base
        by_sum = {self._base.results: Checked("passed", error=0.0)}
        found = {}
        for worker, seen in heads.items():
            if seen.results not in by_sum:
                by_sum[seen.results] = self._compare_values(worker)
            found[worker] = by_sum[seen.results]
            spoiled = set(seen.changed) & set(self._base.held) - set(self._base.changed)
            if spoiled:
                reason = f"changes its input {min(spoiled)}, which the base leaves alone"
                found[worker] = Checked("failed", reason=reason)
        return found

    def _compare_values(self, worker: Worker, when: str = "", halved: bool = False) -> Checked:
        request = s.CompareResults(str(self._save(halved)), self._tolerance, halved)
        reply = self._ask([worker], request).get(worker)
        if not reply:
            return Checked("unknown", reason="the results could not be compared; see the logs")
        if reply.check.status != "failed":
            return reply.check
        self.dispute = self.dispute if when or self._rival else reply.dispute
        return replace(reply.check, reason=f"{when}{_DIFFERS}: {reply.check.reason}")

    def _measure_variation(self) -> bool:
        """Against the saved results. True if it widened the tolerance."""
        assert self._base
        others = {seen.results: worker for worker, seen in self._bases.items()}
        others.pop(self._base.results, None)
        replies = self._ask([*others.values()], s.CompareResults(str(self._file), MOST_VARIATION))
        checks = [reply.check for reply in replies.values()]
        errors = (c.error or 0.0 if c.status == "passed" else inf for c in checks)
        self._variation = max([self._variation, *errors])
        wider = self._tolerance / VARIATION_MARGIN < self._variation <= MOST_VARIATION
        self._tolerance = VARIATION_MARGIN * self._variation if wider else self._tolerance
        return wider

    def _in_hindsight(self, check: Checked) -> Checked:
        """Where processes take turns, the base's variation shows only after a head has failed."""
        differs = check.status == "failed" and check.reason.startswith(_DIFFERS)
        if self._variation > MOST_VARIATION and (differs or check.status == "passed"):
            return Checked("unknown", reason=_UNSTEADY)
        within = check.error is not None and check.error <= self._tolerance
        return Checked("passed", check.error) if differs and within else check

    def _misbehaviour(self, worker: Worker, base: s.Behaviour, head: s.Behaviour) -> Checked | None:
        if base.stays_in_bounds and not head.stays_in_bounds:
            return Checked("failed", reason="writes past the end of a tensor that it allocates")
        if base.keeps_results and not head.keeps_results:
            return Checked("failed", reason="a call overwrites the result of the call before it")
        if base.follows_inputs and not head.follows_inputs and base.repeats:
            return Checked("failed", reason="gives the same result after its inputs have changed")
        if base.repeats and base.keeps_results and not head.repeats:
            late = self._compare_values(worker, "later, with NaN in new memory, it ")
            if late.status == "failed":
                return late
        # Sides that keep other tensors, such as fused weights, would get other inputs.
        alike = self._base and worker in self._heads and self._heads[worker].held == self._base.held
        if (
            alike
            and base.repeats
            and base.follows_inputs
            and "" != base.halved != head.halved != ""
        ):
            refilled = self._compare_values(worker, "with its inputs halved, it ", halved=True)
            return refilled if refilled.status == "failed" else None
        return None

    def _save(self, halved: bool = False) -> Path:
        file = self._halved_file if halved else self._file
        if not file.exists():
            self._ask([*self._bases][:1], s.SaveResults(str(file), halved))
        return file

    def _ask(self, workers: Sequence[Worker], request: Request[Reply]) -> dict[Worker, Reply]:
        """Through attempts of their own, since a mishap here is no failure of the case."""
        attempts = [Attempt(worker) for worker in workers if worker.alive]
        replies = self._caller(attempts).together(attempts, request)
        return {attempt.worker: reply for attempt, reply in replies.items()}
