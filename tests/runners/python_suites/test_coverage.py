"""Triton cannot launch without a GPU, so a stand-in hands out what the real one compiled."""

import json

from tests.runners.kernels.conftest import built  # noqa: F401
from tests.runners.python_suites.library import Library, kernels
from tests.runners.python_suites.scripts.project import project

JIT = """
    from types import SimpleNamespace

    class JITFunction:
        def __init__(self, fn):
            self.fn = fn

        def run(self, *binaries):
            code = SimpleNamespace(metadata_group={"k.ttir": "", "k.cubin": binaries[0]})
            return self.__dict__.setdefault(binaries[0], code)
"""
TRITON = {
    "triton/__init__.py": "from triton.runtime.jit import JITFunction as jit",
    "triton/runtime/jit.py": JIT,
}
SOURCE = """
    import triton

    @triton.jit
    def add_one(x): return {0}
    @triton.jit
    def energy(x): return 0
    @triton.jit
    def invert(x): return {0}
    @triton.jit
    def idle(x): return {0}
"""


def version(folder, number):
    def launch(name):
        binary = min(folder.glob(f"*/{name}.cubin"), key=lambda path: path.stat().st_size)
        return f"{name}.run({str(binary)!r})"

    bodies = {"first": launch("add_one"), "second": launch("energy"), "third": launch("invert")}
    return kernels(SOURCE.format(number), **bodies)


def test_triton_kernels_go_by_what_was_launched_or_else_by_their_source(tmp_path, built):  # noqa: F811
    library = Library(tmp_path, TRITON | version(built / "triton-sm_90/base", 1))
    library.write(version(built / "triton-sm_90/body", 2))

    report = library.run()

    found = json.loads((library.out / "comparison.json").read_text())
    assert [(k["name"], k["cases"], k["source_only"]) for k in found["kernels"]] == [
        ("add_one", ["first"], False),
        ("idle", [], True),
    ]
    assert found["kernels"][0]["head"]["registers"] > 0
    assert (found["unchanged_kernels"], found["edited_to_same_code"]) == (2, ["invert"])
    assert "1 was measured; no benchmark launches `idle`" in report.rates
    assert report.status == 0


def test_a_kernel_that_a_script_defines_itself_is_followed_too(tmp_path, built):  # noqa: F811
    def script(side, number):
        code = version(built / "triton-sm_90" / side, number)["kernels.py"]
        return f"{code}import triton.testing\ntriton.testing.do_bench(lambda: first([1.0]))\n"

    library = project(tmp_path, script("base", 1), TRITON)
    library.write({"benchmarks/bench.py": script("body", 2)})

    library.run()

    found = json.loads((library.out / "comparison.json").read_text())["kernels"]
    assert [(k["name"], k["source_only"]) for k in found if k["cases"]] == [("add_one", False)]
