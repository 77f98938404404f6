import io
import shutil
import tarfile

import pytest

from tests.runners.builds.projects import build_table, built_head, cache_folder, output, prepared
from warpwatch.errors import WarpwatchError
from warpwatch.runners.builds.archive import export_builds, import_builds


@pytest.fixture
def exported(repo, tmp_path):
    """Both sides' builds in an archive, and an empty cache, as on another machine."""
    command = "cp tool made; chmod 755 made; ln -s made soft; ln made hard"
    repo.commit({**build_table(command=command), "tool": "#!/bin/sh\necho old"})
    repo.commit({"tool": "#!/bin/sh\necho new"})
    with prepared("HEAD~") as sides:
        export_builds(sides.by_name.values(), tmp_path / "out/builds.tar.gz")
    shutil.rmtree(cache_folder())
    return tmp_path / "out/builds.tar.gz"


def test_imported_builds_run_without_building(exported):
    assert import_builds(exported) == import_builds(exported) == []
    with prepared("HEAD~") as sides:
        base, head = sides.by_name.values()
        assert (base.build.cached, head.build.cached) == (True, True)
        assert (output(base, "./soft"), output(head, "./hard")) == ("old", "new")
        assert (head.root / "soft").is_symlink()
        prefix = output(head, "python", "-c", "import sys; print(sys.prefix)")
        assert prefix == str(head.python.parents[1])


@pytest.mark.parametrize("other", ["WARPWATCH_CACHE", "GITHUB_EVENT_NAME"])
def test_builds_for_another_path_or_job_are_made_again(exported, tmp_path, monkeypatch, other):
    monkeypatch.setenv(other, str(tmp_path / "other"))
    (note,) = import_builds(exported)
    assert "cannot move" in note
    assert not built_head().build.cached


def test_a_damaged_archive_gives_no_build(exported):
    whole = exported.read_bytes()
    for damaged in (b"", b"text", whole[:-20], whole[:-8] + bytes(8)):
        exported.write_bytes(damaged)
        with pytest.raises(WarpwatchError, match="cannot import"):
            import_builds(exported)
    assert list(cache_folder().glob("builds/*/*/")) == []


def test_nothing_is_written_outside_a_build(exported, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private").write_text("kept")
    with tarfile.open(exported) as archive:
        header = archive.next()
        index, key = archive.extractfile(header).read(), archive.next().name
    file, link, hard = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE
    for members in (
        [(f"{outside}/new", file, "")],
        [(f"{key}/{'../' * 30}{outside}/new", file, "")],
        [(f"{key}/a", link, outside), (f"{key}/a/new", file, "")],
        [(f"{key}/a", link, outside / "private"), (f"{key}/a", file, "")],
        [(f"{key}/a", hard, outside / "private")],
        [(f"{key}/complete.json", file, "")],
        [(f"{key}/pipe", tarfile.FIFOTYPE, "")],
    ):
        with tarfile.open(exported, "w:gz") as archive:
            archive.addfile(header, io.BytesIO(index))
            for name, kind, target in members:
                member = tarfile.TarInfo(name)
                member.type, member.linkname = kind, str(target)
                archive.addfile(member)
        with pytest.raises(WarpwatchError, match="cannot import"):
            import_builds(exported)
        assert [(path.name, path.read_text()) for path in outside.iterdir()] == [
            ("private", "kept")
        ]
        assert list(cache_folder().glob("builds/*/*/")) == []
