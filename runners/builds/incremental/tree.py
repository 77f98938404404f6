"""A kept build tree: what it holds, and how it is brought to other sources."""

import hashlib
import math
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from warpwatch.files import write_whole
from warpwatch.runners.builds.incremental.file_kinds import (
    is_build_file,
    is_compiled,
    is_prose,
    is_unit,
)
from warpwatch.runners.builds.incremental.products import Products
from warpwatch.runners.builds.incremental.readers import Readers
from warpwatch.runners.builds.side import OVERLAY
from warpwatch.runners.builds.sources.checkout import move_to_commits, write_files
from warpwatch.runners.builds.sources.snapshot import SYMLINK, Snapshot

CLOCK_TICK = 1.0
"""Seconds. Some file systems, and some versions of setuptools, tell no finer times apart."""
_RECORD = "tree.json"

Stamps = dict[str, tuple[int, int]]
"""The time and size of each file, by its path from the cache entry."""


class _Record(BaseModel):
    key: str | None = None
    """That of the last build, if it worked."""
    sources: dict[str, tuple[str, str]]
    commits: list[tuple[str, str]]
    stamps: Stamps
    committed: set[str] = set()
    """The sources that have been in a commit."""
    imported: set[str] = set()
    """The Python modules that a build has run."""
    unbuilt: dict[str, str] = {}
    """Hashes of the edited files and the loose sources, as of the last build that worked."""
    removed: set[str] = set()
    """The products removed since then, which the next build must make again."""


def layout_of(snapshot: Snapshot) -> dict[str, str]:
    """Sources that differ in this get separate trees, so a switch back finds its own again."""
    return {
        path: file.blob if is_build_file(path) else ""
        for path, file in snapshot.files.items()
        if is_build_file(path) or is_compiled(path)
    }


class KeptTree:
    """Its record is absent while it changes, so that an interrupted build is never built upon."""

    def __init__(self, root: Path, snapshot: Snapshot, workload: Collection[str]) -> None:
        """`workload` holds the suites' own files."""
        self._root, self._entry, self._snapshot = root, root.parent, snapshot
        self._workload = workload
        self._wanted = {path: (file.mode, file.blob) for path, file in snapshot.files.items()}
        self._commits = [(origin.prefix, origin.commit) for origin in snapshot.origins]
        self._record: _Record | None = None
        with suppress(OSError, ValidationError):
            self._record = _Record.model_validate_json((self._entry / _RECORD).read_bytes())

    def holds(self, key: str) -> bool:
        return self._record is not None and self._record.key == key

    @cached_property
    def edits(self) -> list[str]:
        held = self._record.sources if self._record else {}
        return sorted(p for p in {*held, *self._wanted} if held.get(p) != self._wanted.get(p))

    def obstacle(self, command: str) -> str | None:
        """Why only a clean build is safe. Empty if there is no earlier build to speak of."""
        if (record := self._record) is None:
            return ""
        if [prefix for prefix, _ in record.commits] != [prefix for prefix, _ in self._commits]:
            return "the submodules changed"
        now = self._survey()
        for path, stamp in record.stamps.items():
            if now.get(path) != stamp or stamp[0] > time.time_ns() + 1e9 * CLOCK_TICK:
                return f"{path.partition('/')[2]} was changed by the build or after it"
        readers = Readers(self._root, record.sources, command)
        tracked = record.committed | self._snapshot.committed.keys()
        folders = {path.partition("/")[0] for path in tracked}
        edits = [p for p in self.edits if p.partition("/")[0] in folders or readers.could_read(p)]
        products = self._products(record)
        embedded = {
            name
            for name, is_reported in readers.directives(edits)
            if not (is_reported and is_compiled(name) and products.follow_headers)
        }
        for path in edits:
            name = PurePosixPath(path).name
            old, new = record.sources.get(path), self._wanted.get(path)
            if is_prose(path) and name not in embedded:
                continue
            if not new or (not old and path not in self._workload):
                return f"{path} was {'added' if new else 'deleted'}"
            if name in embedded or new[0] == SYMLINK or (old and old[0] != new[0]):
                followed = False
            elif is_compiled(path):
                followed = products.follow_headers or is_unit(path)
                followed &= name not in readers.unfollowed
            else:
                run_by_build = name in readers.named or path in record.imported
                run_by_build |= readers.hides_imports
                followed = (path.endswith(".py") or path in self._workload) and not run_by_build
            if not followed:
                return f"the build may not follow an edit of {path}"
        return None

    def forget(self) -> None:
        (self._entry / _RECORD).unlink(missing_ok=True)

    def begin(self) -> None:
        """Call on a new checkout, before its build."""
        self._record = _Record(sources=self._wanted, commits=self._commits, stamps={})
        self._record.stamps = self._source_stamps()

    def update(self, scratch: Path, *, standalone: bool) -> None:
        """Write the files that differ. Call if there is no `obstacle`, before the build."""
        assert self._record
        record, edits = self._record, self.edits
        products = self._products(record)
        # What the benchmarks left here, such as kernels compiled on first use, may be stale.
        for file in _files(self._root):
            if file.relative_to(self._entry).as_posix() not in record.stamps:
                file.unlink()
        if code := [path for path in edits if not is_prose(path)]:
            watched = (*code, *products.loose_sources)
            record.unbuilt = {path: _hash(self._root / path) for path in watched} | record.unbuilt
            modules = {path for path in code if path.endswith(".py")} - {*self._workload}
            inputs = [*modules, *filter(is_compiled, code)]
            for path in products.doubtful_after(inputs) if inputs else ():
                (self._root / path).unlink()
                record.removed.add(path)
            newest = max(stamp[0] for stamp in record.stamps.values()) / 1e9
            time.sleep(max(0, (math.floor(newest / CLOCK_TICK) + 1.1) * CLOCK_TICK - time.time()))
            # A project that stamps its commit on its objects would compile for mere prose.
            if record.commits != self._commits:
                move_to_commits(self._snapshot, self._root, standalone=standalone)
                record.commits = self._commits
        write_files(self._snapshot, edits, self._root, scratch)
        kept = {p: record.stamps[p] for p in products.paths if os.path.lexists(self._entry / p)}
        record.sources = self._wanted
        record.stamps = kept | self._source_stamps()

    def doubtful_file(self) -> str | None:
        """After the build that follows `update`: a file that it may have left out of date."""
        assert self._record
        record = self._record
        former = {p: old for p, old in record.unbuilt.items() if old != _hash(self._root / p)}
        lost = {path for path in record.removed if not os.path.lexists(self._root / path)}
        regenerated = set(filter(is_compiled, former)) - record.sources.keys()
        if doubts := lost | regenerated:
            return min(doubts)
        # What an edited file held may live on, as in an installed copy.
        by_content = {(PurePosixPath(path).name, old): path for path, old in former.items()}
        names = {name for name, _ in by_content}
        for file in (self._entry / path for path in self._products(record).paths):
            if file.name in names and (stale := by_content.get((file.name, _hash(file)))):
                return stale
        return None

    def remember(self, key: str | None) -> None:
        """Call after the build, without a `key` if that failed."""
        assert self._record
        record = self._record
        products = set(self._products(record).paths)
        # Sources keep their earlier stamps, which gives away a build that rewrites them.
        sources = {path: stamp for path, stamp in record.stamps.items() if path not in products}
        record.key, record.stamps = key, self._survey() | sources
        record.committed |= self._snapshot.committed.keys()
        if key:
            record.unbuilt, record.removed = {}, set()
        for file in _files(self._root):
            if file.parent.name == "__pycache__":
                module = file.parent.with_name(f"{file.name.partition('.')[0]}.py")
                record.imported.add(module.relative_to(self._root).as_posix())
        with suppress(ValueError):  # A file's name that is not text costs only a clean build.
            write_whole(self._entry / _RECORD, record.model_dump_json())

    def _products(self, record: _Record) -> Products:
        inside = f"{self._root.name}/"
        paths = [path for path in record.stamps if path.removeprefix(inside) not in record.sources]
        return Products(self._root, paths)

    def _source_stamps(self) -> Stamps:
        return {f"{self._root.name}/{path}": _stamp(self._root / path) for path in self._wanted}

    def _survey(self) -> Stamps:
        """The checkout, and the environment that a build installs into."""
        files = (*_files(self._root), *_files(self._entry / OVERLAY))
        return {
            file.relative_to(self._entry).as_posix(): _stamp(file)
            for file in files
            if file.parent.name != "__pycache__"
        }


def _files(top: Path) -> Iterator[Path]:
    """Links count as files, and git's own folders are left out."""
    with suppress(FileNotFoundError):
        for item in list(os.scandir(top)):
            if not item.is_dir(follow_symlinks=False):
                yield Path(item)
            elif item.name != ".git":
                yield from _files(Path(item))


def _stamp(file: Path) -> tuple[int, int]:
    status = file.lstat()
    return status.st_mtime_ns, status.st_size


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
