"""What `init` finds in a project, and that the settings it writes run as they stand."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import warpwatch
from tests.tools import program
from warpwatch.settings import load_settings, parse_settings
from warpwatch.workflows.detection import detect_project
from warpwatch.workflows.discovery.programs import cmake_project
from warpwatch.workflows.discovery.scripts import script_suites

CONFIG = Path("warpwatch.toml")
MAIN = "int main(void) { return 0; }"
DO_BENCH = "import triton\ntriton.testing.do_bench(print)\n"

ZIP = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.15)
        project(zip C)
        list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
        include(Programs)
        option(ZIP_BUILD_TESTS "Tests (slow)" OFF)
        option(ZIP_BUILD_BENCHMARKS "Benchmarks" OFF)
        option(ZIP_BUILD_OLD_BENCHMARKS "They no longer compile" OFF)
        add_library(benchmark INTERFACE)
        add_executable(example broken.c)  # add_executable(commented_bench broken.c)
        if(ZIP_BUILD_TESTS AND (UNIX OR APPLE))
          enable_testing()
          if(CMAKE_VERSION VERSION_LESS 3.12)
            set(ZIP_BUILD_BENCHMARKS OFF)
          endif()
          add_subdirectory(tests)
        elseif(WIN32)
          add_executable(windows_bench broken.c)
        endif()
    """,
    "cmake/Programs.cmake": """
        function(add_timed source)
          cmake_parse_arguments(ARG "" "FOLDER" "" ${ARGN})
          get_filename_component(name ${source} NAME_WE)
          add_executable(${name} ${source})
          target_link_libraries(${name} PRIVATE benchmark)
          set_target_properties(${name} PROPERTIES OUTPUT_NAME zip-${name}
                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${ARG_FOLDER})
        endfunction()
    """,
    "tests/CMakeLists.txt": """
        foreach(TEST_TARGET test-ops test-crc-perf test-plain)
          add_executable(${TEST_TARGET} ${TEST_TARGET}.c)
          add_test(NAME ${TEST_TARGET} COMMAND $<TARGET_FILE:${TEST_TARGET}> --size 8)
        endforeach()
        if(NOT ZIP_BUILD_BENCHMARKS)
          return()
        endif()
        file(GLOB sources timed/*.c)
        foreach(source IN LISTS sources)
          add_timed(${source} FOLDER bin)
        endforeach()
    """,
    "broken.c": "#error not needed for measuring",
    "tests/test-ops.c": f'// if (strcmp(argv[i], "perf") == 0)\n{MAIN}',
    **{f"tests/{name}.c": MAIN for name in ("test-crc-perf", "test-plain", "timed/a", "timed/b")},
}


def with_offers():
    text = re.sub(r"^# (?=\[+\w+\]+$|\w+ = )", "", CONFIG.read_text(), flags=re.MULTILINE)
    return {suite.name: suite for suite in parse_settings(text.encode(), "offers").suite}


def test_cmake_builds_just_the_programs_that_the_suites_name(repo, init):
    for tool in ("cmake", "make", "cc"):
        program(tool)
    repo.write(ZIP)
    init()
    settings = load_settings(CONFIG)
    assert re.findall(r"-D(ZIP\w+)", settings.build.command) == [
        "ZIP_BUILD_TESTS",
        "ZIP_BUILD_BENCHMARKS",
    ]
    subprocess.run(settings.build.command, shell=True, check=True)
    programs = [suite.command.split()[0] for suite in settings.suite]
    assert programs == sorted(map(str, Path("build/bin").iterdir())) != []
    offered = {name: getattr(suite, "command", "") for name, suite in with_offers().items()}
    assert offered["test-ops"] == "build/tests/test-ops perf"
    assert offered["test-crc-perf"] == "build/tests/test-crc-perf --size 8"
    assert "ctest" in offered
    assert "test-plain" not in offered


@pytest.mark.parametrize(
    ("statement", "line"),
    [
        ('printf("%s: %.2f ms (%d MB)\\n", a, b, c);', "  gemm 64: 1.50 ms (3 MB)"),
        ('cout << name << " " << time << " ms, " << rate << " GB/s";', "gemm 64 1.5 ms, 9 GB/s"),
        ('fmt::print("{} = {:.1f}ms", name, time);', "gemm 64 = 1.5ms"),
    ],
)
def test_a_program_with_its_own_printing_gets_a_pattern(repo, init, statement, line):
    repo.write({"CMakeLists.txt": "add_executable(bench a.cc)", "a.cc": statement})
    init()
    found = re.search(load_settings(CONFIG).suite[0].pattern, line)
    assert (found["case"], float(found["value"]), found["unit"]) == ("gemm 64", 1.5, "ms")


def test_a_figure_alone_on_its_line_is_read(repo, init):
    repo.write({"CMakeLists.txt": "add_executable(bench a.c)", "a.c": 'printf("%f GB/s", rate);'})
    init("--settings-only", source=None)
    assert re.search(load_settings(CONFIG).suite[0].pattern, "127.5 GB/s")["value"] == "127.5"


@pytest.mark.parametrize(
    ("files", "build", "command"),
    [
        (
            {"cpp/CMakeLists.txt": "project(p)\nadd_executable(bench a.c)"},
            "cmake -S cpp -B build",
            "build/bench",
        ),
        ({"CMakeLists.txt": "add_executable(crc bench/crc.c)"}, "cmake -B build", "build/crc"),
        (
            {"CMakeLists.txt": "add_executable(crc a.c)\nadd_test(NAME crc_perf COMMAND crc -n 9)"},
            "cmake -B build",
            "build/crc -n 9",
        ),
        (
            {
                "CMakeLists.txt": "set(EXECUTABLE_OUTPUT_PATH ${CMAKE_SOURCE_DIR}/bin)\n"
                "add_executable(tests a.cc)",
                "a.cc": 'TEST_CASE("crc", "[!benchmark]") {\n  BENCHMARK(name) { return crc(); };',
            },
            "cmake -B build",
            "bin/tests '[!benchmark]' --reporter xml",
        ),
    ],
)
def test_a_program_is_found_by_its_project_source_test_or_tag(repo, files, build, command):
    repo.write(files)
    found = cmake_project(repo.path, list(files))
    assert found.build_command.startswith(build)
    assert found.suites[0].table["command"].startswith(command)


WORDS = "if elseif else endif foreach endforeach function endfunction macro endmacro return set"
WORDS += " include add_subdirectory add_executable string list file add_test project f bench"
ARGUMENTS = ["f", ".", "..", "${f}${f}", '"', "(", ")", "NOT", "AND", "CACHE", "PARENT_SCOPE"]
ARGUMENTS += ["CMakeLists.txt", "GLOB", "**x", "REGEX REPLACE", "bench", "#[[", "\0", "MATCHES"]
COMMANDS = st.tuples(
    st.sampled_from(WORDS.split()), st.lists(st.sampled_from(ARGUMENTS), max_size=5)
)


@given(st.lists(COMMANDS, max_size=12))
def test_any_cmake_file_is_read_to_its_end(tmp_path_factory, commands):
    folder = tmp_path_factory.mktemp("cmake")
    lines = (f"{name}({' '.join(words)})" for name, words in commands)
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    assert cmake_project(folder).build_command.startswith("cmake -B build")


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("from triton.testing import do_bench as t\nfor n in (1, 2):\n  t(print)", True),
        ("import triton.testing as t\n@t.perf_report([])\ndef f(): ...\nf.run()", True),
        ("from torch.utils import benchmark\nprint(benchmark.Timer('1').timeit(3))", True),
        ("from flashinfer.testing import *\nif __name__ == '__main__':\n  bench_gpu_time(f)", True),
        ("from shared import bench_all\nif __name__ == '__main__':\n  bench_all()", True),
        ("from shared import sizes\nif __name__ == '__main__':\n  sizes()", False),
        ("import triton\ndef tune(f):\n  return triton.testing.do_bench(f)", False),
        ("def do_bench(f): ...\ndo_bench(print)  # triton.testing.do_bench", False),
        ("print 'do_bench'", False),
    ],
)
def test_a_script_is_one_that_reaches_a_timer_when_started(text, is_found):
    shared = """from triton.testing import do_bench
def once(f): return do_bench(f)
def bench_all(): once(print)
def sizes(): ..."""
    found = script_suites({"shared.py": shared, "gemm.py": text}, "")
    assert [suite.name for suite in found] == ["gemm"] * is_found


CLOCK = """from time import perf_counter as now
def time_it(f):
  start = now()
  for _ in range(9): f()
def timed(f):
  def wrapper():
    while now(): f()
  return wrapper
"""


@pytest.mark.parametrize(
    ("text", "script", "timers"),
    [
        (f"{CLOCK}ms = time_it(timed(print))", "bench/a.py", ["__main__:time_it"]),
        ("import lib\nfor f in all: ms = lib.time_it(f)", "bench/a.py", ["lib:time_it"]),
        (
            "from ..lib.clock import time_it\ndef test_a(): time_it(f)",
            "-m pytest bench/a.py",
            ["lib.clock:time_it"],
        ),
        ("import triton\ndef test_a(): triton.testing.do_bench(f)", "-m pytest bench/a.py", None),
        ("from rival import time_it\ndef main(): time_it(f)\nmain()", None, None),
    ],
)
def test_own_timers_and_tests_that_time_are_found(text, script, timers):
    tables = [each.table for each in script_suites({"lib/clock.py": CLOCK, "bench/a.py": text}, "")]
    found = [(table["script"], table.get("timers")) for table in tables]
    assert found == [(script, timers)] * bool(script)


@pytest.mark.parametrize(
    ("text", "is_ready"),
    [
        ("click.option('--size', required=True)", False),
        ("click.option('--size', required=True, default=8)", True),
        ("import torch.distributed as dist\ndist.init_process_group('nccl')", False),
    ],
)
def test_a_script_that_cannot_start_alone_is_not_ready(text, is_ready):
    assert script_suites({"bench.py": DO_BENCH + text}, "")[0].ready == is_ready


def test_the_scripts_that_can_run_are_chosen_and_none_is_started(repo, init):
    repo.write(
        {
            "setup.py": "open('ran', 'w'); setup(install_requires=['torch', 'einops'])",
            "benchmarks/a it's.py": f"open('ran', 'w')\nimport einops\n{DO_BENCH}",
            "benchmarks/b.py": f"import flash_attn\n{DO_BENCH}",
            "benchmarks/c.py": f"parser.add_argument('--model', required=True)\n{DO_BENCH}",
            "lib/bench/b.py": f"from . import shapes\nshapes.load()\n{DO_BENCH}",
            "tutorials/add.py": DO_BENCH,
            "third_party/bench.py": DO_BENCH,
        }
    )
    init("--settings-only", source=None)
    settings = load_settings(CONFIG)
    scripts = [suite.script for suite in settings.suite]
    assert scripts == ["-m lib.bench.b", "'benchmarks/a it'\"'\"'s.py'"]
    assert settings.build.command is None
    assert re.search(r"imports flash_attn.*Give it --model", CONFIG.read_text(), re.DOTALL)
    assert [name for name in with_offers() if len(name) < 4] == ["b", "b-2", "c", "add"]
    assert repo.git("status", "--short", "--", "ran", ".github", "perf") == ""


@pytest.mark.slow
def test_pytest_benchmarks_run_as_they_stand(repo, init):
    files = {
        "pytest.ini": "[pytest]\ntestpaths = tests\naddopts = --benchmark-disable",
        "tests/test_other.py": "import missing",
        "speed/rival.py": "import missing\ndef test_rival(benchmark):\n    benchmark(missing.sum)",
        "speed/sums.py": "def test_sum(benchmark):\n    benchmark(sum, range(9))",
    }
    repo.commit(files)
    init("--settings-only", source=None)
    with CONFIG.open("a") as file:
        file.write('[measure]\ndevice = "cpu"\nwait = 0\n')
    listed = warpwatch("run", "--list", "--format", "json", cwd=repo.path)
    assert [case["name"] for case in json.loads(listed.stdout)["cases"]] == [
        "speed/sums.py::test_sum"
    ]


def test_a_program_that_needs_arguments_is_not_the_one_chosen(tmp_path):
    lists = "add_executable(a_bench a.c)\nadd_executable(b_bench b.c)"
    (tmp_path / "CMakeLists.txt").write_text(lists)
    (tmp_path / "a.c").write_text('if (argc < 2) { log("Use: {} FILE", name); exit(1); }')
    found = cmake_project(tmp_path)
    assert [suite.name for suite in found.suites] == ["b_bench"]
    assert "Give it its arguments." in found.others[0].advice


def test_a_file_whose_name_toml_cannot_hold_is_passed_over(tmp_path):
    names = ["bench\x7f.py", "bench\udcff.py", "bench é.py"]
    for name in names:
        (tmp_path / name).write_text(DO_BENCH)
    assert [suite.name for suite in detect_project(tmp_path, names).suites] == ["bench é"]


MAKEFILE = """
BENCH_FLAGS := -O2
all: ; false
bench-upload: ; false
bench.o: bench.c
perf-report: ; false
{}
"""


@pytest.mark.parametrize(
    "rules",
    [
        "bench: bench.o",
        "crc_bench: bench.c\n\tcc $< \\\n\t  -o $@",
        "bench: ./bench.c\n\tcc -o bench ./bench.c",
        "OUT = out\n$(OUT)/bench: bench.c\n\tmkdir $(OUT); cc $< -o $@",
        "SRC = bench.c\nbench: $(SRC:.c=.o)\n\tcc $^ -o $(@)",
        "bench: timer\n\t./timer\ntimer: bench.c ; cc $< -o $@",
    ],
)
def test_a_makefiles_benchmark_builds_and_runs(repo, init, rules):
    for tool in ("make", "cc"):
        program(tool)
    source = '#include <stdio.h>\nint main(void) { puts("timed"); }'
    repo.write({"Makefile": MAKEFILE.format(rules), "bench.c": source})
    init()
    settings = load_settings(CONFIG)
    subprocess.run(settings.build.command, shell=True, check=True)
    [suite] = settings.suite
    assert subprocess.check_output(suite.command, shell=True) == b"timed\n"
    assert with_offers().keys() - {suite.name} >= {"perf-report"}
    assert "upload" not in CONFIG.read_text()


def test_mesons_benchmarks_are_switched_on_and_run_by_meson(repo, init):
    options = "option('benchmarks', type: 'feature')\noption('docs', type: 'boolean')"
    repo.write({"CMakeLists.txt": "project(a)"})
    repo.write({"meson.build": "", "b/meson.build": "benchmark('a', a)", "meson.options": options})
    init()
    settings = load_settings(CONFIG)
    assert re.findall(r"-D\S+", settings.build.command) == ["-Dbenchmarks=enabled"]
    assert settings.suite[0].command.startswith("meson test -C build --benchmark")


def test_a_makefiles_names_never_reach_the_shell_as_code(tmp_path):
    rules = "X = `id`\nbench$(X): a.o\nperf'x: a.o\nbench: a `id` $(shell x y z) b'c\n\t./a\n"
    (tmp_path / "Makefile").write_text(rules)
    project = detect_project(tmp_path, ["Makefile"])
    assert project.build_command == "make -j $(nproc) a"
    assert [suite.table["command"] for suite in project.suites + project.others] == [
        "make -s bench"
    ]
