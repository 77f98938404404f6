"""Bisects a C library of 64 commits. One adds 5% to a kernel's work, and two do not compile.

python benchmarks/bisect_slowdown.py
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

CULPRIT, BROKEN = 41, (32, 45)
SETTINGS = """
[build]
command = "cc -O2 kernel.c -o bench"

[measure]
device = "cpu"

[[suite]]
name = "kernels"
command = "./bench"
"""
KERNEL = r"""
#include <stdio.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(void) {
    volatile double seed = 0.5;
    puts("case,value,unit");
    for (int sample = 0; sample < 10; sample++) {
        double start = now(), x = seed;
        for (int i = 0; i < STEPS; i++) x = 3.7 * x * (1 - x);
        seed = x;
        printf("iterate,%f,ms\n", now() - start);
    }
}
"""


def make_library(folder):
    git = ["git", "-C", folder, "-c", "user.name=Bot", "-c", "user.email=bot@example.invalid"]
    subprocess.run([*git, "init", "-q", "-b", "develop"], check=True)
    (folder / "warpwatch.toml").write_text(SETTINGS)
    for number in range(65):
        steps = 525_000 if number >= CULPRIT else 500_000
        ending = "not C\n" if number in BROKEN else f"// Revision {number}\n"
        (folder / "kernel.c").write_text(KERNEL.replace("STEPS", str(steps)) + ending)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Revision {number}"], check=True)
    return subprocess.check_output([*git, "rev-list", "--reverse", "HEAD"], text=True).split()


def main():
    with TemporaryDirectory() as scratch:
        (library := Path(scratch, "library")).mkdir()
        commits = make_library(library)
        command = [sys.executable, "-P", "-m", "warpwatch", "bisect", commits[0], commits[-1]]
        env = {**os.environ, "WARPWATCH_CACHE": f"{scratch}/cache"}
        started = time.monotonic()
        found = json.loads(
            subprocess.check_output([*command, "--format=json"], cwd=library, env=env)
        )
    suspects = [commits.index(commit) for commit in found["suspects"]]
    tried = {commits.index(trial["commit"]): trial["mark"] for trial in found["trials"]}
    print(f"suspects {suspects}, culprit {CULPRIT}, change {found['change']:+.1%}")
    print(f"tried {tried} in {time.monotonic() - started:.0f} s")
    sys.exit(suspects != [CULPRIT])


if __name__ == "__main__":
    main()
