"""Taking one device for the length of a run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from warpwatch.runners.devices.clocks import locked_clock
from warpwatch.runners.devices.discovery import candidates
from warpwatch.runners.devices.locks import DeviceLock
from warpwatch.runners.devices.monitor import Monitor
from warpwatch.runners.devices.probe import Probe
from warpwatch.runners.devices.watch import BUSY_PERCENT, ClaimedDevice, Patience
from warpwatch.runners.progress import Progress
from warpwatch.settings.measure import MeasureSettings

__all__ = ["ClaimedDevice", "claimed_device"]

RETRY_SECONDS = 0.2
PATIENCE = Patience()


@contextmanager
def claimed_device(
    settings: MeasureSettings,
    progress: Progress,
    *,
    wrapped: bool = False,
    probes: Sequence[Probe] | None = None,
    patience: Patience = PATIENCE,
) -> Iterator[ClaimedDevice]:
    """Wait for a device that no other run holds, and watch it.

    `wrapped` says that children start through a wrapper, which may bring a GPU of its own.
    `probes` stands in for the host's devices.
    """
    probe, lock = _acquire(probes or candidates(settings.device, wrapped=wrapped), progress)
    with ExitStack() as stack:
        stack.callback(lock.release)
        stack.enter_context(locked_clock(probe, lock, settings.lock_clocks, probe.notes))
        monitor = Monitor(probe)
        stack.callback(monitor.stop)
        device = ClaimedDevice(probe, monitor, settings.wait, progress, patience)
        device.env |= lock.env
        yield device


def _acquire(probes: Sequence[Probe], progress: Progress) -> tuple[Probe, DeviceLock]:
    announced = False
    while True:
        locks = [
            (probe, DeviceLock(probe.identity))
            for probe in (sorted(probes, key=_occupancy) if len(probes) > 1 else probes)
        ]
        for probe, lock in locks:
            if lock.try_acquire():
                return probe, lock
        if not announced:
            announced = True
            holders = ", ".join(_holder(lock) for _, lock in locks)
            progress.say(f"Waiting for another warpwatch run to leave {probes[0].model}: {holders}")
        time.sleep(max(RETRY_SECONDS, probes[0].interval if len(probes) > 1 else 0))


def _occupancy(probe: Probe) -> tuple[bool, bool]:
    reading = probe.read()
    return (reading.utilisation or 0) >= BUSY_PERCENT, bool(reading.pids)


def _holder(lock: DeviceLock) -> str:
    pid = lock.read().get("pid")
    return f"process {pid} holds {lock.path}" if isinstance(pid, int) else f"{lock.path} is held"
