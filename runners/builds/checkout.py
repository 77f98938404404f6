"""Writing a snapshot to disk, as repositories in which `git describe` and the like work."""

import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from warpwatch.runners.builds.git import GitError, Repository
from warpwatch.runners.builds.snapshot import File, Origin, Snapshot


def check_out(snapshot: Snapshot, root: Path, scratch: Path, *, standalone: bool) -> None:
    """A `standalone` checkout copies the objects, for a wrapper that cannot see the user's."""
    for origin in snapshot.origins:
        _clear_way(root, origin.prefix)
        private = origin.repository.borrowed(root / origin.prefix)
        tag_format = "--format=create %(refname) %(objectname)"
        tags = origin.repository.run("for-each-ref", tag_format, "refs/tags")
        private.run("update-ref", "--stdin", stdin=tags)
        private.run("checkout", "-q", "--detach", "--no-recurse-submodules", origin.commit)
        _require_lfs(private)
        if standalone and private.ask("repack", "-a", "-d", "-q") is not None:
            (private.path / ".git/objects/info/alternates").unlink()
    for path in snapshot.committed.keys() - snapshot.files.keys():
        _remove(root, path)
    changed = {p: file for p, file in snapshot.files.items() if snapshot.committed.get(p) != file}
    for path, copy in copies_of(changed, scratch).items():
        _clear_way(root, path)
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(copy, root / path, follow_symlinks=False)


def copies_of(files: dict[str, File], scratch: Path) -> dict[str, Path]:
    """Where each file lies on disk as a checkout would have it, with its LFS content."""
    copies = {}
    wanted = defaultdict(list)
    for path, file in files.items():
        if isinstance(file.source, Origin):
            wanted[file.source].append(path.removeprefix(file.source.prefix))
        else:
            copies[path] = file.source
    for origin, names in wanted.items():
        private = origin.repository.borrowed(Path(tempfile.mkdtemp(dir=scratch)))
        private.run("read-tree", origin.commit)
        listing = b"".join(os.fsencode(name) + b"\0" for name in names)
        private.run("checkout-index", "-z", "--stdin", stdin=listing)
        copies |= {origin.prefix + name: private.path / name for name in names}
    return copies


def _require_lfs(checkout: Repository) -> None:
    if shutil.which("git-lfs"):
        return
    if files := checkout.records("ls-files", "-z", ":(attr:filter=lfs)"):
        raise GitError(f"{files[0]} is stored in Git LFS, which is not installed. Install git-lfs.")


def _clear_way(root: Path, path: str) -> None:
    """Remove what is at `path`, and any file or link that stands where its folders must."""
    place = root
    for part in Path(path).parts:
        place /= part
        if place.is_symlink() or place.is_file():
            place.unlink()
    if place != root and place.is_dir():
        shutil.rmtree(place)


def _remove(root: Path, path: str) -> None:
    """Emptied folders go too, as Python would import one as a package."""
    file = root / path
    if file.is_symlink() or file.is_file():
        file.unlink()
        for folder in file.parents:
            if any(folder.iterdir()):
                break
            folder.rmdir()
