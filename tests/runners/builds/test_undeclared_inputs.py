"""Builds whose rules do not name all that they read. A kept tree must follow the edit anyway."""

import pytest

from tests.runners.builds.projects import build_table, built_head, output
from tests.tools import program

pytestmark = pytest.mark.usefixtures("quick_clock_and_no_ccache")

NINJA = "cmake -B build -G Ninja -DCMAKE_C_COMPILER_FORCED=1 && cmake --build build"
MAKEFILES = NINJA.replace("-G Ninja ", "")
PRINTS = '#include <stdio.h>\nextern const char text[];\nint main(void) { printf("%s", text); }\n'
TEXT = 'const char text[] = "first";\n'
EMBEDS = r'asm(".data; .globl text; text: .incbin \"%s\"; .byte 0; .text");'
CHOOSES = f"#ifdef OLD\n{TEXT}#else\n{TEXT.replace('first', 'later')}#endif"
GENERATOR = """
    add_custom_command(OUTPUT made.c COMMAND cc -E -P ${CMAKE_SOURCE_DIR}/t.h -o made.c)
    target_sources(bench PRIVATE made.c)
"""
PROBE = """
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_INCLUDES ${CMAKE_SOURCE_DIR})
    check_c_source_compiles("int f();\n#include <t.h>\nint main() { return first; }" OLD)
    if(OLD)
      add_compile_definitions(OLD)
    endif()
"""
LINKS_SOURCE = "target_link_options(bench PRIVATE ${CMAKE_SOURCE_DIR}/t.c)"
LINK = "mkdir -p build && cc -s -o $@ main.c a.o"


def cmake(rules, source, command=NINJA):
    start = "cmake_minimum_required(VERSION 3.17)\nproject(kernels C)\ninclude_directories(.)\n"
    lists = f"{start}add_executable(bench main.c a.c)\n{rules}\n"
    return {"CMakeLists.txt": lists, "a.c": source, **build_table(command=command)}


def make(rules):
    text = f"all: a.o t.o build/bench\nbuild/bench: main.c; {LINK}\n{rules}\n"
    return {"Makefile": text, **build_table(command="make")}


CASES = {
    "embedded as text": (cmake("", EMBEDS % "t.cu"), "t.cu", "first"),
    "embedded prose": (cmake("", EMBEDS % "t.md"), "t.md", "first"),
    "embedded by a computed name": (cmake("", EMBEDS % 't" ".cu'), "t.cu", "first"),
    "generated": (cmake(GENERATOR, '#define text other\n#include "t.h"'), "t.h", TEXT),
    "linked": (cmake(LINKS_SOURCE, "", MAKEFILES), "t.c", TEXT),
    "probed": (cmake(PROBE, CHOOSES), "t.h", "enum { first };"),
    "make: unlisted object": (make("t.o: ; touch $@"), "a.c", TEXT),
    "make: computed include": (make("") | {"a.c": '#define F "t.c"\n#include F'}, "t.c", TEXT),
    "make: forced include": (make("a.o: CFLAGS = -include t.c") | {"a.c": ""}, "t.c", TEXT),
    "make: generated": (make("a.c: ; cc -E -P t.c -o $@"), "t.c", TEXT),
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "edited", "text"), CASES.values(), ids=CASES)
def test_an_edit_reaches_the_program(repo, files, edited, text):
    for tool in ("cc", "make") if "Makefile" in files else ("cc", "make", "cmake", "ninja"):
        program(tool)
    repo.commit({"main.c": PRINTS, **files, edited: text})
    assert output(built_head(incremental=True), "build/bench") == "first"
    repo.write({edited: text.replace("first", "later")})
    assert output(built_head(incremental=True), "build/bench") == "later"
