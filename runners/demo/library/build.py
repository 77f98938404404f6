"""Compiles the kernels into one shared library: `python build.py c|cuda`."""

import os
import subprocess
import sys
from pathlib import Path


def main(backend: str) -> None:
    if backend == "cuda":
        compiler = [os.environ.get("NVCC", "nvcc"), "-O3", "-arch=native", "-Xcompiler", "-fPIC"]
    else:
        # Aligned, so that an edit to one kernel does not move another across a cache line.
        compiler = [os.environ.get("CC", "cc"), "-O3", "-fPIC", "-falign-functions=4096"]
    sources = sorted(Path("kernels").glob("*.cu" if backend == "cuda" else "*.c"))
    command = [*compiler, "-shared", *map(str, sources), "-lm", "-o", "tinykernels/kernels.so"]
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1])
