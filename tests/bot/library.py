"""A project that `warpwatch run` can measure. Its benchmark prints set times, so none can flake."""

import sys

BENCHMARK = """
import json, os, random
noise = random.Random(os.getpid())
print("case,value,unit")
for name, time in json.load(open("build/times.json")).items():
    print(f"{name},{time * noise.uniform(0.999, 1.001)},ms")
"""

SUITES = f"""
[build]
command = "mkdir build && cp times.json build"

[measure]
device = "cpu"
wait = 0

[[suite]]
name = "kernels"
command = "{sys.executable} -I -S bench.py"
"""

FILES = {"bench.py": BENCHMARK, "times.json": '{"gemm": 100, "layernorm": 50}'}
SLOWER = {"times.json": '{"gemm": 130, "layernorm": 50}'}
FIXED = {"times.json": '{"gemm": 100.1, "layernorm": 50}'}
