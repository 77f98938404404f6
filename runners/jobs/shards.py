"""Divides the cases among the jobs of one kind of device, which never talk to each other."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from warpwatch.errors import WarpwatchError
from warpwatch.records import CaseKey


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise WarpwatchError(f"--shard {text}: write I/N with I from 1 to N, such as 2/8.")
        return cls(int(match[1]), int(match[2]))

    def dealer(
        self, suites: Sequence[str], by_name: Container[str] = ()
    ) -> Callable[[CaseKey], bool]:
        """Tells whether a case is this shard's.

        Cases are dealt back and forth, so that neither rising sizes nor alternating batches
        favour a shard. Each suite has its own count, in case one fails to load on one runner.
        The suites in `by_name` may meet their cases in another order on each runner.
        """
        dealt: dict[str, dict[CaseKey, int]] = defaultdict(dict)

        def owns(key: CaseKey) -> bool:
            if key.suite in by_name:
                return zlib.crc32(key.name.encode()) % self.count == self.number - 1
            lap, place = divmod(dealt[key.suite].setdefault(key, len(dealt[key.suite])), self.count)
            seat = self.count - 1 - place if lap % 2 else place
            return (seat + suites.index(key.suite)) % self.count == self.number - 1

        return owns
