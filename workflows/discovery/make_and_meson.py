"""The benchmarks of Meson and Make projects. Their own tool runs them, as its user would."""

import re
from collections.abc import Sequence
from pathlib import Path

from warpwatch.workflows.discovery.found import (
    ADD_PATTERN,
    BENCH_WORD,
    DetectedProject,
    DetectedSuite,
    text_of,
)

_MESON_BENCHMARK = re.compile(r"^\s*benchmark\s*\(", re.MULTILINE)
_MESON_SWITCH = re.compile(r"^option\(\s*'([\w-]+)'[^()]*?type\s*:\s*'(boolean|feature)'", re.M)
_RULE = re.compile(r"^(\w[\w./-]*) *:(?![:=])([^=;\n]*)((?:;.*)?(?:\n\t.*)*)$", re.MULTILINE)
_ONE_WORD_VARIABLE = re.compile(r"^(\w+) *[:?]?= *(\w[\w./-]*) *$", re.MULTILINE)
_CHORE = re.compile(r"clean|install|upload|publish|plot|\.(?!out$|exe$|bin$)\w+$")


def meson_project(folder: Path, files: Sequence[str]) -> DetectedProject | None:
    if not (folder / "meson.build").is_file():
        return None
    setup = "meson setup build --buildtype release"
    own = (f for f in files if f.endswith("meson.build") and not f.startswith("subprojects/"))
    if not any(_MESON_BENCHMARK.search(text_of(folder / path)) for path in own):
        return DetectedProject("Meson", f"{setup} && meson compile -C build")
    options = "\n".join(text_of(folder / name) for name in ("meson.options", "meson_options.txt"))
    for name, kind in _MESON_SWITCH.findall(options):
        if BENCH_WORD.search(name) and not re.search(r"disable|skip|\bno[_-]", name):
            setup += f" -D{name}={'true' if kind == 'boolean' else 'enabled'}"
    command = "meson test -C build --benchmark --no-rebuild --verbose --timeout-multiplier 0"
    advice = f"{ADD_PATTERN} To run only some benchmarks, add their names."
    suite = DetectedSuite("meson", {"command": command}, advice)
    return DetectedProject("Meson", f"{setup} && ninja -C build meson-benchmark-prereq", [suite])


def make_project(folder: Path) -> DetectedProject | None:
    """A recipe may do anything, so only a program or a plain `bench` is more than offered."""
    paths = [folder / name for name in ("GNUmakefile", "makefile", "Makefile")]
    if not (makefile := next(filter(Path.is_file, paths), None)):
        return None
    project = DetectedProject("Make", "make -j $(nproc)")
    text = text_of(makefile).replace("\\\n", " ")
    values = dict(_ONE_WORD_VARIABLE.findall(text)) | {"@": "$@"}
    # What stays unknown keeps a $, so it is never taken for a name.
    text = re.sub(r"\$[({]([^(){}\n]*)[)}]", lambda use: values.get(use[1], "$"), text)
    for target, needs, recipe in _RULE.findall(text):
        if not BENCH_WORD.search(target) or _CHORE.search(target):
            continue
        itself = rf"(\$@|{re.escape(target)})(?![\w./-])"
        links = re.search(
            rf"-o *(\./)?{itself}" if recipe else r"\.(o|c|cc|cpp)\b", recipe or needs
        )
        is_program = links and not re.search(rf"[\t;&] *[@-]?\./{itself}", recipe)
        command = f"./{target}" if is_program else f"make -s {target}"
        suite = DetectedSuite(Path(target).stem, {"command": command}, ADD_PATTERN)
        plain = recipe and re.fullmatch(r"(run.)?bench(mark)?s?", target)
        if (is_program or plain) and not project.suites:
            project.suites.append(suite)
            built = [target] if is_program else re.findall(r"(?<!\S)\w[\w./-]*(?!\S)", needs)
            project.build_command = " ".join([project.build_command, *built])
        elif is_program or recipe:
            suite.advice = f"Add {target} to the build. " * bool(is_program) + suite.advice
            project.others.append(suite)
    return project
