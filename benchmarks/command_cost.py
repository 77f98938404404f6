"""What one warpwatch command costs, start-up included."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    exit_status: int

    def __str__(self):
        """Three cells of a Markdown table."""
        return f"{self.seconds:.2f} s | {self.cpu_seconds:.2f} s | {self.megabytes:,.0f} MB"


def cost_of(*arguments, stdout=subprocess.DEVNULL):
    command = [sys.executable, "-m", "warpwatch", *arguments]
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return Cost(
        time.monotonic() - started,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * 1024 / 1e6,
        os.waitstatus_to_exitcode(status),
    )
