"""What reads a source during a build, as far as the text of the other sources tells."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from warpwatch.runners.builds.incremental.file_kinds import is_build_file, is_compiled, is_prose

_DIRECTIVE = re.compile(
    rb'(\.include|incbin[^"\n]*|#\s*(?:include|embed|define\s+\w+))'
    rb'\s*\\?[<"](?:[^>"\n]*/)?([^>"\n/\\]+)',
    re.IGNORECASE,
)
"""A directive of the preprocessor or the assembler, and the name of the file that it reads."""
_UNFOLLOWED_USE = re.compile(
    r"-include\s+\S+|\bfile\s*\(\s*(?:READ|STRINGS)\s+\S+"
    r"|\b(?:try_compile|try_run|check_\w+|execute_process|\w+_definitions)"
    r'\s*\((?:"(?:\\.|[^"\\])*+"|[^)"])*+',
    re.IGNORECASE | re.DOTALL,
)
_COMPUTED_EMBED = re.compile(rb'\.incbin(?!\s*(\\?")[^"\\]+\1)|#\s*embed\s+[A-Z_]')
"""It gives no whole name, so it may read any file."""
_NO_BYTECODE = re.compile(r"(?i:python)[^\s=]*(\s+-\w+)*\s+-[a-zA-Z]*B|(?i:dont_?write_?bytecode)")
_REPORTED = re.compile(rb"#\s*(include|embed)")
_WORD = re.compile(r"[\w.+-]+")
_OUTPUT_SUFFIXES = (".csv", ".diff", ".html", ".json", ".out", ".patch", ".tsv", ".txt")


class Readers:
    def __init__(self, root: Path, sources: Collection[str], command: str) -> None:
        self._root, self._sources, self._command = root, sources, command

    def directives(self, edits: Collection[str]) -> Iterator[tuple[str, bool]]:
        """The name of each edited file that a source reads, and whether compilers report that."""
        names = {PurePosixPath(path).name.encode(errors="replace") for path in edits}
        files = (self._root / path for path in self._sources if names and is_compiled(path))
        for text in map(Path.read_bytes, filter(Path.is_file, files)):
            if (b"incbin" in text or b"embed " in text) and _COMPUTED_EMBED.search(text):
                yield from ((PurePosixPath(path).name, False) for path in edits)
            elif any(name in text for name in names):
                for directive, name in _DIRECTIVE.findall(text):
                    yield name.decode(errors="replace"), bool(_REPORTED.match(directive))

    @cached_property
    def named(self) -> set[str]:
        """The words of the command, the build files, and the scripts that those name in turn."""
        names = set(_WORD.findall(self._command))
        scripts = {path for path in self._sources if not (is_compiled(path) or is_prose(path))}
        waiting = set(filter(is_build_file, scripts))
        while waiting := waiting | {path for path in scripts if PurePosixPath(path).name in names}:
            scripts -= waiting
            names.update(word for path in waiting for word in _WORD.findall(self._text(path)))
            waiting = set()
        return names

    @cached_property
    def unfollowed(self) -> set[str]:
        """The words in compilers' options, and in what CMake probes or reads, and may keep."""
        uses = (use for text in self._build_files for use in _UNFOLLOWED_USE.findall(text))
        return {word for use in uses for word in _WORD.findall(use)}

    @cached_property
    def hides_imports(self) -> bool:
        """Whether Python is told to leave no bytecode, which would tell the modules that it ran."""
        return any(map(_NO_BYTECODE.search, (self._command, *self._build_files)))

    @cached_property
    def _build_files(self) -> list[str]:
        return list(map(self._text, filter(is_build_file, self._sources)))

    def could_read(self, path: str) -> bool:
        """False for a file such as a run's results, unless the build names or globs it."""
        file = PurePosixPath(path)
        words = (*file.parts, file.suffix)
        return file.suffix not in _OUTPUT_SUFFIXES or any(word in self.named for word in words)

    def _text(self, path: str) -> str:
        if not (file := self._root / path).is_file():
            return ""
        with file.open(errors="replace") as text:
            return text.read(1 << 20)
