"""A wave: one set of fresh processes on each side, for the cases that are still in doubt."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from warpwatch.records import CaseKey

T = TypeVar("T")

OUT_OF_TIME = "the time budget ran out first; raise measure.budget"


@dataclass(frozen=True)
class Wave:
    number: int
    """0 screens every case; later waves confirm or settle."""
    processes: int
    """Fresh processes a side."""
    selects: Callable[[CaseKey], bool]
    """`-k` and the shard. Ask once a case, by its present name, in any order."""
    doubtful: frozenset[CaseKey] | None
    """The cases to measure again, by their present names. None in wave 0."""
    deadline: float
    """When the budget ends, by `time.monotonic`."""
    chance: random.Random

    def wants(self, key: CaseKey) -> bool:
        return self.selects(key) if self.doubtful is None else key in self.doubtful

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def balanced_order(self, sides: Sequence[Sequence[T]]) -> list[T]:
        """Interleave the sides' items in random order, each side first equally often."""
        queues = [self.chance.sample(side, len(side)) for side in sides]
        order: list[T] = []
        for turn in range(max(map(len, queues), default=0)):
            if turn % 2 == 0:
                self.chance.shuffle(queues)
            else:
                queues.reverse()
            order += [queue[turn] for queue in queues if turn < len(queue)]
        return order


class Source(Protocol):
    """One suite, or several that share processes."""

    def measure(self, wave: Wave) -> None:
        """Measure the cases that the wave wants, and enter the results in the ledger."""

    def close(self) -> None:
        """Stop every process that is left."""
