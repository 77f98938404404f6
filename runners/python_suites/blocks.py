"""How a case is timed: the timer, the calls in a block and the number of rounds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median

from warpwatch.records import HOST, SideName
from warpwatch.runners.worker.messages import Arm, RoughTimes
from warpwatch.settings.python_suite import ScriptSuiteSettings, WorkerSuiteSettings

DEVICE_BLOCK = 0.4e-3
"""Seconds. Device timers resolve well under a microsecond, so a block can be short."""
WALL_BLOCK = 3e-3
QUEUED_SECONDS = 1.2e-3
"""What the host may need to issue a block, while the device is held up for it."""
MAX_DEVICE_CALLS = 32
MAX_WALL_CALLS = 100_000
HOST_CALLS = 16
LONG_CALL = 5e-3
"""A call this long averages its own noise, and needs few rounds."""
ROUNDS = {"graph": 3, "events": 6, "wall": 8}
FEWEST_ROUNDS = 3
LONGEST_BLOCK = 10
"""How many times its aim the slower side's block may last, to give the faster side enough."""
STILL_WARMING = 1.03
ROOM, WARM_ROOM = 256 << 20, 16 << 20
"""Bytes for a block's copies of the arguments that a call changes."""
MOST_COPIES, SHORTEST_BLOCK = 256, 20e-6
MOST_REPEATS, DEVICE_REPEATS, WALL_REPEATS = 64, 5e-3, 0.25
"""Calls, and the seconds that they may take."""
SHORT_WALL_CALL, SHORT_DEVICE_CALL = 12e-3, 0.25e-3
"""Longer calls are not repeated in search of a tail."""


@dataclass(frozen=True)
class Blocks:
    """Chosen once for a case, and kept for both sides and every wave."""

    timer: str
    caches: tuple[str, ...]
    calls: int
    """The same on both sides: a block's fixed costs would otherwise look like a change."""
    host_calls: int
    long_calls: bool
    tail_rounds: int = 0
    """How many rounds hold the suite's `tail_calls`, where the usual ones may not."""
    consumed: tuple[int, ...] = ()
    """The arguments that a call changes, of which each timed call gets a fresh copy."""
    call_seconds: float = 0.0

    def rounds(self, confirming: bool, closely: bool = False) -> int:
        """Few cases need confirming, and short rounds are cheap beside starting the processes."""
        usual = FEWEST_ROUNDS if self.long_calls else ROUNDS[self.timer] * (1 + confirming)
        return max(usual, self.tail_rounds) * (1 + closely)

    @property
    def figures(self) -> list[tuple[str, str, str | None]]:
        """The figure, timer and cache state of each number in a worker's reply."""
        figures: list[tuple[str, str, str | None]] = [
            (cache if position else "", self.timer, cache)
            for position, cache in enumerate(self.caches)
        ]
        return figures if self.timer == "wall" else [*figures, (HOST, "wall", None)]

    def request(self, core: int) -> Arm:
        caches, consumed = list(self.caches), list(self.consumed)
        return Arm(
            self.timer, caches, self.calls, self.host_calls, core, consumed, self.call_seconds
        )

    def restoring(self, consumed: Iterable[int], size: int) -> "Blocks":
        """As it is, if there is no room for enough copies to fill a block."""
        warm = self.timer != "wall" and "warm" in self.caches
        calls = min(self.calls, MOST_COPIES, max(1, (WARM_ROOM if warm else ROOM) // max(size, 1)))
        if size > ROOM or (calls < self.calls and calls * self.call_seconds < SHORTEST_BLOCK):
            return self
        host_calls, consumed = min(self.host_calls, calls), tuple(sorted(consumed))
        return replace(self, calls=calls, host_calls=host_calls, consumed=consumed)

    @property
    def later_calls(self) -> int:
        """How often the checks repeat the call, to give a race its chance."""
        seconds = WALL_REPEATS if self.timer == "wall" else DEVICE_REPEATS
        return max(2, min(MOST_REPEATS, int(seconds / max(self.call_seconds, 1e-9))))

    def without_graph(self) -> "Blocks":
        return replace(self, timer="events")


def choose_blocks(
    suite: WorkerSuiteSettings, probes: dict[SideName, RoughTimes], shows_bandwidth: bool
) -> Blocks:
    timer: str = suite.timer
    if timer == "auto":
        timer = max((probe.timer for probe in probes.values()), key=list(ROUNDS).index)
    wall = timer == "wall"
    seconds = {side: probe.wall if wall else probe.device for side, probe in probes.items()}
    slowest, fastest = max(seconds.values()), min(seconds.values())
    block, most = (WALL_BLOCK, MAX_WALL_CALLS) if wall else (DEVICE_BLOCK, MAX_DEVICE_CALLS)
    calls = min(most, math.ceil(block / fastest), math.ceil(LONGEST_BLOCK * block / slowest))
    longest_wall = max(probe.wall for probe in probes.values())
    if isinstance(suite, ScriptSuiteSettings) and suite.cache in ("cold", "both") and not wall:
        calls = 1  # Its inputs cannot be rotated, so a second call would find them in the cache.
    if timer == "events":
        calls = max(1, min(calls, int(QUEUED_SECONDS / longest_wall)))
    host_calls = max(1, min(HOST_CALLS, int(2 * DEVICE_BLOCK / longest_wall)))
    if not wall and longest_wall <= SHORT_DEVICE_CALL:
        # A graph replays no Python, so a slow call shows on the host, where calls need no memory.
        host_calls = max(host_calls, math.ceil(suite.tail_calls / ROUNDS[timer]))
    return Blocks(
        timer,
        _caches("warm" if wall else suite.cache, shows_bandwidth),
        calls,
        host_calls,
        long_calls=fastest > (10 * LONG_CALL if wall else LONG_CALL),
        tail_rounds=math.ceil(suite.tail_calls / calls) * (wall and slowest <= SHORT_WALL_CALL),
        call_seconds=fastest,
    )


def is_warming_up(first: list[float], later: list[float]) -> bool:
    """Whether a side's first round was slower than the rest, as while clocks still ramp up."""
    return bool(first and later) and median(first) > STILL_WARMING * median(later)


def _caches(setting: str, shows_bandwidth: bool) -> tuple[str, ...]:
    if setting == "auto":
        return ("cold",) if shows_bandwidth else ("warm",)
    return ("cold", "warm") if setting == "both" else (setting,)
