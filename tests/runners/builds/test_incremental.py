import random
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.runners.builds.projects import build_table, built_head, output, prepared
from tests.tools import program
from warpwatch.baselines.comparison import compare_runs
from warpwatch.records import Build, Run
from warpwatch.runners.builds.incremental.products import Products

pytestmark = pytest.mark.usefixtures("quick_clock_and_no_ccache")

CMAKE = "cmake -B build -G Ninja -DCMAKE_C_COMPILER_FORCED=1 && cmake --build build"
CMAKE_LISTS = """
    cmake_minimum_required(VERSION 3.17)
    project(kernels C)
    set(FLAG %d CACHE STRING "Only a clean build takes a new default")
    add_compile_definitions(FLAG=${FLAG})
    file(GLOB sources *.c)
    list(SORT sources)
    add_executable(bench ${sources})
"""
# As people write them: no object depends on a header, or on the flags.
MAKEFILE = """
build/bench: $(patsubst %%.c,build/%%.o,$(sort $(wildcard *.c)))
\tcc $^ -o $@
build/%%.o: %%.c
\tmkdir -p build && cc -DFLAG=%d -c $< -o $@
"""
SYSTEMS = {"cmake": (CMAKE, "CMakeLists.txt", CMAKE_LISTS), "make": ("make", "Makefile", MAKEFILE)}
MAIN = '#include <stdio.h>\n#include "tile.h"\nint main(void) { printf("%d", TILE + FLAG + N); }'


def start(repo, system, command=None):
    for tool in ("cc", "cmake", "ninja") if system == "cmake" else ("cc", "make"):
        program(tool)
    usual, name, text = SYSTEMS[system]
    files = {name: text % 0, "main.c": MAIN.replace("N)", "0)"), "tile.h": "#define TILE 16"}
    files |= {"a.c": "int a = 0;", "README.md": "", **build_table(command=command or usual)}
    repo.commit(files)
    repo.git("branch", "-f", "develop")


def kept_head(**options):
    return built_head(incremental=True, **options)


def objects(side):
    return {file.name: file.stat().st_mtime_ns for file in side.root.glob("build/**/*.o")}


def sources(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def change_at_random(repo, system, chance):
    _, build_file, text = SYSTEMS[system]
    number, unit = chance.randrange(100), chance.choice("abc")
    present = [file.name for file in sorted(repo.path.glob("?.c"))]

    def switch():
        repo.commit()
        repo.git("checkout", "-q", "feature" if "develop" in repo.git("status") else "develop")

    def revert():
        repo.git("checkout", "-q", chance.choice(["HEAD", "HEAD~"]), "--", ".")

    changes = {
        lambda: repo.write({"main.c": MAIN.replace("N)", f"{number})")}): 4,
        lambda: repo.write({"tile.h": f"#define TILE {number}"}): 3,
        lambda: repo.write({f"{unit}.c": f"int {unit} = {number};"}): 2,
        lambda: repo.write(dict.fromkeys(present[:1])): 2,
        lambda: repo.write({build_file: text % number}): 1,
        lambda: repo.write({"README.md": str(number)}): 1,
        lambda: repo.write({"main.c": "int main(void) { return typo; }"}): 1,
        switch: 3,
        revert: 3,
    }
    chance.choices(list(changes), list(changes.values()))[0]()


def check_random_history(repo, system, clean, seed, steps):
    start(repo, system)
    repo.commit()
    repo.git("branch", "-f", "develop")  # So that a revert finds a project on either branch.
    chance, updates = random.Random(seed), 0
    for _ in range(steps):
        head = kept_head()
        shutil.rmtree(clean, ignore_errors=True)
        shutil.copytree(repo.path, clean, ignore=shutil.ignore_patterns(".git"))
        made = subprocess.run(SYSTEMS[system][0], shell=True, cwd=clean, capture_output=True)
        assert bool(head.build.error) == bool(made.returncode)
        if not made.returncode:
            assert sources(head.root) == sources(clean)
            assert (head.root / "build/bench").read_bytes() == (clean / "build/bench").read_bytes()
        updates += head.build.partial and not head.build.cached
        change_at_random(repo, system, chance)
    return updates


@pytest.mark.slow
@pytest.mark.parametrize("system", SYSTEMS)
def test_each_incremental_build_equals_a_clean_one(repo, tmp_path, system):
    assert check_random_history(repo, system, tmp_path / "clean", seed=1, steps=14) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "'Unix Makefiles'"])
def test_only_what_an_edit_touches_is_compiled(repo, generator):
    start(repo, "cmake", f"git diff-index --quiet HEAD && {CMAKE.replace('Ninja', generator)}")
    repo.write({"warpwatch.toml": (repo.path / "warpwatch.toml").read_text() + SUITE, "ops.py": ""})

    def compiled(files):
        repo.write(files)
        with prepared(incremental=True) as sides:
            now = [objects(side) for side in sides.by_name.values()]
        made = [sorted(dict(new.items() - old.items())) for old, new in zip(seen, now, strict=True)]
        seen[:] = now
        return made

    seen = [{}, {}]
    assert compiled({}) == [["a.c.o", "main.c.o"]] * 2
    assert compiled({"README.md": "new", "docs/new.md": "", "ops.py": "# A comment"}) == [[], []]
    assert compiled({"try1.csv": "1", "tries/2.json": ""}) == [[], []]
    assert compiled({"try1.csv": None}) == [[], []]
    assert compiled({"tile.h": "#define TILE 32"}) == [[], ["main.c.o"]]
    assert compiled({"main.c": "int main(void) { return typo; }"}) == [[], []]
    assert compiled({"main.c": "int main(void) {}"}) == [[], ["main.c.o"]]


SUITE = '[[suite]]\nname = "ops"\npython = "ops.py"\n'
ONCE = "test -e made || "


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        (ONCE + "cc -E -P gemm.c > made", "gemm.c"),
        ("test -e gemm.o || cc -c gemm.c; strings gemm.o > made", "gemm.c"),
        ("cc -E -P gemm.c >> list; test -e made || cp list made", "part.c"),
        ("mkdir build; cp gemm.c made", "gemm.c"),
        ("sed -i s/^/x/ tool.py; grep -v xx tool.py && cp gemm.c made", "gemm.c"),
        (ONCE + "python tool.py > made", "tool.py"),
        (ONCE + "python -c 'import tool' > made", "tool.py"),
        (ONCE + "python -B -m tool > made", "tool.py"),
        ("mkdir -p lib; cp -n *.py lib; cat lib/* > made", "tool.py"),
        (ONCE + "cat *.yaml > made", "tiles.yaml"),
    ],
)
def test_a_build_that_would_miss_an_edit_is_made_clean(repo, monkeypatch, command, edited):
    program("cc")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # As many container images do.
    files = {
        "gemm.c": '#include "part.c"\nconst char *gemm = "first";\n',
        "part.c": 'const char *part = "first";\n',
        "tool.py": 'print("first")\n',
        "tiles.yaml": "first",
    }
    repo.commit(files | build_table(command=command))
    assert "first" in (kept_head().root / "made").read_text()
    repo.write({edited: files[edited].replace("first", "later")})
    assert "later" in (kept_head().root / "made").read_text()


@pytest.mark.slow
def test_a_header_that_only_a_command_beside_cmake_reads_is_followed(repo):
    start(repo, "cmake", f"{CMAKE}; test -e build/side || cc side/x.c -o build/side")
    repo.write({"side/tile.h": "#define TILE 1"})
    repo.write({"side/x.c": MAIN.replace(" + FLAG + N", "")})
    assert output(kept_head(), "build/side") == "1"
    repo.write({"side/tile.h": "#define TILE 2"})
    assert output(kept_head(), "build/side") == "2"


def test_an_edit_of_a_source_that_cmake_reads_itself_makes_the_build_clean(repo):
    script = "if(NOT EXISTS made)\nfile(READ a.c text)\nfile(WRITE made ${text})\nendif()"
    repo.commit({"a.c": "first", "read.cmake": script, **build_table(command="true")})
    kept_head()
    repo.write({"a.c": "later"})
    assert not kept_head().build.partial


def test_an_object_is_known_by_the_source_that_nvcc_named_in_it(tmp_path):
    (tmp_path / "k.o").write_bytes(b"\x7fELF\0tmpxft_00003249_00000000-6_gemm.cudafe1.cpp\0")
    products = Products(tmp_path, [f"{tmp_path.name}/k.o"])
    assert products.doubtful_after(["src/gemm.cu"]) == ["k.o"]
    assert products.doubtful_after(["src/mm.cu"]) == []


def test_a_generated_source_that_stays_the_same_costs_no_clean_build(repo):
    repo.commit({"lib.py": "1", "a.c": "1", **build_table(command="echo > config.h")})
    kept_head()
    for edited in ("lib.py", "a.c"):
        repo.write({edited: "2"})
        assert kept_head().build.partial


def test_a_new_data_file_that_the_build_could_read_makes_it_clean(repo):
    repo.commit({"a.csv": "first", **build_table(command=ONCE + "cat *.csv > made")})
    kept_head()
    repo.write({"b.csv": "later"})
    assert (kept_head().root / "made").read_text() == "firstlater"


def test_an_edit_drops_what_was_made_from_the_old_sources_while_measuring(repo):
    repo.commit({"lib.py": "SIZE = 1"})
    first = kept_head()
    caches = {name: Path(folder, "kernel") for name, folder in first.jit_env().items()}
    made = [first.root / "jit/gemm.so", first.state / "model", caches["NUMBA_CACHE_DIR"]]
    repo.write(dict.fromkeys([*made, caches["TRITON_CACHE_DIR"]], ""))
    assert output(first, "python", "-c", "import lib; print(lib.SIZE)") == "1"
    repo.commit({"lib.py": "SIZE = 2"})
    second = kept_head()
    assert output(second, "python", "-c", "import lib; print(lib.SIZE)") == "2"
    assert output(second, "git", "rev-parse", "HEAD") == second.commit
    assert (second.root, second.build.partial) == (first.root, True)
    assert [file for file in made if file.exists()] == []
    assert caches["TRITON_CACHE_DIR"].exists()


def test_a_build_that_was_killed_is_not_built_upon(repo, tmp_path):
    command = f"test -e half && exit 0; touch half; test -e {tmp_path}/stop && kill -9 $$; rm half"
    repo.commit({**build_table(command=command), "lib.py": "1"})
    kept_head()
    repo.write({tmp_path / "stop": "", "lib.py": "2"})
    assert kept_head().build.error
    (tmp_path / "stop").unlink()
    assert not (kept_head().root / "half").exists()


def test_a_tree_that_is_being_measured_is_left_alone(repo):
    with prepared(only="head", incremental=True) as sides:
        repo.write({"kernel.txt": "new"})
        assert (kept_head().root / "kernel.txt").read_text() == "new"
        assert (sides.by_name["head"].root / "kernel.txt").read_text() == "old"


@pytest.mark.parametrize("where", ["workflow", "turned off"])
def test_workflows_and_a_setting_get_clean_builds(repo, monkeypatch, where):
    if where == "workflow":
        monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    repo.commit({**build_table(incremental=where == "workflow"), "lib.py": "1"})
    first = kept_head()
    repo.write({"lib.py": "2"})
    assert kept_head().root != first.root


def test_build_time_is_compared_only_between_builds_that_compiled_everything(repo, monkeypatch):
    program("ccache")
    monkeypatch.delenv("CCACHE_DISABLE")
    start(repo, "make", "ccache cc -c a.c")
    repo.write({"tile.h": ""})
    with prepared() as sides:
        assert [side.build.partial for side in sides.by_name.values()] == [False, True]
    for partial in (False, True):
        runs = Run(build=Build(292)), Run(build=Build(26, partial=partial))
        assert bool(compare_runs(*runs).resources) != partial
