"""A side's sources as one list of files, across submodules, from a commit or the working tree."""

import os
import posixpath
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache as memoized
from pathlib import Path, PurePosixPath

from warpwatch.errors import WarpwatchError
from warpwatch.runners.builds.cache import Cache
from warpwatch.runners.builds.git import GitError, Repository, lfs_config
from warpwatch.runners.builds.submodules import Module, find_submodule

SUBMODULE, SYMLINK, EXECUTABLE, REGULAR = "160000", "120000", "100755", "100644"
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_GENERATED_MARKERS = (*ENVIRONMENT_MARKERS, "CMakeCache.txt")
_MAX_LINKS = 8


@dataclass(frozen=True)
class Origin:
    """A commit of the repository or of one of its submodules."""

    repository: Repository
    commit: str
    prefix: str
    """Where it is checked out: empty, or a path that ends in a slash."""


@dataclass(frozen=True)
class File:
    mode: str
    blob: str
    source: Origin | Path = field(compare=False)
    """The commit that holds it, or a copy in the scratch folder."""


@dataclass
class Snapshot:
    origins: list[Origin] = field(default_factory=list)
    """Parents come before their submodules."""
    committed: dict[str, File] = field(default_factory=dict)
    """What checking out the origins gives."""
    files: dict[str, File] = field(default_factory=dict)
    """What the side is to have."""
    moved_submodules: list[str] = field(default_factory=list)
    """Those that the user has at another commit than the recorded one."""
    error: str = ""
    """Why it cannot be checked out."""

    @property
    def commit(self) -> str:
        return self.origins[0].commit

    def under(self, path: str) -> dict[str, File]:
        """The file at `path`, or the files in that folder."""
        inside = f"{path}/"
        return {p: file for p, file in self.files.items() if p == path or p.startswith(inside)}

    def replaced(self, path: str, files: dict[str, File]) -> "Snapshot":
        """A copy that has `files` in place of whatever is at `path`."""
        gone = {*self.under(path), *map(str, PurePosixPath(path).parents)}
        kept = {name: file for name, file in self.files.items() if name not in gone}
        return replace(self, files=kept | files)


def commit_snapshot(root: Path, commit: str, cache: Cache) -> Snapshot:
    snapshot = Snapshot()
    _add_commit(snapshot, Module.at(root), commit, "", cache)
    return snapshot


def working_snapshot(root: Path, cache: Cache) -> Snapshot:
    """Changed files are copied at once, so the user can go on editing during the run."""
    snapshot = Snapshot()
    _add_working_tree(snapshot, Module.at(root), "", cache)
    return snapshot


def saved_files(root: Path, folder: Path, names: Iterable[str], cache: Cache) -> dict[str, File]:
    """Copy files of `folder`, and give them the ids that the repository at `root` would."""
    copies = Path(tempfile.mkdtemp(dir=cache.scratch))
    modes = {name: mode for name in names if (mode := _copy(folder / name, copies / name))}
    repository = _without_side_effects(root, cache)
    plain = [name for name in modes if modes[name] != SYMLINK and not set(name) & set('"\r\n')]
    blobs = {}
    if plain:
        # Hashing the copies under their own names applies line-ending and LFS rules.
        git_folder = repository.text("rev-parse", "--absolute-git-dir")
        _copy_attributes(folder, copies, plain)
        place = ("-C", copies, f"--git-dir={git_folder}", "--work-tree=.")
        listing = b"".join(os.fsencode(name) + b"\n" for name in plain)
        found = repository.run(*place, "hash-object", "--stdin-paths", stdin=listing)
        blobs = dict(zip(plain, found.decode().split(), strict=True))
    for name in modes.keys() - blobs.keys():
        content = _content_of(copies / name)
        blobs[name] = repository.run("hash-object", "--stdin", stdin=content).decode().strip()
    return {name: File(mode, blobs[name], copies / name) for name, mode in modes.items()}


def content(file: File, scratch: Path) -> bytes:
    """The file's bytes as git stores them; for a symbolic link, its target."""
    if isinstance(file.source, Path):
        return _content_of(file.source)
    private = file.source.repository.borrowed(Path(tempfile.mkdtemp(dir=scratch)))
    return private.run("cat-file", "blob", file.blob)


def through_links(snapshot: Snapshot, path: str, scratch: Path) -> Iterator[str]:
    """The symbolic links on the way to `path`, then where they lead."""
    for _ in range(_MAX_LINKS):
        steps = (step.as_posix() for step in (Path(path), *Path(path).parents))
        link = next((s for s in steps if s in snapshot.files), None)
        if link is None or snapshot.files[link].mode != SYMLINK:
            break
        target = os.fsdecode(content(snapshot.files[link], scratch))
        target = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
        if target.startswith(("/", "../")):
            path = link
            break
        yield link
        path = target + path.removeprefix(link)
    yield path


def _add_files(snapshot: Snapshot, origin: Origin) -> dict[str, str]:
    """Add a commit's own files, and return its submodules' commits by path."""
    snapshot.origins.append(origin)
    submodules = {}
    for record in origin.repository.records("ls-tree", "-r", "-z", "--full-tree", origin.commit):
        details, name = record.split("\t", 1)
        mode, _, blob = details.split()
        if {"..", ".git"} & set(name.lower().split("/")):
            raise WarpwatchError(f"{origin.commit[:8]} holds the unsafe path {name!r}. Remove it.")
        if mode == SUBMODULE:
            submodules[name] = blob
        else:
            path = origin.prefix + name
            snapshot.files[path] = snapshot.committed[path] = File(mode, blob, origin)
    return submodules


def _add_commit(snapshot: Snapshot, module: Module, commit: str, prefix: str, cache: Cache) -> None:
    for path, wanted in _add_files(snapshot, Origin(module.repository, commit, prefix)).items():
        _add_submodule(snapshot, module, commit, prefix, path, wanted, cache)


def _add_submodule(
    snapshot: Snapshot,
    parent: Module,
    parent_commit: str | None,
    prefix: str,
    path: str,
    commit: str,
    cache: Cache,
) -> None:
    try:
        if module := find_submodule(parent, parent_commit, path, commit, cache):
            _add_commit(snapshot, module, commit, f"{prefix}{path}/", cache)
    except GitError as error:
        snapshot.error = str(error)


def _add_working_tree(snapshot: Snapshot, module: Module, prefix: str, cache: Cache) -> None:
    folder = module.working_tree
    head = module.repository.text("rev-parse", "HEAD")
    recorded = _add_files(snapshot, Origin(module.repository, head, prefix))
    changed = list(_changed_paths(_without_side_effects(folder, cache)))
    for name in changed:
        snapshot.files.pop(prefix + name, None)
    saved = saved_files(folder, folder, changed, cache)
    snapshot.files |= {prefix + name: file for name, file in saved.items()}

    index = (r.split("\t", 1) for r in module.repository.records("ls-files", "-z", "--stage"))
    staged = {path: details.split()[1] for details, path in index if details[:6] == SUBMODULE}
    untracked_clones = [name[:-1] for name in changed if name.endswith("/")]
    for path in (*staged, *untracked_clones):
        actual = (folder / path / ".git").exists() and Repository(folder / path).commit("HEAD")
        if actual:
            _add_working_tree(snapshot, Module.at(folder / path), f"{prefix}{path}/", cache)
        elif path in staged:
            _add_submodule(snapshot, module, None, prefix, path, staged[path], cache)
        if (actual or staged.get(path)) != recorded.get(path):
            snapshot.moved_submodules.append(prefix + path)
    snapshot.moved_submodules += [prefix + path for path in recorded if path not in staged]


def _changed_paths(repository: Repository) -> Iterator[str]:
    """Without untracked environments and build folders, which work only where they were made."""

    @memoized
    def is_generated(folder: Path) -> bool:
        return folder != repository.path and (
            folder.name == "__pycache__"
            or any((folder / marker).exists() for marker in _GENERATED_MARKERS)
            or is_generated(folder.parent)
        )

    options = ("--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all")
    for record in repository.records("status", *options, "--no-renames"):
        state, name = record[:2], record[3:]
        if state != "??" or not is_generated((repository.path / name).parent):
            yield name


def _without_side_effects(root: Path, cache: Cache) -> Repository:
    """The LFS filter would store each changed file in the user's .git."""
    storage = ("lfs.storage", str(cache.scratch / "lfs"))
    return Repository(root, (storage, *lfs_config(cache.scratch / "hooks")))


def _copy(source: Path, target: Path) -> str | None:
    """Returns the mode, or None if there is no such file."""
    try:
        mode = source.lstat().st_mode
        behind_link = source.parent.resolve() != source.parent
        if behind_link or not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            return None
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise WarpwatchError(
            f"{source}: {error.strerror}. Make it readable, or list it in .gitignore."
        ) from None
    return SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else REGULAR


def _copy_attributes(folder: Path, copies: Path, names: list[str]) -> None:
    for parent in {parent for name in names for parent in Path(name).parents}:
        if not os.path.lexists(copies / parent / ".gitattributes"):
            _copy(folder / parent / ".gitattributes", copies / parent / ".gitattributes")


def _content_of(path: Path) -> bytes:
    return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
