"""Choosing each side's sources and settings, so that both run the head's workload."""

import posixpath
from dataclasses import dataclass, field
from functools import partial

from warpwatch.errors import WarpwatchError
from warpwatch.runners.builds.cache import Cache
from warpwatch.runners.builds.sources.project import Project
from warpwatch.runners.builds.sources.scripts import benchmark_files, defines_kernels, is_test_file
from warpwatch.runners.builds.sources.snapshot import (
    File,
    Snapshot,
    commit_snapshot,
    content,
    through_links,
)
from warpwatch.runners.builds.sources.uncommitted import saved_files, working_snapshot
from warpwatch.settings import Settings, load_settings, parse_settings
from warpwatch.settings.limits import LimitSettings
from warpwatch.settings.python_suite import BuiltinSuiteSettings, ScriptSuiteSettings
from warpwatch.settings.suite import SuiteSettings

_NOT_WORKLOAD = {*LimitSettings.model_fields, "timeout"}


@dataclass
class Revision:
    """One side before it is checked out."""

    snapshot: Snapshot
    ref: str | None
    settings: Settings
    dirty: bool = False
    is_working_tree: bool = False
    borrows_settings: bool = False
    """Its commit has no settings file, so it uses the working tree's."""
    notes: list[str] = field(default_factory=list)


@dataclass
class Sources:
    base: Revision
    head: Revision
    base_settings: Settings | None
    """None if the base has no usable settings of its own."""
    committed_base: Snapshot
    """The base, before the head's workload was laid over it."""
    edited_suites: list[str]
    notes: list[str]
    workload: set[str]
    """The suites' own files, by their paths from the repository's top."""


def choose_sources(project: Project, base: str | None, head: str | None, cache: Cache) -> Sources:
    new = _head(project, head, cache)
    if base is None:
        base = project.base_branch(new.settings.base_branch)
        commit = project.merge_base(new.snapshot.commit, base)
    else:
        commit = project.resolve(base)
    original = commit_snapshot(project.root, commit, cache)
    base_settings, notes = _base_settings(project, original, new, cache)
    old = Revision(original, base, base_settings or new.settings)
    edited: list[str] = []
    workload: set[str] = set()
    for suite in new.settings.suite:
        paths = _workload_paths(project, suite, new, cache)
        if isinstance(suite, ScriptSuiteSettings):
            scripts = benchmark_files(suite, partial(_texts, project, new.snapshot, cache))
            own = {project.path_of(n) for n, text in scripts.items() if defines_kernels(text)}
            paths += map(project.path_of, scripts)
            paths = [path for path in paths if path not in own or not original.under(path)]
        for path in filter(new.snapshot.under, paths):
            old.snapshot = old.snapshot.replaced(path, new.snapshot.under(path))
            workload.update(new.snapshot.under(path))
        rewritten = any(original.under(p) not in ({}, new.snapshot.under(p)) for p in paths)
        if rewritten or _redefined(suite, new.settings, base_settings):
            edited.append(suite.name)
    return Sources(old, new, base_settings, original, edited, notes, workload)


def head_twice(project: Project, head: str | None, cache: Cache) -> Sources:
    """The head as both sides, for comparing its variants."""
    new = _head(project, head, cache)
    paths = [p for suite in new.settings.suite for p in _workload_paths(project, suite, new, cache)]
    workload = {file for path in paths for file in new.snapshot.under(path)}
    return Sources(new, new, new.settings, new.snapshot, [], new.notes, workload)


def _head(project: Project, ref: str | None, cache: Cache) -> Revision:
    commit = project.resolve("HEAD" if ref is None else ref)
    if ref is None:
        settings = load_settings(project.root / project.config)
        snapshot = working_snapshot(project.root, cache)
        moved = ", ".join(snapshot.moved_submodules)
        dirty = bool(moved) or snapshot.files != snapshot.committed
        note = f"The head has submodules as checked out, not as committed: {moved}."
        branch = project.current_branch()
        notes = [note] if moved else []
        return Revision(snapshot, branch, settings, dirty, is_working_tree=True, notes=notes)
    snapshot = commit_snapshot(project.root, commit, cache)
    if committed := _committed_settings(project, snapshot, cache):
        return Revision(snapshot, ref, committed)
    settings = load_settings(project.root / project.config)
    if project.config.is_absolute():
        return Revision(snapshot, ref, settings)
    note = f"The head has no {project.config}, so the working tree's was used."
    return Revision(snapshot, ref, settings, borrows_settings=True, notes=[note])


def _base_settings(
    project: Project, base: Snapshot, head: Revision, cache: Cache
) -> tuple[Settings | None, list[str]]:
    """The base's own settings, and the notes on both sides."""
    if project.config.is_absolute():
        return head.settings, head.notes  # No commit can have changed it.
    fallback = "so it was built with the head's settings and the default limits apply"
    try:
        if settings := _committed_settings(project, base, cache):
            return settings, head.notes
    except WarpwatchError as error:
        reason = str(error).splitlines()[0]
        return None, [*head.notes, f"The base's settings cannot be read, {fallback}. {reason}"]
    if head.borrows_settings:
        both = "so both used the working tree's, with the default limits"
        return None, [f"Neither commit has a {project.config}, {both}."]
    return None, [*head.notes, f"The base has no {project.config}, {fallback}."]


def _committed_settings(project: Project, snapshot: Snapshot, cache: Cache) -> Settings | None:
    *_, path = through_links(snapshot, project.config.as_posix(), cache.scratch)
    if file := snapshot.files.get(path):
        source = f"{project.config} at {snapshot.commit[:8]}"
        return parse_settings(content(file, cache.scratch), source)
    return None


def _workload_paths(
    project: Project, suite: SuiteSettings, head: Revision, cache: Cache
) -> list[str]:
    """Paths from the repository's top. Files that the head lacks are added to it from the disk."""
    paths = []
    for name in suite.workload_files():
        mistake = f"{project.config}: suite {suite.name!r} names {name!r}"
        *links, path = through_links(head.snapshot, project.path_of(name), cache.scratch)
        if path == ".." or path.startswith("../") or ".git" in path.split("/"):
            raise WarpwatchError(f"{mistake}, which is outside the working tree. Move it inside.")
        if project.folder.is_relative_to(path):
            raise WarpwatchError(
                f"{mistake}, which would give the base all of the head's code. "
                "List only the benchmark's own files."
            )
        if not head.snapshot.under(path) and not head.snapshot.error:
            if not (files := _from_disk(project, path, cache)):
                raise WarpwatchError(
                    f"{mistake}, but there is no such file. Write the path relative to the "
                    f"folder of {project.config.name}."
                )
            head.snapshot = head.snapshot.replaced(path, files)
        paths += [*links, path]
    return paths


def _texts(project: Project, snapshot: Snapshot, cache: Cache, name: str) -> dict[str, str]:
    given, top = project.path_of(name), project.path_of(".")
    return {
        posixpath.relpath(path, top): content(file, cache.scratch).decode(errors="replace")
        for path, file in (snapshot.files if given == "." else snapshot.under(given)).items()
        if path == given or is_test_file(path)
    }


def _from_disk(project: Project, path: str, cache: Cache) -> dict[str, File]:
    """Files that are ignored, uncommitted, or beside a settings file outside the repository."""
    beside = [project.config.parent] if project.config.is_absolute() else []
    for folder in (*beside, project.root):
        found = (folder / path, *(folder / path).rglob("*"))
        names = [p.relative_to(folder).as_posix() for p in found if "__pycache__" not in p.parts]
        if files := saved_files(project.root, folder, names, cache):
            return files
    return {}


def _redefined(suite: SuiteSettings, head: Settings, base: Settings | None) -> bool:
    before = next((old for old in base.suite if old.name == suite.name), None) if base else None
    if base is None or before is None:
        return False
    if isinstance(suite, BuiltinSuiteSettings) and base.stack != head.stack:
        return True
    return before.model_dump(exclude=_NOT_WORKLOAD) != suite.model_dump(exclude=_NOT_WORKLOAD)
