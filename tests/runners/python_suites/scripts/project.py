"""A library with a benchmark script of its own, and a stand-in for `triton.testing`."""

from textwrap import dedent

from tests.runners.python_suites.library import Library

TRITON_TESTING = """
    from types import SimpleNamespace as Benchmark

    def do_bench(fn, warmup=25, rep=100, grad_to_none=None, quantiles=None, return_mode="mean"):
        fn()
        return -1.0

    class Mark:
        def __init__(self, fn, bench):
            self.fn, self.bench = fn, bench

        def run(self):
            bench = self.bench
            for x in bench.x_vals:
                for line in bench.line_vals:
                    print(self.fn(**{bench.x_names[0]: x, bench.line_arg: line}))

    def perf_report(bench):
        return lambda fn: Mark(fn, bench)
"""
SETTINGS = """
    [[suite]]
    name = "own"
    script = "benchmarks/bench.py"
"""


def project(folder, script, files=None, settings=""):
    usual = {
        "triton/__init__.py": "from . import testing",
        "triton/testing.py": TRITON_TESTING,
        "benchmarks/bench.py": script,
        "warpwatch.toml": dedent(SETTINGS) + dedent(settings),
    }
    return Library(folder, {**usual, **(files or {})})


def by_name(report):
    """The verdicts, by the value of each case's last parameter."""
    return {name.rpartition("=")[2][:-1]: verdict for name, verdict in report.verdicts.items()}
