"""Which of a wave's processes run at the same time, where a case leaves no room for them all."""

from collections.abc import Mapping, Sequence

from warpwatch.records import SideName

Lineup = Mapping[SideName, Sequence[int]]
"""The slots of each side's processes."""

ALONE = 2
"""The last level of crowding, at which a process has the whole device."""
CRAMPED = (
    "Some cases did not fit in memory several times over, so fewer processes ran at a time, "
    "which is slower."
)


def lineups_by_crowding(sides: Sequence[SideName], processes: int) -> list[list[Lineup]]:
    """All processes at once; then a pair at a time; then base, head, head, base and so on."""
    slots = range(processes)
    return [
        [dict.fromkeys(sides, slots)],
        [dict.fromkeys(sides, (slot,)) for slot in slots],
        [{side: [slot]} for slot in slots for side in sides[:: -1 if slot % 2 else 1]],
    ]
